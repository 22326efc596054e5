#pragma once

#include <vector>

#include "sourcefit/network/network.h"
#include "sourcefit/regression/wave.h"

namespace sourcefit {

/// Takes one input to a network's units. The bulk of its values land in [−1, 1], and far tails are drawn in
/// by a logarithm, since a ReQU network grows as a power. The map has a continuous derivative.
struct InputScale {
  Index input = 0;  ///< the row of the points that it applies to
  double centre = 0;
  double half_range = 1;
  double least = 0;  ///< of the values that it was made from
  double most = 0;

  /// The scale of these values, which are not all equal.
  static InputScale of(Index input, const Vector& values);

  double operator()(double value) const;
  double slope(double value) const;

  bool is_far(double value) const { return std::max(least - value, value - most) > (most - least) / 4; }
};

/// Row k of the result is the points' row scales[k].input, scaled.
Eigen::MatrixXf scale_inputs(const std::vector<InputScale>& scales, const Points& points);

/// What a function does along one scaled input that is too fine for its networks.
struct Detail {
  InputScale scale;
  Wave wave;
};

/// A fitted function of a table's inputs: offset + spread × the sum of the networks and the details at the
/// scaled inputs.
struct Predictor {
  std::vector<InputScale> scales;  ///< of the networks' inputs
  double offset = 0;
  double spread = 1;
  std::vector<Network> networks;
  std::vector<Detail> details;

  /// Of every input that it depends on, some perhaps twice.
  std::vector<InputScale> used_scales() const;

  /// The value and the gradient by every input, used or not, in the table's units.
  Jet evaluate(const Points& points) const;
};

}  // namespace sourcefit
