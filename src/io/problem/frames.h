#pragma once

#include "sourcefit/io/table/screening.h"
#include "sourcefit/model/data.h"

// How a table's rows and columns become frames.
namespace sourcefit {

/// A row's time as it is written, or as in "t = 2".
std::string time_name(const Table& table, const ColumnList& times, int row);

/// Those of the time columns that divide the rows into frames. The others only say when each row was read.
ColumnList times_of_frames(const Table& table, const ColumnList& axes, ColumnList times);

/// Sets the readings, and the frames' names, times and lines, from rows that each hold one time. Rows that
/// agree in `sensor_columns` at different times are one sensor. Returns the first row of each sensor.
std::vector<int> gather_frames(const Table& table, const std::vector<int>& rows,
                               const ColumnList& sensor_columns, const ColumnList& times,
                               const ColumnList& values, Data& measurements);

/// The rising times in names such as "T (K) @ t=30"; empty unless every name has one.
Vector times_in_names(const std::vector<std::string>& names);

/// What all the value columns measure; empty if their names differ in more than a case.
std::string common_quantity(const std::vector<std::string>& names);

/// Leaves out the frames that have too few readings to be fitted, unless all have, and names them.
void drop_dead_frames(Data& measurements, std::vector<std::string>& notes);

void keep_frames(Data& measurements, const std::vector<Index>& frames);

/// Whether the frames change little from each to the next beside how much they change in all, as those of one
/// transient do.
bool evolves_smoothly(const Data& measurements);

/// Makes one frame of those of a logger's table, with a sensor for each reading.
void pool_frames(Data& measurements);

}  // namespace sourcefit
