#include "sourcefit/inference/observations.h"

#include <cmath>

#include "sourcefit/base/neighbours.h"
#include "sourcefit/base/order_statistics.h"
#include "sourcefit/inference/search_options.h"
#include "sourcefit/inference/subsets.h"

namespace sourcefit {

bool are_similar(const Observations& one, const Observations& other) {
  const auto normalize = [](const Observations& observations) -> Vector {
    const Eigen::ArrayXd present = (observations.weights.array() > 0).cast<double>();
    return (present *
            (observations.values.array() - observations.values.dot(present.matrix()) / present.sum()))
        .matrix()
        .normalized();
  };
  return normalize(one).dot(normalize(other)) > search_options.warm_start_correlation;
}

StandardizedResiduals standardize_residuals(const Observations& observations, const Vector& fitted,
                                            const Vector& one_minus_leverage) {
  Vector values = observations.weights.cwiseSqrt().cwiseProduct(observations.values - fitted);
  if (one_minus_leverage.size() > 0) values.array() /= one_minus_leverage.array().sqrt();
  const std::vector<int> sample = subsample(where(observations.weights.array() > 0), 100'000);
  const double centre = fitted(sample).mean();
  const double spread =
      std::sqrt((observations.weights(sample).array() * (fitted(sample).array() - centre).square()).mean());
  const double deviation =
      std::max({robust_deviation(values(sample)), observations.stated_sigma.value_or(0),
                search_options.discretization_error_fraction * spread, 1e-9 * std::abs(centre), 1e-100});
  return {std::move(values), deviation};
}

double compute_outlier_bound(Index count) {
  // The largest of n normal numbers is near √(2 log n).
  return std::max(search_options.outlier_candidate_z_score,
                  std::sqrt(2 * std::log(static_cast<double>(count))) + 0.4);
}

std::vector<int> find_outlier_candidates(const StandardizedResiduals& scores) {
  return where(scores.values.array().abs() > compute_outlier_bound(scores.values.size()) * scores.deviation);
}

double estimate_neighbour_correlation(const Points& positions, const StandardizedResiduals& scores) {
  constexpr int neighbours = 2;
  constexpr double min_z_score = 3.5;
  const std::vector<int> sample = subsample(where(scores.values.array() != 0), 4000);
  if (sample.size() < 10) return 0;
  const Vector values = (scores.values(sample) / scores.deviation).cwiseMax(-4).cwiseMin(4);
  const IndexMatrix nearest = nearest_neighbours(positions(Eigen::all, sample), neighbours);
  double products = 0;
  for (Index rank = 0; rank < neighbours; ++rank)
    products += values.dot(values(nearest.row(rank).transpose()));
  // Residuals that are far below their deviation are discretisation error, which is correlated
  // and harmless.
  const auto count = static_cast<double>(values.size());
  const double correlation = products / neighbours / std::max(values.squaredNorm(), count / 2);
  return correlation * std::sqrt(1.2 * count) > min_z_score && values.squaredNorm() > count / 2 ? correlation
                                                                                                : 0;
}

}  // namespace sourcefit
