// Screening of single observations, for logs and for images: a source cannot make one differ from its
// neighbours.
#include "sourcefit/base/order_statistics.h"
#include "sourcefit/base/parallel.h"
#include "sourcefit/inference/observations.h"

namespace sourcefit {
namespace {

/// The median of the residuals at `neighbours`, and their median absolute deviation. NaN for fewer than
/// three.
Eigen::Vector2d summarize_neighbours(const Vector& weights, const Vector& residuals,
                                     const Eigen::Ref<const IndexVector>& neighbours) {
  Eigen::Array<double, Eigen::Dynamic, 1, 0, 16> values(neighbours.size());
  Index count = 0;
  for (const int other : neighbours) {
    if (other >= 0 && weights[other] > 0) values[count++] = residuals[other];
  }
  if (count < 3) return {std::nan(""), 0};
  const auto compute_median = [&] {
    std::sort(values.data(), values.data() + count);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
  };
  const double centre = compute_median();
  values.head(count) = (values.head(count) - centre).abs();
  return {centre, compute_median()};
}

}  // namespace

Vector remove_isolated_outliers(Vector weights, const Vector& residuals, const IndexMatrix& neighbours,
                                double sigma, double bound) {
  const Index count = weights.size();
  const Vector roots = weights.cwiseSqrt();
  Vector steps = Vector::Zero(count);
  Vector spreads = steps;
  parallel_blocks(count, 1 << 14, [&](Index begin, Index size) {
    for (Index observation = begin; observation < begin + size; ++observation) {
      if (std::abs(residuals[observation]) * roots[observation] <= bound * sigma) continue;
      const Eigen::Vector2d around = summarize_neighbours(weights, residuals, neighbours.col(observation));
      steps[observation] = residuals[observation] - (!std::isnan(around[0]) ? around[0]
                                                     : sigma > 0            ? 0
                                                                            : residuals[observation]);
      spreads[observation] = around[1];
    }
  });
  if (sigma == 0) {
    // Rounded observations may mostly agree with their neighbours, and then differ by whole steps.
    const Vector sizes = steps.cwiseProduct(roots).cwiseAbs();
    sigma = std::max(robust_deviation(sizes), (sizes.array() > 0).select(sizes, sizes.maxCoeff()).minCoeff());
  }

  std::vector<int> cluster;
  for (int seed = 0; seed < count; ++seed) {
    const double scale = std::max(sigma / roots[seed], spreads[seed]);
    if (weights[seed] == 0 || std::abs(steps[seed]) <= bound * scale) continue;
    // A cluster is grown only from a step that is far beyond the local slope.
    const double likeness = std::abs(steps[seed]) > 3 * bound * scale ? std::abs(steps[seed]) / 4 : 0;
    cluster = {seed};
    weights[seed] = 0;
    for (std::size_t next = 0; next < cluster.size(); ++next) {
      for (const int other : neighbours.col(cluster[next])) {
        if (other < 0 || weights[other] == 0 || std::abs(residuals[other] - residuals[seed]) >= likeness)
          continue;
        weights[other] = 0;
        cluster.push_back(other);
      }
    }
    // A cluster of over 2% of the observations is signal.
    if (50 * std::ssize(cluster) > count) {
      weights(cluster) = roots(cluster).cwiseAbs2();
      steps(cluster).setZero();
      weights[seed] = 0;
    }
  }
  return weights;
}

}  // namespace sourcefit
