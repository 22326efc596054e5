#include "sourcefit/inference/gaussian.h"

#include <cmath>
#include <stdexcept>

#include "marginal_covariance.h"

namespace sourcefit {
namespace {

/// The part of the error of some functionals that the hyperparameters' uncertainty causes: functionals ×
/// factors.
Matrix apply_hyperparameter_factor(const GaussianFit& fit, Index count,
                                   const std::vector<Matrix>& functionals) {
  const std::vector<Matrix>& factors = fit.hyperparameter_covariance_factor;
  Matrix result = Matrix::Zero(count, factors.empty() ? 0 : factors.front().rows());
  for (std::size_t term = 0; term < factors.size(); ++term)
    result += product(functionals[term], factors[term], Transposed::right);
  return result;
}

/// Multiplies each term's columns by its √w.
void scale_by_weights(const GaussianFit& fit, std::vector<Matrix>& rows) {
  for (std::size_t term = 0; term < rows.size(); ++term)
    rows[term] *= fit.covariance->weights[term].cwiseSqrt().asDiagonal();
}

/// In the dual form, the error of a functional ℓ is (ℓ − gain·P)·x − gain·noise. Replaces ℓ by the bracket,
/// and returns the gain.
Matrix subtract_estimates(const GaussianFit& fit, Index count, std::vector<Matrix>& functionals) {
  Matrix cross_covariance = Matrix::Zero(fit.covariance->factor.rows(), count);
  for (std::size_t term = 0; term < fit.terms.size(); ++term)
    cross_covariance +=
        product(fit.terms[term].design->columns,
                functionals[term] * fit.covariance->weights[term].asDiagonal(), Transposed::right);
  Matrix gain = solve_factorised(fit.covariance->factor, cross_covariance).transpose();
  for (std::size_t term = 0; term < fit.terms.size(); ++term)
    functionals[term] -= product(gain, fit.terms[term].design->columns);
  return gain;
}

}  // namespace

// The relative jitter keeps the matrix positive definite when rounding errors exceed the shift.
Matrix factorize_gram(const Matrix& lower, double shift) {
  for (const double jitter : {1e-13, 1e-11, 1e-9, 1e-7}) {
    Matrix shifted = lower;
    shifted.diagonal() = shifted.diagonal().array() * (1 + jitter) + shift;
    if (std::optional<Matrix> factor = cholesky(std::move(shifted))) return *factor;
  }
  throw std::runtime_error("the covariance of the observations is not positive definite");
}

Vector GaussianTerm::compute_log_variances() const {
  const Vector values = get_hyperparameter_values(hyperparameters);
  if (!prior) return Vector::Constant(size(), values[0]);
  return stacked(
      scales_with_noise ? Vector::Constant(fixed_log_variances.size(), values[0]) : fixed_log_variances,
      (prior->compute_log_variances(values.tail(values.size() - 1)).array() + values[0]).matrix());
}

Vector subtract_offsets(Vector z, std::span<const GaussianTerm> terms) {
  for (const GaussianTerm& term : terms) {
    if (term.offset.size() > 0) z -= term.design->columns * term.offset;
  }
  return z;
}

std::pair<GaussianFit, Vector> solve_gaussian(std::vector<GaussianTerm> terms, const Hyperparameter& noise,
                                              const ProjectedData& data, const NormalEquations& normal) {
  GaussianFit fit{std::move(terms), noise};
  fit.covariance = std::make_shared<const MarginalCovariance>(fit.terms, noise.value, data.z.size(), normal);
  const MarginalCovariance& covariance = *fit.covariance;
  const Vector z = subtract_offsets(data.z, fit.terms);
  Vector scores;
  double squares = data.residual_squares;
  if (covariance.is_primal()) {
    scores = solve_factorised(covariance.factor, covariance.apply_transpose(z));
    fit.weighted_residual = z - covariance.apply(scores);
    squares += fit.weighted_residual.squaredNorm() + scores.squaredNorm();
  } else {
    const Vector whitened = covariance.whiten(z);
    fit.weighted_residual = covariance.whiten_transposed(whitened);
    scores = covariance.scaled_columns.transpose() * fit.weighted_residual;
    squares += whitened.squaredNorm();
  }
  fit.negative_log_evidence = noise.compute_negative_log_density()[0] +
                              (data.count() * noise.value + covariance.compute_log_determinant() +
                               squares / fit.get_noise_variance()) /
                                  2;
  for (std::size_t index = 0; index < fit.terms.size(); ++index) {
    const GaussianTerm& term = fit.terms[index];
    const Vector& weights = covariance.weights[index];
    const std::vector<int>& visible = covariance.visible[index];
    Vector& coefficients = fit.coefficients.emplace_back(term.size());
    if (!covariance.is_primal() || std::ssize(visible) < term.size())
      coefficients = weights.cwiseProduct(term.design->apply_transpose(fit.weighted_residual));
    // Pᵀ·α cancels under a broad prior.
    if (covariance.is_primal())
      coefficients(visible) =
          weights(visible).cwiseSqrt().cwiseProduct(scores(covariance.get_columns(index)));
    if (term.offset.size() > 0) coefficients += term.offset;
    for (const Hyperparameter& each : term.hyperparameters)
      fit.negative_log_evidence += each.compute_negative_log_density()[0];
  }
  return {std::move(fit), std::move(scores)};
}

GaussianFit condition_on_data(std::vector<GaussianTerm> terms, const Hyperparameter& noise,
                              const ProjectedData& data) {
  NormalEquations normal(terms, data.z.size());
  normal.max_omitted_signal = 0;  // omitting columns repays only over the iterations of an optimiser
  return solve_gaussian(std::move(terms), noise, data, normal).first;
}

std::vector<Matrix> GaussianFit::apply_gain(const Matrix& weighted_residuals) const {
  std::vector<Matrix> rows;
  for (std::size_t term = 0; term < terms.size(); ++term)
    rows.emplace_back(terms[term].design->apply_transpose(weighted_residuals).transpose() *
                      covariance->weights[term].asDiagonal());
  return rows;
}

// The dual form uses Matheron's rule.
std::vector<Matrix> GaussianFit::draw_errors(Index count, WhiteNoise& white) const {
  const double sigma = std::sqrt(get_noise_variance());
  const Matrix& factor = covariance->factor;
  Matrix data = sigma * white(covariance->is_primal() ? 0 : factor.rows(), count);
  std::vector<Matrix> draws;
  for (const GaussianTerm& term : terms) draws.emplace_back(sigma * white(count, term.size()));
  if (covariance->is_primal())
    covariance->transform_visible(draws,
                                  [&](Matrix columns) { return solve_upper(factor, std::move(columns)); });
  scale_by_weights(*this, draws);
  if (covariance->is_primal() || data.size() == 0) return draws;
  for (std::size_t term = 0; term < terms.size(); ++term)
    data += product(terms[term].design->columns, draws[term], Transposed::right);
  const Matrix weighted = solve_factorised(factor, data).transpose();
  for (std::size_t term = 0; term < terms.size(); ++term)
    draws[term] -= product(weighted, terms[term].design->columns) * covariance->weights[term].asDiagonal();
  return draws;
}

// As a sum of squares, in which nothing cancels however broad a prior is.
Matrix GaussianFit::compute_covariance(Index count, std::vector<Matrix> functionals) const {
  const Matrix from_hyperparameters = gram(apply_hyperparameter_factor(*this, count, functionals));
  Matrix sum = covariance->is_primal() ? Matrix::Zero(count, count)
                                       : gram(subtract_estimates(*this, count, functionals));
  scale_by_weights(*this, functionals);
  if (covariance->is_primal())
    covariance->transform_visible(
        functionals, [&](Matrix columns) { return solve_lower(covariance->factor, std::move(columns)); });
  for (const Matrix& root : functionals) sum += gram(root);
  return Matrix(get_noise_variance() * sum + from_hyperparameters).selfadjointView<Eigen::Lower>();
}

std::vector<Matrix> GaussianFit::compute_cross_covariance(Index count,
                                                          std::vector<Matrix> functionals) const {
  const Matrix from_hyperparameters = apply_hyperparameter_factor(*this, count, functionals);
  if (!covariance->is_primal()) subtract_estimates(*this, count, functionals);
  scale_by_weights(*this, functionals);
  if (covariance->is_primal())
    covariance->transform_visible(functionals, [&](Matrix columns) {
      return solve_factorised(covariance->factor, std::move(columns));
    });
  scale_by_weights(*this, functionals);
  for (std::size_t term = 0; term < terms.size(); ++term) {
    functionals[term] *= get_noise_variance();
    if (from_hyperparameters.size() > 0)
      functionals[term] += product(from_hyperparameters, hyperparameter_covariance_factor[term]);
  }
  return functionals;
}

}  // namespace sourcefit
