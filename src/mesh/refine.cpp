#include <algorithm>
#include <map>

#include "sourcefit/base/error.h"
#include "sourcefit/base/parallel.h"
#include "sourcefit/mesh/mesh.h"

namespace sourcefit {
namespace {

/// A simplex with its midpoints: the corners in 0–3, then the midpoints of `edges` in 4–9.
using Nodes = std::array<int, 10>;
using Child = std::array<int, 4>;
using Edge = std::pair<int, int>;

/// A simplex of dimension d has the first d(d + 1)/2 of these.
constexpr std::array<Edge, 6> edges{{{0, 1}, {0, 2}, {1, 2}, {0, 3}, {1, 3}, {2, 3}}};

constexpr int edge_count(int dimension) { return dimension * (dimension + 1) / 2; }

/// The children by dimension; of a tetrahedron, those at its corners.
const std::array<std::vector<Child>, 4> children{{{{0}},
                                                  {{0, 4}, {4, 1}},
                                                  {{0, 4, 5}, {4, 1, 6}, {5, 6, 2}, {4, 6, 5}},
                                                  {{0, 4, 5, 7}, {4, 1, 6, 8}, {5, 6, 2, 9}, {7, 8, 9, 3}}}};

/// The three diagonals of a tetrahedron's inner octahedron, each followed by the ring around it.
constexpr std::array<std::array<int, 6>, 3> octahedra{
    {{4, 9, 5, 6, 8, 7}, {5, 8, 4, 6, 9, 7}, {6, 7, 4, 5, 9, 8}}};

/// Writes the children of one simplex into the columns from `column` on.
void split(const Nodes& nodes, const Points& positions, IndexMatrix& simplices, Index column) {
  const auto write = [&](const Child& child) {
    for (Index corner = 0; corner < simplices.rows(); ++corner)
      simplices(corner, column) = nodes[child[corner]];
    ++column;
  };
  std::ranges::for_each(children[simplices.rows() - 1], write);
  if (simplices.rows() < 4) return;
  // The shortest diagonal keeps the children's shapes from degrading level by level.
  const auto& inner = *std::ranges::min_element(octahedra, {}, [&](const auto& octahedron) {
    return (positions.col(nodes[octahedron[0]]) - positions.col(nodes[octahedron[1]])).squaredNorm();
  });
  for (int k = 0; k < 4; ++k) write({inner[0], inner[1], inner[2 + k], inner[2 + (k + 1) % 4]});
}

/// Appends to values at the nodes their means over each edge.
Matrix with_midpoints(const Matrix& values, const std::vector<Edge>& ends) {
  Matrix all(values.rows(), values.cols() + std::ssize(ends));
  all.leftCols(values.cols()) = values;
  Index column = values.cols();
  for (const auto& [a, b] : ends) all.col(column++) = 0.5 * (values.col(a) + values.col(b));
  return all;
}

std::vector<FacetGroup> refine_groups(const Mesh& mesh, const std::vector<Edge>& ends) {
  std::vector<bool> in_group(mesh.node_count());
  for (const FacetGroup& group : mesh.facet_groups) {
    for (const int node : group.facets.reshaped()) in_group[node] = true;
  }
  std::map<Edge, int> midpoints;
  int midpoint = static_cast<int>(mesh.node_count());
  for (const auto& [a, b] : ends) {
    if (in_group[a] && in_group[b]) midpoints[std::minmax(a, b)] = midpoint;
    ++midpoint;
  }

  const int dimension = mesh.dimension() - 1;
  std::vector<FacetGroup> groups;
  for (const FacetGroup& group : mesh.facet_groups) {
    IndexMatrix facets(dimension + 1, group.facets.cols() << dimension);
    Index column = 0;
    for (const auto& facet : group.facets.colwise()) {
      Nodes nodes{};
      std::copy(facet.begin(), facet.end(), nodes.begin());
      for (int k = 0; k < edge_count(dimension); ++k) {
        const auto found = midpoints.find(std::minmax(nodes[edges[k].first], nodes[edges[k].second]));
        nodes[4 + k] = found == midpoints.end() ? -1 : found->second;
      }
      if (std::ranges::min(nodes) < 0) continue;  // it is the side of no cell
      split(nodes, mesh.nodes, facets, column);
      column += Index{1} << dimension;
    }
    groups.push_back({group.name, group.number, facets.leftCols(column)});
  }
  return groups;
}

}  // namespace

Mesh refine(const Mesh& mesh) {
  const int dimension = mesh.dimension();
  const int brood = 1 << dimension;
  const int per_cell = edge_count(dimension);
  if (mesh.cell_count() * brood > cell_limit) {
    throw InputError("refining {} cells would pass the limit of {} cells. Lower domain.refine.",
                     mesh.cell_count(), cell_limit);
  }

  IndexMatrix edge_corners(2, per_cell);
  for (int k = 0; k < per_cell; ++k) edge_corners.col(k) << edges[k].first, edges[k].second;
  std::vector<int> midpoint = first_occurrences(mesh.cells, edge_corners);
  std::vector<Edge> ends;
  for (int index = 0; index < std::ssize(midpoint); ++index) {
    if (midpoint[index] == index) {
      midpoint[index] = static_cast<int>(mesh.node_count() + std::ssize(ends));
      const auto [a, b] = edges[index % per_cell];
      ends.emplace_back(mesh.cells(a, index / per_cell), mesh.cells(b, index / per_cell));
    } else {
      midpoint[index] = midpoint[midpoint[index]];
    }
  }

  Mesh fine;
  fine.unused_coordinates = mesh.unused_coordinates;
  fine.axisymmetric = mesh.axisymmetric;
  fine.nodes = with_midpoints(mesh.nodes, ends);
  fine.cells.resize(dimension + 1, mesh.cell_count() * brood);
  parallel_blocks(mesh.cell_count(), 4096, [&](Index begin, Index size) {
    for (Index cell = begin; cell < begin + size; ++cell) {
      Nodes nodes{};
      std::copy_n(&mesh.cells(0, cell), dimension + 1, nodes.begin());
      std::copy_n(&midpoint[cell * per_cell], per_cell, nodes.begin() + 4);
      split(nodes, fine.nodes, fine.cells, cell * brood);
    }
  });
  if (dimension == 3) orient_cells(fine);  // the children of lines and triangles are turned as their parents

  fine.facet_groups = refine_groups(mesh, ends);
  for (const Region& region : mesh.regions) {
    Region& copy = fine.regions.emplace_back(Region{region.name, region.number, {}});
    for (const int cell : region.cells) {
      for (int child = 0; child < brood; ++child) copy.cells.push_back(cell * brood + child);
    }
  }
  for (const auto& [name, values] : mesh.point_fields) fine.point_fields[name] = with_midpoints(values, ends);
  for (const auto& [name, values] : mesh.cell_fields) {
    fine.cell_fields[name] = values.replicate(brood, 1).reshaped(values.rows(), fine.cell_count());
  }
  return fine;
}

}  // namespace sourcefit
