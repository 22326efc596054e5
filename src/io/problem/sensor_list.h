#pragma once

#include "clock.h"
#include "columns.h"
#include "sourcefit/model/data.h"

// Readings that name their sensors, whose places are in a table of their own.
namespace sourcefit {

struct SensorList {
  Data sensors;  ///< their file, lines, labels, positions, axis names and sigma; no readings
  bool geographic = false;
};

SensorList read_sensors(const MeasurementSettings& settings, const CoordinateSystem& system,
                        std::vector<std::string>& notes);

/// If a column of the table names listed sensors, appends columns of their coordinates, which it returns, and
/// of any sigma.
ColumnList add_places(Table& table, const Data& sensors, const MeasurementSettings& settings,
                      std::vector<std::string>& notes);

/// The readings of a logger's table, which has a column for each sensor.
Data gather_columns(Table& table, const Data& sensors, const std::optional<Clock>& clock,
                    std::vector<std::string>& notes);

}  // namespace sourcefit
