#include "sourcefit/recovery/sensors.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "pixels.h"
#include "sourcefit/base/error.h"
#include "sourcefit/base/parallel.h"
#include "sourcefit/base/text.h"

namespace sourcefit {
namespace {

std::string format_bounds(const Points& points) {
  std::vector<std::string> ranges;
  for (const auto& axis : points.rowwise())
    ranges.push_back(fmt::format("[{:.6g}, {:.6g}]", axis.minCoeff(), axis.maxCoeff()));
  return fmt::format("{}", fmt::join(ranges, " × "));
}

}  // namespace

SensorPlacement place_sensors(const Mesh& mesh, const Data& measurements, const Ranks& ranks) {
  Located located = locate(mesh, find_boundary(mesh), measurements.positions, ranks);
  if (measurements.image) return place_pixels(mesh, measurements, std::move(located));
  Locations& locations = located.locations;
  const Index total = locations.count();
  SensorPlacement placement{{}, {}, std::vector(total, SensorStatus::used)};
  for (const int row : located.snapped) placement.status[row] = SensorStatus::snapped;
  placement.snapped.positions = measurements.positions(Eigen::all, located.snapped);
  if (!located.snapped.empty()) placement.notes.push_back(describe_snapping(located, measurements.lines));
  for (int row = 0; row < total; ++row) {
    if (locations.cells[row] < 0) {
      placement.status[row] = SensorStatus::outside;
    } else {
      if (placement.status[row] == SensorStatus::snapped)
        placement.snapped.sensors.push_back(static_cast<int>(placement.rows.size()));
      placement.rows.push_back(row);
    }
  }
  const Index outside = total - std::ssize(placement.rows);
  if (10 * outside > total) {
    const Index first = std::ranges::find(placement.status, SensorStatus::outside) - placement.status.begin();
    // In a logger's table a sensor is a column, and has no line.
    const std::string first_sensor =
        measurements.labels.empty() || measurements.frame_lines.size() == 0
            ? fmt::format("{}:{}: this sensor", measurements.file, measurements.lines[first])
            : fmt::format("{}: the sensor {}", measurements.file, quote(measurements.labels[first]));
    throw InputError(
        "{} and {} more of {} lie outside the mesh. The sensors span {} and the mesh spans "
        "{}. "
        "Their units or origins probably differ: convert one of them, or remove the rows that lie outside.",
        first_sensor, outside - 1, total, format_bounds(measurements.positions), format_bounds(mesh.nodes));
  }
  if (outside > 0) {
    std::erase(locations.cells, -1);
    locations.weights = locations.weights(Eigen::all, placement.rows).eval();
  }
  placement.locations = std::move(locations);
  return placement;
}

Locations draw_locations(const Mesh& mesh, Index count, Sampling spread, std::uint64_t seed) {
  Vector cumulative = cell_measures(mesh);
  std::partial_sum(cumulative.begin(), cumulative.end(), cumulative.begin());
  cumulative /= cumulative.maxCoeff();
  Locations locations{std::vector<int>(count), Matrix(mesh.cells.rows(), count)};
  parallel_blocks(count, 16384, [&](Index begin, Index size) {
    std::seed_seq sequence{seed, seed >> 32, static_cast<std::uint64_t>(begin),
                           static_cast<std::uint64_t>(spread)};
    std::mt19937_64 random(sequence);
    std::uniform_real_distribution<double> uniform;
    std::exponential_distribution<double> exponential;
    for (Index point = begin; point < begin + size; ++point) {
      double fraction = uniform(random);
      if (spread == Sampling::stratified)
        fraction = (static_cast<double>(point) + fraction) / static_cast<double>(count);
      locations.cells[point] = static_cast<int>(
          std::lower_bound(cumulative.begin(), cumulative.end() - 1, fraction) - cumulative.begin());
      // Normalised exponentials are uniform on the simplex.
      auto weights = locations.weights.col(point);
      for (double& weight : weights) weight = exponential(random);
      weights /= weights.sum();
    }
  });
  return locations;
}

Observations get_observations(const Data& measurements, const SensorPlacement& placement, Index frame) {
  Observations observations;
  observations.values = measurements.values.col(frame)(placement.rows);
  observations.weights = observations.values.array().isFinite().cast<double>();
  observations.values = (observations.weights.array() > 0).select(observations.values, 0);
  const double count = observations.weights.sum();
  if (count < fewest_readings) {
    throw InputError(
        "{}: too few measurements: {} usable in the mesh, and at least {} are needed. Add readings.",
        measurements.file.empty() ? "measurements.count" : measurements.file, count, fewest_readings);
  }
  if (measurements.sigma.size() > 0) {
    observations.weights.array() /= measurements.sigma(placement.rows).array().square();
    const double mean = observations.weights.sum() / count;
    observations.weights /= mean;
    observations.stated_sigma = 1 / std::sqrt(mean);
  }
  return observations;
}

}  // namespace sourcefit
