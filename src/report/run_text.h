#pragma once

#include <map>

#include "sourcefit/model/recovery.h"

namespace sourcefit {

/// The lines of the rows that one frame did not use as they stand.
struct SensorTally {
  Index used = 0;  ///< snapped readings and outliers too
  std::vector<int> snapped;
  std::vector<int> outliers;
  std::vector<int> outside;
  std::vector<int> missing;
  /// In a transient: the names of the sensors that were not used as they stand, by their status.
  std::map<SensorStatus, std::vector<std::string>> sensors;
};

std::string_view status_name(SensorStatus status);

SensorTally tally_sensors(const Recovery& recovery);

/// As in "1.234 ± 0.056", to the digits that the deviation supports.
std::string uncertain_text(const Uncertain& number);

/// With the longitude and latitude, if the measurements had them.
std::string position_text(const Vector& position, const Data& measurements);

/// As in "2 sources and 1 sink".
std::string kinds_text(const std::vector<Source>& sources);

/// What the table calls a sensor, or else its position.
std::string sensor_label(const Data& measurements, Index sensor);

/// Two sentences: what was found, and how well it fits.
std::string finding(const Recovery& recovery, const SensorTally& tally);

/// Labelled lines on the mesh, the boundary, the readings, the fit and the errors.
std::vector<std::pair<std::string, std::string>> facts(const Recovery& recovery, const SensorTally& tally);

}  // namespace sourcefit
