#pragma once

#include <optional>
#include <vector>

#include "sourcefit/base/types.h"

namespace sourcefit {

/// A vector of observations. As stated, the noise of observation i has the variance σ²/weights[i].
struct Observations {
  Vector values;
  Vector weights;                           ///< 0 for a missing observation
  std::optional<double> stated_sigma = {};  ///< used unless the residuals show more noise
};

/// The observations of a transient.
struct TimeSeries {
  double start = 0;
  Vector times;   ///< increasing, and counted from the start
  Matrix values;  ///< sensors × times; NaN where there is none
  Vector sigma;   ///< of each sensor, or empty

  double duration() const { return times[times.size() - 1]; }
};

/// Whether two frames correlate so well that the fit of one is a good start for the other.
bool are_similar(const Observations& one, const Observations& other);

/// Residuals times the square roots of their weights.
struct StandardizedResiduals {
  Vector values;     ///< 0 for a missing observation
  double deviation;  ///< a robust estimate of their standard deviation
};

/// An empty `one_minus_leverage` stands for 1.
StandardizedResiduals standardize_residuals(const Observations& observations, const Vector& fitted,
                                            const Vector& one_minus_leverage = {});

/// The z-score that Gaussian noise seldom exceeds in `count` observations.
double compute_outlier_bound(Index count);

/// The indices of the residuals beyond that bound, in increasing order.
std::vector<int> find_outlier_candidates(const StandardizedResiduals& residuals);

/// Returns `weights` with 0 for each observation whose residual differs from the median of its `neighbours`
/// (a column; −1 for none) by `bound` times σ and times their scatter, and for the cluster that agrees with
/// it. If `sigma` is 0, the residuals are the observations themselves, and σ is estimated.
Vector remove_isolated_outliers(Vector weights, const Vector& residuals, const IndexMatrix& neighbours,
                                double sigma, double bound);

/// The correlation between the clipped residuals of neighbouring sensors; 0 unless it is significant.
double estimate_neighbour_correlation(const Points& positions, const StandardizedResiduals& residuals);

}  // namespace sourcefit
