#include "series_outliers.h"

#include "sourcefit/base/order_statistics.h"
#include "sourcefit/base/parallel.h"
#include "sourcefit/inference/subsets.h"

namespace sourcefit {
namespace {

/// Marks where screen(values, neighbours) returns a weight of 0, for each sensor's finite values and the four
/// nearest to each.
template <typename Screen>
Mask screen_each_sensor(const Matrix& table, const Screen& screen) {
  Mask marks = Mask::Zero(table.rows(), table.cols());
  parallel_for(table.rows(), [&](Index sensor) {
    const Vector row = table.row(sensor);
    const std::vector<int> present = where(row.array().isFinite());
    const Index count = std::ssize(present);
    const IndexMatrix neighbours = IndexMatrix::NullaryExpr(4, count, [&](Index rank, Index index) {
      const Index other = std::min(std::max<Index>(index - 2, 0), count - 5) + rank;
      return count < 5 ? -1 : static_cast<int>(other < index ? other : other + 1);
    });
    if (count > 0) marks(sensor, present) = screen(Vector(row(present)), neighbours).array().transpose() == 0;
  });
  return marks;
}

/// Whether a value is further from the cubic through its four neighbours than `min_distance`, and than a jump
/// or a kink among them could put it. Their median would not show that on a slope.
bool is_spike_on_slope(const Eigen::Matrix<double, 5, 1>& window, double min_distance) {
  const double distance = window[2] - (4 * (window[1] + window[3]) - window[0] - window[4]) / 6;
  const double second_difference = window[0] - window[1] - window[3] + window[4];
  const double third_difference = window[0] - 2 * window[1] + 2 * window[3] - window[4];
  return std::abs(distance) >
         std::max({min_distance, 2 * std::abs(second_difference), 2 * std::abs(third_difference)});
}

}  // namespace

Mask find_spikes(const TimeSeries& series) {
  constexpr double bound = 11;  // in σ; without a fit, only gross outliers can be told from the signal
  return screen_each_sensor(series.values, [](const Vector& values, const IndexMatrix& neighbours) {
    Vector weights = Vector::Ones(values.size());
    const Index count = values.size() - 2;
    if (count < 5) return weights;
    weights.segment(1, count) =
        remove_isolated_outliers(weights, values, neighbours, 0, bound).segment(1, count);
    const double sigma =
        robust_deviation(values.head(count) - 2 * values.segment(1, count) + values.tail(count)) /
        std::sqrt(6);
    for (Index index = 2; index < count && sigma > 0; ++index) {
      if (is_spike_on_slope(values.segment<5>(index - 2), bound * sigma)) weights[index] = 0;
    }
    return weights;
  });
}

Mask find_outliers(const Matrix& residuals, double min_sigma) {
  const Vector sample =
      residuals.reshaped()(Eigen::seq(0, Eigen::last, 2 * (residuals.size() / 400'000) + 1));
  const double usual_sigma = std::max(robust_deviation(sample(where(sample.array().isFinite()))), min_sigma);
  const double bound = compute_outlier_bound(residuals.array().isFinite().count()) + 0.4;
  return screen_each_sensor(residuals, [&](const Vector& values, const IndexMatrix& neighbours) {
    const double sigma = values.size() < 5 ? usual_sigma : std::max(usual_sigma, robust_deviation(values));
    return remove_isolated_outliers(Vector::Ones(values.size()), values, neighbours, sigma, bound);
  });
}

}  // namespace sourcefit
