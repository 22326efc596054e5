#include <Eigen/Geometry>
#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <numeric>

#include "raw_mesh.h"
#include "sourcefit/base/error.h"
#include "sourcefit/base/text.h"

namespace sourcefit {
namespace {

/// Joins the two ends of each edge that goes through a thin cell.
void join_columns(const RawMesh& raw, boost::disjoint_sets_with_storage<>& columns) {
  const auto positions = raw.positions();
  raw.for_each_element([&](Shape shape, std::span<const int> corners) {
    if (dimension_of(shape) < 3 || is_simplex(shape)) return;
    std::array<std::pair<double, int>, 8> nearest;
    nearest.fill({HUGE_VAL, 0});
    double longest = 0;
    for (const std::vector<int>& side : sides_of(shape)) {
      for (int from = side.back(); const int to : side) {
        const double length = (positions.col(corners[to]) - positions.col(corners[from])).norm();
        nearest[from] = std::min(nearest[from], {length, corners[to]});
        longest = std::max(longest, length);
        from = to;
      }
    }
    for (std::size_t k = 0; k < corners.size(); ++k) {
      if (nearest[k].first < longest / 2) columns.union_set(corners[k], nearest[k].second);
    }
  });
}

/// The worst shape among simplices: the determinant of the edges over the longest edge to the power of the
/// dimension. It is 0 if their orientations differ. Triangles are seen along their mean normal.
double worst_shape(const RawMesh& raw, std::span<const int> simplices, int dimension) {
  const auto positions = raw.positions();
  const auto edges_from = [&](std::size_t first) {
    Eigen::Matrix3d edges = Eigen::Matrix3d::Zero();
    for (int edge = 0; edge < dimension; ++edge)
      edges.col(edge) = positions.col(simplices[first + edge + 1]) - positions.col(simplices[first]);
    return (edges / edges.cwiseAbs().maxCoeff()).eval();
  };
  Eigen::Vector3d normal = Eigen::Vector3d::Zero();
  for (std::size_t first = 0; dimension == 2 && first < simplices.size(); first += 3) {
    const Eigen::Matrix3d edges = edges_from(first);
    normal += edges.col(0).cross(edges.col(1));
  }
  double least = simplices.empty() ? 0 : HUGE_VAL;
  double most = -least;
  for (std::size_t first = 0; first < simplices.size(); first += dimension + 1) {
    Eigen::Matrix3d edges = edges_from(first);
    if (dimension == 2) edges.col(2) = normal.normalized();
    const double shape = dimension == 1 ? edges.norm() : edges.determinant();
    if (!std::isfinite(shape)) return 0;
    least = std::min(least, shape);
    most = std::max(most, shape);
  }
  return std::max({least, -most, 0.0});
}

/// Preprocessors write prisms and triangles as bricks and quadrilaterals with a node twice. The simplices
/// that this flattens are left out.
void append_simplex(std::span<const int> nodes, std::vector<int>& out) {
  if (std::ranges::all_of(nodes, [&](int node) { return std::ranges::count(nodes, node) == 1; }))
    out.insert(out.end(), nodes.begin(), nodes.end());
}

/// Appends the triangles that fan out from corner `from`, each followed by the apex if there is one.
void append_fan(std::span<const int> polygon, std::size_t from, std::optional<int> apex,
                std::vector<int>& out) {
  for (std::size_t k = from + 1; k + 1 < from + polygon.size(); ++k) {
    const std::array nodes{polygon[from], polygon[k % polygon.size()], polygon[(k + 1) % polygon.size()],
                           apex.value_or(-1)};
    append_simplex(std::span(nodes).first(apex ? 4 : 3), out);
  }
}

/// In a sheet no neighbour constrains the diagonal, and only one lies inside a concave cell.
void append_quadrilateral(const RawMesh& raw, std::span<const int> cell, std::vector<int>& out) {
  const auto shape_from = [&](int from) {
    const std::size_t before = out.size();
    append_fan(cell, from, {}, out);
    const double shape = worst_shape(raw, std::span(out).subspan(before), 2);
    out.resize(before);
    return shape;
  };
  // The margin keeps rounding from choosing between the equal diagonals of a rectangle.
  append_fan(cell, shape_from(1) > 1.01 * shape_from(0) ? 1 : 0, {}, out);
}

std::size_t first_in_order(std::span<const int> nodes, const std::vector<int>& ranks) {
  return std::ranges::min_element(nodes, {}, [&](int node) { return ranks[node]; }) - nodes.begin();
}

/// The cone from the first node over the sides that do not touch it. Every side is cut from its own first
/// node, as the cell beyond it cuts it too.
void append_solid(Shape shape, std::span<const int> corners, const std::vector<int>& ranks,
                  std::vector<int>& out) {
  const int apex = corners[first_in_order(corners, ranks)];
  for (const std::vector<int>& side : sides_of(shape)) {
    std::array<int, 4> nodes{};
    std::ranges::transform(side, nodes.begin(), [&](int corner) { return corners[corner]; });
    const auto face = std::span(nodes).first(side.size());
    append_fan(face, first_in_order(face, ranks), apex, out);
  }
}

}  // namespace

std::vector<int> splitting_ranks(const RawMesh& raw) {
  if (raw.dimension() < 3 || std::ranges::all_of(raw.shapes, is_simplex)) return {};
  boost::disjoint_sets_with_storage<> columns(raw.nodes.size());
  join_columns(raw, columns);
  std::vector<int> order(raw.nodes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int node) { return raw.nodes[node]; });

  // A column takes the place of its first node, and its nodes keep their order within it.
  std::vector<int> size(order.size());
  for (const int node : order) ++size[columns.find_set(node)];
  std::vector<int> next(order.size(), -1);
  std::vector<int> ranks(order.size());
  for (int taken = 0; const int node : order) {
    const auto column = columns.find_set(node);
    if (next[column] < 0) next[column] = std::exchange(taken, taken + size[column]);
    ranks[node] = next[column]++;
  }
  return ranks;
}

Simplices split_elements(const RawMesh& raw, int dimension, const std::vector<int>& ranks) {
  std::int64_t most = 0;
  for (const Shape shape : raw.shapes) {
    if (dimension_of(shape) == dimension) most += std::array{1, 1, 1, 2, 1, 2, 3, 6}[static_cast<int>(shape)];
  }
  check_mesh_size(raw.file, most);

  const bool are_cells = dimension == raw.dimension();
  Simplices simplices{IndexMatrix(dimension + 1, most), {0}};
  simplices.starts.reserve(raw.shapes.size() + 1);
  std::vector<int> parts;
  raw.for_each_element([&](Shape shape, std::span<const int> corners) {
    const int start = simplices.starts.back();
    if (dimension_of(shape) != dimension) return simplices.starts.push_back(start);
    parts.clear();
    if (is_simplex(shape)) {
      append_simplex(corners, parts);
    } else if (dimension == 3) {
      append_solid(shape, corners, ranks, parts);
    } else if (are_cells) {
      append_quadrilateral(raw, corners, parts);
    } else {
      append_fan(corners, first_in_order(corners, ranks), {}, parts);
    }
    if (are_cells && worst_shape(raw, parts, dimension) < 1e-12) {
      throw InputError(
          "{}: element {} of the file, at {}, is degenerate or twisted. Mend or remake the mesh.", raw.file,
          simplices.starts.size(), point_text(raw.positions().col(corners[0])));
    }
    std::ranges::copy(parts, simplices.corners.data() + Index{start} * (dimension + 1));
    simplices.starts.push_back(start + static_cast<int>(parts.size()) / (dimension + 1));
  });
  simplices.corners.conservativeResize(Eigen::NoChange, simplices.starts.back());
  return simplices;
}

}  // namespace sourcefit
