#pragma once

#include "sourcefit/base/dense.h"

namespace sourcefit {

/// Noise of variance 1 with the covariance `fraction`·(1 + r)·exp(−r), which halves at the distance `length`.
struct Correlation {
  double fraction = 0;
  double length = 0;
};

/// The maximum-likelihood estimate, or no correlation unless its gain exceeds the penalty.
Correlation estimate_correlation(const Points& positions, const Vector& values);

/// A sparse T for which T·noise is nearly white: by Vecchia's method, each observation is conditioned on the
/// nearest of those before it.
SparseMatrix make_vecchia_whitener(const Points& positions, const Correlation& correlation);

}  // namespace sourcefit
