#include "sourcefit/mesh/conformity.h"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <map>
#include <mutex>

#include "box_tree.h"
#include "simplex.h"
#include "sourcefit/base/extent.h"
#include "sourcefit/base/parallel.h"
#include "sourcefit/mesh/locate.h"

namespace sourcefit {
namespace {

Eigen::Vector3d centre_of_side(const Mesh& mesh, int side) {
  const int corners = mesh.dimension() + 1;
  Eigen::Vector3d sum = Eigen::Vector3d::Zero();
  for (int corner = 0; corner < corners; ++corner) {
    if (corner != side % corners) sum += in_space(mesh.nodes.col(mesh.cells(corner, side / corners)));
  }
  return sum / mesh.dimension();
}

Flaw flaw_at(const Mesh& mesh, int side, Flaw::Kind kind) {
  return {kind, centre_of_side(mesh, side).head(mesh.space_dimension())};
}

/// How far the true rim of a surface may lie from each free edge: an arc that turns by the angle θ rises θ/8
/// of its chord. The smaller turn at the edge's two ends is taken, since the other may be a corner.
std::vector<double> sagittas(const Mesh& mesh, const std::vector<int>& free_sides) {
  const auto ends_of = [&](int side) {
    return std::array{mesh.cells((side + 1) % 3, side / 3), mesh.cells((side + 2) % 3, side / 3)};
  };
  std::map<int, Eigen::Vector3d> bends;  // at each node, the sum of the directions of its free edges
  for (const int side : free_sides) {
    const auto [from, to] = ends_of(side);
    const Eigen::Vector3d direction = (mesh.nodes.col(to) - mesh.nodes.col(from)).normalized();
    bends.try_emplace(from, 0, 0, 0).first->second += direction;
    bends.try_emplace(to, 0, 0, 0).first->second -= direction;
  }
  std::vector<double> rises;
  for (const int side : free_sides) {
    const auto [from, to] = ends_of(side);
    const double turn = std::min(bends[from].norm(), bends[to].norm());
    rises.push_back(turn < 1.1 ? turn / 8 * (mesh.nodes.col(to) - mesh.nodes.col(from)).norm() : 0);
  }
  return rises;
}

/// In a sound mesh, no other cell reaches the centre of a side that only one cell has.
std::optional<Flaw> find_covered_side(const Mesh& mesh, const std::vector<int>& free_sides) {
  const int corners = mesh.dimension() + 1;
  const Rounding rounding(mesh.nodes);
  const auto tolerance = [&](int side) {
    return rounding.beside(1 / CellMap(mesh, side / corners).gradients().colwise().norm().maxCoeff());
  };
  // Two sheets that meet on a curve with different nodes miss each other by that much, across the sheet.
  const std::vector<double> rises =
      is_surface(mesh) ? sagittas(mesh, free_sides) : std::vector(free_sides.size(), 0.0);
  const auto reaches = [&](Index k, const Eigen::Vector3d& step) {
    if (step.norm() <= tolerance(free_sides[k])) return true;
    return step.norm() <= 1.5 * rises[k] &&
           std::abs(step.dot(cell_frame(mesh, free_sides[k] / corners).col(2))) > 0.8 * step.norm();
  };
  const BoxTree centres(mesh.nodes, std::ssize(free_sides), [&](Index k) {
    return widened(BoxTree::Box(centre_of_side(mesh, free_sides[k])),
                   tolerance(free_sides[k]) + 1.5 * rises[k]);
  });

  std::mutex mutex;
  std::optional<std::pair<Flaw::Kind, int>> first;
  parallel_blocks(mesh.cell_count(), block_size, [&](Index begin, Index size) {
    for (Index cell = begin; cell < begin + size; ++cell) {
      centres.visit(bounding_box(mesh.nodes, mesh.cells.col(cell)), [&](int k) {
        const int side = free_sides[k];
        if (side / corners == cell) return;
        const Eigen::Vector3d centre = centre_of_side(mesh, side);
        const double depth = CellMap(mesh, cell).barycentric(centre).head(corners).minCoeff();
        if (depth < -0.1 || !reaches(k, step_to_simplex(mesh.nodes, mesh.cells.col(cell), centre))) return;
        const std::pair found{depth > 0.01 ? Flaw::Kind::overlap : Flaw::Kind::seam, side};
        const std::scoped_lock lock(mutex);
        first = std::min(first.value_or(found), found);
      });
    }
  });
  return first ? std::optional(flaw_at(mesh, first->second, first->first)) : std::nullopt;
}

}  // namespace

Rounding::Rounding(const Eigen::Ref<const Points>& nodes)
    : of_mesh_(2e-6 * std::max(extent_of(nodes).norm(), nodes.cwiseAbs().maxCoeff())) {}

std::vector<int> coincident_points(const Eigen::Ref<const Points>& points, const Vector& spacing) {
  // Points that coincide are close in their order along a direction that no lattice favours.
  const Eigen::Vector3d direction = Eigen::Vector3d(1, std::sqrt(0.5), std::cbrt(0.1)).normalized();
  std::vector<std::pair<double, int>> order(points.cols());
  for (int point = 0; point < points.cols(); ++point)
    order[point] = {direction.dot(in_space(points.col(point))), point};
  std::ranges::sort(order);

  const Rounding rounding(points);
  const auto tolerance = [&](int point) {
    return std::isfinite(spacing[point]) ? rounding.beside(spacing[point]) : 0;
  };
  boost::disjoint_sets_with_storage<> sets(order.size());
  for (auto from = order.begin(); from != order.end(); ++from) {
    const int a = from->second;
    const double reach = tolerance(a);
    for (auto to = from + 1; to != order.end() && to->first - from->first <= reach; ++to) {
      const int b = to->second;
      const double distance = (in_space(points.col(a)) - in_space(points.col(b))).norm();
      if (distance > reach || distance > tolerance(b)) continue;
      sets.union_set(a, b);
      if (distance == 0 && tolerance(b) >= reach) break;  // b finds the rest
    }
  }
  std::vector<int> lowest(order.size(), -1);
  for (int point = 0; point < points.cols(); ++point) {
    int& of_set = lowest[sets.find_set(point)];
    if (of_set < 0) of_set = point;
    lowest[point] = of_set;
  }
  return lowest;
}

std::optional<Flaw> find_flaw(const Mesh& mesh) {
  using enum Flaw::Kind;
  const std::vector<int> first = first_occurrences(mesh.cells, facet_corners(mesh.dimension()));
  std::vector<bool> shared(first.size());
  std::optional<Flaw> fold;
  for (int side = 0; side < std::ssize(first); ++side) {
    if (first[side] == side) continue;
    if (shared[first[side]]) return flaw_at(mesh, side, is_surface(mesh) ? junction : overlap);
    if (!fold && !sides_agree(mesh, side, first[side]))
      fold = flaw_at(mesh, side, is_surface(mesh) ? one_sided : overlap);
    shared[side] = shared[first[side]] = true;
  }
  if (fold) return fold;
  std::vector<int> free_sides;
  for (int side = 0; side < std::ssize(first); ++side) {
    if (!shared[side]) free_sides.push_back(side);
  }
  return find_covered_side(mesh, free_sides);
}

}  // namespace sourcefit
