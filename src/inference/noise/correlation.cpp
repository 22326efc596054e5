#include "correlation.h"

#include <Eigen/Cholesky>
#include <cmath>

#include "sourcefit/base/extent.h"
#include "sourcefit/base/neighbours.h"
#include "sourcefit/base/order_statistics.h"
#include "sourcefit/base/parallel.h"
#include "sourcefit/inference/search_options.h"

namespace sourcefit {
namespace {

constexpr int max_neighbour_count = 12;

/// Points in a random order, each conditioned on its nearest predecessors.
class VecchiaApproximation {
 public:
  explicit VecchiaApproximation(const Points& positions) : order_(positions.cols()) {
    std::iota(order_.begin(), order_.end(), 0);
    std::shuffle(order_.begin(), order_.end(), std::mt19937_64(order_.size()));
    points_ = positions(Eigen::all, order_);
    neighbours_ = nearest_neighbours(points_, max_neighbour_count, Among::earlier);
  }

  /// Row k holds the factors of the k-th point's neighbours and, last, its own.
  Matrix compute_factors(const Correlation& correlation) const {
    constexpr double halving_distance = 1.678;
    using Small = Eigen::Matrix<double, max_neighbour_count + 1, max_neighbour_count + 1>;
    Matrix result(max_neighbour_count + 1, points_.cols());
    parallel_blocks(points_.cols(), 256, [&](Index begin, Index count) {
      for (Index point = begin; point < begin + count; ++point) {
        Small distances = Small::Constant(100 * correlation.length);
        for (int column = 0; column < max_neighbour_count && get_member(column, point) >= 0; ++column) {
          for (int row = column + 1; row <= max_neighbour_count; ++row) {
            if (get_member(row, point) >= 0)
              distances(row, column) =
                  (points_.col(get_member(row, point)) - points_.col(get_member(column, point))).norm();
          }
        }
        distances *= halving_distance / correlation.length;
        Small covariance =
            correlation.fraction * (1 + distances.array()) * (-distances.array().min(50)).exp();
        covariance.diagonal().setOnes();
        result.col(point) = covariance.llt().matrixU().solve(Small::Identity().col(max_neighbour_count));
      }
    });
    return result;
  }

  /// −log likelihood, at the best variance.
  double compute_score(const Correlation& correlation, const Vector& values) const {
    const Matrix all = compute_factors(correlation);
    const double squares = (assemble_whitener(all) * values).squaredNorm();
    const auto count = static_cast<double>(values.size());
    return count / 2 * std::log(squares / count) - all.row(max_neighbour_count).array().log().sum();
  }

  SparseMatrix assemble_whitener(const Matrix& factors) const {
    std::vector<Eigen::Triplet<double>> entries;
    for (Index point = 0; point < points_.cols(); ++point) {
      for (int row = 0; row <= max_neighbour_count; ++row) {
        if (get_member(row, point) >= 0)
          entries.emplace_back(order_[point], order_[get_member(row, point)], factors(row, point));
      }
    }
    SparseMatrix matrix(points_.cols(), points_.cols());
    matrix.setFromTriplets(entries.begin(), entries.end());
    return matrix;
  }

  /// The median distance to the second nearest predecessor.
  double estimate_spacing() const {
    const Index half = points_.cols() / 2;
    return median(Vector::NullaryExpr(half, [&](Index index) {
      return (points_.col(half + index) - points_.col(neighbours_(1, half + index))).norm();
    }));
  }

 private:
  Index get_member(int row, Index point) const {
    return row == max_neighbour_count ? point : neighbours_(row, point);
  }

  std::vector<int> order_;
  Points points_;
  IndexMatrix neighbours_;
};

}  // namespace

Correlation estimate_correlation(const Points& positions, const Vector& values) {
  const VecchiaApproximation vecchia(positions);
  // A longer correlation cannot be told from a source.
  const double max_length = 0.1 * extent_of(positions).norm();
  if (max_length == 0) return {};
  const auto make_correlation = [&](const Eigen::Vector2d& position) {
    return Correlation{0.97 / (1 + std::exp(-position[0])),
                       max_length * std::exp(std::min(position[1], 0.0))};
  };
  Eigen::Vector2d best(0, std::log(std::clamp(vecchia.estimate_spacing() / max_length, 1e-3, 1.0)));
  double best_score = vecchia.compute_score(make_correlation(best), values);
  int trials = 0;
  for (double step = 0.8; step > 0.15 && trials < 40;) {
    const double previous_score = best_score;
    for (const Eigen::Vector2d& move : {Eigen::Vector2d(1.5, 0), {-1.5, 0}, {0, 1}, {0, -1}}) {
      const double score = vecchia.compute_score(make_correlation(best + step * move), values);
      ++trials;
      if (score >= best_score) continue;
      best_score = score;
      best += step * move;
    }
    if (previous_score - best_score < 0.3) step /= 2;
  }
  const auto count = static_cast<double>(values.size());
  const double white = count / 2 * std::log(values.squaredNorm() / count);
  return white - best_score > search_options.correlation_penalty ? make_correlation(best) : Correlation();
}

SparseMatrix make_vecchia_whitener(const Points& positions, const Correlation& correlation) {
  const VecchiaApproximation vecchia(positions);
  return vecchia.assemble_whitener(vecchia.compute_factors(correlation));
}

}  // namespace sourcefit
