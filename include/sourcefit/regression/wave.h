#pragma once

#include <array>

#include "sourcefit/base/types.h"

namespace sourcefit {

/// A cubic spline on even knots, which is zero beyond them. It holds detail too fine for a network, whose
/// units of single precision would cancel.
struct Wave {
  double start = 0;  ///< the first knot
  double step = 1;
  Vector coefficients;  ///< of the B-splines; the k-th is centred k + 2 steps from the start

  /// The four B-splines that a point lies in. They may be past either end of the coefficients.
  struct Span {
    Index first;
    Eigen::Vector4d values, slopes;
  };
  Span span(double x) const;

  /// The value and the derivative.
  std::array<double, 2> operator()(double x) const;
};

}  // namespace sourcefit
