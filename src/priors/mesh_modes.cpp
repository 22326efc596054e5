#include "sourcefit/priors/modes.h"

namespace sourcefit {
namespace {

class MeshModes : public Modes {
 public:
  /// Uses the Rayleigh–Ritz method.
  MeshModes(const ParameterMesh& nodes, const SparseMatrix& stiffness, const Matrix& trial_functions) {
    dimension = nodes.dimension;
    volume = nodes.measure;
    sites = nodes.positions;
    site_volumes = nodes.volumes;
    sites_to_nodes.resize(nodes.count(), nodes.count());
    sites_to_nodes.setIdentity();
    nodes_to_sites = sites_to_nodes;

    const Matrix gram = lower_product(sparse_product(trial_functions, nodes.mass), trial_functions);
    const Vector scales = gram.diagonal().cwiseMax(1e-300).cwiseSqrt().cwiseInverse();
    const PivotedCholesky independent =
        pivoted_cholesky(scales.asDiagonal() * gram * scales.asDiagonal(), 1e-11);
    const Matrix orthonormal =
        solve_lower(independent.factor,
                    scales(independent.rows).asDiagonal() * trial_functions(independent.rows, Eigen::all));
    Matrix vectors = lower_product(sparse_product(orthonormal, stiffness), orthonormal);
    squared_wavenumbers = diagonalise(vectors).cwiseMax(0);
    values_ = product(std::sqrt(nodes.volumes.sum()) * vectors, orthonormal, Transposed::left);
  }

  Matrix synthesise(const Matrix& coefficients) const override { return product(coefficients, values_); }
  Matrix analyse(const Matrix& loads) const override { return product(loads, values_, Transposed::right); }

 private:
  Matrix values_;  ///< modes × nodes
};

}  // namespace

std::shared_ptr<const Modes> make_mesh_modes(const ParameterMesh& nodes, const SparseMatrix& stiffness,
                                             const Matrix& trial_functions) {
  return std::make_shared<const MeshModes>(nodes, stiffness, trial_functions);
}

}  // namespace sourcefit
