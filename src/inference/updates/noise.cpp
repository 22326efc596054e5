// Residuals propose a noise model, and the evidence decides: residuals alone would let the noise absorb the
// source step by step.
#include "noise/noise_registry.h"
#include "updates.h"

namespace sourcefit {
namespace {

/// Whether both scores are likelihoods of the same observations, so that they can decide between the fits.
bool are_scores_comparable(const DenseFit& trial, const DenseFit& fit) {
  return trial.problem->removed_sensors == fit.problem->removed_sensors &&
         !trial.problem->noise.has_intervals && fit.get_residuals().position_error_variances.size() == 0;
}

/// Follows the noise models that a fit proposes, for as long as they gain on the pool's best.
OptionalUpdate search_noise(const DensePool& pool, FitPtr fit, NoiseKinds kinds) {
  constexpr int max_rounds = 6;
  const DenseFit& best = pool.get_best();
  const double max_variance = best.gaussian.get_noise_variance() * search_options.hidden_noise_variance_ratio;
  OptionalUpdate update;
  for (int round = 0; round < max_rounds && !best.problem->is_noise_fixed; ++round) {
    FitPtr next;
    bool is_comparable = true;
    for (const NoiseRule& rule : get_noise_rules()) {
      if (kinds != NoiseKinds::any && rule.kind != kinds) continue;
      if (rule.resembles_misfit && fit->gaussian.get_noise_variance() > max_variance) continue;
      std::optional<NoiseModel> noise = rule.propose(*fit);
      if (!noise) continue;
      if (!update) update.emplace();
      const ProblemChange change = fit->problem->replace_noise(std::move(*noise), *fit);
      FitRequest request{.model = fit->model, .max_steps = 3};  // the noise hardly moves a spot
      request.model.bad_sensors = change.bad_sensors;
      const FitPtr trial = DenseSolver::fit_candidate(change.problem, std::move(request));
      is_comparable = is_comparable && are_scores_comparable(*trial, *fit);
      if (!is_comparable || trial->score < (next ? next : fit)->score) next = trial;
    }
    if (!next) break;
    const double previous_gap = fit->score - best.score;
    fit = next;
    if (!is_comparable || fit->score < best.score) {
      update = {fit, true};
    } else if (fit->score - best.score > search_options.slow_step_gap_fraction * previous_gap) {
      break;
    }
  }
  return update;
}

}  // namespace

OptionalUpdate revise_noise(const DensePool& pool, NoiseKinds kinds) {
  return search_noise(pool, pool.get_best_entry().fit, kinds);
}

OptionalUpdate revise_noise_by_simpler_candidates(const DensePool& pool) {
  const DenseFit& best = pool.get_best();
  const auto is_simpler = [&](const DenseFit& fit) {
    return fit.is_admissible && fit.model.is_parametric() &&
           (!best.model.is_parametric() || fit.model.get_spots().size() < best.model.get_spots().size());
  };
  OptionalUpdate result;
  for (const PriorKind prior : {PriorKind::none, PriorKind::regions, PriorKind::points}) {
    const DensePool::Entry* const simpler =
        pool.find_best([&](const DenseFit& fit) { return fit.model.prior == prior && is_simpler(fit); });
    if (simpler == nullptr) continue;
    const OptionalUpdate update = search_noise(pool, simpler->fit, NoiseKinds::any);
    if (update && (!result || !result->fit || (update->fit && update->fit->score < result->fit->score)))
      result = update;
  }
  return result;
}

OptionalUpdate screen_observations(const DensePool& pool) {
  const DenseFit& best = pool.get_best();
  const ProblemChange change = best.problem->screen_observations(best);
  return make_update(change.problem, best, change.bad_sensors);
}

}  // namespace sourcefit
