#pragma once

#include <optional>

#include "sourcefit/mesh/mesh.h"

namespace sourcefit {

inline constexpr Index outline_corner_limit = 100'000;

struct Polygon {
  std::string file;
  Points corners;  ///< 2 × count, in order
  std::vector<int> lines;
};

/// Triangulates the first polygon without the others. The facet groups are outline, hole1, hole2, ...
/// Without a cell size the mesh gets about `default_nodes` nodes. No cell crosses an edge of the
/// `followed` rings, which may cross each other and the outline.
Mesh mesh_outline(std::vector<Polygon> polygons, std::optional<double> cell_size, double default_nodes,
                  std::vector<Points> followed = {});

}  // namespace sourcefit
