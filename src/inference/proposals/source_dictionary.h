#pragma once

#include "solver/dense_fit.h"

namespace sourcefit {

/// The responses to round Gaussian spots all over the mesh, each with a few smooth histories.
struct SourceDictionary {
  explicit SourceDictionary(const LinearizedProblem& problem);

  /// `strength_std` is that of a spot's prior.
  SpotMatch find_best_match(const DenseFit& fit, double strength_std) const;

  Points centres;
  Vector widths;
  Index history_count = 1;
  Matrix design;                     ///< history_count columns for each spot
  std::vector<Matrix> gram_factors;  ///< of those, where there are several
};

}  // namespace sourcefit
