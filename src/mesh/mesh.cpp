#include "sourcefit/mesh/mesh.h"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <numeric>

#include "simplex.h"
#include "sourcefit/base/error.h"
#include "sourcefit/base/parallel.h"

namespace sourcefit {
namespace {

double signed_measure(const Mesh& mesh, Index cell) {
  constexpr std::array<double, 4> factorial{1, 1, 2, 6};
  return cell_frame(mesh, cell).determinant() / factorial[mesh.dimension()];
}

/// Element 2k stands for cell k as it is and 2k + 1 for it turned over. Those that fit together make a set,
/// so a connected surface has two, and the one with its first cell as it is is chosen.
void orient_surface(Mesh& mesh) {
  const std::vector<int> first = first_occurrences(mesh.cells, facet_corners(2));
  boost::disjoint_sets_with_storage<> sets(2 * mesh.cell_count());
  for (int side = 0; side < std::ssize(first); ++side) {
    if (first[side] == side) continue;
    const int turn = sides_agree(mesh, side, first[side]) ? 0 : 1;
    for (const int way : {0, 1}) sets.union_set(2 * (side / 3) + way, 2 * (first[side] / 3) + (way ^ turn));
  }
  std::vector<bool> chosen(2 * mesh.cell_count());
  for (int cell = 0; cell < mesh.cell_count(); ++cell) {
    const auto as_it_is = sets.find_set(2 * cell);
    const auto turned = sets.find_set(2 * cell + 1);
    if (!chosen[turned]) chosen[as_it_is] = true;
    if (!chosen[as_it_is]) std::swap(mesh.cells(0, cell), mesh.cells(1, cell));
  }
}

}  // namespace

Points cell_centres(const Mesh& mesh) {
  return Points::NullaryExpr(mesh.space_dimension(), mesh.cell_count(), [&](Index axis, Index cell) {
    double sum = 0;
    for (const int node : mesh.cells.col(cell)) sum += mesh.nodes(axis, node);
    return sum / (mesh.dimension() + 1);
  });
}

Vector cell_measures(const Mesh& mesh) {
  Vector measures(mesh.cell_count());
  parallel_blocks(mesh.cell_count(), block_size, [&](Index begin, Index size) {
    for (Index cell = begin; cell < begin + size; ++cell)
      measures[cell] = std::abs(signed_measure(mesh, cell));
  });
  return measures;
}

void orient_cells(Mesh& mesh) {
  if (is_surface(mesh)) return orient_surface(mesh);
  parallel_blocks(mesh.cell_count(), block_size, [&](Index begin, Index size) {
    for (Index cell = begin; cell < begin + size; ++cell) {
      if (signed_measure(mesh, cell) < 0) std::swap(mesh.cells(0, cell), mesh.cells(1, cell));
    }
  });
}

std::vector<int> first_occurrences(const IndexMatrix& simplices, const IndexMatrix& parts) {
  const int part_count = static_cast<int>(parts.cols());
  std::vector<int> first(simplices.cols() * part_count);
  if (first.empty()) return first;

  // Equal parts share their lowest node, so a counting sort by it leaves only short lists to compare.
  const auto for_each_part = [&](auto&& visit) {
    for (int simplex = 0; simplex < simplices.cols(); ++simplex) {
      for (int part = 0; part < part_count; ++part) {
        int lowest = simplices(parts(0, part), simplex);
        for (Index k = 1; k < parts.rows(); ++k)
          lowest = std::min(lowest, simplices(parts(k, part), simplex));
        visit(simplex * part_count + part, lowest);
      }
    }
  };
  const int node_count = simplices.maxCoeff() + 1;
  std::vector<int> starts(node_count + 2);
  for_each_part([&](int /*index*/, int lowest) { ++starts[lowest + 2]; });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<int> by_node(first.size());
  for_each_part([&](int index, int lowest) { by_node[starts[lowest + 1]++] = index; });

  // The three higher nodes and the index, packed into one integer that sorts in that order.
  __extension__ using Key = unsigned __int128;
  const auto key_of = [&](int index) {
    std::array<unsigned, 4> nodes{};
    for (Index k = 0; k < parts.rows(); ++k)
      nodes[k] = simplices(parts(k, index % part_count), index / part_count);
    for (const auto& [a, b] : {std::pair{0, 1}, {2, 3}, {0, 2}, {1, 3}, {1, 2}}) {
      std::tie(nodes[a], nodes[b]) = std::pair{std::min(nodes[a], nodes[b]), std::max(nodes[a], nodes[b])};
    }
    return Key{nodes[1]} << 96 | Key{nodes[2]} << 64 | Key{nodes[3]} << 32 | static_cast<unsigned>(index);
  };
  parallel_blocks(node_count, block_size / 4, [&](Index begin, Index size) {
    std::vector<Key> keys;
    for (Index node = begin; node < begin + size; ++node) {
      keys.resize(starts[node + 1] - starts[node]);
      std::transform(by_node.begin() + starts[node], by_node.begin() + starts[node + 1], keys.begin(),
                     key_of);
      std::sort(keys.begin(), keys.end());
      for (std::size_t k = 0, leader = 0; k < keys.size(); ++k) {
        if (keys[k] >> 32 != keys[leader] >> 32) leader = k;
        first[static_cast<unsigned>(keys[k])] = static_cast<int>(keys[leader]);
      }
    }
  });
  return first;
}

std::vector<int> first_occurrences(const IndexMatrix& simplices) {
  IndexMatrix whole(simplices.rows(), 1);
  std::iota(whole.data(), whole.data() + whole.size(), 0);
  return first_occurrences(simplices, whole);
}

Boundary find_boundary(const Mesh& mesh) {
  const int sides = mesh.dimension() + 1;
  const IndexMatrix corners = facet_corners(mesh.dimension());
  const std::vector<int> first = first_occurrences(mesh.cells, corners);
  const int facet_count = static_cast<int>(first.size());
  std::vector<bool> shared(facet_count);
  for (int facet = 0; facet < facet_count; ++facet) {
    if (first[facet] == facet) continue;
    if (shared[first[facet]]) {
      throw InputError(
          "the mesh has cells that overlap: three share a side of cell {}. Mend or remake the mesh.",
          facet / sides + 1);
    }
    shared[facet] = shared[first[facet]] = true;
  }

  Boundary boundary;
  boundary.facets.resize(mesh.dimension(), std::count(shared.begin(), shared.end(), false));
  for (int facet = 0, found = 0; facet < facet_count; ++facet) {
    if (shared[facet]) continue;
    for (int k = 0; k < mesh.dimension(); ++k) {
      boundary.facets(k, found) = mesh.cells(corners(k, facet % sides), facet / sides);
    }
    boundary.cells.push_back(facet / sides);
    boundary.opposite.push_back(facet % sides);
    ++found;
  }
  return boundary;
}

Pieces find_pieces(const Mesh& mesh) {
  boost::disjoint_sets_with_storage<> sets(mesh.node_count());
  for (const auto& cell : mesh.cells.colwise()) {
    for (const int node : cell.tail(mesh.dimension())) sets.union_set(cell[0], node);
  }
  Pieces pieces{0, std::vector<int>(mesh.node_count(), -1)};
  for (int node = 0; node < mesh.node_count(); ++node) {
    int& of_set = pieces.of_node[sets.find_set(node)];
    if (of_set < 0) of_set = pieces.count++;
    pieces.of_node[node] = of_set;
  }
  return pieces;
}

}  // namespace sourcefit
