#include "linearized_problem.h"

namespace sourcefit {

Hyperparameter make_amplitude(double variance_estimate) {
  return {.value = std::log(variance_estimate),
          .distribution = Hyperparameter::Distribution::logistic,
          .centre = std::log(100 * variance_estimate),
          .scale = 2};
}

SpectralAxis LinearizedProblem::get_space_axis() const {
  return {
      modes->squared_wavenumbers, modes->dimension, {get_nodes().diameter, options.order, options.length}};
}

std::optional<SpectralAxis> LinearizedProblem::get_time_axis() const {
  if (is_steady()) return std::nullopt;
  const auto square_frequency = [&](Index index) { return std::pow(cosines[index].frequency, 2); };
  return SpectralAxis{Vector::NullaryExpr(std::ssize(cosines), square_frequency), 1, {2 * duration}};
}

double LinearizedProblem::compute_score_offset() const {
  // The uniform prior of σ is the same in every problem, but for its normalisation at the lower bound.
  const double normalization = noise.known_sigma ? 0 : noise_prior.lower / 2;
  const auto noisy_sensor_count = static_cast<double>((noise.sensor_variance_ratios.array() > 1).count());
  return (parameters.squaredNorm() - log_precision_determinant) / 2 - normalization +
         noise.stuck_sensor_score + search_options.noisy_sensor_penalty * noisy_sensor_count;
}

void LinearizedProblem::set_amplitude(GaussianTerm& term, double variance) const {
  // The penalty λ·|x|² beside the mean squared misfit is a variance of σ²/(nλ).
  term.scales_with_noise = options.lambda && term.role.kind != Role::nuisance;
  const double count = data.count() - static_cast<double>(constraint.rows.rows());
  term.hyperparameters = term.prior ? term.prior->get_shape_hyperparameters() : std::vector<Hyperparameter>();
  term.hyperparameters.insert(term.hyperparameters.begin(),
                              term.scales_with_noise
                                  ? Hyperparameter::make_fixed(-std::log(count * *options.lambda))
                                  : make_amplitude(variance));
}

ProblemPtr LinearizedProblem::modify(const std::function<void(LinearizedProblem&)>& change) const {
  const std::shared_ptr<LinearizedProblem> copy = clone();
  change(*copy);
  return copy;
}

void LinearizedProblem::set_noise_prior(double min_sigma, double variance_estimate) {
  const double rounding = noise.has_intervals ? 0 : noise.summary.rounding / std::sqrt(12);
  const double lower =
      2 *
      std::log(std::max({min_sigma, 1e-9 * std::abs(level), noise.known_sigma.value_or(0), rounding, 1e-50}));
  noise_prior = noise.has_intervals
                    ? Hyperparameter::make_fixed(lower)
                    : Hyperparameter{.value = std::max(std::log(variance_estimate), lower),
                                     .lower = lower,
                                     .distribution = Hyperparameter::Distribution::exponential,
                                     .centre = lower,
                                     .scale = noise.known_sigma ? 0.4 : -2};
}

}  // namespace sourcefit
