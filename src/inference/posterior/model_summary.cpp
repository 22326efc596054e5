#include "model_averaging.h"

namespace sourcefit {
namespace {

using Kind = ModelComponent::Kind;

/// The kind of the component that λ weighs.
Kind get_penalized_kind(const CandidateModel& model) {
  return model.has(Kind::field) ? Kind::field : Kind::adaptive_field;
}

double compute_lambda(const DenseFit& fit) {
  const LinearizedProblem& problem = *fit.problem;
  const double count = problem.data.count() - static_cast<double>(problem.constraint.rows.rows());
  return problem.options.lambda.value_or(
      fit.gaussian.get_noise_variance() /
      (count * fit.get_term(get_penalized_kind(fit.model)).get_variance()));
}

/// The negative log evidence against λ, around the smooth field's optimum.
LambdaCurve compute_lambda_curve(const DenseFit& reference) {
  LambdaCurve curve{"−log marginal likelihood of the smooth prior", {}, {}};
  for (const double factor : {20.0, 4.0, 1.0, 0.25, 0.05}) {
    CandidateModel model = reference.model;
    model.components[model.find_all(Kind::field)[0]].hyperparameters[0] += std::log(factor);
    curve.lambda.push_back(compute_lambda(reference) / factor);
    curve.score.push_back(
        factor == 1
            ? 0
            : DenseFit(reference.problem, std::move(model), std::nullopt).gaussian.negative_log_evidence -
                  reference.gaussian.negative_log_evidence);
  }
  return curve;
}

}  // namespace

void summarize_models(const ModelAverage& average, bool has_lambda_curve, Inference& inference) {
  const DenseFit& best = *average.fits.front();
  const LinearizedProblem& problem = *best.problem;
  FitSummary& summary = inference.summary;
  inference.noise = problem.noise.summary;
  for (const int sensor : problem.removed_sensors) inference.bad_sensor_probabilities[sensor] = 1;
  double noise_variance = 0;
  double degrees_of_freedom = 0;
  for (Index index = 0; const FitPtr& fit : average.fits) {
    const double weight = average.weights[index++];
    auto entry = std::ranges::find(summary.weights, get_name(fit->model.prior),
                                   &std::pair<std::string, double>::first);
    if (entry == summary.weights.end()) entry = summary.weights.emplace(entry, get_name(fit->model.prior), 0);
    entry->second += weight;
    noise_variance += weight * fit->gaussian.get_noise_variance();
    degrees_of_freedom += weight * fit->count_source_degrees_of_freedom();
    if (fit->model.prior == PriorKind::regions) inference.regions_weight += weight;
    for (const int sensor : fit->model.bad_sensors) inference.bad_sensor_probabilities[sensor] += weight;
  }

  summary.prior = get_name(best.model.prior);
  summary.sigma = std::sqrt(noise_variance);
  const bool is_penalized = best.model.prior == PriorKind::smooth || best.model.has(Kind::adaptive_field);
  summary.lambda = compute_lambda(is_penalized ? best : *average.reference);
  summary.explanation = best.model.describe(problem);
  if (is_penalized) {
    const Vector shape = best.model.find(get_penalized_kind(best.model))->hyperparameters.array().exp();
    if (shape.size() > 3) summary.details = {{"order", shape[2]}, {"length", shape[1]}};
    if (shape.size() > 6)
      summary.details.insert(summary.details.end(), {{"time_order", shape[5]}, {"time_length", shape[4]}});
  }
  if (best.model.prior == PriorKind::points || best.model.has(Kind::spot))
    summary.details.emplace_back("spots", best.model.get_spots().size());
  summary.details.emplace_back("degrees_of_freedom", degrees_of_freedom);
  if (best.model.has(Kind::sensor_offsets))
    inference.noise.offsets = std::sqrt(best.get_term(Kind::sensor_offsets).get_variance());
  if (has_lambda_curve && !problem.options.lambda) summary.curve = compute_lambda_curve(*average.reference);
}

}  // namespace sourcefit
