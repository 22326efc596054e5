#include <algorithm>
#include <utility>

#include "sourcefit/base/error.h"
#include "sourcefit/mesh/boxes.h"

namespace sourcefit {
namespace {

void name_sides(Mesh& mesh, const Vector& lower, const Vector& upper) {
  constexpr std::array names{"left", "right", "bottom", "top", "front", "back"};
  const IndexMatrix facets = find_boundary(mesh).facets;
  for (int side = 0; side < 2 * mesh.dimension(); ++side) {
    const int axis = side / 2;
    const double level = side % 2 == 0 ? lower[axis] : upper[axis];
    std::vector<Index> on_side;
    for (Index facet = 0; facet < facets.cols(); ++facet) {
      const auto at_level = [&](int node) { return mesh.nodes(axis, node) == level; };
      if (std::all_of(facets.col(facet).begin(), facets.col(facet).end(), at_level)) on_side.push_back(facet);
    }
    mesh.facet_groups.push_back({names[side], side + 1, facets(Eigen::all, on_side)});
  }
}

/// The ends of the box along one axis, and the sides of the inner boxes between them, in order.
std::vector<double> fixed_levels(double lower, double upper, const std::vector<NamedBox>& inner, int axis) {
  std::vector<double> sides;
  for (const NamedBox& box : inner) sides.insert(sides.end(), {box.lower[axis], box.upper[axis]});
  std::ranges::sort(sides);
  const double rounding = 1e-6 * (upper - lower);
  std::vector<double> levels{lower};
  for (const double side : sides) {
    if (side > levels.back() + rounding && side < upper - rounding) levels.push_back(side);
  }
  levels.push_back(upper);
  return levels;
}

double steps_between(double from, double to, double cell_size) {
  return std::max(std::round((to - from) / cell_size), 1.0);
}

/// The coordinates of the grid's nodes along each axis.
std::vector<std::vector<double>> grid_levels(const Vector& lower, const Vector& upper, double cell_size,
                                             const std::vector<NamedBox>& inner, int per_brick) {
  std::vector<std::vector<double>> levels;
  double cells = per_brick;
  for (int axis = 0; axis < lower.size(); ++axis) {
    const auto& fixed = levels.emplace_back(fixed_levels(lower[axis], upper[axis], inner, axis));
    double steps = 0;
    for (std::size_t k = 1; k < fixed.size(); ++k) steps += steps_between(fixed[k - 1], fixed[k], cell_size);
    cells *= steps;
  }
  if (!(cells <= cell_limit)) {
    throw InputError(
        "a cell size of {:g} would give {:.3g} cells, and the limit is {}. Raise domain.cell_size{}.",
        cell_size, cells, cell_limit, inner.empty() ? "" : ", or align the regions' sides");
  }
  for (std::vector<double>& along : levels) {
    const std::vector<double> fixed = std::exchange(along, {along.front()});
    for (std::size_t k = 1; k < fixed.size(); ++k) {
      const double steps = steps_between(fixed[k - 1], fixed[k], cell_size);
      for (int step = 1; step <= steps; ++step)
        along.push_back(std::lerp(fixed[k - 1], fixed[k], step / steps));
    }
  }
  return levels;
}

}  // namespace

Mesh box_mesh(const Vector& lower, const Vector& upper, double cell_size) {
  return box_mesh(lower, upper, cell_size, {});
}

Mesh box_mesh(const Vector& lower, const Vector& upper, double cell_size,
              const std::vector<NamedBox>& inner) {
  const int dimension = static_cast<int>(lower.size());
  const int per_brick = dimension == 3 ? 6 : dimension;
  const auto levels = grid_levels(lower, upper, cell_size, inner, per_brick);
  Eigen::ArrayXi bricks(dimension);
  for (int axis = 0; axis < dimension; ++axis) bricks[axis] = static_cast<int>(levels[axis].size()) - 1;
  std::array<int, 4> stride{1};
  for (int axis = 0; axis < dimension; ++axis) stride[axis + 1] = stride[axis] * (bricks[axis] + 1);

  Mesh mesh;
  mesh.nodes.resize(dimension, stride[dimension]);
  mesh.cells.resize(dimension + 1, Index{bricks.prod()} * per_brick);
  for (int node = 0, cell = 0; node < stride[dimension]; ++node) {
    bool starts_brick = true;
    for (int axis = 0; axis < dimension; ++axis) {
      const int step = node % stride[axis + 1] / stride[axis];
      mesh.nodes(axis, node) = levels[axis][step];
      starts_brick = starts_brick && step < bricks[axis];
    }
    if (!starts_brick) continue;
    // Kuhn's triangulation: one simplex for each order in which a path crosses the brick's axes.
    std::array<int, 3> axes{0, 1, 2};
    for (int k = 0; k < per_brick; ++k, ++cell) {
      mesh.cells(0, cell) = node;
      for (int step = 0; step < dimension; ++step) {
        mesh.cells(step + 1, cell) = mesh.cells(step, cell) + stride[axes[step]];
      }
      std::next_permutation(axes.begin(), axes.begin() + std::min(dimension, 3));
    }
  }
  orient_cells(mesh);
  name_sides(mesh, lower, upper);
  return mesh;
}

}  // namespace sourcefit
