// The residuals of a steady problem, and the outliers among them.
#include "solver/dense_fit.h"
#include "sourcefit/base/order_statistics.h"
#include "sourcefit/inference/sparse_blocks.h"
#include "sourcefit/inference/subsets.h"
#include "steady_problem.h"

namespace sourcefit {
namespace {

/// The derivatives of the observations by the unknowns. `parameter_sensitivities` is ∂u by each parameter.
Matrix assemble_jacobian(const ForwardMap& forward, const Matrix& parameter_sensitivities) {
  const Index count = forward.get_sensors().count();
  const ProjectionBasis identity{Matrix::Zero(count, forward.get_nodes().count()), make_index_range(count),
                                 Matrix::Identity(count, count)};
  Matrix rows =
      forward.compute_sensitivities(identity, {Vector::Ones(count)}, forward.choose_fidelity(count));
  for (Index index = 0; index < parameter_sensitivities.cols(); ++index)
    rows.col(forward.get_unknowns().parameters.first + index) =
        forward.apply_observation(parameter_sensitivities.col(index));
  return rows;
}

}  // namespace

bool SteadyProblem::has_exact_leverage() const {
  // With many observations to each row they all have much the same leverage, unless their weights differ
  // widely.
  return observations->values.size() <= (noise.summary.rounding > 0 ? 60 : 12) * get_projection().size();
}

// With q the basis at a sensor, the fit there has the variance σ²·qᵀ(I − S⁻¹)q.
Vector SteadyProblem::compute_one_minus_leverage(const DenseFit& fit) const {
  const Index count = observations->values.size();
  if (!has_exact_leverage())
    return Vector::Constant(
        count, 1 - fit.gaussian.degrees_of_freedom.sum() / static_cast<double>(count_used_observations()));
  const Precision& precision = get_projection().get_precision();
  const std::vector<int> used = where(precision.diagonal.array() > 0);
  const Matrix basis = project_errors(make_selection(count, used));
  const Vector weights =
      (precision.full.size() > 0 ? Vector(precision.full.diagonal()) : precision.diagonal)(used);
  const Vector variances =
      basis.colwise().squaredNorm() - fit.get_covariance().whiten(basis).colwise().squaredNorm();
  Vector result = Vector::Ones(count);
  result(used) = (1 - variances.cwiseQuotient(weights).array()).max(1e-4);
  result(fit.model.bad_sensors).setOnes();
  return result;
}

Vector SteadyProblem::estimate_element_errors(const std::vector<int>& sensors) const {
  return forward->get_sensors().estimate_discretisation_errors(
      *forward->get_discretisation().get_highest_order_equation().space, latest_->solution, sensors);
}

Residuals SteadyProblem::compute_residuals(const DenseFit& fit) const {
  const Prediction& prediction = fit.get_prediction();
  Residuals residuals{prediction.values, compute_one_minus_leverage(fit), has_exact_leverage(),
                      std::sqrt(fit.gaussian.get_noise_variance())};
  if (experiment->has_position_error)
    residuals.position_error_variances = forward->get_sensors().compute_sampling_variance(
        *forward->get_discretisation().get_highest_order_equation().space, prediction.solution);
  return residuals;
}

ProblemChange SteadyProblem::screen_observations(const DenseFit& fit) const {
  constexpr Index max_suspects = 150;  // each is a row of the basis
  if (options.keep_outliers || are_bad_sensors_fixed) return {};
  const std::shared_ptr<SteadyProblem> next = copy_at(fit);
  const Vector& fitted = fit.get_prediction().values;
  const Vector one_minus_leverage = fit.get_residuals().one_minus_leverage;
  const StandardizedResiduals residuals = standardize_residuals(
      {observations->values, noise.weights, std::exp(noise_prior.lower / 2)}, fitted, one_minus_leverage);
  std::vector<int> candidates = find_outlier_candidates(residuals);
  std::erase_if(candidates, [&](int sensor) {
    return std::abs(observations->values[sensor] - fitted[sensor]) <
           noise.summary.rounding +
               search_options.element_error_factor * next->estimate_element_errors({sensor})[0];
  });
  // A spot that rests on one observation leaves no residual there, even if that is an outlier.
  if (!fit.model.get_spots().empty() && plan_.size > 0)
    candidates = unite(candidates, where(one_minus_leverage.array() < search_options.min_one_minus_leverage));

  std::vector<int> ranked = candidates;
  std::ranges::stable_sort(ranked, {}, [&](int sensor) { return std::abs(residuals.values[sensor]); });
  const auto is_moderate = [&](int sensor) {
    return std::abs(residuals.values[sensor]) < search_options.gross_outlier_z_score * residuals.deviation;
  };
  const Index suspect_count =
      std::min(std::ranges::partition_point(ranked, is_moderate) - ranked.begin(), max_suspects);
  std::vector<int> removed(ranked.begin() + suspect_count, ranked.end());
  std::ranges::sort(removed);
  std::vector<int> added;
  std::ranges::set_difference(candidates, unite(plan_.suspects, removed_sensors), std::back_inserter(added));
  std::vector<int> toggled;
  std::ranges::set_symmetric_difference(removed, removed_sensors, std::back_inserter(toggled));
  // Among very many the list never converges, and only its length matters.
  if (added.size() + toggled.size() <= removed.size() / 10) return {};

  const bool is_reset = std::ssize(removed) > max_suspects;
  next->plan_.suspects = is_reset ? candidates : unite(plan_.suspects, candidates);
  next->removed_sensors = std::move(removed);
  if (!toggled.empty() || (is_reset && plan_.size > 0)) {
    next->rebuild_projection();
  } else if (plan_.size > 0) {
    next->extend_projection();
  } else {
    next->set_jacobian(jacobian_);
  }
  return {next, unite(fit.model.bad_sensors, unite(added, toggled))};
}

void SteadyProblem::describe_residuals(Inference& inference, const DenseFit& best) const {
  Vector unknowns = inference.posterior->compute_mean();
  Vector solution = forward->solve(unknowns);
  Matrix sensitivities(solution.size(), parameters.size());
  for (Index index = 0; index < parameters.size(); ++index)
    sensitivities.col(index) = (perturbed_[index]->solve(unknowns) - solution) / finite_difference_step;
  solution += sensitivities * unknowns.tail(parameters.size());
  const Vector fitted = inference.fitted = forward->apply_observation(solution);
  inference.solve = [solution = std::move(solution)](const Vector& /*times*/, const auto& visit) {
    visit(0, solution);
  };
  inference.further_sensors.observe = [map = forward, posterior = inference.posterior,
                                       sensitivities](Locations positions) {
    const Matrix rows = assemble_jacobian(*map->replace_sensors(std::move(positions)), sensitivities);
    return FurtherSensors::Observed{posterior, posterior->make_basis_functionals(rows)};
  };
  inference.summary.details.emplace_back("basis_size", get_projection().size());
  if (noise.has_intervals) {
    inference.residual_sigma = inference.summary.sigma = inference.noise.sigma;
    return;
  }

  inference.residual_correlation = estimate_neighbour_correlation(
      experiment->positions, standardize_residuals({observations->values, noise.weights}, fitted));
  // The mean averages over the verdicts on a doubtful sensor, and so misses its observation too.
  Vector weights = noise.weights;
  for (const auto& [sensor, probability] : inference.bad_sensor_probabilities) weights[sensor] = 0;
  const Vector residuals = (weights.array() > 0).select(observations->values - fitted, 0);
  // Correlated noise may be large over a whole area, and count little.
  const double squares = std::min(residuals.cwiseAbs2().dot(weights),
                                  residuals.dot(get_projection().get_precision() * residuals));
  // Of heteroscedastic noise, the median level is reported.
  const double scale =
      noise.summary.growth == 1 ? 1 : 1 / std::sqrt(median(weights(where(weights.array() > 0))));
  inference.residual_sigma =
      scale * std::sqrt(squares / std::max(data.count() - best.gaussian.degrees_of_freedom.sum(), 1.0));
  inference.noise.sigma = inference.summary.sigma *= scale;
}

}  // namespace sourcefit
