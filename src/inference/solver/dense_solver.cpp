#include "dense_solver.h"

#include "adaptation.h"
#include "nonlinear_optimizer.h"

namespace sourcefit {
namespace {

/// The indices of the components that have nonlinear parameters.
std::vector<std::size_t> find_nonlinear_components(const LinearizedProblem& problem,
                                                   const CandidateModel& model, bool only_new) {
  std::vector<std::size_t> indices;
  for (std::size_t index = 0; index < model.components.size(); ++index) {
    const ComponentState& state = model.components[index];
    if (state.component->compute_step_units(problem).size() > 0 &&
        (!only_new || state.coefficients.size() == 0))
      indices.push_back(index);
  }
  return indices;
}

/// One round of optimising the nonlinear parameters and then the hyperparameters. Returns what the second
/// gained.
double fit_round(const ProblemPtr& problem, const FitRequest& request, double target_score, FitPtr& fit) {
  // About what constraining the shape of one spot can gain.
  constexpr double max_simplification_gain = 8;
  constexpr double operations_per_work_unit = 1.2e10;
  CandidateModel model = fit ? fit->model : request.model;
  const std::vector<std::size_t> active = find_nonlinear_components(*problem, model, request.is_screened);
  std::optional<double> fixed_score;
  double work = fit ? fit->work : 0;
  if (!active.empty()) {
    if (request.selects_shapes) model.free_shapes();
    const double margin =
        request.selects_shapes ? max_simplification_gain * static_cast<double>(active.size()) : 0;
    const double target = target_score + margin - model.laplace_correction;
    const NonlinearOptimizer optimizer(*problem, model, active);
    NonlinearOptimizer::Iterate iterate = optimizer.optimize(std::move(model), request.max_steps, target);
    if (request.selects_shapes && iterate.score < target + search_options.refit_log_odds)
      iterate = optimizer.simplify(std::move(iterate));
    model = std::move(iterate.model);
    fixed_score = iterate.score;
    work += optimizer.count_operations() / operations_per_work_unit;
  }
  auto next = std::make_shared<DenseFit>(problem, std::move(model), request.max_iterations);
  next->work += work;
  fit = std::move(next);
  return fixed_score ? *fixed_score - (fit->score - fit->model.laplace_correction) : 0;
}

}  // namespace

FitPtr DenseSolver::fit_candidate(const ProblemPtr& problem, FitRequest request, double target_score) {
  constexpr int max_rounds = 4;
  constexpr double max_converged_gain = 3;  // below which the hyperparameters hardly move the optimum
  if (request.adaptive_prior != nullptr) return fit_adaptive_prior(request, target_score);
  std::erase_if(request.model.bad_sensors,
                [&](int sensor) { return !std::ranges::binary_search(problem->suspects, sensor); });
  FitPtr fit;
  if (request.is_screened) {
    FitRequest screening = request;
    screening.selects_shapes = false;
    screening.max_steps = 4;
    fit_round(problem, screening, target_score, fit);
    if (fit->score > target_score + search_options.pruning_log_odds ||
        find_nonlinear_components(*problem, fit->model, false).empty())
      return fit;
    request.is_screened = false;
  }
  for (int round = 0; round < max_rounds; ++round) {
    const FitPtr previous = fit;
    const double gain = fit_round(problem, request, target_score, fit);
    if (previous && previous->score < fit->score) return previous;
    if (gain < max_converged_gain || fit->score - 2 * gain > target_score + search_options.refit_log_odds)
      break;
  }
  return fit;
}

FitPtr DenseSolver::refit_candidate(const DenseFit& fit, const DenseUpdate& update, double gap) {
  // Parametric candidates are cheap, and propose noise models however far behind they are.
  const bool is_far_behind = gap > 2 * search_options.refit_log_odds;
  if (is_far_behind && fit.model.prior != PriorKind::smooth && !fit.model.is_parametric()) return nullptr;
  FitRequest request{fit.model, update.is_major && !is_far_behind};
  if (update.is_major || update.fit->problem->are_bad_sensors_fixed)
    request.model.bad_sensors = update.fit->model.bad_sensors;
  if (is_far_behind) request.max_steps = request.max_iterations = update.is_major ? 4 : 1;
  return fit_candidate(update.fit->problem, std::move(request),
                       is_far_behind ? update.fit->score + search_options.refit_log_odds : HUGE_VAL);
}

FitPtr free_parameters(const FitPtr& fit) {
  if (fit->problem->parameters.size() == 0) return fit;
  auto freed = std::make_shared<DenseFit>(fit->add_terms({fit->get_parameter_term()}));
  freed->score -= fit->problem->parameters.squaredNorm() / 2;  // the term holds their prior now
  return freed;
}

bool is_best_parsimonious(const DensePool& pool) {
  const DenseFit& best = pool.get_best();
  const DenseFit& reference = *get_reference(pool).fit;
  if (best.model.prior == PriorKind::smooth) return false;
  if (best.problem->options.prior != PriorKind::automatic) return true;
  const double lead = reference.score - best.score;
  const double degrees_of_freedom = best.count_source_degrees_of_freedom();
  return lead > search_options.decisive_log_odds &&
         (best.model.prior == PriorKind::regions ||
          degrees_of_freedom <
              search_options.parsimonious_fraction * reference.count_source_degrees_of_freedom());
}

bool is_field_saturated(const DenseFit& fit) {
  const ComponentState* const field = fit.model.find(ModelComponent::Kind::field);
  return field != nullptr && !fit.problem->is_steady() &&
         field->degrees_of_freedom >
             search_options.saturated_product_fraction * static_cast<double>(field->coefficients.size());
}

}  // namespace sourcefit
