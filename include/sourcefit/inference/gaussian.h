#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "sourcefit/base/random.h"
#include "sourcefit/inference/tensor_product_basis.h"

// The linear model z = Σ P·(offset + x) + noise over some terms, with noise ~ N(0, σ²I) and independent
// xⱼ ~ N(0, σ²wⱼ). The marginal covariance of z is σ²S, where S = I + Σ P·diag(w)·Pᵀ.
namespace sourcefit {

/// The whitened observations projected on an orthonormal basis, and the residual orthogonal to that basis.
struct ProjectedData {
  Vector z;
  double residual_dimension = 0;
  double residual_squares = 0;

  double count() const { return static_cast<double>(z.size()) + residual_dimension; }
};

/// The design matrix P of a term.
struct Design {
  /// `has_equal_variances` allows a square root of P·Pᵀ to replace P in S.
  explicit Design(Matrix all_columns, bool has_equal_variances = false);

  /// P·coefficients and Pᵀ·values.
  Matrix apply(const MatrixView& coefficients) const;
  Matrix apply_transpose(const MatrixView& values) const;
  /// Pᵀ·Q for the design Q, which is cached while that lives.
  const Matrix& get_cross_gram(const std::shared_ptr<const Design>& other) const;

  Matrix columns;
  Vector squared_norms;
  Matrix root;          ///< empty unless it has fewer columns
  SparseMatrix sparse;  ///< the same as `columns`; empty unless most entries are 0

 private:
  mutable std::mutex mutex_;
  mutable std::map<std::weak_ptr<const Design>, Matrix, std::owner_less<>> cross_grams_;
};

using DesignPtr = std::shared_ptr<const Design>;

/// One block of Gaussian coefficients.
struct GaussianTerm {
  DesignPtr design;
  /// The log of the coefficients' common variance, then the shape parameters of `prior`.
  std::vector<Hyperparameter> hyperparameters = {Hyperparameter::make_fixed(0)};
  SharedPrior prior = {};  ///< gives the relative variances; null if they are equal
  BasisPtr basis = {};     ///< null for a term that changes only the observations
  Role role = {};
  bool scales_with_noise = false;  ///< the common variance is a multiple of σ²
  Vector offset = {};              ///< the prior mean of the coefficients; empty for 0
  /// The relative change of the whole estimated source by each coefficient; empty for 0.
  Vector source_scaling = {};
  /// The log variances of the leading coefficients, which the hyperparameters and `prior` do not apply to.
  Vector fixed_log_variances = {};

  Index size() const { return design->columns.cols(); }
  Vector compute_log_variances() const;
  double get_variance() const { return std::exp(hyperparameters[0].value); }
};

class MarginalCovariance;

/// The posterior of the coefficients at given hyperparameters.
struct GaussianFit {
  enum class Termination { not_optimized, converged, stalled, iteration_limit };

  std::vector<GaussianTerm> terms;
  Hyperparameter noise;  ///< log σ²

  std::shared_ptr<const MarginalCovariance> covariance = {};  ///< S
  Vector weighted_residual = {};                              ///< α = S⁻¹(z − Σ P·offset)
  std::vector<Vector> coefficients = {};                      ///< offset + x̂, by term
  double negative_log_evidence = 0;                           ///< −log(marginal likelihood × hyperprior)

  // Set by optimize_hyperparameters.
  Termination termination = Termination::not_optimized;
  double laplace_correction = 0;              ///< −log of the volume of the hyperparameters' posterior
  Vector degrees_of_freedom = {};             ///< effective, by term
  double log_noise_variance_uncertainty = 0;  ///< the posterior variance of log σ²
  /// By term: R, where RᵀR is the covariance of x̂ that the hyperparameters' uncertainty causes.
  std::vector<Matrix> hyperparameter_covariance_factor = {};

  double get_noise_variance() const { return std::exp(noise.value); }

  /// W·Pᵀ·α for each column α, in rows and by term. For α = S⁻¹·Δz it is the change of x̂.
  std::vector<Matrix> apply_gain(const Matrix& weighted_residuals) const;
  /// Draws of x − x̂ in rows, by term, at fixed hyperparameters.
  std::vector<Matrix> draw_errors(Index count, WhiteNoise& white) const;
  /// The posterior covariance of `count` functionals, given by term as rows, with the hyperparameters'
  /// uncertainty.
  Matrix compute_covariance(Index count, std::vector<Matrix> functionals) const;
  /// Their covariance with the coefficients, by term.
  std::vector<Matrix> compute_cross_covariance(Index count, std::vector<Matrix> functionals) const;
};

GaussianFit condition_on_data(std::vector<GaussianTerm> terms, const Hyperparameter& noise,
                              const ProjectedData& data);

/// Maximises marginal likelihood × hyperprior, and integrates over the hyperparameters by Laplace's method.
GaussianFit optimize_hyperparameters(std::vector<GaussianTerm> terms, const Hyperparameter& noise,
                                     const ProjectedData& data, int max_iterations = 25);

/// z − Σ P·offset.
Vector subtract_offsets(Vector z, std::span<const GaussianTerm> terms);

/// The Cholesky factor of a Gram matrix, given by its lower triangle, plus shift·I.
Matrix factorize_gram(const Matrix& lower, double shift);

}  // namespace sourcefit
