#include "sourcefit/regression/wave.h"

#include <algorithm>
#include <cmath>

namespace sourcefit {

Wave::Span Wave::span(double x) const {
  const double place = std::clamp((x - start) / step, -1.0, static_cast<double>(coefficients.size() + 4));
  const double t = place - std::floor(place);
  const double s = 1 - t;
  return {static_cast<Index>(std::floor(place)) - 3,
          Eigen::Vector4d(s * s * s, 4 + t * t * (3 * t - 6), 4 + s * s * (3 * s - 6), t * t * t) / 6,
          Eigen::Vector4d(-s * s, t * (3 * t - 4), s * (4 - 3 * s), t * t) / (2 * step)};
}

std::array<double, 2> Wave::operator()(double x) const {
  const Span near = span(x);
  std::array<double, 2> sums{};
  for (Index k = std::max<Index>(near.first, 0); k < std::min(near.first + 4, coefficients.size()); ++k) {
    sums[0] += coefficients[k] * near.values[k - near.first];
    sums[1] += coefficients[k] * near.slopes[k - near.first];
  }
  return sums;
}

}  // namespace sourcefit
