#pragma once

#include "sourcefit/matrix_free/operator.h"

namespace sourcefit {

/// The Gaussian posterior of an operator's unknowns x for one noise model and one penalty. Its covariance is
/// σ²H⁻¹, where H = AᵀPA + the prior precision is never assembled.
class IterativeGaussian {
 public:
  /// `preconditioner` may be that of a similar posterior.
  IterativeGaussian(std::shared_ptr<const MatrixFreeOperator> system,
                    std::shared_ptr<const FixedPatternNoise> noise, Penalty penalty,
                    MatrixFreeOperator::Preconditioner preconditioner = {});

  const MatrixFreeOperator::Preconditioner& get_preconditioner() const { return preconditioner_; }

  /// The prior precision of the field, times x.
  Vector apply_penalty(const Vector& x) const;
  /// H·x.
  Vector apply_precision(const Vector& x) const;
  /// AᵀP·values. H⁻¹ of it is the posterior mean for those observations.
  Vector assemble_load(const Vector& values) const {
    return system_->apply_observation_transpose(noise_->apply_precision(values));
  }

  /// Conjugate gradients stop when the preconditioned residual energy rᵀH⁻¹r is below either tolerance.
  struct Tolerance {
    double absolute = 0;
    double relative = 0;  ///< to that at the start
    int max_iterations = 4000;
  };
  struct SolveResult {
    Matrix solutions;
    int iteration_count = 0;  ///< the largest over the columns
    bool has_converged = true;

    /// The solutions. Throws std::runtime_error unless they have converged.
    Matrix take_converged() &&;
  };
  /// H⁻¹·loads for each column, from a start if one is given.
  SolveResult solve(const Matrix& loads, Tolerance tolerance, const Matrix& start = {}) const;

  /// Columns of mean 0 and covariance H⁻¹, by solving for loads of covariance H.
  Matrix draw(Index count, WhiteNoise& white) const;

 private:
  Vector draw_load(WhiteNoise& white) const;
  SolveResult iterate(Matrix residuals, Tolerance tolerance) const;

  std::shared_ptr<const MatrixFreeOperator> system_;
  std::shared_ptr<const FixedPatternNoise> noise_;
  Penalty penalty_;
  Vector jump_precisions_;   ///< of the jumps
  Vector ridge_precisions_;  ///< of the sites
  MatrixFreeOperator::Preconditioner preconditioner_;
};

}  // namespace sourcefit
