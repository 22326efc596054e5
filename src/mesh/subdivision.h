#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "sourcefit/mesh/mesh.h"

// What the local refinements of a mesh share: each splits edges of simplices.
namespace sourcefit {

/// Two node indices, the lower first.
using Edge = std::pair<int, int>;

struct Simplex {
  std::vector<int> nodes;
  int ancestor = 0;
  bool is_fine = false;

  void visit_edges(const auto& visit) const {
    for (std::size_t a = 0; a < nodes.size(); ++a)
      for (std::size_t b = 0; b < a; ++b) visit(Edge(std::minmax(nodes[a], nodes[b])));
  }

  /// Splits an edge at a node. Keeps one part and returns the other; both keep the orientation.
  Simplex split(const Edge& edge, int node);
};

std::vector<Simplex> list_simplices(const IndexMatrix& corners);

/// Replaces the mesh's cells by their parts, and carries regions and facet groups along, but no fields.
/// `split_facets` applies the cells' splits to facets.
void apply_subdivision(Mesh& mesh, const std::vector<Simplex>& cells,
                       const std::function<void(std::vector<Simplex>&)>& split_facets);

}  // namespace sourcefit
