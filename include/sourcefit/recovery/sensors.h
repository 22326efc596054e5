#pragma once

#include <cstdint>
#include <vector>

#include "sourcefit/inference/observations.h"
#include "sourcefit/mesh/locate.h"
#include "sourcefit/model/recovery.h"
#include "sourcefit/model/snapped.h"

namespace sourcefit {

/// The sensors that lie in the mesh.
struct SensorPlacement {
  std::vector<int> rows;  ///< of the measurements
  Locations locations;
  std::vector<SensorStatus> status;  ///< for every row of the measurements
  SnappedSensors snapped = {};
  std::vector<std::string> notes = {};
};

/// Throws InputError when more than a tenth of the sensors lie outside.
SensorPlacement place_sensors(const Mesh& mesh, const Data& measurements, const Ranks& ranks);

enum class Sampling { independent, stratified };

/// Random points, uniform in the mesh.
Locations draw_locations(const Mesh& mesh, Index count, Sampling spread, std::uint64_t seed);

/// One frame at the placed sensors. Throws InputError when it has too few observations.
Observations get_observations(const Data& measurements, const SensorPlacement& placement, Index frame);

}  // namespace sourcefit
