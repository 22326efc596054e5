#include "undetected_sources.h"

#include "components/field.h"
#include "proposals/proposals.h"

namespace sourcefit {
namespace {

using Kind = ModelComponent::Kind;

/// The smooth field's term as a background, with its hyperparameters fixed.
GaussianTerm make_fixed_field(const DenseFit& reference) {
  constexpr Index max_size = 150;
  const LinearizedProblem& problem = *reference.problem;
  const Vector& values = reference.model.find(Kind::field)->hyperparameters;
  GaussianTerm term = problem.is_steady()
                          ? reference.get_term(Kind::field)
                          : make_field(problem, max_size, values.tail(6))->build_term(problem);
  term.role = {Role::background};
  std::ranges::transform(values, term.hyperparameters.begin(), Hyperparameter::make_fixed);
  return term;
}

/// Errors with a prior and no data.
GaussianFit make_prior_errors(GaussianTerm term, Index size) {
  term.design = std::make_shared<const Design>(Matrix(0, size));
  return condition_on_data({std::move(term)}, Hyperparameter::make_fixed(0), {});
}

double compute_omitted_variance(const GaussianTerm& field) {
  return std::max(0.0, field.get_variance() - field.compute_log_variances().array().exp().sum());
}

}  // namespace

std::optional<GaussianTerm> make_undetected_field(const DenseFit& reference, const DenseFit& fit) {
  const Options& options = fit.problem->options;
  const bool is_stated =
      fit.model.prior == options.prior && fit.model.prior != PriorKind::points && fit.model.is_parametric();
  if (fit.model.has(Kind::field) || is_stated || options.lambda) return std::nullopt;
  // Its level is that at which the data resolve a little of it, and what adapting a prior hid.
  GaussianTerm term = make_fixed_field(reference);
  if (fit.model.has(Kind::adaptive_field)) term.role = {Role::field};
  const Vector squared_norms = fit.get_covariance().whiten(term.design->columns).colwise().squaredNorm();
  const double signal = squared_norms.dot(term.compute_log_variances().array().exp().matrix()) /
                        fit.gaussian.get_noise_variance();
  const double excess =
      signal / (search_options.undetected_degrees_of_freedom + fit.model.adaptation_degrees_of_freedom);
  term.hyperparameters[0] =
      Hyperparameter::make_fixed(term.hyperparameters[0].value - std::log(std::max(excess, 1.0)));
  return term;
}

double compute_truncation_variance(const DenseFit& fit, const std::optional<GaussianTerm>& undetected) {
  const LinearizedProblem& problem = *fit.problem;
  if (problem.is_steady()) return 0;
  const double noise_variance = fit.gaussian.get_noise_variance();
  if (fit.model.has(Kind::field)) {
    const GaussianTerm& field = fit.get_term(Kind::field);
    return compute_omitted_variance(field) * (field.scales_with_noise ? noise_variance : 1);
  }
  if (!undetected) return 0;
  // Detail that each sensor sees alone looks like correlated noise, so there may be enough to cause all of
  // that.
  const double signal =
      undetected->design->squared_norms.dot(undetected->compute_log_variances().array().exp().matrix());
  const double correlated_squares = problem.noise.summary.correlation * problem.data.count() * noise_variance;
  return (1 + correlated_squares / std::max(signal, noise_variance)) * compute_omitted_variance(*undetected);
}

GaussianFit make_discretization_errors(const DenseFit& fit) {
  const LinearizedProblem& problem = *fit.problem;
  if (!problem.is_steady())
    return make_prior_errors(
        {.design = {}, .source_scaling = Vector::Constant(1, problem.relative_discretization_error)}, 1);
  // From node to node, with no integral.
  const ParameterMesh& nodes = problem.get_nodes();
  const Vector unknowns =
      fit.make_mean().evaluate(evaluate_at_start, 1, problem.count_unknowns()).transpose() +
      problem.known.average;
  SparseMatrix high_pass = nodes.volumes.cwiseInverse().asDiagonal() * -nodes.mass;
  high_pass.diagonal().array() += 1;
  const Vector deviations =
      estimate_interpolation_variance(nodes, problem.forward->get_readout().transpose() * unknowns)
          .cwiseQuotient(high_pass.cwiseAbs2() * Vector::Ones(nodes.count()))
          .cwiseMax(0)
          .cwiseSqrt();
  const auto basis = std::make_shared<const TensorProductBasis>(
      TensorProductBasis{make_feature_prior(high_pass * deviations.asDiagonal())});
  return make_prior_errors({.design = {}, .basis = basis, .role = {Role::background}}, nodes.count());
}

Vector compute_remaining_variance_fractions(const DenseFit& reference) {
  // The modes have a mean square of 1, so their variances add up to the field's.
  const Vector& weights = reference.get_covariance().weights[reference.model.find_all(Kind::field)[0]];
  return reference.get_spatial_summary().variance / (reference.gaussian.get_noise_variance() * weights.sum());
}

std::optional<GaussianFit> fit_unobserved_field(const DenseFit& reference, const Vector& variance_fractions) {
  const LinearizedProblem& problem = *reference.problem;
  const Eigen::ArrayXd fractions = problem.modes->average_at_sites(variance_fractions);
  const double observed =
      std::clamp((problem.modes->site_volumes.array() > 0).select(fractions, 1).minCoeff() + 0.25, 0.5, 0.9);
  Vector envelope = ((fractions - observed) / (1 - observed)).max(0).min(1);
  if (envelope.isZero(0)) return std::nullopt;

  const GaussianTerm field = make_fixed_field(reference);
  std::vector terms{make_term(
      problem, {std::make_shared<const Matern>(problem.modes, MaternSettings{}, std::move(envelope))},
      field.role, field.prior)};
  terms[0].hyperparameters = field.hyperparameters;
  terms[0].scales_with_noise = field.scales_with_noise;
  for (const std::size_t index : reference.model.find_all(Kind::boundary))
    terms.push_back(reference.terms[index]);
  return condition_on_data(std::move(terms), reference.gaussian.noise, problem.data);
}

std::optional<GaussianFit> fit_unresolved_field(const DenseFit& reference, double best_score) {
  const LinearizedProblem& problem = *reference.problem;
  if (problem.options.lambda || !problem.admits(PriorKind::smooth) ||
      !problem.forward->get_discretisation().pde.sources.empty())
    return std::nullopt;
  CandidateModel uniform = make_base_model(reference, PriorKind::points);
  uniform.components.push_back({make_source({Kind::uniform})});
  const double lead = DenseSolver::fit_candidate(reference.problem, {std::move(uniform)})->score - best_score;
  const double log_odds = lead - search_options.resolving_log_odds;
  if (log_odds > search_options.pruning_log_odds) return std::nullopt;

  // A white spectrum up to the wavenumber that the sensors could resolve, at the level of the noise there.
  const Modes& modes = *problem.modes;
  const double overlap = std::max(1.0, modes.volume / problem.get_nodes().measure);
  const Index last = std::min(static_cast<Index>(2 * overlap * static_cast<double>(problem.data.z.size())),
                              modes.size() - 1);
  GaussianTerm term = make_fixed_field(reference);
  term.hyperparameters = Matern::make_band_limited_shape(std::sqrt(modes.squared_wavenumbers[last]));
  term.hyperparameters.insert(term.hyperparameters.begin(), Hyperparameter::make_fixed(0));
  const auto finest = Eigen::seq(3 * last / 4, last);
  const double signal =
      overlap * term.design->squared_norms(finest)
                    .cwiseProduct(term.compute_log_variances()(finest).array().exp().matrix())
                    .mean();
  if (!(signal > 0)) return std::nullopt;
  const double probability = 1 / (1 + std::exp(log_odds));
  term.hyperparameters[0] =
      Hyperparameter::make_fixed(std::log(probability * reference.gaussian.get_noise_variance() / signal));
  return condition_on_data({std::move(term)}, reference.gaussian.noise, problem.data);
}

}  // namespace sourcefit
