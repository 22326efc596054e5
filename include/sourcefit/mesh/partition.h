#pragma once

#include <vector>

#include "sourcefit/mesh/mesh.h"

namespace sourcefit {

/// An order of the points in which those next to each other are close in space, by recursive bisection.
std::vector<int> order_in_space(const Points& points);

/// The rank of each cell: equal shares, by recursive bisection of the cells' centres.
std::vector<int> partition_cells(const Mesh& mesh, int rank_count);

/// Some cells as a mesh of their own.
struct MeshPart {
  Mesh mesh;
  std::vector<int> nodes;  ///< the index of each node in the whole mesh
};
MeshPart extract_cells(const Mesh& mesh, const std::vector<int>& cells);

}  // namespace sourcefit
