#include "sourcefit/mesh/partition.h"

#include <algorithm>
#include <numeric>

#include "sourcefit/base/extent.h"

namespace sourcefit {
namespace {

/// Where share k of so many equal ones begins.
Index start_of(Index share, Index shares, Index count) { return count * share / shares; }

/// Arranges the shares from `first` up to `last` of the order so that each lies in a box of its own.
void bisect(const Points& points, std::vector<int>& order, Index first, Index last, Index shares) {
  const auto start = [&](Index share) { return order.data() + start_of(share, shares, points.cols()); };
  if (last - first < 2 || start(last) - start(first) < 2) return;
  Index axis = 0;
  extent_of(points(Eigen::all, IndexVector::Map(start(first), start(last) - start(first)))).maxCoeff(&axis);
  const Index middle = (first + last) / 2;
  std::nth_element(start(first), start(middle), start(last),
                   [&](int left, int right) { return points(axis, left) < points(axis, right); });
  bisect(points, order, first, middle, shares);
  bisect(points, order, middle, last, shares);
}

std::vector<int> order_in_shares(const Points& points, Index shares) {
  std::vector<int> order(points.cols());
  std::iota(order.begin(), order.end(), 0);
  bisect(points, order, 0, shares, shares);
  return order;
}

}  // namespace

std::vector<int> order_in_space(const Points& points) { return order_in_shares(points, points.cols()); }

std::vector<int> partition_cells(const Mesh& mesh, int rank_count) {
  std::vector<int> owners(mesh.cell_count());
  if (rank_count == 1) return owners;
  const std::vector<int> order = order_in_shares(cell_centres(mesh), rank_count);
  for (int k = 0, rank = 0; k < mesh.cell_count(); ++k) {
    while (k >= start_of(rank + 1, rank_count, mesh.cell_count())) ++rank;
    owners[order[k]] = rank;
  }
  return owners;
}

MeshPart extract_cells(const Mesh& mesh, const std::vector<int>& cells) {
  MeshPart part;
  part.mesh.unused_coordinates = mesh.unused_coordinates;
  part.mesh.axisymmetric = mesh.axisymmetric;
  part.mesh.cells = mesh.cells(Eigen::all, cells);
  std::vector<int> local(mesh.node_count(), -1);
  for (int& node : part.mesh.cells.reshaped()) {
    if (local[node] < 0) {
      local[node] = static_cast<int>(part.nodes.size());
      part.nodes.push_back(node);
    }
    node = local[node];
  }
  part.mesh.nodes = mesh.nodes(Eigen::all, part.nodes);
  return part;
}

}  // namespace sourcefit
