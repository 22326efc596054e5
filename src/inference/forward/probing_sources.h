#pragma once

#include "sourcefit/inference/forward_map.h"

namespace sourcefit {

/// Rows of unknowns whose responses span the dominant range of the forward map.
struct ProbingSources {
  Matrix unknowns;
  double occupied_volume = 0;  ///< by the sensors
  Index cluster_count = 0;     ///< the number of leading rows that belong to clusters
};

/// About `size` Haar wavelets on recursively bisected clusters of sensors, then the patches, then Gaussians
/// on the unknown boundary. `sensor_counts` is the number of sensors at each node of the parameter mesh.
ProbingSources make_probing_sources(const ForwardMap& forward, const Vector& sensor_counts, Index size);

}  // namespace sourcefit
