#include "geographic_box.h"

#include <numbers>

#include "sourcefit/base/error.h"
#include "sourcefit/mesh/conformity.h"
#include "sourcefit/mesh/partition.h"
#include "sourcefit/model/projection.h"

namespace sourcefit {
namespace {

/// The simplices that have no node twice.
std::vector<int> proper_simplices(const IndexMatrix& simplices) {
  std::vector<int> proper;
  for (int k = 0; k < simplices.cols(); ++k) {
    const auto nodes = simplices.col(k);
    const auto is_single = [&](int node) { return std::count(nodes.begin(), nodes.end(), node) == 1; };
    if (std::all_of(nodes.begin(), nodes.end(), is_single)) proper.push_back(k);
  }
  return proper;
}

/// The grid with its nodes at the given positions, joined where these coincide, and the index in the grid of
/// each cell that is left.
std::pair<Mesh, std::vector<int>> close_up(Mesh grid, Points positions, double spacing) {
  const std::vector<int> same = coincident_points(positions, Vector::Constant(positions.cols(), spacing));
  grid.nodes = std::move(positions);
  for (int& node : grid.cells.reshaped()) node = same[node];
  std::vector<int> kept = proper_simplices(grid.cells);
  MeshPart part = extract_cells(grid, kept);
  orient_cells(part.mesh);

  std::vector<int> index(same.size());
  for (int node = 0; node < std::ssize(part.nodes); ++node) index[part.nodes[node]] = node;
  for (FacetGroup& group : grid.facet_groups) {
    for (int& node : group.facets.reshaped()) node = index[same[node]];
    const std::vector<int> proper = proper_simplices(group.facets);
    if (!proper.empty())
      part.mesh.facet_groups.push_back({group.name, group.number, group.facets(Eigen::all, proper)});
  }
  return {std::move(part.mesh), std::move(kept)};
}

}  // namespace

Vector metres_per_unit(const Matrix& box) {
  const double latitude = box.row(1).mean() * std::numbers::pi / 180;
  return Eigen::Vector3d(metres_per_degree * std::cos(latitude), metres_per_degree, 1).head(box.rows());
}

Mesh geographic_box_mesh(const Matrix& box, double cell_size, const std::vector<NamedBox>& inner,
                         const Eigen::Vector2d& centre, const std::string& file) {
  to_metres(box, centre, file);  // refuses what is no box in degrees
  if (box(0, 1) - box(0, 0) > 360)
    throw InputError("{}: domain.box spans more than 360 degrees of longitude. Narrow it.", file);

  // The grid is laid out in units of about a metre. Cells of at most two degrees follow the parallels.
  Vector scale = metres_per_unit(box);
  scale.head<2>() = scale.head<2>().cwiseMax(cell_size / 2);
  std::vector<NamedBox> scaled = inner;
  for (NamedBox& one : scaled) {
    one.lower.array() *= scale.array();
    one.upper.array() *= scale.array();
  }
  Mesh grid = box_mesh(box.col(0).cwiseProduct(scale), box.col(1).cwiseProduct(scale), cell_size, scaled);
  grid.nodes.array().colwise() /= scale.array();
  grid.nodes.row(1) = grid.nodes.row(1).cwiseMax(-90).cwiseMin(90);
  grid.nodes.row(0) = grid.nodes.row(0).cwiseMax(-360).cwiseMin(360);

  const Points centres = cell_centres(grid);
  Points positions = to_metres(grid.nodes, centre, file);
  // Nodes that coincide do so to the last digits, so a spacing of a millimetre tells them from all others.
  auto [mesh, kept] = close_up(std::move(grid), std::move(positions), 1e-3);
  add_regions(mesh, inner, centres(Eigen::all, kept));
  return std::move(mesh);
}

}  // namespace sourcefit
