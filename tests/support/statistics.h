#pragma once

#include <cmath>
#include <functional>

#include "sourcefit/base/types.h"

namespace sourcefit::testing {

/// A statistic over seeded draws. A test bounds its mean by a multiple of the standard error, so that it does
/// not depend on the rounding of one draw.
struct SampleMean {
  SampleMean(int draw_count, const std::function<double(int seed)>& draw) {
    Eigen::ArrayXd values(draw_count);
    for (int seed = 0; seed < draw_count; ++seed) values[seed] = draw(seed);
    mean = values.mean();
    standard_error = std::sqrt((values - mean).square().sum() / (draw_count * (draw_count - 1)));
  }

  /// Three standard errors from the mean. A wide spread makes these bounds harder to meet, not easier.
  double get_upper_bound() const { return mean + 3 * standard_error; }
  double get_lower_bound() const { return mean - 3 * standard_error; }

  double mean = 0;
  double standard_error = 0;
};

}  // namespace sourcefit::testing
