#include "sourcefit/mesh/level_set.h"

#include <Eigen/LU>
#include <algorithm>
#include <map>

#include "subdivision.h"

namespace sourcefit {
namespace {

/// A crossing within this fraction of an edge from a node draws the node to it, which avoids slivers.
constexpr double max_snap_fraction = 0.3;
/// Within this fraction, the node counts as on the interface even if it cannot move.
constexpr double on_interface_fraction = 1e-3;
/// No move shrinks a cell below this fraction of its measure.
constexpr double min_measure_ratio = 0.3;

struct Crossing {
  Edge edge;
  double fraction = 0.5;  ///< from the first node

  int get_nearer_node() const { return fraction < 0.5 ? edge.first : edge.second; }
  double get_distance() const { return std::min(fraction, 1 - fraction); }
  Vector compute_position(const Points& nodes) const {
    return nodes.col(edge.first) + fraction * (nodes.col(edge.second) - nodes.col(edge.first));
  }
};

/// The edges with a sign change, whose crossings are found by bisection.
std::vector<Crossing> find_crossings(const Mesh& mesh, const std::vector<Simplex>& cells,
                                     const LevelSet& level_set) {
  const Vector levels = level_set(mesh.nodes);
  std::vector<Edge> edges;
  for (const Simplex& cell : cells)
    cell.visit_edges([&](const Edge& edge) {
      if (levels[edge.first] * levels[edge.second] < 0) edges.push_back(edge);
    });
  std::ranges::sort(edges);
  std::vector<Crossing> crossings;
  std::transform(edges.begin(), std::unique(edges.begin(), edges.end()), std::back_inserter(crossings),
                 [](const Edge& edge) { return Crossing{edge}; });
  Points points(mesh.space_dimension(), std::ssize(crossings));
  for (int bit = 2; bit < 45; ++bit) {
    for (Index k = 0; k < points.cols(); ++k) points.col(k) = crossings[k].compute_position(mesh.nodes);
    const Vector values = level_set(points);
    for (Index k = 0; k < points.cols(); ++k)
      crossings[k].fraction += std::ldexp(values[k] * levels[crossings[k].edge.first] > 0 ? 1 : -1, -bit);
  }
  return crossings;
}

double compute_signed_measure(const Mesh& mesh, int cell) {
  const Points corners = mesh.nodes(Eigen::all, mesh.cells.col(cell));
  return Matrix(corners.rightCols(mesh.dimension()).colwise() - corners.col(0)).determinant();
}

/// For each node, the pieces of geometry that it must stay on: sides of the domain, borders of regions and
/// earlier interfaces. It may move along an edge only if the other end lies on all of them too.
class NodeConstraints {
 public:
  explicit NodeConstraints(const Mesh& mesh) : memberships_(mesh.node_count()) {
    const IndexMatrix facets = find_boundary(mesh).facets;
    for (const auto& facet : facets.colwise()) {
      // A side that is normal to an axis lets its nodes slide. Any other facet pins them.
      const Points corners = mesh.nodes(Eigen::all, facet);
      Index axis = 0;
      const bool is_plane =
          (corners.rowwise().maxCoeff() - corners.rowwise().minCoeff()).minCoeff(&axis) == 0;
      for (const int node : facet)
        is_plane ? memberships_[node].push_back(static_cast<int>(axis)) : pin(node);
    }
    for (const Region& region : mesh.regions) {
      Mesh part{mesh.nodes, mesh.cells(Eigen::all, region.cells), {}, {}, {}, {}};
      const IndexMatrix border = find_boundary(part).facets;
      for (const int node : border.reshaped()) pin(node);
    }
  }

  void pin(int node) {
    memberships_.resize(std::max<std::size_t>(memberships_.size(), node + 1));
    memberships_[node].push_back(pinned);
  }

  bool can_move(const Mesh& mesh, int node, int towards) const {
    return std::ranges::all_of(memberships_[node], [&](int axis) {
      return axis != pinned && mesh.nodes(axis, node) == mesh.nodes(axis, towards);
    });
  }

 private:
  static constexpr int pinned = -1;
  std::vector<std::vector<int>> memberships_;  ///< the axes along which a node cannot move, or `pinned`
};

/// Moves nodes to their nearest crossings where that keeps the cells well shaped. Returns which nodes then
/// lie on the interface.
std::vector<bool> snap_nodes(Mesh& mesh, std::vector<Crossing> crossings,
                             const NodeConstraints& constraints) {
  std::map<int, std::vector<std::pair<int, double>>> cells_of_node;  // with their measures before any move
  for (const Crossing& crossing : crossings) cells_of_node[crossing.get_nearer_node()];
  for (int cell = 0; cell < mesh.cell_count(); ++cell) {
    for (const int node : mesh.cells.col(cell))
      if (const auto entry = cells_of_node.find(node); entry != cells_of_node.end())
        entry->second.emplace_back(cell, compute_signed_measure(mesh, cell));
  }
  std::ranges::stable_sort(crossings, {}, &Crossing::get_distance);
  std::vector<bool> is_on_interface(mesh.node_count());
  for (const Crossing& crossing : crossings) {
    const auto [first, second] = crossing.edge;
    if (crossing.get_distance() > max_snap_fraction || is_on_interface[first] || is_on_interface[second])
      continue;
    const int node = crossing.get_nearer_node();
    is_on_interface[node] = crossing.get_distance() < on_interface_fraction;
    if (is_on_interface[node] || !constraints.can_move(mesh, node, first + second - node)) continue;
    const Vector origin = mesh.nodes.col(node);
    mesh.nodes.col(node) = crossing.compute_position(mesh.nodes);
    is_on_interface[node] = std::ranges::all_of(cells_of_node[node], [&](const auto& entry) {
      return compute_signed_measure(mesh, entry.first) > min_measure_ratio * entry.second;
    });
    if (!is_on_interface[node]) mesh.nodes.col(node) = origin;
  }
  return is_on_interface;
}

/// Every simplex splits its edges in the order of the map, so neighbours agree on the facets they share.
void split_edges(std::vector<Simplex>& simplices, const std::map<Edge, int>& node_of_edge) {
  for (std::size_t index = 0; index < simplices.size();) {
    auto lowest = node_of_edge.end();
    simplices[index].visit_edges([&](const Edge& edge) {
      const auto entry = node_of_edge.find(edge);
      if (entry != node_of_edge.end() && (lowest == node_of_edge.end() || edge < lowest->first))
        lowest = entry;
    });
    if (lowest == node_of_edge.end()) {
      ++index;
    } else {
      simplices.push_back(simplices[index].split(lowest->first, lowest->second));
    }
  }
}

}  // namespace

void conform_to_interfaces(Mesh& mesh, const std::vector<LevelSet>& level_sets) {
  if (level_sets.empty()) return;
  NodeConstraints constraints(mesh);
  for (const LevelSet& level_set : level_sets) {
    std::vector<Simplex> cells = list_simplices(mesh.cells);
    const std::vector<Crossing> crossings = find_crossings(mesh, cells, level_set);
    const Vector levels = level_set(mesh.nodes);
    const std::vector<bool> is_on_interface = snap_nodes(mesh, crossings, constraints);
    for (int node = 0; node < mesh.node_count(); ++node)
      if (is_on_interface[node] || levels[node] == 0) constraints.pin(node);

    std::map<Edge, int> node_of_edge;
    Points nodes(mesh.space_dimension(), mesh.node_count() + std::ssize(crossings));
    nodes.leftCols(mesh.node_count()) = mesh.nodes;
    int node_count = static_cast<int>(mesh.node_count());
    for (const Crossing& crossing : crossings) {
      if (is_on_interface[crossing.edge.first] || is_on_interface[crossing.edge.second]) continue;
      nodes.col(node_count) = crossing.compute_position(mesh.nodes);
      constraints.pin(node_count);
      node_of_edge[crossing.edge] = node_count++;
    }
    mesh.nodes = nodes.leftCols(node_count);
    split_edges(cells, node_of_edge);
    apply_subdivision(mesh, cells, [&](std::vector<Simplex>& facets) { split_edges(facets, node_of_edge); });
  }
}

}  // namespace sourcefit
