#include "structure.h"

#include <cmath>

#include "sourcefit/base/parallel.h"
#include "sourcefit/network/statistics.h"

namespace sourcefit {

Likeness likeness_along(const Vector& x, const Vector& residuals) {
  constexpr Index fewest_runs = 12;
  Eigen::ArrayXd sums = residuals(ranking(x)).array() - residuals.mean();
  Eigen::ArrayXd squares = sums.square();
  // Over the pairs within runs: their number, Σ rᵢrⱼ, and its variance Σ rᵢ²rⱼ².
  double pairs = 0, products = 0, variance = 0;
  Likeness surest;
  for (double length = 1; sums.size() >= 2 * fewest_runs; length *= 2) {
    const auto left = Eigen::seqN(0, sums.size() / 2, 2), right = Eigen::seqN(1, sums.size() / 2, 2);
    pairs += length * length * static_cast<double>(left.size());
    products += (sums(left) * sums(right)).sum();
    variance += (squares(left) * squares(right)).sum();
    if (products > surest.z * std::sqrt(variance))
      surest = {products / pairs, products / std::sqrt(variance)};
    sums = (sums(left) + sums(right)).eval();
    squares = (squares(left) + squares(right)).eval();
  }
  return surest;
}

Likeness likeness_across(const Eigen::Matrix2Xf& points, const Vector& residuals) {
  // Morton's order interleaves the coordinates' bits, so that its runs are squares.
  const Eigen::Array2Xi cells = ((points.array() + 2) * 1024).max(0).min(4095).cast<int>();
  Vector places = Vector::Zero(points.cols());
  for (Index row = 0; row < places.size(); ++row) {
    for (int bit = 11; bit >= 0; --bit)
      places[row] = 4 * places[row] + 2 * (cells(0, row) >> bit & 1) + (cells(1, row) >> bit & 1);
  }
  return likeness_along(places, residuals);
}

Likeness likeness_of_neighbours(const Eigen::MatrixXf& points, const Vector& residuals) {
  const auto candidates = points.leftCols(std::min<Index>(points.cols(), 20'000));
  Eigen::ArrayXd products(std::min<Index>(points.cols(), 1000));
  const Vector centred = residuals.array() - residuals.mean();
  parallel_for(products.size(), [&](Index row) {
    Eigen::RowVectorXf distances = (candidates.colwise() - points.col(row)).colwise().squaredNorm();
    distances[row] = HUGE_VALF;
    Index nearest = 0;
    distances.minCoeff(&nearest);
    products[row] = centred[row] * centred[nearest];
  });
  // A pair may be counted from both its ends.
  return {products.mean(), products.sum() / std::sqrt(2 * products.square().sum() + 1e-300)};
}

}  // namespace sourcefit
