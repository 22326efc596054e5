#pragma once

#include "sourcefit/io/problem/problem.h"
#include "sourcefit/io/table/screening.h"
#include "sourcefit/model/data.h"

// The time of a log's rows.
namespace sourcefit {

/// The column of a table that holds each row's whole time.
struct Clock {
  std::size_t column = 0;
  StampParts parts = {};  ///< none for plain numbers
  /// Of stamps without a date: the seconds after which they repeat.
  double period = seconds_per_day;
  /// equation.start on this clock, if it is a time stamp.
  std::optional<TimeStamp> start = {};

  bool has_stamps() const { return parts.has_date || parts.has_clock; }
};

/// What read_table needs to find the time stamps of the measurements.
TimeOptions make_time_options(const MeasurementSettings& settings);

/// Finds the column of times: that named, or else the one that looks so. Joins to it the date, the clock time
/// and the fraction of a second that other columns hold. Nothing if there is none.
std::optional<Clock> find_clock(Table& table, const Problem& problem, std::vector<std::string>& notes);

/// Counts dated readings from a transient's start, and leaves out those before it.
void start_clock(Data& measurements, const Clock& clock, const Problem& problem,
                 std::vector<std::string>& notes);

}  // namespace sourcefit
