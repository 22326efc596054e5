#include "forward/binned_observations.h"

namespace sourcefit {
namespace {

/// It bounds the cost of a fit, and its resolution in time.
constexpr Index max_observation_count = 15'000;

/// The first time of each span, and the end. The spans are about equally long, and none is empty.
std::vector<Index> divide_into_spans(const TimeSeries& series) {
  constexpr Index min_span_count = 24;
  constexpr Index max_span_count = 500;
  const Index times = series.times.size();
  const Index spans =
      std::clamp(max_observation_count / series.values.rows(), min_span_count, max_span_count);
  const bool is_short = series.values.array().isFinite().count() <= max_observation_count || times <= spans;
  const double length =
      is_short ? 0 : (series.duration() - series.times[0]) / static_cast<double>(spans) * (1 - 1e-9);
  std::vector<Index> first_indices{0};
  for (Index time = 1; time < times; ++time) {
    if (series.times[time] - series.times[first_indices.back()] >= length) first_indices.push_back(time);
  }
  first_indices.push_back(times);
  return first_indices;
}

}  // namespace

std::vector<std::pair<double, double>> Timeline::make_quadrature(Index span) const {
  const double reach = std::sqrt(0.15) * (ends[span] - begins[span]);
  if (reach == 0) return {{begins[span], 1}};
  return {{get_midpoint(span) - reach, 5.0 / 18},
          {get_midpoint(span), 8.0 / 18},
          {get_midpoint(span) + reach, 5.0 / 18}};
}

BinnedObservations::BinnedObservations(const TimeSeries& series, const Mask& removed) {
  const std::vector<Index> first_indices = divide_into_spans(series);
  const Index count = std::ssize(first_indices) - 1;
  timeline = {Vector(count), Vector(count)};
  for (Index span = 0; span < count; ++span) {
    const auto times =
        series.times.segment(first_indices[span], first_indices[span + 1] - first_indices[span]);
    const double first = times[0];
    const double last = times[times.size() - 1];
    // The mean of equally spaced samples is the integral mean over half a step more on each side.
    const double margin = (last - first) / static_cast<double>(std::max<Index>(2 * times.size() - 2, 1));
    timeline.begins[span] = std::max(first - margin, span > 0 ? timeline.ends[span - 1] : 0);
    timeline.ends[span] =
        std::min(last + margin, span + 1 < count ? series.times[first_indices[span + 1]] : last);
  }

  std::vector<double> values;
  std::vector<double> weights;
  for (int sensor = 0; sensor < series.values.rows(); ++sensor) {
    for (int span = 0; span < count; ++span) {
      // A linear regression gives the value at the midpoint, also where observations are missing.
      const double length = timeline.ends[span] - timeline.begins[span];
      Eigen::Matrix2d normal = Eigen::Vector2d(0, 1e-3).asDiagonal();
      Eigen::Vector2d sums = Eigen::Vector2d::Zero();
      std::optional<double> last_value;
      for (Index time = first_indices[span]; time < first_indices[span + 1]; ++time) {
        if (!std::isfinite(series.values(sensor, time))) continue;
        last_value = series.values(sensor, time);
        if (removed(sensor, time)) continue;
        const Eigen::Vector2d row(
            1, length > 0 ? (series.times[time] - timeline.get_midpoint(span)) / length : 0);
        normal += row * row.transpose();
        sums += *last_value * row;
      }
      if (!last_value) continue;
      const double weight = normal(0, 0) - normal(0, 1) * normal(0, 1) / normal(1, 1);
      values.push_back(weight > 0 ? (sums[0] - normal(0, 1) / normal(1, 1) * sums[1]) / weight : *last_value);
      weights.push_back(weight / (series.sigma.size() > 0 ? std::pow(series.sigma[sensor], 2) : 1));
      sensors.push_back(sensor);
      spans.push_back(span);
    }
  }
  observations = {Vector::Map(values.data(), size()), Vector::Map(weights.data(), size())};
  const double mean =
      observations.weights.sum() / static_cast<double>((observations.weights.array() > 0).count());
  observations.weights /= mean;
  if (series.sigma.size() > 0) observations.stated_sigma = 1 / std::sqrt(mean);
}

Vector BinnedObservations::gather_entries(const Matrix& table) const {
  return Vector::NullaryExpr(
      size(), [&](Index observation) { return table(sensors[observation], spans[observation]); });
}

Points BinnedObservations::make_correlation_coordinates() const {
  Points coordinates = Points::Zero(1, size());
  for (Index observation = 1; observation < size(); ++observation)
    coordinates(0, observation) =
        coordinates(0, observation - 1) +
        static_cast<double>(sensors[observation] == sensors[observation - 1] ? 1 : 4 * timeline.size());
  return coordinates;
}

}  // namespace sourcefit
