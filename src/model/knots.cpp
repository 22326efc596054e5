#include "sourcefit/model/knots.h"

#include <cmath>
#include <numeric>
#include <utility>

namespace sourcefit {
namespace {

constexpr Index grid_intervals = 1 << 16;
constexpr std::size_t max_samples = 1 << 21;

/// The width to which a jump is located, as a fraction of the interval.
constexpr double jump_resolution = 1e-11;

struct Samples {
  std::vector<double> arguments;
  std::vector<double> values;
};

Vector evaluate_at(const SampledFunction& function, const std::vector<double>& arguments) {
  return function(Vector::Map(arguments.data(), std::ssize(arguments)));
}

/// On a uniform grid, and at each hint and on both sides of it.
Samples sample_grid(const SampledFunction& function, double begin, double end,
                    const std::vector<double>& hints) {
  const Vector grid = Vector::LinSpaced(grid_intervals + 1, begin, end);
  std::vector<double> arguments(grid.begin(), grid.end());
  for (const double hint : hints) {
    for (const double side : {-1, 0, 1}) {
      const double argument = hint + side * jump_resolution * (end - begin);
      if (argument > begin && argument < end)
        arguments.insert(std::ranges::lower_bound(arguments, argument), argument);
    }
  }
  arguments.erase(std::unique(arguments.begin(), arguments.end()), arguments.end());
  const Vector values = evaluate_at(function, arguments);
  return {std::move(arguments), {values.begin(), values.end()}};
}

/// Bisects, level by level, each interval whose end values satisfy the predicate.
template <typename Predicate>
void bisect(Samples& samples, const SampledFunction& function, Predicate needs_bisection) {
  struct Interval {
    double left, right, left_value, right_value;
  };
  const double min_width = jump_resolution * (samples.arguments.back() - samples.arguments.front());
  std::vector<Interval> active;
  const auto add = [&](const Interval& interval) {
    const double middle = std::midpoint(interval.left, interval.right);
    if (needs_bisection(interval.left_value, interval.right_value) &&
        interval.right - interval.left > min_width && middle > interval.left && middle < interval.right)
      active.push_back(interval);
  };
  std::vector<std::pair<double, double>> added;
  for (std::size_t k = 1; k < samples.values.size(); ++k)
    add({samples.arguments[k - 1], samples.arguments[k], samples.values[k - 1], samples.values[k]});
  while (!active.empty() && added.size() < max_samples) {
    const std::vector<Interval> level = std::exchange(active, {});
    std::vector<double> middles;
    for (const Interval& interval : level) middles.push_back(std::midpoint(interval.left, interval.right));
    const Vector values = evaluate_at(function, middles);
    for (Index k = 0; const Interval& interval : level) {
      added.emplace_back(middles[k], values[k]);
      add({interval.left, middles[k], interval.left_value, values[k]});
      add({middles[k], interval.right, values[k], interval.right_value});
      ++k;
    }
  }
  std::ranges::sort(added);
  const Samples grid = std::exchange(samples, {});
  auto next = added.begin();
  for (std::size_t k = 0; k < grid.values.size(); ++k) {
    for (; next != added.end() && next->first < grid.arguments[k]; ++next) {
      samples.arguments.push_back(next->first);
      samples.values.push_back(next->second);
    }
    samples.arguments.push_back(grid.arguments[k]);
    samples.values.push_back(grid.values[k]);
  }
}

/// Whether the parabola through the first, the last and the central sample passes near all between them.
bool fits_parabola(const Samples& samples, std::size_t first, std::size_t last, double tolerance) {
  const std::vector<double>&x = samples.arguments, &y = samples.values;
  if (last - first < 2) return true;
  const std::size_t centre = std::min<std::size_t>(
      std::lower_bound(&x[first + 1], &x[last], std::midpoint(x[first], x[last])) - x.data(), last - 1);
  const double slope = (y[last] - y[first]) / (x[last] - x[first]);
  // A central sample next to an end would let the parabola bend into a jump.
  const double weight = (x[centre] - x[first]) * (x[last] - x[centre]);
  const double curvature = 8 * weight < std::pow(x[last] - x[first], 2)
                               ? 0
                               : (y[centre] - y[first] - slope * (x[centre] - x[first])) / weight;
  for (std::size_t k = first + 1; k < last; ++k) {
    if (std::abs(y[first] + (x[k] - x[first]) * (slope + curvature * (x[last] - x[k])) - y[k]) > tolerance)
      return false;
  }
  return true;
}

}  // namespace

std::vector<double> find_knots(const SampledFunction& function, double begin, double end,
                               const std::vector<double>& hints) {
  Samples samples = sample_grid(function, begin, end, hints);
  const double range = std::ranges::max(samples.values) - std::ranges::min(samples.values);
  bisect(samples, function, [&](double left, double right) { return std::abs(right - left) > range / 64; });
  std::vector<double> knots{begin};
  for (std::size_t first = 0, last = samples.values.size() - 1; first < last;) {
    // The longest piece from `first` on, by doubling and then halving its length.
    std::size_t length = 1, stride = 1;
    const auto extend = [&] {
      if (first + length + stride > last ||
          !fits_parabola(samples, first, first + length + stride, 1e-3 * range))
        return false;
      length += stride;
      return true;
    };
    while (extend()) stride *= 2;
    while ((stride /= 2) > 0) extend();
    knots.push_back(samples.arguments[first += length]);
  }
  return knots;
}

std::vector<double> find_sign_changes(const SampledFunction& function, double begin, double end,
                                      const std::vector<double>& hints) {
  const auto changes_sign = [](double left, double right) { return (left > 0) != (right > 0); };
  Samples samples = sample_grid(function, begin, end, hints);
  bisect(samples, function, changes_sign);
  std::vector<double> roots;
  for (std::size_t k = 1; k < samples.values.size(); ++k) {
    if (changes_sign(samples.values[k - 1], samples.values[k]))
      roots.push_back(
          samples.arguments[std::abs(samples.values[k]) < std::abs(samples.values[k - 1]) ? k : k - 1]);
  }
  return roots;
}

}  // namespace sourcefit
