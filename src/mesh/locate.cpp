#include "sourcefit/mesh/locate.h"

#include <limits>

#include "box_tree.h"
#include "simplex.h"
#include "sourcefit/base/extent.h"
#include "sourcefit/base/parallel.h"

namespace sourcefit {
namespace {

/// How far a point may be moved, as shares of the mesh's diameter.
constexpr double least_reach = 1e-6;
constexpr double most_reach = 0.02;

/// Keeps the cell in which a point lies deepest.
struct DeepestCell {
  void consider(const Mesh& mesh, int candidate, const Eigen::Ref<const Vector>& point) {
    if (depth >= 0) return;
    const Barycentric trial = CellMap(mesh, candidate).barycentric(point);
    const double trial_depth = trial.head(mesh.cells.rows()).minCoeff();
    if (trial_depth <= depth) return;
    depth = trial_depth;
    cell = candidate;
    weights = trial;
  }
  void store(Locations& locations, Index point) const {
    const Barycentric clamped = weights.cwiseMax(0);
    locations.cells[point] = cell;
    locations.weights.col(point) = clamped.head(locations.weights.rows()) / clamped.sum();
  }

  int cell = -1;
  double depth = -std::numeric_limits<double>::infinity();
  Barycentric weights = Barycentric::UnitX();
};

/// Keeps the cell with the point that is nearest to a given one.
struct NearestCell {
  void consider(const Mesh& mesh, int candidate, const Eigen::Ref<const IndexVector>& part, double reach) {
    const Eigen::Vector3d step = step_to_simplex(mesh.nodes, part, point);
    if (step.norm() >= std::min(distance, reach)) return;
    distance = step.norm();
    found = {};
    found.consider(mesh, candidate, point + step);
  }

  Eigen::Vector3d point;
  double distance = std::numeric_limits<double>::infinity();
  DeepestCell found = {};
};

DeepestCell cell_around(const Mesh& mesh, const BoxTree& cells, const Eigen::Vector3d& point) {
  constexpr double rounding = 1e-7;  // of a barycentric coordinate
  DeepestCell found;
  cells.visit(BoxTree::Box(point), [&](int cell) { found.consider(mesh, cell, point); });
  return found.depth >= -rounding ? found : DeepestCell();
}

/// The search widens until it has covered the distance to what it found.
DeepestCell nearest_on_surface(const Mesh& mesh, const BoxTree& cells, const Eigen::Vector3d& point,
                               double diameter) {
  const double reach = most_reach * diameter;
  NearestCell nearest{point};
  for (double radius = least_reach * diameter;; radius = std::min({8 * radius, nearest.distance, reach})) {
    cells.visit(widened(BoxTree::Box(point), radius),
                [&](int cell) { nearest.consider(mesh, cell, mesh.cells.col(cell), reach); });
    if (nearest.distance <= radius || radius >= reach) return nearest.found;
  }
}

void snap_to_boundary(const Mesh& mesh, const Boundary& boundary, const Points& points, Located& located) {
  std::vector<int> outside;
  for (int point = 0; point < points.cols(); ++point) {
    if (located.locations.cells[point] < 0) outside.push_back(point);
  }
  if (outside.empty()) return;
  const double diameter = extent_of(mesh.nodes).norm();
  const auto reach = [&](Index facet) {
    const Points at = mesh.nodes(Eigen::all, boundary.facets.col(facet));
    return std::clamp((at.colwise() - at.col(0)).colwise().norm().maxCoeff() / 4, least_reach * diameter,
                      most_reach * diameter);
  };
  const BoxTree facets(mesh.nodes, boundary.facets.cols(), [&](Index facet) {
    return widened(bounding_box(mesh.nodes, boundary.facets.col(facet)), reach(facet));
  });
  parallel_blocks(std::ssize(outside), block_size, [&](Index begin, Index count) {
    for (Index k = begin; k < begin + count; ++k) {
      NearestCell nearest{in_space(points.col(outside[k]))};
      facets.visit(BoxTree::Box(nearest.point), [&](int facet) {
        nearest.consider(mesh, boundary.cells[facet], boundary.facets.col(facet), reach(facet));
      });
      nearest.found.store(located.locations, outside[k]);
    }
  });
  std::erase_if(outside, [&](int point) { return located.locations.cells[point] < 0; });
  located.snapped = std::move(outside);
}

double distance_moved(const Mesh& mesh, const Locations& locations, const Points& points, int point) {
  Eigen::Vector3d step = -in_space(points.col(point));
  for (Index corner = 0; corner < mesh.cells.rows(); ++corner) {
    step += locations.weights(corner, point) *
            in_space(mesh.nodes.col(mesh.cells(corner, locations.cells[point])));
  }
  return step.norm();
}

}  // namespace

CellMap::CellMap(const Mesh& mesh, Index cell)
    : origin(in_space(mesh.nodes.col(mesh.cells(0, cell)))), inverse(cell_frame(mesh, cell).inverse()) {
  // Without the rows for the directions across the cell, this is the pseudo-inverse of its edges.
  for (int across = mesh.dimension(); across < 3; ++across) inverse.row(across).setZero();
}

Barycentric CellMap::barycentric(const Eigen::Ref<const Vector>& point) const {
  Eigen::Vector3d along = Eigen::Vector3d::Zero();
  for (Index axis = 0; axis < point.size(); ++axis) along += inverse.col(axis) * (point[axis] - origin[axis]);
  return {1 - along.sum(), along[0], along[1], along[2]};
}

Eigen::Matrix<double, 3, 4> CellMap::gradients() const {
  Eigen::Matrix<double, 3, 4> result;
  result << -inverse.colwise().sum().transpose(), inverse.transpose();
  return result;
}

Located locate(const Mesh& mesh, const Boundary& boundary, const Points& points, const Ranks& ranks) {
  const double diameter = extent_of(mesh.nodes).norm();
  const Index total = points.cols();
  Located located{{std::vector<int>(total, 0), Matrix::Zero(mesh.cells.rows(), total)}, {}};
  Locations& locations = located.locations;
  {
    const BoxTree cells(mesh.nodes, mesh.cell_count(),
                        [&](Index cell) { return bounding_box(mesh.nodes, mesh.cells.col(cell)); });
    parallel_blocks(total, block_size, [&](Index begin, Index count) {
      if (begin / block_size % ranks.count != ranks.rank) return;
      for (Index point = begin; point < begin + count; ++point) {
        const Eigen::Vector3d at = in_space(points.col(point));
        (is_surface(mesh) ? nearest_on_surface(mesh, cells, at, diameter) : cell_around(mesh, cells, at))
            .store(locations, point);
      }
    });
  }
  if (ranks.count > 1) {
    std::vector<double> cells(locations.cells.begin(), locations.cells.end());
    ranks.sum(cells);
    locations.cells.assign(cells.begin(), cells.end());
    ranks.sum({locations.weights.data(), locations.weights.data() + locations.weights.size()});
  }
  const auto distance = [&](int point) { return distance_moved(mesh, locations, points, point); };
  if (is_surface(mesh)) {
    for (int point = 0; point < total; ++point) {
      if (locations.cells[point] >= 0 && distance(point) > least_reach * diameter)
        located.snapped.push_back(point);
    }
  } else {
    snap_to_boundary(mesh, boundary, points, located);
  }
  located.distances =
      IndexVector::Map(located.snapped.data(), std::ssize(located.snapped)).unaryExpr(distance);
  return located;
}

Points positions_of(const Mesh& mesh, const Locations& locations) {
  Points positions = Points::Zero(mesh.space_dimension(), locations.count());
  parallel_blocks(locations.count(), block_size, [&](Index begin, Index count) {
    for (Index point = begin; point < begin + count; ++point) {
      for (Index corner = 0; corner < mesh.cells.rows(); ++corner) {
        const int node = mesh.cells(corner, locations.cells[point]);
        for (Index axis = 0; axis < positions.rows(); ++axis)
          positions(axis, point) += locations.weights(corner, point) * mesh.nodes(axis, node);
      }
    }
  });
  return positions;
}

Locations descend(const Mesh& mesh, const Mesh& refined, const Locations& locations) {
  const Points positions = positions_of(mesh, locations);
  const int children = 1 << mesh.dimension();
  Locations result = locations;
  parallel_blocks(locations.count(), block_size, [&](Index begin, Index count) {
    for (Index point = begin; point < begin + count; ++point) {
      DeepestCell found;
      for (int child = 0; child < children; ++child) {
        found.consider(refined, locations.cells[point] * children + child, positions.col(point));
      }
      found.store(result, point);
    }
  });
  return result;
}

}  // namespace sourcefit
