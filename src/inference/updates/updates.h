#pragma once

#include "solver/dense_solver.h"

// The updates of the problem in the dense model search. registry.cpp gives their order.
namespace sourcefit {

using OptionalUpdate = std::optional<DenseUpdate>;

// resolution.cpp
OptionalUpdate try_mesh_modes(const DensePool& pool);
OptionalUpdate correct_defect(const DensePool& pool, double tolerance);
OptionalUpdate check_resolution(const DensePool& pool, const ResolutionLimits& limits);
OptionalUpdate enlarge_basis(const DensePool& pool, const ResolutionLimits& limits);
/// New spots may fit what the basis shows at the cost of what it does not, so it must span their responses.
OptionalUpdate enrich_basis(const DensePool& pool);
// parameters.cpp
/// A field can make up for any error in the equation, so it would leave the parameters where they start. The
/// best parametric candidate is therefore followed first, to where it may be the best of all.
OptionalUpdate estimate_parameters_parametrically(const DensePool& pool);
OptionalUpdate estimate_parameters(const DensePool& pool);
// noise.cpp
OptionalUpdate revise_noise(const DensePool& pool, NoiseKinds kinds);
/// A field can absorb correlated noise and leave no trace of it, which the residuals of a simpler candidate
/// show.
OptionalUpdate revise_noise_by_simpler_candidates(const DensePool& pool);
OptionalUpdate screen_observations(const DensePool& pool);

/// The fit's model on another problem. Null if that is null.
inline FitPtr refit_on(const ProblemPtr& problem, const DenseFit& fit) {
  return problem ? DenseSolver::fit_candidate(problem, {fit.model}) : nullptr;
}

/// The update that refits `fit` on a problem; nothing if that is null. It is major if σ² changes by a fifth.
inline OptionalUpdate make_update(const ProblemPtr& problem, const DenseFit& fit,
                                  const std::vector<int>& bad_sensors) {
  constexpr double major_log_variance_change = 0.2;
  if (!problem) return std::nullopt;
  FitRequest request{fit.model};
  request.model.bad_sensors = bad_sensors;
  const FitPtr refitted = DenseSolver::fit_candidate(problem, std::move(request));
  return DenseUpdate{refitted, bad_sensors != fit.model.bad_sensors ||
                                   std::abs(refitted->gaussian.noise.value - fit.gaussian.noise.value) >
                                       major_log_variance_change};
}

inline OptionalUpdate make_update(const ProblemPtr& problem, const DenseFit& fit) {
  return make_update(problem, fit, fit.model.bad_sensors);
}

}  // namespace sourcefit
