#include "dense_fit.h"

#include <fmt/core.h>

#include "sourcefit/base/parallel.h"

namespace sourcefit {

Hyperparameter get_initial_noise(const LinearizedProblem& problem, const CandidateModel& model) {
  Hyperparameter noise = problem.noise_prior;
  noise.value = std::clamp(model.log_noise_variance.value_or(noise.value), noise.lower, noise.upper);
  return noise;
}

DenseFit::DenseFit(ProblemPtr of_problem, CandidateModel candidate, std::optional<int> max_iterations,
                   const std::vector<GaussianTerm>& extra_terms)
    : problem(std::move(of_problem)), model(std::move(candidate)), terms(model.build_terms(*problem)) {
  std::vector<std::vector<GaussianTerm>> tangents(model.components.size());
  parallel_for(std::ssize(tangents), [&](Index index) {
    const ComponentState& state = model.components[index];
    if (state.component->compute_step_units(*problem).size() > 0)
      tangents[index] = state.component->build_tangent_terms(*problem, state.coefficients);
  });
  for (std::vector<GaussianTerm>& own : tangents) std::ranges::move(own, std::back_inserter(terms));
  std::ranges::copy(extra_terms, std::back_inserter(terms));

  const ProjectedData& data = problem->data;
  const Hyperparameter noise = get_initial_noise(*problem, model);
  gaussian = max_iterations ? optimize_hyperparameters(terms, noise, data, *max_iterations)
                            : condition_on_data(terms, noise, data);
  if (!max_iterations) gaussian.degrees_of_freedom.setZero(std::ssize(terms));
  for (std::size_t index = 0; index < terms.size(); ++index)
    terms[index].hyperparameters = gaussian.terms[index].hyperparameters;
  for (Index index = 0; ComponentState & state : model.components) {
    state.hyperparameters = get_hyperparameter_values(terms[index].hyperparameters);
    state.coefficients = gaussian.coefficients[index];
    state.degrees_of_freedom = gaussian.degrees_of_freedom[index++];
  }
  model.log_noise_variance = gaussian.noise.value;
  // With extra terms the hyperparameters are not at their optimum, where alone Laplace's method holds.
  if (extra_terms.empty()) model.laplace_correction = gaussian.laplace_correction;

  score = gaussian.negative_log_evidence + model.laplace_correction + model.compute_penalty(*problem) +
          problem->compute_score_offset();
  const auto rank = static_cast<double>(gaussian.covariance->factor.rows()) / 1000;
  const auto row_count = static_cast<double>(problem->data.z.size()) / 1000;
  work = rank * rank + row_count * rank / 3;
  key = model.make_key();
  lineage = model.make_lineage(*problem);
  is_admissible = problem->admits(model.prior);
}

std::string DenseFit::describe() const {
  return fmt::format("{}, sigma {:.3g}, {:.1f} degrees of freedom", key,
                     std::sqrt(gaussian.get_noise_variance()), count_source_degrees_of_freedom());
}

double DenseFit::count_source_degrees_of_freedom() const {
  double sum = model.adaptation_degrees_of_freedom;
  for (Index index = 0; const GaussianTerm& term : terms) {
    if (term.role.kind != Role::nuisance) sum += gaussian.degrees_of_freedom[index];
    ++index;
  }
  return sum;
}

BasisExpansion DenseFit::make_mean() const {
  std::vector<Matrix> rows;
  for (const Vector& coefficients : gaussian.coefficients) rows.emplace_back(coefficients.transpose());
  return expand_coefficients(terms, rows, expand_coefficients(terms, rows));
}

Vector DenseFit::compute_sensor_errors() const {
  Vector errors = Vector::Zero(problem->observations->values.size());
  for (const ComponentState& state : model.components) {
    if (const SparseMatrix columns = state.component->make_observation_errors(*problem); columns.cols() > 0)
      errors += columns * state.coefficients;
  }
  if (!model.bad_sensors.empty())
    errors += problem->make_fault_errors(model.bad_sensors) * gaussian.coefficients[model.components.size()];
  return errors;
}

const Prediction& DenseFit::get_prediction() const {
  return prediction_.get([&] { return problem->predict(make_mean()); });
}

const Residuals& DenseFit::get_residuals() const {
  return residuals_.get([&] { return problem->compute_residuals(*this); });
}

const ReferenceFit& DenseFit::get_spatial_summary() const {
  return spatial_summary_.get([&] {
    constexpr Index draw_count = 96;
    const ParameterMesh& nodes = problem->get_nodes();
    const auto evaluate_at = [&](const BasisExpansion& source, Index row_count, double time) -> Matrix {
      const auto at_time = [&](const TemporalFunction& function) { return function.evaluate(time); };
      return source.evaluate(at_time, row_count, problem->count_unknowns()).leftCols(nodes.count());
    };
    const BasisExpansion mean = make_mean();
    const Index time_count = std::min<Index>(problem->span_times.size(), 24);
    Matrix fields(nodes.count(), time_count);
    double level = 0;
    for (Index index = 0; index < time_count; ++index) {
      fields.col(index) =
          evaluate_at(mean, 1, (double(index) + 0.5) / double(time_count) * problem->duration).transpose();
      level = problem->options.lambda ? 0 : nodes.compute_weighted_median(fields.col(index));
      fields.col(index).array() -= level;
    }
    Vector variance = Vector::Zero(nodes.count());
    if (WhiteNoise white(0); problem->is_steady())
      variance =
          evaluate_at(expand_coefficients(terms, gaussian.draw_errors(draw_count, white)), draw_count, 0)
              .cwiseAbs2()
              .colwise()
              .mean();
    return ReferenceFit{
        nodes,
        problem->modes,
        problem->get_space_axis().settings,
        fields.cwiseAbs2().rowwise().mean().cwiseSqrt().cwiseProduct(fields.rowwise().sum().cwiseSign()),
        std::move(variance),
        count_source_degrees_of_freedom(),
        problem->options.positive,
        level};
  });
}

}  // namespace sourcefit
