#pragma once

#include "dense_fit.h"
#include "sourcefit/inference/model_search.h"

namespace sourcefit {

struct AdaptivePriorRule;

/// A candidate, and how it is to be fitted.
struct FitRequest {
  CandidateModel model;
  /// The shapes of its spots are freed, and then constrained where the data allow.
  bool selects_shapes = false;
  /// Only its new components are moved at first, and the others only if it then comes near the target.
  bool is_screened = false;
  int max_steps = 15;       ///< of the nonlinear parameters
  int max_iterations = 25;  ///< of the hyperparameters
  /// If set, this prior is adapted from `reference`. The model gives only an optimism that is known already.
  const AdaptivePriorRule* adaptive_prior = nullptr;
  FitPtr reference = {};
};

/// Fits candidates by factorising their marginal covariance. It is the `Solver` of search_models.
struct DenseSolver {
  using Candidate = FitRequest;
  using Fit = DenseFit;

  static FitPtr fit_candidate(const ProblemPtr& problem, FitRequest request, double target_score = HUGE_VAL);
  /// `gap` is how far the fit's score was behind the best.
  static FitPtr refit_candidate(const DenseFit& fit, const ProblemUpdate<DenseSolver>& update, double gap);
};

using DensePool = CandidatePool<DenseFit>;
using DenseProposal = Proposal<DenseSolver>;
using DenseUpdate = ProblemUpdate<DenseSolver>;

/// The fit with the changes of the parameters as further unknowns. Its hyperparameters are not optimised
/// again: the linear model would mistake the source for a change of the parameters.
FitPtr free_parameters(const FitPtr& fit);

/// The best smooth field, which every search starts with and which the other candidates are compared to.
inline const DensePool::Entry& get_reference(const DensePool& pool) {
  return *pool.find_best([](const DenseFit& fit) { return fit.model.prior == PriorKind::smooth; });
}

/// Whether the best candidate has so few degrees of freedom, and leads so far, that neither a larger basis
/// nor an adaptive prior can gain on it.
bool is_best_parsimonious(const DensePool& pool);

/// Whether a transient field resolves so many of its products that it needs more.
bool is_field_saturated(const DenseFit& fit);
inline constexpr Index max_field_size = 2400;

}  // namespace sourcefit
