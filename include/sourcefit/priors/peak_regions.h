#pragma once

#include <vector>

#include "sourcefit/priors/parameter_mesh.h"

namespace sourcefit {

/// The watershed region of one local maximum or minimum of a field.
struct PeakRegion {
  std::vector<int> nodes;  ///< by decreasing magnitude of the field
  double peak = 0;         ///< the signed extreme value
  double strength = 0;
  Vector centre;
  double width = 0;  ///< the root mean square distance from the centre, along one axis
};

/// Segments `field` by a watershed transform. A peak whose saddle exceeds `saddle_fraction` of its height is
/// merged into its higher neighbour. Returns at most 64 regions, by decreasing |strength|.
std::vector<PeakRegion> find_peak_regions(const ParameterMesh& nodes, const Vector& field,
                                          double saddle_fraction);

/// Merges adjacent regions of similar height whose centres are closer than `max_relative_distance` times the
/// sum of their widths.
void merge_close_peak_regions(const ParameterMesh& nodes, const Vector& field, double max_relative_distance,
                              std::vector<PeakRegion>& regions);

}  // namespace sourcefit
