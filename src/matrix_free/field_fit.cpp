#include "field_fit.h"

#include <numbers>

#include "pixel_noise.h"
#include "sourcefit/base/neighbours.h"
#include "sourcefit/base/parallel.h"
#include "sourcefit/inference/search_options.h"
#include "sourcefit/inference/subsets.h"

namespace sourcefit {
namespace {

/// The penalty is bounded so that the field keeps this many degrees of freedom.
constexpr double min_field_degrees_of_freedom = 8;

/// The tolerance for the energy norm of a solution's error, in σ².
constexpr double energy_tolerance = 0.1;
constexpr double energy_tolerance_per_degree = 2e-4;

double count_used(const FixedPatternNoise& noise) {
  return static_cast<double>((noise.weights.array() > 0).count());
}

/// Generalised cross-validation, in nats. Fits share their probes, whose error then cancels.
double compute_cross_validation_score(const FieldFit& fit) {
  const double count = count_used(*fit.noise) / fit.correlation.gain;
  return count * std::log(std::sqrt(fit.squares + 1e-300) /
                          std::max(count - fit.degrees_of_freedom - fit.adaptation_degrees_of_freedom, 1.0));
}

/// The standard deviation of all but the most extreme observations.
double compute_trimmed_spread(const Observations& observations) {
  Vector values = observations.values(subsample(where(observations.weights.array() > 0), 20'000));
  std::ranges::sort(values);
  const Index margin = values.size() / 200;
  const Eigen::ArrayXd inner = values.segment(margin, values.size() - 2 * margin);
  return std::max({std::sqrt((inner - inner.mean()).square().mean()), 1e-5 * std::abs(inner.mean()), 1e-40});
}

}  // namespace

FieldFitter::FieldFitter(const MatrixFreeTask& task, std::shared_ptr<const MatrixFreeOperator> system)
    : task_(task),
      system_(std::move(system)),
      values_((task.observations.weights.array() > 0)
                  .select(task.observations.values - system_->known_values, 0)) {
  if (!task.options.keep_outliers)
    neighbours_ = task.grid != nullptr ? task.grid->find_neighbours()
                                       : nearest_neighbours(task.experiment.positions, 8);
  // In an image, gross outliers are removed before the first fit.
  initial_weights_ = task.observations.weights;
  if (task.grid != nullptr && neighbours_.size() > 0)
    initial_weights_ = remove_isolated_outliers(initial_weights_, task.observations.values, neighbours_, 0,
                                                compute_outlier_bound(values_.size()));
  spread_ = compute_trimmed_spread({task.observations.values, initial_weights_});
  min_variance_ = std::pow(
      std::max(search_options.min_relative_noise * spread_, task.observations.stated_sigma.value_or(0)), 2);
}

double FieldFitter::estimate_squared_wavenumber(double degrees_of_freedom) const {
  // Weyl's law for the number of eigenvalues below k².
  const ParameterMesh& nodes = task_.experiment.forward->get_nodes();
  const double observed = nodes.measure * system_->observed_volume / system_->get_volume();
  const double half = nodes.dimension / 2.0;
  return 4 * std::numbers::pi * std::pow(degrees_of_freedom * std::tgamma(half + 1) / observed, 1 / half);
}

double FieldFitter::estimate_strength(double degrees_of_freedom) const {
  // At that wavenumber the data precision equals the prior precision.
  const StateEquation& equation = task_.experiment.forward->get_discretisation().linear;
  const double squared = estimate_squared_wavenumber(degrees_of_freedom);
  return task_.observations.weights.sum() / system_->observed_volume /
         std::pow(squared * (equation.mean_diffusion * squared + equation.mean_reaction), 2);
}

Matrix FieldFitter::draw_probes(const FixedPatternNoise& noise) const {
  WhiteNoise white(1);
  Matrix draws(values_.size(), system_->size > 30'000 ? 1 : 3);
  for (auto draw : draws.colwise()) draw = noise.draw(white);
  return draws;
}

void FieldFitter::condition(FieldFit& fit, const std::function<void()>& concurrent_task) const {
  fit.posterior = std::make_shared<const IterativeGaussian>(system_, fit.noise, fit.penalty);
  const Matrix draws = draw_probes(*fit.noise);
  const double deviation = std::sqrt(fit.variance);
  // The observations in units of σ, so that one tolerance suits them and the probes.
  Matrix loads(system_->size, draws.cols() + 1);
  loads.col(0) = fit.posterior->assemble_load(values_ / deviation);
  for (Index probe = 0; probe < draws.cols(); ++probe)
    loads.col(probe + 1) = fit.posterior->assemble_load(draws.col(probe));
  Matrix solutions;
  parallel_for(concurrent_task ? 2 : 1, [&](Index task) {
    if (task == 1) return concurrent_task();
    solutions = fit.posterior
                    ->solve(loads, {energy_tolerance + energy_tolerance_per_degree * fit.degrees_of_freedom},
                            fit.x.size() > 0 ? joined(fit.x / deviation, fit.responses) : Matrix())
                    .take_converged();
  });
  fit.x = deviation * solutions.col(0);
  fit.responses = solutions.rightCols(draws.cols());
  fit.degrees_of_freedom =
      loads.rightCols(draws.cols()).cwiseProduct(fit.responses).sum() / double(draws.cols());
  fit.residuals = values_ - system_->apply_observation(fit.x);
  fit.squares = fit.residuals.dot(fit.noise->apply_precision(fit.residuals));
  const double count = count_used(*fit.noise);
  const double residual_dimension =
      std::max(count - fit.correlation.gain * (fit.degrees_of_freedom + fit.adaptation_degrees_of_freedom),
               0.02 * count);
  fit.residual_variance = fit.squares / residual_dimension;
  const bool is_stated = task_.observations.stated_sigma &&
                         fit.residual_variance < (1 + 3 * std::sqrt(2 / residual_dimension)) * min_variance_;
  fit.variance =
      fit.correlation.gain * (is_stated ? min_variance_ : std::max(fit.residual_variance, min_variance_));
}

bool FieldFitter::revise_noise(FieldFit& fit) const {
  const FixedPatternNoise& before = *fit.noise;
  const double sigma = std::sqrt(fit.variance);
  Vector weights = task_.observations.weights;
  if (neighbours_.size() > 0) {
    weights =
        remove_isolated_outliers(weights, fit.residuals - before.estimate_offsets(fit.residuals), neighbours_,
                                 std::max(sigma / std::sqrt(fit.correlation.gain),
                                          search_options.discretization_error_fraction * spread_ / 5),
                                 compute_outlier_bound(values_.size()));
  }
  Eigen::Array2d offset_variances = Eigen::Array2d::Zero();
  if (task_.grid != nullptr) {
    // The interpolation error of a structured mesh resembles offsets, unless its cells span many pixels.
    const double roughness = std::min(3 * double(system_->observed_site_count) / double(weights.size()), 1.0);
    offset_variances = estimate_offset_variances(*task_.grid, weights, fit.residuals, sigma,
                                                 roughness * system_->estimate_element_error(fit.x));
  }
  if (weights == before.weights &&
      ((offset_variances - before.offset_variances).abs() <= 0.1 * offset_variances).all())
    return false;
  fit.noise = std::make_shared<const FixedPatternNoise>(std::move(weights), task_.grid, offset_variances);
  return true;
}

double FieldFitter::choose_ridge(const FieldFit& fit) const {
  constexpr double scale_factor = 3;
  const Vector field = system_->evaluate_field(fit.x);
  const Vector strengths = fit.x.tail(system_->count_levels());
  const double scale = std::sqrt(field.cwiseAbs2().dot(system_->volumes) / system_->get_volume()) +
                       strengths.lpNorm<1>() / system_->get_volume() +
                       spread_ / task_.experiment.forward->compute_response_scale();
  return fit.variance / std::pow(scale_factor * scale, 2);
}

double FieldFitter::count_field_degrees_of_freedom(const FieldFit& fit) const {
  return std::max(fit.degrees_of_freedom - static_cast<double>(system_->count_levels()),
                  min_field_degrees_of_freedom);
}

FieldFit FieldFitter::fit_smooth() const {
  FieldFit fit{
      std::make_shared<const FixedPatternNoise>(initial_weights_, task_.grid, Eigen::Array2d::Zero()), {}};
  fit.variance = std::max(min_variance_, std::pow(1e-3 * spread_, 2));
  const double level = std::abs(values_.dot(initial_weights_) / initial_weights_.sum());
  fit.penalty = {
      estimate_strength(std::min(count_used(*fit.noise) / 20, double(system_->observed_site_count) / 5)),
      fit.variance *
          std::pow(task_.experiment.forward->compute_response_scale() / (100 * (spread_ + level)), 2),
      fit.variance / (spread_ * spread_)};
  if (task_.grid != nullptr)
    fit.correlation =
        estimate_noise_correlation(*task_.grid, initial_weights_, task_.observations.values, min_variance_);
  if (task_.start) fit.penalty = task_.start->penalty;
  fit = optimize_penalty(std::move(fit), true);
  fit.score = compute_cross_validation_score(fit);
  return fit;
}

std::optional<FieldFit> FieldFitter::fit_higher_order(const FieldFit& smooth) const {
  // Its Cholesky factor is larger, and is numerically singular far from the observations.
  constexpr Index max_site_count = 70'000;
  const ParameterMesh& nodes = task_.experiment.forward->get_nodes();
  if (smooth.penalty.spectrum.size() > 0 || nodes.dimension == 3 || system_->graph.size > max_site_count ||
      system_->observed_volume < 0.7 * system_->get_volume())
    return std::nullopt;
  // Under correlated noise, the decay of the signal's spectrum is not identifiable.
  if (smooth.correlation.length > 0) return std::nullopt;
  FieldFit fit = smooth;
  fit.penalty.third_order_weight = std::pow(nodes.diameter / 20, 2);
  fit.penalty.strength /= 1 + 0.4 * fit.penalty.third_order_weight *
                                  estimate_squared_wavenumber(count_field_degrees_of_freedom(smooth));
  fit = optimize_penalty(std::move(fit), false);
  // Its intervals are narrower, and the score is insensitive to unresolved detail, so it must lead
  // decisively.
  fit.score = compute_cross_validation_score(fit) + search_options.decisive_log_odds;
  return fit;
}

FieldFit FieldFitter::optimize_penalty(FieldFit fit, bool revises_noise) const {
  constexpr int max_rounds = 12;
  condition(fit);
  double step_factor = 1.5;
  double last_log_ratio = 0;
  for (int round = 0; round < max_rounds; ++round) {
    const bool is_other_noise = revises_noise && revise_noise(fit);
    const double before = fit.degrees_of_freedom;
    if (const auto correlation =
            system_->fit_spectrum(fit.penalty, *fit.noise, fit.x, fit.residuals, min_variance_)) {
      fit.correlation = *correlation;
    } else {
      // MacKay's step makes the penalty equal to the degrees of freedom; the secant rule lengthens it.
      const double log_ratio = std::log(fit.variance * count_field_degrees_of_freedom(fit) /
                                        std::max(fit.x.dot(fit.posterior->apply_penalty(fit.x)), 1e-300));
      if (round > 0)
        step_factor = std::clamp(step_factor / std::max(1 - log_ratio / last_log_ratio, 0.1), 1.0, 4.0);
      const double strength =
          std::min(fit.penalty.strength * std::exp(std::clamp(step_factor * log_ratio, -7.0, 7.0)),
                   estimate_strength(min_field_degrees_of_freedom));
      if (!is_other_noise && std::abs(std::log(strength / fit.penalty.strength)) < 0.25 &&
          (round > 0 || task_.start || !revises_noise))
        break;
      fit.penalty.strength = strength;
      last_log_ratio = log_ratio;
    }
    fit.penalty.ridge = choose_ridge(fit);
    fit.penalty.boundary = fit.variance / (spread_ * spread_);
    condition(fit);
    if (!is_other_noise && round > 0 && std::abs(fit.degrees_of_freedom - before) < 0.02 * before) break;
  }
  return fit;
}

Penalty FieldFitter::reweight_jumps(const Vector& x, const FieldFit& fit, int passes) const {
  constexpr double floor = 0.03;  // of the mean squared slope
  const Vector squares = system_->graph.compute_jumps(system_->evaluate_field(x)).cwiseAbs2();
  const Vector slopes = squares.cwiseQuotient(system_->squared_lengths);
  Penalty penalty{
      1, fit.penalty.ridge, fit.penalty.boundary,
      compute_jump_precisions(system_->graph, slopes.array() + floor * slopes.mean() + 1e-200, passes)};
  const double energy = squares.cwiseProduct(system_->conductances).dot(penalty.jump_weights);
  penalty.strength = fit.variance * count_field_degrees_of_freedom(fit) / std::max(energy, 1e-100);
  return penalty;
}

std::optional<FieldFit> FieldFitter::fit_sharp(const FieldFit& smooth, double target_score) const {
  constexpr int trial_rounds = 4;
  constexpr int all_rounds = 9;
  constexpr double perturbation = 0.5;  // in σ
  // The weights are smoothed along edges over about the resolved length.
  const int passes = std::clamp(
      static_cast<int>(0.6 * double(system_->observed_site_count) / count_field_degrees_of_freedom(smooth)),
      1, 40);

  // The rounds are repeated on perturbed data. Their response estimates the degrees of freedom, with those of
  // the reweighting.
  const Vector probe = draw_probes(*smooth.noise).col(0);
  const Vector probe_load = smooth.posterior->assemble_load(probe);
  const double step = perturbation * std::sqrt(smooth.variance);
  const Vector perturbed_load = smooth.posterior->assemble_load(values_ + step * probe);
  Vector perturbed = smooth.x + step * smooth.responses.col(0);
  FieldFit fit = smooth;
  for (int round = 0; round < trial_rounds; ++round) {
    fit.penalty = reweight_jumps(fit.x, fit, passes);
    condition(fit, [&] {
      const IterativeGaussian perturbed_posterior(system_, fit.noise, reweight_jumps(perturbed, fit, passes),
                                                  fit.posterior->get_preconditioner());
      perturbed = perturbed_posterior
                      .solve(perturbed_load,
                             {fit.variance *
                              (energy_tolerance + energy_tolerance_per_degree * fit.degrees_of_freedom)},
                             perturbed)
                      .take_converged();
    });
    fit.adaptation_degrees_of_freedom =
        std::max(probe_load.dot((perturbed - fit.x) / step - fit.responses.col(0)), 0.0);
  }

  // The later rounds revise the noise, after which the score would not compare with the smooth field's.
  fit.score = compute_cross_validation_score(fit) + search_options.adaptation_penalty +
              std::sqrt(fit.adaptation_degrees_of_freedom);
  if (fit.score > target_score) return std::nullopt;
  for (int round = trial_rounds; round < all_rounds; ++round) {
    // An outlier under the smooth field may be a narrow source.
    if (round == trial_rounds + 1) revise_noise(fit);
    fit.penalty = reweight_jumps(fit.x, fit, passes);
    condition(fit);
  }
  return fit;
}

}  // namespace sourcefit
