#pragma once

#include "joint_design.h"

namespace sourcefit {

/// What is reused while the designs stay and the hyperparameters change. It is empty in the dual form.
struct NormalEquations {
  NormalEquations(std::span<const GaussianTerm> terms, Index row_count);

  std::shared_ptr<const JointDesign> design;
  Matrix gram;
  /// Of the columns that the primal form may omit, in units of σ². Their effect on the posterior variance is
  /// then neglected, which is a fraction of a percent.
  double max_omitted_signal = 1;
};

/// S = I + B·Bᵀ, where B is P·√W without the weakest columns, which add next to nothing to the noise. The
/// dual form factorises S. With fewer columns than rows, the primal form factorises H = I + BᵀB.
class MarginalCovariance {
 public:
  MarginalCovariance(std::span<const GaussianTerm> terms, double log_noise_variance, Index row_count,
                     const NormalEquations& normal);
  MarginalCovariance(std::span<const GaussianTerm> terms, double log_noise_variance, Index row_count)
      : MarginalCovariance(terms, log_noise_variance, row_count, {terms, row_count}) {}

  bool is_primal() const { return design_ != nullptr; }
  /// B·scores and Bᵀ·values, in the primal form.
  Matrix apply(const Matrix& scores) const;
  Matrix apply_transpose(const MatrixView& values) const;
  /// Applies `transform` to the transposed visible columns of some rows of coefficients, given by term, in
  /// the primal form.
  void transform_visible(std::vector<Matrix>& rows, const std::function<Matrix(Matrix)>& transform) const;

  /// R·columns, where RᵀR = S⁻¹.
  Matrix whiten(Matrix columns) const;
  /// Rᵀ·columns.
  Matrix whiten_transposed(Matrix columns) const;
  double compute_log_determinant() const { return log_determinant(factor); }
  /// Multiplications for each entry of the columns that are whitened.
  Index estimate_cost() const { return is_primal() ? 2 * factor.rows() : factor.rows() / 2; }
  /// The columns of B that belong to a term.
  auto get_columns(std::size_t term) const {
    return Eigen::seqN(first_[term], first_[term + 1] - first_[term]);
  }

  std::vector<Vector> weights;  ///< w, by term
  std::vector<std::vector<int>>
      visible;            ///< by term: the indices of its columns in B; empty where its root is used
  Matrix scaled_columns;  ///< B, in the dual form
  Matrix factor;          ///< L, of S or of H

 private:
  std::vector<Index> first_{0};
  std::shared_ptr<const JointDesign> design_;
  std::vector<int> joint_indices_;  ///< of the columns of B in that
  Vector scales_;                   ///< their √w
};

/// The same as condition_on_data, with x̂/√w for the columns of B.
std::pair<GaussianFit, Vector> solve_gaussian(std::vector<GaussianTerm> terms, const Hyperparameter& noise,
                                              const ProjectedData& data, const NormalEquations& normal);

}  // namespace sourcefit
