#include "sourcefit/regression/model.h"

#include <cmath>

#include "sourcefit/network/statistics.h"

namespace sourcefit {
namespace {

constexpr double tail_start = 1.2;
constexpr double tail_width = 0.3;

double depth_in_tail(double linear) { return std::max(std::abs(linear) - tail_start, 0.0) / tail_width; }

}  // namespace

InputScale InputScale::of(Index input, const Vector& values) {
  double low = quantile(values, 0.02);
  double high = quantile(values, 0.98);
  if (low == high) {
    low = values.minCoeff();
    high = values.maxCoeff();
  }
  return {.input = input,
          .centre = low / 2 + high / 2,
          .half_range = (high / 2 - low / 2) / 0.96,
          .least = values.minCoeff(),
          .most = values.maxCoeff()};
}

double InputScale::operator()(double value) const {
  const double linear = (value - centre) / half_range;
  const double depth = depth_in_tail(linear);
  return depth > 0 ? std::copysign(tail_start + tail_width * std::log1p(depth), linear) : linear;
}

double InputScale::slope(double value) const {
  return 1 / (half_range * (1 + depth_in_tail((value - centre) / half_range)));
}

Eigen::MatrixXf scale_inputs(const std::vector<InputScale>& scales, const Points& points) {
  return Eigen::MatrixXf::NullaryExpr(std::ssize(scales), points.cols(), [&](Index k, Index point) {
    return static_cast<float>(scales[k](points(scales[k].input, point)));
  });
}

std::vector<InputScale> Predictor::used_scales() const {
  std::vector<InputScale> used = scales;
  for (const Detail& detail : details) used.push_back(detail.scale);
  return used;
}

Jet Predictor::evaluate(const Points& points) const {
  const Jet raw = evaluate_sum(networks, scale_inputs(scales, points), 1);
  Jet jet{offset + spread * raw.value.array(), Matrix::Zero(points.rows(), points.cols()), {}};
  for (Index point = 0; point < points.cols(); ++point) {
    for (Index k = 0; const InputScale& scale : scales)
      jet.gradient(scale.input, point) =
          spread * raw.gradient(k++, point) * scale.slope(points(scale.input, point));
    for (const auto& [scale, wave] : details) {
      const double x = points(scale.input, point);
      const auto [value, slope] = wave(scale(x));
      jet.value[point] += spread * value;
      jet.gradient(scale.input, point) += spread * slope * scale.slope(x);
    }
  }
  return jet;
}

}  // namespace sourcefit
