#include "sourcefit/inference/inference.h"

#include "posterior/model_averaging.h"
#include "problems/steady_problem.h"
#include "problems/transient_problem.h"
#include "registry.h"

namespace sourcefit {

struct WarmStart {
  std::shared_ptr<const SteadyJacobian> jacobian;
  Observations observations;
  std::vector<CandidateModel> models;  ///< the smooth field, and then the others that are near the best
  bool needs_adaptation;               ///< an adaptive prior was near the best, or was not tried
};

namespace {

using Kind = ModelComponent::Kind;

/// A stated λ, order or length is one of the smooth prior.
Options resolve_prior(Options options) {
  if (options.prior == PriorKind::automatic && (options.lambda || options.order || options.length))
    options.prior = PriorKind::smooth;
  return options;
}

SearchResult<DenseSolver> run_search(const ProblemPtr& problem, const ResolutionLimits& limits,
                                     const Progress& progress) {
  const SearchStrategy<DenseSolver> strategy = make_dense_strategy(limits);
  return search_models(strategy, DensePool(problem), problem->options.log,
                       [&](int stage) { progress("Fitting", 0.1 + 0.8 * stage / strategy.stage_count); });
}

bool has_result(TerminationReason reason) {
  return reason != TerminationReason::needs_finer_mesh && reason != TerminationReason::needs_other_solver;
}

/// Observations next to a narrow source look bad or noisy to a prior that cannot represent it, and they are
/// the ones that locate it. So under a named prior, spots decide on the noise and the bad sensors if they fit
/// better.
void reconsider_noise_with_spots(const ProblemPtr& initial, SearchResult<DenseSolver>& result,
                                 const Progress& progress) {
  const DenseFit& best = result.pool.get_best();
  const LinearizedProblem& problem = *best.problem;
  const Options options = problem.options;
  const bool is_noise_as_stated = best.model.bad_sensors.empty() && problem.removed_sensors.empty() &&
                                  problem.noise.summary.correlation == 0 && problem.noise.summary.growth == 1;
  if (is_noise_as_stated || options.lambda || problem.admits(PriorKind::points)) return;
  const auto admit_spots = [](LinearizedProblem& copy) { copy.options.prior = PriorKind::points; };
  const SearchResult<DenseSolver> with_spots = run_search(initial->modify(admit_spots), {}, progress);
  const DenseFit& spots = with_spots.pool.get_best();
  if (!spots.model.is_parametric() || (spots.problem->removed_sensors == problem.removed_sensors &&
                                       spots.score > best.score - search_options.decisive_log_odds))
    return;
  CandidateModel reference = get_reference(with_spots.pool).fit->model;
  reference.bad_sensors = spots.model.bad_sensors;
  const auto fix_noise = [&](LinearizedProblem& copy) {
    copy.options = options;
    copy.initial_models = std::make_shared<const std::vector<CandidateModel>>(1, reference);
    copy.is_noise_fixed = copy.are_bad_sensors_fixed = true;
  };
  result = run_search(spots.problem->modify(fix_noise), {}, progress);
}

Inference summarize_posterior(const SearchResult<DenseSolver>& result, const Options& options,
                              bool has_lambda_curve) {
  const ModelAverage average(result.pool);
  const DenseFit& best = *average.fits.front();
  Inference inference;
  inference.forward = best.problem->forward;
  inference.parameters = best.problem->parameters;
  build_posterior(average, inference);
  summarize_models(average, has_lambda_curve, inference);
  inference.summary.explanation = explain_choice(resolve_prior(options).prior, inference.summary);
  inference.summary.termination = result.termination;
  best.problem->describe_residuals(inference, best);
  return inference;
}

std::shared_ptr<const WarmStart> make_warm_start(const SearchResult<DenseSolver>& result,
                                                 const Observations& observations) {
  const DensePool& pool = result.pool;
  WarmStart start{dynamic_cast<const SteadyProblem&>(*pool.get_problem()).get_jacobian(),
                  observations,
                  {get_reference(pool).fit->model},
                  !has_result(result.termination)};
  for (const DensePool::Entry& head : pool.get_heads()) {
    const CandidateModel& model = head.fit->model;
    if (head.fit->score > pool.get_best().score + search_options.pruning_log_odds ||
        model.prior == PriorKind::smooth)
      continue;
    if (model.has(Kind::adaptive_field)) {
      start.needs_adaptation = true;
    } else {
      start.models.push_back(model);
    }
  }
  return std::make_shared<const WarmStart>(std::move(start));
}

}  // namespace

std::string explain_choice(PriorKind requested, const FitSummary& summary) {
  std::string sentence =
      (requested == PriorKind::automatic ? "The data favour " : "The source is taken to be ") +
      summary.explanation;
  const char* separator = "; the result blends ";
  for (const auto& [name, weight] : summary.weights) {
    if (summary.weights.size() > 1)
      sentence += fmt::format("{}{} ({:.0f}%)", std::exchange(separator, ", "), name, 100 * weight);
  }
  return sentence + ".";
}

InferenceResult infer(const Experiment& experiment, const Observations& observations, const Options& options,
                      const ResolutionLimits& limits, const WarmStart* warm_start, const Progress& progress) {
  progress("Fitting", 0);
  const bool is_similar = warm_start != nullptr && are_similar(observations, warm_start->observations);
  const auto problem = std::make_shared<SteadyProblem>(experiment, observations, resolve_prior(options),
                                                       warm_start != nullptr ? warm_start->jacobian : nullptr,
                                                       is_similar && warm_start->models.size() > 1
                                                           ? warm_start->models[1].get_spots()
                                                           : std::vector<ParametricSource>());
  if (is_similar) {
    problem->initial_models = std::make_shared<const std::vector<CandidateModel>>(warm_start->models);
    problem->skips_adaptation = !warm_start->needs_adaptation;
  }
  SearchResult<DenseSolver> search = run_search(problem, limits, progress);
  if (has_result(search.termination)) reconsider_noise_with_spots(problem, search, progress);
  InferenceResult result{search.termination, std::nullopt, make_warm_start(search, observations)};
  if (has_result(search.termination))
    result.inference = summarize_posterior(search, options, !problem->skips_adaptation);
  progress("Fitting", 1);
  return result;
}

InferenceResult infer(const Experiment& experiment, const TimeSeries& series, const Options& options,
                      const Progress& progress) {
  progress("Marching in time", 0);
  const SearchResult<DenseSolver> search = run_search(
      std::make_shared<TransientProblem>(experiment, series, resolve_prior(options)), {}, progress);
  InferenceResult result{search.termination, summarize_posterior(search, options, false), nullptr};
  progress("Fitting", 1);
  return result;
}

}  // namespace sourcefit
