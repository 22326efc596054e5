#pragma once

#include <algorithm>
#include <functional>
#include <numbers>
#include <span>
#include <vector>

#include "sourcefit/base/types.h"

// Knots divide an interval into pieces on which a function of one variable is smooth.
namespace sourcefit {

/// A function's values at several arguments.
using SampledFunction = std::function<Vector(const Vector& arguments)>;

/// The increasing knots from `begin` to `end` between which the function is a parabola to a thousandth of its
/// range. A jump has a knot on each side. Features narrower than 1/65,536 of the interval are found only next
/// to one of the `hints`.
std::vector<double> find_knots(const SampledFunction& function, double begin, double end,
                               const std::vector<double>& hints);

/// The arguments between `begin` and `end` at which the function changes its sign, in increasing order.
std::vector<double> find_sign_changes(const SampledFunction& function, double begin, double end,
                                      const std::vector<double>& hints);

/// The mean of a vector function over [begin, end], by two Gauss points between each pair of knots.
template <typename Function>
Vector compute_mean(const Function& function, double begin, double end, std::span<const double> knots) {
  Vector sum;
  auto knot = std::ranges::upper_bound(knots, begin);
  for (double left = begin; left < end;) {
    const double right = knot != knots.end() ? std::min(*knot++, end) : end;
    const double middle = (left + right) / 2, offset = (right - left) / 2 * std::numbers::inv_sqrt3;
    const Vector part =
        (right - left) / (2 * (end - begin)) * (function(middle - offset) + function(middle + offset));
    sum = sum.size() == 0 ? part : sum + part;
    left = right;
  }
  return sum;
}

}  // namespace sourcefit
