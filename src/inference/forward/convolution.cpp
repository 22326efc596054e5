#include "convolution.h"

#include <numbers>

namespace sourcefit {

void Convolution::add_lag(double lag, double factor, Eigen::Ref<Vector> weights) const {
  if (lag <= 0) return;
  const Index first =
      std::clamp<Index>(std::ranges::upper_bound(lags_, lag) - lags_.begin() - 2, 0, std::ssize(lags_) - 4);
  for (Index node = first; node < first + 4; ++node) {
    double numerator = factor;
    double denominator = 1;
    for (Index other = first; other < first + 4; ++other) {
      if (other == node) continue;
      numerator *= lag - lags_[other];
      denominator *= lags_[node] - lags_[other];
    }
    weights.head(basis_.rows()) += numerator / denominator * basis_.col(node);
  }
}

template <typename Visit>
void Convolution::integrate(double from, double to, double max_length, const Visit& visit) const {
  for (from = std::max(from, 0.0); from < to;) {
    const auto knot = std::ranges::upper_bound(lags_, from);
    const double end = std::min({to, from + max_length, knot == lags_.end() ? to : *knot});
    for (const double side : {-std::numbers::inv_sqrt3, std::numbers::inv_sqrt3})
      visit((from + end + side * (end - from)) / 2, (end - from) / 2);
    from = end;
  }
}

Matrix Convolution::convolve_step(double time, const Timeline& timeline) const {
  Matrix weights = Matrix::Zero(size(), timeline.size());
  for (Index span = 0; span < timeline.size(); ++span) {
    const double length = timeline.ends[span] - timeline.begins[span];
    if (length == 0) add_lag(timeline.begins[span] - time, 1, weights.col(span));
    integrate(timeline.begins[span] - time, timeline.ends[span] - time, 2 * length,
              [&](double lag, double weight) { add_lag(lag, weight / length, weights.col(span)); });
  }
  return weights;
}

Matrix Convolution::convolve_impulse(double time, const Timeline& timeline) const {
  Matrix weights = Matrix::Zero(size(), timeline.size());
  for (Index span = 0; span < timeline.size(); ++span) {
    const double length = std::max(timeline.ends[span] - timeline.begins[span], 1e-2 * lags_[1]);
    add_lag(timeline.begins[span] - time + length, 1 / length, weights.col(span));
    add_lag(timeline.begins[span] - time, -1 / length, weights.col(span));
  }
  return weights;
}

// As a piecewise constant function, whose steps the response smooths.
Matrix Convolution::convolve_hat(const TemporalFunction& function, const Timeline& timeline) const {
  constexpr int step_count = 12;
  const double from = function.time - 1 / function.frequency;
  const double to = function.time + 1 / function.frequency;
  Matrix weights = function.evaluate(0) * convolve_step(0, timeline);
  for (int index = 0; index < step_count; ++index) {
    const double begin = std::max(std::lerp(from, to, static_cast<double>(index) / step_count), 0.0);
    const double end = std::lerp(from, to, static_cast<double>(index + 1) / step_count);
    if (end > begin)
      weights +=
          (function.evaluate(end) - function.evaluate(begin)) * convolve_step((begin + end) / 2, timeline);
  }
  return weights;
}

// The derivative at t − lag is −ω·sin(phase(t) − ω·lag), so its convolution with the step response follows
// from two cumulative integrals.
Matrix Convolution::convolve_cosine(const TemporalFunction& function, const Timeline& timeline) const {
  const double frequency = function.frequency;
  Matrix weights = std::cos(frequency * function.time) * convolve_step(0, timeline);
  Vector cosines = Vector::Zero(size());
  Vector sines = cosines;
  double previous_time = 0;
  for (Index span = 0; span < timeline.size() && frequency > 0; ++span) {
    for (const auto& [time, fraction] : timeline.make_quadrature(span)) {
      integrate(std::exchange(previous_time, time), time, 0.7 / frequency, [&](double lag, double weight) {
        add_lag(lag, weight * std::cos(frequency * lag), cosines);
        add_lag(lag, weight * std::sin(frequency * lag), sines);
      });
      const double phase = frequency * (time - function.time);
      weights.col(span) -= fraction * frequency * (std::sin(phase) * cosines - std::cos(phase) * sines);
    }
  }
  return weights;
}

double Convolution::evaluate_before_start(const TemporalFunction& function) const {
  if (function.kind == TemporalFunction::Kind::past) return function.height;
  const bool is_sudden = function.time > 0 && (function.kind == TemporalFunction::Kind::step ||
                                               function.kind == TemporalFunction::Kind::time_derivative);
  return has_past_ && !is_sudden ? function.evaluate(0) : 0;
}

Matrix Convolution::compute_weights(const TemporalFunction& function, const Timeline& timeline) const {
  using enum TemporalFunction::Kind;
  Matrix result = function.kind == hat    ? convolve_hat(function, timeline)
                  : function.kind == step ? function.height * convolve_step(function.time, timeline)
                  : function.kind == time_derivative
                      ? -function.height * convolve_impulse(function.time, timeline)
                  : function.kind == impulse ? function.height * convolve_impulse(0, timeline)
                  : function.kind == cosine  ? function.height * convolve_cosine(function, timeline)
                                             : Matrix(Matrix::Zero(size(), timeline.size()));
  if (const double level = evaluate_before_start(function); level != 0) {
    result -= level * convolve_step(0, timeline);
    result.bottomRows(1).array() += level;
  }
  return result;
}

}  // namespace sourcefit
