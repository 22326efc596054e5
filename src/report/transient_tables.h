#pragma once

#include <filesystem>

#include "sourcefit/report/run_output.h"

// The tables of a transient.
namespace sourcefit {

/// Past so many readings, the table of residuals holds an even choice of the times, and those of the
/// outliers.
inline constexpr Index most_residuals = 1'000'000;

/// The first of some rising times that is not before a time, or the last.
Index index_of_time(const Vector& times, double time);

Uncertain value_at(const History& history, Index index);

/// Where it is furthest from zero, less two standard deviations: its ends are often loose.
Index peak_of(const History& history);

/// Whether the table gave the times as dates or clock times.
bool is_dated(const Data& measurements);

void write_history(const std::filesystem::path& file, const Recovery& recovery);

/// A row for each reading.
void write_residuals_in_time(const std::filesystem::path& file, const Recovery& recovery);

/// The transient as one steady frame: its mean fields, and each sensor's mean reading and mean fit.
Recovery mean_view(const Recovery& recovery);

/// The same for the moment of a snapshot.
Recovery snapshot_view(const Recovery& recovery, const Snapshot& snapshot);

}  // namespace sourcefit
