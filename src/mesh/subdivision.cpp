#include "subdivision.h"

#include <algorithm>

namespace sourcefit {
namespace {

IndexMatrix gather_corners(const std::vector<Simplex>& simplices, Index corner_count) {
  return IndexMatrix::NullaryExpr(corner_count, std::ssize(simplices),
                                  [&](Index corner, Index index) { return simplices[index].nodes[corner]; });
}

}  // namespace

Simplex Simplex::split(const Edge& edge, int node) {
  is_fine = false;
  Simplex other = *this;
  std::ranges::replace(nodes, edge.first, node);
  std::ranges::replace(other.nodes, edge.second, node);
  return other;
}

std::vector<Simplex> list_simplices(const IndexMatrix& corners) {
  std::vector<Simplex> simplices;
  for (int index = 0; const auto& nodes : corners.colwise())
    simplices.push_back({{nodes.begin(), nodes.end()}, index++});
  return simplices;
}

void apply_subdivision(Mesh& mesh, const std::vector<Simplex>& cells,
                       const std::function<void(std::vector<Simplex>&)>& split_facets) {
  for (Region& region : mesh.regions) {
    std::vector<bool> is_member(mesh.cell_count());
    for (const int cell : std::exchange(region.cells, {})) is_member[cell] = true;
    for (int cell = 0; cell < std::ssize(cells); ++cell)
      if (is_member[cells[cell].ancestor]) region.cells.push_back(cell);
  }
  for (FacetGroup& group : mesh.facet_groups) {
    std::vector<Simplex> facets = list_simplices(group.facets);
    split_facets(facets);
    group.facets = gather_corners(facets, group.facets.rows());
  }
  mesh.cells = gather_corners(cells, mesh.cells.rows());
  mesh.cell_fields.clear();
  mesh.point_fields.clear();
}

}  // namespace sourcefit
