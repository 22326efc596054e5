#include "run_scene.h"

#include <fmt/format.h>

#include <algorithm>

#include "raster.h"
#include "run_text.h"

namespace sourcefit {
namespace {

constexpr Index most_markers = 20;  // of each kind

std::vector<std::string> axis_labels(const Data& data) {
  std::vector<std::string> labels{"x", "y", "z"};
  std::copy_n(data.axis_names.begin(), std::min<std::size_t>(data.axis_names.size(), 3), labels.begin());
  if (data.map_centre) std::tie(labels[0], labels[1]) = std::pair{"metres east", "metres north"};
  labels.resize(data.positions.rows());
  return labels;
}

/// The sensors of each dot: one, or where they are too many those in one box of a coarse grid.
std::vector<std::vector<Index>> share_dots(const std::vector<Index>& sensors, const Points& positions,
                                           const Raster& raster, Index most_dots) {
  std::vector<std::vector<Index>> dots;
  if (std::ssize(sensors) <= most_dots) {
    for (const Index sensor : sensors) dots.push_back({sensor});
    return dots;
  }
  Raster coarse{raster.lower, raster.upper, raster.size};
  while (coarse.size.prod() > most_dots) coarse.size = (coarse.size * 15 / 16).max(1);
  dots.resize(coarse.size.prod());
  // An even choice of very many: each dot still has hundreds.
  std::vector<Index> chosen;
  for (std::size_t k = 0; k < sensors.size(); k += 1 + sensors.size() / 200'000) chosen.push_back(sensors[k]);
  for (Index k = 0; const Index pixel : pixels_at(coarse, positions, chosen))
    dots[pixel].push_back(chosen[k++]);
  std::erase(dots, std::vector<Index>());
  return dots;
}

Dots dots_of(const Recovery& recovery, const std::vector<std::vector<Index>>& shared, const Vector& scores) {
  const Data& data = *recovery.measurements;
  const Index count = std::ssize(shared);
  Dots dots{Points(data.positions.rows(), count), Vector(count), Vector(count), Vector(count), {}};
  for (Index dot = 0; dot < count; ++dot) {
    const std::vector<Index>& sensors = shared[dot];
    dots.positions.col(dot) = data.positions(Eigen::all, sensors).rowwise().mean();
    dots.readings[dot] = data.values(sensors, recovery.frame).mean();
    dots.fitted[dot] = recovery.fitted(sensors).mean();
    dots.scores[dot] = scores(sensors).sum() / std::sqrt(sensors.size());
    dots.names.push_back(sensors.size() == 1 ? sensor_name(recovery, sensors[0])
                                             : fmt::format("Mean of {} sensors", sensors.size()));
  }
  return dots;
}

Vector all_scores(const Recovery& recovery) {
  const Data& data = *recovery.measurements;
  const Vector residuals = data.values.col(recovery.frame) - recovery.fitted;
  if (data.sigma.size() > 0) return residuals.cwiseQuotient(data.sigma);
  return residuals / std::max(recovery.fit.sigma, 1e-300);
}

}  // namespace

Scene scene_of(const Recovery& recovery, Raster raster, Index most_dots) {
  const Data& data = *recovery.measurements;
  const Vector scores = all_scores(recovery);
  std::vector<Index> trusted;
  for (Index sensor = 0; sensor < scores.size(); ++sensor)
    if (std::isfinite(scores[sensor]) && recovery.status[sensor] != SensorStatus::outlier)
      trusted.push_back(sensor);
  std::vector<std::vector<Index>> distrusted;
  for (const Index sensor : distrusted_sensors(recovery))
    if (std::ssize(distrusted) < most_dots / 5) distrusted.push_back({sensor});

  Scene scene{{},
              axis_labels(data),
              data.value_name.empty() ? "u" : data.value_name,
              dots_of(recovery, share_dots(trusted, data.positions, raster, most_dots), scores),
              dots_of(recovery, distrusted, scores),
              {}};
  for (Index k = 0; k < std::min(std::ssize(recovery.sources), most_markers); ++k) {
    const Source& source = recovery.sources[k];
    scene.markers.push_back({source_name(source, k), uncertain_text(source.strength), source.position});
  }
  if (data.positions.rows() > 1 && !raster.fields.contains("blindness"))
    raster.fields["distance"] =
        distances_to(raster, pixels_at(raster, data.positions, trusted)) + 0 * raster.fields.at("source");
  scene.raster = std::move(raster);
  return scene;
}

std::vector<Index> distrusted_sensors(const Recovery& recovery) {
  std::vector<Index> sensors;
  for (Index sensor = 0; sensor < std::ssize(recovery.status); ++sensor)
    if (recovery.status[sensor] == SensorStatus::outlier) sensors.push_back(sensor);
  const auto readings = recovery.measurements->values.col(recovery.frame);
  std::ranges::stable_sort(sensors, std::greater{},
                           [&](Index k) { return std::abs(readings[k] - recovery.fitted[k]); });
  return sensors;
}

Vector residual_scores(const Recovery& recovery) {
  Vector scores = all_scores(recovery);
  scores(distrusted_sensors(recovery)).setConstant(std::nan(""));
  return scores;
}

std::string sensor_name(const Recovery& recovery, Index sensor) {
  const Data& data = *recovery.measurements;
  const int line = data.line(sensor, recovery.frame);
  if (line == 0) return fmt::format("{:.30}", sensor_label(data, sensor));
  if (data.labels.empty() || data.labels[sensor].empty()) return fmt::format("Line {}", line);
  return fmt::format("{:.30} (line {})", data.labels[sensor], line);
}

std::string source_name(const Source& source, Index rank) {
  return fmt::format("{} {}{}{:.30}", source.strength.value < 0 ? "Sink" : "Source", rank + 1,
                     source.name.empty() ? "" : ", ", source.name);
}

}  // namespace sourcefit
