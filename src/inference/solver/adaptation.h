#pragma once

#include "dense_solver.h"

namespace sourcefit {

/// A prior that is reweighted to the data in several rounds.
struct AdaptiveModel {
  CandidateModel model;  ///< whose last component is the adaptive one
  int round_count = 1;
  /// That component for the next round.
  std::function<ComponentPtr(const DenseFit& fit, WhiteNoise& white)> adapt;
  /// The optimism for each of its degrees of freedom. Without it, random probes estimate the optimism.
  std::optional<double> optimism_per_degree = {};
};

/// A row of the registry of adaptive priors.
struct AdaptivePriorRule {
  PriorKind prior;
  bool is_steady;
  /// From the smooth field's fit. Nothing if that shows the prior to be of no use.
  std::optional<AdaptiveModel> (*initialize)(PriorKind prior, const DenseFit& reference);
};

/// Null if the candidate is not going to reach the target.
FitPtr fit_adaptive_prior(const FitRequest& request, double target_score);

}  // namespace sourcefit
