#include "foci.h"

#include "sourcefit/base/neighbours.h"

namespace sourcefit {
namespace {

/// Between a sensor and the nearest source or other sensor.
constexpr double cells_between = 5;

/// More sensors count as one crowd.
constexpr Index most_apart = 200;

/// Of the site: the least distance that counts. A sensor right at a point source would need cells of no size.
constexpr double least_distance = 1e-3;

double distance_to_nearest(const Points& points, const Vector& place) {
  return points.cols() > 0 ? (points.colwise() - place).colwise().norm().minCoeff() : HUGE_VAL;
}

}  // namespace

Focus Site::bounds() const {
  Focus box{sensors.rowwise().minCoeff(), sensors.rowwise().maxCoeff()};
  const auto include = [&](const Vector& lower, const Vector& upper) {
    box = {box.lower.cwiseMin(lower), box.upper.cwiseMax(upper)};
  };
  for (const auto& point : point_sources.colwise()) include(point, point);
  for (const Focus& source : source_boxes) include(source.lower, source.upper);
  return box;
}

std::vector<Focus> foci_of(const Site& site, double nodes) {
  Focus whole = site.bounds();
  const double width = (whole.upper - whole.lower).maxCoeff();
  if (width == 0) return {};
  const auto size_for = [&](double distance) {
    return std::max(distance, least_distance * width) / cells_between;
  };
  whole.size = width / std::pow(nodes, 1.0 / static_cast<double>(site.sensors.rows()));
  std::vector<Focus> foci;
  if (site.sensors.cols() > most_apart) {
    foci.push_back(whole);
  } else {
    const IndexMatrix neighbours = nearest_neighbours(site.sensors, 1);
    for (Index index = 0; const auto& sensor : site.sensors.colwise()) {
      const int other = neighbours(0, index++);
      const double spacing = other < 0 ? width : (site.sensors.col(other) - sensor).norm();
      foci.push_back({sensor, sensor,
                      std::min(std::max(size_for(spacing), whole.size),
                               size_for(distance_to_nearest(site.point_sources, sensor)))});
    }
  }
  for (const auto& point : site.point_sources.colwise())
    foci.push_back({point, point, size_for(distance_to_nearest(site.sensors, point))});
  for (const Focus& box : site.source_boxes)
    foci.push_back({box.lower, box.upper, size_for((box.upper - box.lower).maxCoeff())});
  return foci;
}

}  // namespace sourcefit
