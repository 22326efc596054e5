#include "rounding.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "sourcefit/base/order_statistics.h"
#include "sourcefit/inference/subsets.h"

namespace sourcefit {
namespace {

/// A standard normal number that is known to lie between two bounds.
struct TruncatedNormal {
  TruncatedNormal(double lower, double upper) {
    // On the side of the smaller tail, and limited to 6 against underflow.
    const double sign = lower + upper < 0 ? -1 : 1;
    const double lower_tail = std::min(sign > 0 ? lower : -upper, 6.0);
    const double upper_tail = lower_tail + upper - lower;
    const auto density = [](double x) {
      return std::exp(-x * x / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
    };
    mass = (std::erfc(lower_tail / std::numbers::sqrt2) - std::erfc(upper_tail / std::numbers::sqrt2)) / 2;
    const double shift = (density(lower_tail) - density(upper_tail)) / mass;
    mean = sign * shift;
    shrinkage = std::clamp(
        shift * shift - (lower_tail * density(lower_tail) - upper_tail * density(upper_tail)) / mass, 0.0,
        0.999);
  }

  double mass;
  double mean;
  double shrinkage;  ///< 1 − variance
};

}  // namespace

double estimate_rounding_step(Vector values) {
  std::ranges::sort(values);
  Vector gaps = values.tail(values.size() - 1) - values.head(values.size() - 1);
  // The threshold is relative to a trimmed range, which an outlier does not inflate.
  const Index tail = values.size() / 5;
  const double low = values[tail];
  gaps = gaps(where(gaps.array() > 1e-6 * (values[values.size() - 1 - tail] - low) + 1e-12 * std::abs(low)))
             .eval();
  if (gaps.size() == 0 || 5 * gaps.size() > 4 * values.size()) return 0;
  const double step = median(gaps(where(gaps.array() < 1.5 * gaps.minCoeff())));
  const Eigen::ArrayXd multiples = gaps.array().min(10 * step) / step;
  return ((multiples - multiples.round()).abs() < 0.1).all() ? step : 0;
}

std::optional<NoiseModel> update_interval_model(const NoiseModel& present, const Observations& observations,
                                                const Residuals& residuals) {
  constexpr double damping = 0.6;
  constexpr double min_precision =
      0.1;  // over the step squared: that of an observation far inside its interval
  const double step = present.summary.rounding;
  const double variance = std::pow(residuals.sigma, 2);
  const std::vector<int> present_indices =
      where(present.weights.array() > 0 && residuals.one_minus_leverage.array() < 1);
  // The cavity distributions of u at the sensors.
  const Eigen::ArrayXd one_minus_leverage = residuals.one_minus_leverage(present_indices);
  const Eigen::ArrayXd old_values = present.values(present_indices);
  const Eigen::ArrayXd old_precisions = present.weights(present_indices) / variance;
  const Eigen::ArrayXd means =
      old_values - (old_values - residuals.fitted(present_indices).array()) / one_minus_leverage;
  const Eigen::ArrayXd variances = (1 - one_minus_leverage) / one_minus_leverage / old_precisions;
  const auto truncated = [&](Index index, double noise) {
    const double deviation = std::sqrt(variances[index] + noise * noise);
    const double centre = observations.values[present_indices[index]] - means[index];
    return TruncatedNormal((centre - step / 2) / deviation, (centre + step / 2) / deviation);
  };
  const auto log_likelihood = [&](double noise) {
    return Vector::NullaryExpr(means.size(),
                               [&](Index index) { return std::log(truncated(index, noise).mass); })
        .sum();
  };
  // The noise before the rounding.
  const double noise = step * std::ranges::max({0.03, 0.06, 0.1, 0.16, 0.25, 0.4}, {}, [&](double fraction) {
                         return log_likelihood(fraction * step);
                       });

  NoiseModel next = present;
  Vector precisions = present.weights / variance;
  double change = 0;
  for (Index index = 0; index < means.size(); ++index) {
    const TruncatedNormal tilted = truncated(index, noise);
    const double total = variances[index] + noise * noise;
    const double precision = std::max(tilted.shrinkage / (total - tilted.shrinkage * variances[index]),
                                      min_precision / (step * step));
    const double value = means[index] + tilted.mean / std::sqrt(total) * (variances[index] + 1 / precision);
    const double damped_precision = precisions[present_indices[index]] =
        std::lerp(old_precisions[index], precision, damping);
    next.values[present_indices[index]] =
        std::lerp(old_precisions[index] * old_values[index], precision * value, damping) / damped_precision;
    change += std::abs(damped_precision - old_precisions[index]);
  }
  if (present.has_intervals && change < 0.15 * precisions.sum()) return std::nullopt;
  const double mean = precisions.sum() / static_cast<double>((precisions.array() > 0).count());
  next.weights = precisions / mean;
  next.known_sigma = 1 / std::sqrt(mean);
  next.has_intervals = true;
  next.summary = {.sigma = std::sqrt(step * step / 12 + noise * noise), .rounding = step};
  return next;
}

}  // namespace sourcefit
