#include "sourcefit/fem/coarse_space.h"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <numeric>

#include "sourcefit/base/parallel.h"
#include "sourcefit/base/tensor_grid.h"

namespace sourcefit {
namespace {

using Entries = std::vector<Eigen::Triplet<double>>;

/// Moves the knots of each axis to the quantiles of an equal mixture of the node distribution and the uniform
/// distribution.
void adapt_knots_to_nodes(TensorGrid& grid, const Points& nodes) {
  for (int axis = 0; axis < grid.dimension(); ++axis) {
    Vector& knots = grid.knots[axis];
    const Index intervals = knots.size() - 1;
    const double step = (knots[intervals] - knots[0]) / static_cast<double>(intervals);
    Vector densities =
        Vector::Constant(intervals, static_cast<double>(nodes.cols()) / static_cast<double>(intervals));
    for (const double x : nodes.row(axis))
      ++densities[std::min(static_cast<Index>((x - knots[0]) / step), intervals - 1)];
    densities *= static_cast<double>(intervals) / densities.sum();
    Index interval = 0;
    double cumulative_density = 0;
    for (Index knot = 1; knot < intervals; ++knot) {
      while (cumulative_density + densities[interval] < static_cast<double>(knot))
        cumulative_density += densities[interval++];
      knots[knot] =
          knots[0] + step * (static_cast<double>(interval) +
                             (static_cast<double>(knot) - cumulative_density) / densities[interval]);
    }
  }
}

/// Returns a grid with about `count` grid nodes near `nodes`, which may occupy a small fraction of their
/// bounding box.
TensorGrid build_covering_grid(const Points& nodes, Index count) {
  const Points sampled_nodes = nodes(Eigen::all, Eigen::seq(0, Eigen::last, nodes.cols() / (8 * count) + 1));
  TensorGrid grid = uniform_grid(nodes, count);
  const Vector node_weights = grid.interpolation(sampled_nodes) * Vector::Ones(sampled_nodes.cols());
  const double fill_fraction =
      static_cast<double>((node_weights.array() > 0).count()) / static_cast<double>(node_weights.size());
  grid = uniform_grid(nodes, static_cast<Index>(static_cast<double>(count) / std::max(fill_fraction, 0.05)));
  adapt_knots_to_nodes(grid, nodes);
  return grid;
}

/// Labels each entry of `weights` with a representative of its connected component in the support of its grid
/// node.
std::vector<int> label_connected_entries(const SparseMatrix& weights, const IndexMatrix& simplices) {
  std::vector<unsigned char> ranks(weights.nonZeros());
  std::vector<int> parents(weights.nonZeros());
  std::iota(parents.begin(), parents.end(), 0);
  boost::disjoint_sets parts(ranks.data(), parents.data());
  const int* const starts = weights.outerIndexPtr();
  const int* const grid_nodes = weights.innerIndexPtr();
  const auto join = [&](int from, int to) {
    for (int first = starts[from], second = starts[to];
         first < starts[from + 1] && second < starts[to + 1];) {
      const int order = grid_nodes[first] - grid_nodes[second];
      if (order == 0) parts.union_set(first, second);
      first += order <= 0 ? 1 : 0;
      second += order >= 0 ? 1 : 0;
    }
  };
  for (const auto& corners : simplices.colwise()) {
    for (Index from = 0; from < corners.size(); ++from) {
      for (Index to = 0; to < from; ++to) join(corners[from], corners[to]);
    }
  }
  for (int entry = 0; entry < std::ssize(parents); ++entry) parts.find_set(entry);
  return parents;
}

/// Fills `functions` with one function per connected component of each grid node's support. Returns the grid
/// node of each function.
std::vector<int> split_disconnected_supports(SparseMatrix weights, const IndexMatrix& simplices,
                                             SparseMatrix& functions) {
  std::vector<int> grid_node_of_function;
  {
    const std::vector<int> parts = label_connected_entries(weights, simplices);
    std::vector<int> function_of_part(parts.size(), -1);
    for (int* row = weights.innerIndexPtr(); const int part : parts) {
      if (function_of_part[part] < 0) {
        function_of_part[part] = static_cast<int>(grid_node_of_function.size());
        grid_node_of_function.push_back(*row);
      }
      *row++ = function_of_part[part];
    }
  }
  functions =
      Eigen::Map<const SparseMatrix>(std::ssize(grid_node_of_function), weights.cols(), weights.nonZeros(),
                                     weights.outerIndexPtr(), weights.innerIndexPtr(), weights.valuePtr())
          .transpose();
  return grid_node_of_function;
}

}  // namespace

SparseMatrix CoarseSpace::compute_galerkin_product(const SparseMatrix& local_part, const Space& space) const {
  const Index size = prolongation.rows();
  if (is_identity()) return sum_matrix_over_ranks(local_part, space.ranks);
  constexpr Index columns_per_task = 512;
  std::vector<SparseMatrix> blocks((size + columns_per_task - 1) / columns_per_task);
  parallel_blocks(size, columns_per_task, [&](Index begin, Index count) {
    const SparseMatrix functions = restriction.middleCols(begin, count);
    const SparseMatrix loads = local_part * functions;
    blocks[begin / columns_per_task] = prolongation * loads;
  });
  Entries entries;
  for (Index column = 0; column < size; ++column) {
    for (SparseMatrix::InnerIterator entry(blocks[column / columns_per_task], column % columns_per_task);
         entry; ++entry) {
      entries.emplace_back(entry.row(), column, entry.value());
    }
  }
  SparseMatrix result(size, size);
  result.setFromTriplets(entries.begin(), entries.end());
  return sum_matrix_over_ranks(result, space.ranks);
}

Matrix CoarseSpace::multiply_prolonged(const MatrixView& rows, const SparseMatrix& local_part,
                                       const Space& space) const {
  return space.sum_over_ranks(is_identity() ? sparse_product(rows, local_part)
                                            : sparse_product(sparse_product(rows, prolongation), local_part));
}

Matrix CoarseSpace::assemble_loads(const MatrixView& rows, const SparseMatrix& local_part,
                                   const Space& space) const {
  return space.sum_over_ranks(multiply_by_transpose(sparse_product(rows, prolongation), local_part));
}

Matrix CoarseSpace::apply_load_transpose(const Matrix& rows, const SparseMatrix& local_part,
                                         const Space& space) const {
  Matrix fine = sparse_product(rows, local_part);
  return space.sum_over_ranks(is_identity() ? std::move(fine) : sparse_product(fine, restriction));
}

CoarseSpace build_coarse_space(const Points& nodes, const IndexMatrix& simplices, Index count) {
  const TensorGrid grid = build_covering_grid(nodes, count);
  CoarseSpace space;
  std::vector<int> grid_node_of_function =
      split_disconnected_supports(grid.interpolation(nodes), simplices, space.restriction);
  space.prolongation = space.restriction.transpose();
  space.positions.resize(nodes.rows(), space.prolongation.rows());
  for (Index function = 0; function < space.positions.cols(); ++function) {
    space.positions.col(function) = grid.position(grid_node_of_function[function]);
  }
  std::ranges::sort(grid_node_of_function);
  space.split_count = std::ssize(std::ranges::unique(grid_node_of_function));
  return space;
}

CoarseSpace build_identity_space(const Points& nodes) {
  SparseMatrix identity(nodes.cols(), nodes.cols());
  identity.setIdentity();
  return {identity, identity, nodes};
}

}  // namespace sourcefit
