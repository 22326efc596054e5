#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "sourcefit/network/network.h"

namespace sourcefit {

/// The value below which the given share of the values lie. There must be some.
inline double quantile(Vector values, double share) {
  const auto at = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), at, values.end());
  return *at;
}

template <typename Values>
double root_mean_square(const Values& values) {
  const Matrix plain = values;
  return Vector::Map(plain.data(), plain.size()).stableNorm() / std::sqrt(static_cast<double>(plain.size()));
}

/// 0, ..., count − 1.
inline std::vector<Index> first_indices(Index count) {
  std::vector<Index> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

/// The indices of the values, largest first.
inline std::vector<Index> ranking(const Vector& values) {
  auto order = first_indices(values.size());
  std::ranges::stable_sort(order, std::greater{}, [&](Index k) { return values[k]; });
  return order;
}

inline std::vector<Index> random_order(Index count, Random& random) {
  auto order = first_indices(count);
  std::ranges::shuffle(order, random);
  return order;
}

}  // namespace sourcefit
