#pragma once

#include <algorithm>

#include "sourcefit/base/types.h"

namespace sourcefit {

/// Of some values; of very many, that of 100,000 at even steps.
inline double median(const Vector& values) {
  Vector some = values(Eigen::seq(0, Eigen::last, values.size() / 100'000 + 1));
  const auto middle = some.begin() + some.size() / 2;
  std::nth_element(some.begin(), middle, some.end());
  return *middle;
}

/// The standard deviation of Gaussian values of mean 0, whatever a minority of them does.
inline double robust_deviation(const Vector& values) { return 1.4826 * median(values.cwiseAbs()); }

}  // namespace sourcefit
