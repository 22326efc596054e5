#include "model_averaging.h"

#include "undetected_sources.h"
#include "updates/updates.h"

namespace sourcefit {
namespace {

using Kind = ModelComponent::Kind;

/// Gives each change point the posterior standard deviation of its time, in the terms of its source.
void set_change_time_deviations(const LinearizedProblem& problem, GaussianFit& errors, BasisExpansion& mean) {
  constexpr Index draw_count = 200;
  const auto is_time_tangent = [](const BasisPtr& basis) {
    return basis && basis->functions.front().kind == TemporalFunction::Kind::time_derivative;
  };
  if (std::ranges::none_of(errors.terms, is_time_tangent, &GaussianTerm::basis)) return;
  // The mean is at the optimal times, where the steps of the linearisation are negligible.
  std::erase_if(mean.parts, [&](const BasisExpansion::Part& part) { return is_time_tangent(part.basis); });
  WhiteNoise white(0);
  const std::vector<Matrix> draws = errors.draw_errors(draw_count, white);
  std::map<double, double> deviation_by_time;
  for (std::size_t term = 0; term < draws.size(); ++term) {
    for (Index index = 0; is_time_tangent(errors.terms[term].basis) && index < draws[term].cols(); ++index)
      deviation_by_time[errors.terms[term].basis->functions[index].time] =
          compute_change_time_std(problem) * draws[term].col(index).norm() / std::sqrt(draw_count);
  }
  const auto spread_steps = [&](BasisPtr& basis) {
    TensorProductBasis changed = *basis;
    bool has_changed = false;
    for (TemporalFunction& function : changed.functions) {
      if (!deviation_by_time.contains(function.time) || function.frequency > 0) continue;
      function.time_std = deviation_by_time[function.time];
      has_changed = true;
    }
    if (has_changed) basis = std::make_shared<const TensorProductBasis>(std::move(changed));
  };
  for (GaussianTerm& term : errors.terms) {
    if (term.basis) spread_steps(term.basis);
  }
  for (BasisExpansion::Part& part : mean.parts) spread_steps(part.basis);
}

/// The errors of a fit, with the shapes of its spots constrained or free, and with any undetected field.
GaussianFit widen_errors(const DenseFit& fit, const std::optional<GaussianTerm>& undetected,
                         bool frees_shapes) {
  if (!undetected && !frees_shapes) return fit.gaussian;
  CandidateModel model = fit.model;
  if (frees_shapes) model.free_shapes();
  std::vector<GaussianTerm> extra_terms;
  if (fit.problem->parameters.size() > 0) extra_terms.push_back(fit.terms.back());
  if (undetected) extra_terms.push_back(*undetected);
  return DenseFit(fit.problem, std::move(model), 0, extra_terms).gaussian;
}

/// Whether a model puts f = 0 wherever it finds nothing.
bool has_compact_support(const FitPtr& fit) {
  return fit->model.prior == PriorKind::points || fit->model.has(Kind::adaptive_field);
}

}  // namespace

ModelAverage::ModelAverage(const DensePool& pool) : reference(get_reference(pool).fit) {
  constexpr std::size_t max_count = 8;
  const DenseFit& best = pool.get_best();
  const double max_gap = best.problem->parameters.size() > 0 ? 2 * search_options.refit_log_odds
                                                             : search_options.pruning_log_odds;
  for (const DensePool::Entry& entry : pool.get_entries()) {
    FitPtr fit = entry.fit;
    if (!fit->is_admissible || fit->score > best.score + max_gap || fits.size() == max_count) continue;
    // The data were corrected for the best candidate alone.
    if (!fit->problem->is_linear_model_exact && fit.get() != &best) {
      if (FitPtr corrected =
              refit_on(fit->problem->correct_defect(*fit, search_options.defect_tolerance), *fit))
        fit = corrected;
    }
    fits.push_back(free_parameters(fit));
  }
  std::ranges::stable_sort(fits, {}, &DenseFit::score);
  const double best_score = fits.front()->score;
  std::erase_if(fits,
                [&](const FitPtr& fit) { return fit->score > best_score + search_options.pruning_log_odds; });
  weights = Vector::NullaryExpr(std::ssize(fits),
                                [&](Index index) { return std::exp(best_score - fits[index]->score); });
  weights /= weights.sum();
}

void build_posterior(const ModelAverage& average, Inference& inference) {
  const DenseFit& best = *average.fits.front();
  const LinearizedProblem& problem = *best.problem;
  const DenseFit& reference = *average.reference;
  std::optional<GaussianFit> unobserved;
  std::optional<GaussianFit> unresolved;
  if (problem.is_steady()) {
    const Vector variance_fractions = compute_remaining_variance_fractions(reference);
    inference.blindness = variance_fractions.cwiseMin(1).cwiseSqrt();
    if (std::ranges::any_of(average.fits, has_compact_support))
      unobserved = fit_unobserved_field(reference, variance_fractions);
    unresolved = fit_unresolved_field(reference, best.score);
    if (problem.options.prior == PriorKind::automatic && has_compact_support(average.fits.front()))
      inference.smooth_posterior = std::make_shared<const Posterior>(
          std::vector{Posterior::Component{.mean = {}, .errors = {reference.gaussian}}}, problem.constraint);
  }

  std::vector<Posterior::Component> components;
  for (Index index = 0; const FitPtr& fit : average.fits) {
    const double weight = average.weights[index++];
    const std::optional<GaussianTerm> undetected = make_undetected_field(reference, *fit);
    inference.truncation_variance += weight * compute_truncation_variance(*fit, undetected);
    // Student's t is wider than the normal distribution.
    Posterior::Component component{
        weight, fit->make_mean(), {}, std::exp(std::min(fit->gaussian.log_noise_variance_uncertainty, 0.7))};
    component.errors = {make_discretization_errors(*fit)};
    if (unobserved && has_compact_support(fit)) component.errors.push_back(*unobserved);
    if (unresolved) component.errors.push_back(*unresolved);
    // A shape is constrained when that is the more probable, so the constraint is wrong half of the time at
    // most.
    const bool is_constrained = std::ranges::any_of(fit->model.get_spots(), [](const ParametricSource& spot) {
      return spot.is_isotropic || spot.is_gaussian;
    });
    if (is_constrained) component.weight /= 2;
    for (int frees_shapes = is_constrained ? 1 : 0; frees_shapes >= 0; --frees_shapes) {
      Posterior::Component& added = components.emplace_back(component);
      set_change_time_deviations(
          problem, added.errors.emplace_back(widen_errors(*fit, undetected, frees_shapes == 1)), added.mean);
    }
  }
  const auto posterior =
      std::make_shared<Posterior>(std::move(components), problem.constraint, problem.known, problem.duration);
  if (problem.options.positive) enforce_positivity(*posterior, best);
  inference.posterior = posterior;
}

}  // namespace sourcefit
