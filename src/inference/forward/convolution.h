#pragma once

#include "binned_observations.h"
#include "sourcefit/inference/tensor_product_basis.h"

namespace sourcefit {

/// A step response is a combination of some basis functions, which are tabulated at lags and interpolated by
/// cubics. Its entries are their coefficients, and last its steady limit. The response to any temporal
/// function is a weighted sum of those entries.
class Convolution {
 public:
  /// `has_past`: each temporal function is constant for t ≤ 0, and not 0.
  Convolution(std::vector<double> lags, Matrix basis, bool has_past)
      : lags_(std::move(lags)), basis_(std::move(basis)), has_past_(has_past) {}

  /// The number of entries.
  Index size() const { return basis_.rows() + 1; }
  const std::vector<double>& get_lags() const { return lags_; }

  /// The weights of the response's mean over each span: entries × spans.
  Matrix compute_weights(const TemporalFunction& function, const Timeline& timeline) const;

  /// The value that a temporal function had before the start.
  double evaluate_before_start(const TemporalFunction& function) const;

 private:
  /// Adds `factor` times the weights of the step's response at a lag.
  void add_lag(double lag, double factor, Eigen::Ref<Vector> weights) const;
  /// Calls visit(lag, weight) at the points of a composite Gauss rule with subintervals of at most
  /// `max_length`.
  template <typename Visit>
  void integrate(double from, double to, double max_length, const Visit& visit) const;

  Matrix convolve_step(double time, const Timeline& timeline) const;
  Matrix convolve_impulse(double time, const Timeline& timeline) const;
  Matrix convolve_hat(const TemporalFunction& function, const Timeline& timeline) const;
  Matrix convolve_cosine(const TemporalFunction& function, const Timeline& timeline) const;

  std::vector<double> lags_;  ///< increasing from 0; at least four
  Matrix basis_;              ///< functions × lags
  bool has_past_;
};

}  // namespace sourcefit
