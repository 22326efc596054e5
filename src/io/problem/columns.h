#pragma once

#include <optional>

#include "sourcefit/io/problem/problem.h"
#include "sourcefit/io/table/screening.h"

namespace sourcefit {

/// What the domain says of the coordinates.
struct CoordinateSystem {
  std::optional<int> dimension = {};  ///< absent if no domain is given
  bool axisymmetric = false;          ///< x and y may then be called r and z
};

struct CoordinateColumns {
  std::vector<std::size_t> columns;
  bool geographic = false;  ///< they are longitude and latitude
};

/// The columns of x, y and z: those named, or else those whose names say so. A table with no header has
/// them first. Without a dimension, they are as many as leave a column for the readings.
CoordinateColumns find_coordinates(const Table& table, const std::vector<std::string>& names,
                                   const CoordinateSystem& system);

/// The columns of the readings: those that match the patterns, or else the only one that is plausible.
std::vector<std::size_t> find_values(const Table& table, const std::vector<std::string>& patterns,
                                     const std::vector<std::size_t>& taken);

/// A column's name without its case: "T (K)" of "T (K) @ t=30".
std::string quantity_of(const std::string& name);

/// Whether a heading names the time, as "t", "Time (s)" and "date" do.
bool is_time_heading(const std::string& name);

bool is_date_heading(const std::string& name);

/// The columns that vary and tell the time, by their names or their cells.
ColumnList find_times(const Table& table, const ColumnList& taken);

/// The column that names the sensors: one of text or of ids, which tells most of them apart.
std::optional<std::size_t> find_labels(const Table& table, const ColumnList& taken, Index sensors);

/// Throws InputError if a coordinate beyond the axes varies, and is not taken for something else.
void refuse_spare_axes(const Table& table, const ColumnList& axes, const ColumnList& taken);

}  // namespace sourcefit
