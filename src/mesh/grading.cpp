// Rivara's longest-edge bisection, which keeps the mesh conforming and its angles from closing.
#include "sourcefit/mesh/grading.h"

#include <algorithm>
#include <map>
#include <utility>

#include "subdivision.h"

namespace sourcefit {
namespace {

class Bisection {
 public:
  explicit Bisection(const Points& nodes) : nodes_(nodes.colwise().begin(), nodes.colwise().end()) {}

  Index node_count() const { return std::ssize(nodes_); }
  Points nodes() const {
    return Points::NullaryExpr(nodes_.front().size(), node_count(),
                               [&](Index axis, Index node) { return nodes_[node][axis]; });
  }

  double length(const Edge& edge) const { return (nodes_[edge.first] - nodes_[edge.second]).norm(); }

  Vector centre(const Simplex& simplex) const {
    Vector sum = Vector::Zero(nodes_.front().size());
    for (const int node : simplex.nodes) sum += nodes_[node];
    return sum / simplex.nodes.size();
  }

  /// Ties are broken by the nodes' numbers, so that neighbours agree.
  Edge longest_edge(const Simplex& simplex) const {
    std::pair<double, Edge> longest;
    simplex.visit_edges([&](const Edge& edge) { longest = std::max(longest, {length(edge), edge}); });
    return longest.second;
  }

  int midpoint(const Edge& edge) {
    const auto [entry, is_new] = midpoints_.try_emplace(edge, node_count());
    if (is_new) nodes_.emplace_back(((nodes_[edge.first] + nodes_[edge.second]) / 2).eval());
    return entry->second;
  }

  /// Splits simplices until none has an edge with a midpoint.
  void conform(std::vector<Simplex>& simplices) {
    for (std::size_t before = 0; before < simplices.size();) {
      before = simplices.size();
      for (std::size_t index = 0; index < simplices.size(); ++index) {
        while (hangs(simplices[index])) simplices.push_back(halve(simplices[index]));
      }
    }
  }

 private:
  bool hangs(const Simplex& simplex) const {
    bool found = false;
    simplex.visit_edges([&](const Edge& edge) { found = found || midpoints_.contains(edge); });
    return found;
  }

  Simplex halve(Simplex& simplex) {
    const Edge edge = longest_edge(simplex);
    return simplex.split(edge, midpoint(edge));
  }

  std::vector<Vector> nodes_;
  std::map<Edge, int> midpoints_;
};

double size_at(const Vector& point, const std::vector<Focus>& foci, double growth) {
  double size = HUGE_VAL;
  for (const Focus& focus : foci)
    size = std::min(size,
                    focus.size + growth * (point - point.cwiseMax(focus.lower).cwiseMin(focus.upper)).norm());
  return size;
}

}  // namespace

Mesh graded(Mesh mesh, const std::vector<Focus>& foci, double growth, Index most_nodes) {
  Bisection bisection(mesh.nodes);
  std::vector<Simplex> cells = list_simplices(mesh.cells);
  const double diagonal = std::sqrt(mesh.dimension());  // the longest edge of a cell in a grid of size 1
  for (Index before = 0; before < bisection.node_count() && bisection.node_count() < most_nodes;) {
    before = bisection.node_count();
    for (Simplex& cell : cells) {
      if (cell.is_fine) continue;
      const Edge edge = bisection.longest_edge(cell);
      cell.is_fine = bisection.length(edge) <= diagonal * size_at(bisection.centre(cell), foci, growth);
      if (!cell.is_fine) bisection.midpoint(edge);
    }
    bisection.conform(cells);
  }

  apply_subdivision(mesh, cells, [&](std::vector<Simplex>& facets) { bisection.conform(facets); });
  mesh.nodes = bisection.nodes();
  return mesh;
}

}  // namespace sourcefit
