#pragma once

#include "sourcefit/mesh/grading.h"

namespace sourcefit {

/// Where an experiment happens, in the mesh's coordinates.
struct Site {
  Points sensors;
  Points point_sources;
  std::vector<Focus> source_boxes;  ///< without sizes

  /// The box around all of it, with no size.
  Focus bounds() const;
};

/// The cell sizes that resolve the way from each source to each sensor, and between the sensors. Sensors
/// alone ask for no more than about `nodes` nodes.
std::vector<Focus> foci_of(const Site& site, double nodes);

}  // namespace sourcefit
