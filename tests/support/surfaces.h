#pragma once

#include <algorithm>

#include "sourcefit/mesh/mesh.h"

namespace sourcefit::testing {

/// A sheet of 164 by 100 mm, bent without stretching into a U whose leaves are 4 mm apart.
inline Mesh folded_sheet() {
  Mesh mesh = box_mesh(Vector::Zero(2), Vector{{0.164, 0.1}}, 0.004);
  mesh.nodes.conservativeResize(3, Eigen::NoChange);
  for (auto node : mesh.nodes.colwise()) {
    const double along = node[0];
    node[0] = std::min(along, 0.08) - std::max(along - 0.084, 0.0);
    node[2] = std::clamp(along - 0.08, 0.0, 0.004);
  }
  return mesh;
}

/// The unit sphere, from an octahedron that is refined so many times.
inline Mesh sphere(int refinements) {
  Mesh mesh;
  mesh.nodes = Points{{1, 0, -1, 0, 0, 0}, {0, 1, 0, -1, 0, 0}, {0, 0, 0, 0, 1, -1}};
  mesh.cells = IndexMatrix{{0, 1, 2, 3, 1, 2, 3, 0}, {1, 2, 3, 0, 0, 1, 2, 3}, {4, 4, 4, 4, 5, 5, 5, 5}};
  for (; refinements > 0; --refinements) {
    mesh = refine(mesh);
    mesh.nodes.colwise().normalize();
  }
  return mesh;
}

}  // namespace sourcefit::testing
