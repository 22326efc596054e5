#include "mesh_modes.h"

namespace sourcefit {
namespace {

CoarseSpace make_coarse_functions(const ParameterMesh& nodes, Index count) {
  IndexMatrix edges(2, nodes.mass.nonZeros());
  Index edge_count = 0;
  for (int node = 0; node < nodes.count(); ++node) {
    for (SparseMatrix::InnerIterator entry(nodes.mass, node); entry; ++entry) {
      if (entry.row() > node) edges.col(edge_count++) << node, static_cast<int>(entry.row());
    }
  }
  return build_coarse_space(nodes.positions, edges.leftCols(edge_count), count);
}

}  // namespace

// The trial functions are coarse functions after a step of inverse iteration, which removes their kinks.
std::shared_ptr<const Modes> compute_laplacian_modes(const ForwardMap& forward, Index count) {
  const ParameterMesh& nodes = forward.get_nodes();
  count = std::min(std::clamp<Index>(count, 300, 1600), nodes.count() / 2);
  const SparseMatrix stiffness = forward.assemble_stiffness();
  const double shift = std::pow(static_cast<double>(count) / nodes.measure, 2.0 / nodes.dimension);
  SparseMatrix shifted = stiffness + shift * nodes.mass;
  shifted.diagonal() *= 1 + 1e-11;
  const Matrix loads = make_coarse_functions(nodes, count).prolongation * nodes.mass;
  return make_mesh_modes(nodes, stiffness, make_direct_solver(shifted)(loads));
}

bool has_gaps(const ParameterMesh& nodes) {
  constexpr Index max_function_count = 300;
  return make_coarse_functions(nodes, std::clamp<Index>(nodes.count() / 8, 1, max_function_count))
             .split_count > (nodes.dimension == 1 ? 0 : 2);
}

}  // namespace sourcefit
