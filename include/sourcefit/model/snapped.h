#pragma once

#include <string>
#include <vector>

#include "sourcefit/mesh/locate.h"
#include "sourcefit/model/pde.h"

namespace sourcefit {

/// Sensors that lie just outside the mesh, as on a curved boundary that its facets cut short.
struct SnappedSensors {
  std::vector<int> sensors;  ///< among the locations
  Points positions;          ///< where they really are
};

/// Moves snapped sensors from the boundary back towards where they are, so that u is continued from their
/// cells: some of their weights are then negative. Where the boundary states u, that value belongs to the
/// true boundary, and they stay.
Locations reach_beyond_boundary(const Mesh& mesh, const Pde& pde, Locations locations,
                                const SnappedSensors& snapped);

/// How many they are and how far out, for the summary.
std::string describe_snapping(const Located& located, const std::vector<int>& lines);

}  // namespace sourcefit
