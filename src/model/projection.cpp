#include "sourcefit/model/projection.h"

#include <numbers>

#include "sourcefit/base/error.h"

namespace sourcefit {
namespace {

constexpr double degree = std::numbers::pi / 180;

Eigen::Vector3d direction(const Eigen::Vector2d& degrees) {
  const Eigen::Vector2d angle = degrees * degree;
  return {std::cos(angle[1]) * std::cos(angle[0]), std::cos(angle[1]) * std::sin(angle[0]),
          std::sin(angle[1])};
}

Eigen::Vector2d place(const Eigen::Vector3d& towards) {
  return Eigen::Vector2d(std::atan2(towards.y(), towards.x()),
                         std::atan2(towards.z(), towards.head<2>().norm())) /
         degree;
}

/// The columns point east, north and up.
Eigen::Matrix3d local_frame(const Eigen::Vector2d& centre) {
  Eigen::Matrix3d frame;
  frame << direction({centre[0] + 90, 0}), direction({centre[0], centre[1] + 90}), direction(centre);
  return frame;
}

}  // namespace

Eigen::Vector2d map_centre(const Points& degrees) {
  Eigen::Vector3d sum = Eigen::Vector3d::Zero();
  for (const auto& point : degrees.colwise()) sum += direction(point.head<2>());
  // Rounded, so that the summary states it exactly.
  return (place(sum) * 1e4).array().round() / 1e4;
}

Points to_metres(const Points& degrees, const Eigen::Vector2d& centre, const std::string& file) {
  const Eigen::Matrix3d frame = local_frame(centre);
  Points metres = degrees;
  for (Index point = 0; point < degrees.cols(); ++point) {
    const Eigen::Vector3d local = frame.transpose() * direction(degrees.col(point).head<2>());
    if (std::abs(degrees(0, point)) > 360 || std::abs(degrees(1, point)) > 90 || local.z() < 0) {
      throw InputError(
          "{}: ({}, {}) is no longitude and latitude in degrees on the hemisphere of the measurements. If "
          "the columns hold lengths, head them x and y.",
          file, degrees(0, point), degrees(1, point));
    }
    metres.col(point).head<2>() = earth_radius * std::sqrt(2 / (1 + local.z())) * local.head<2>();
  }
  return metres;
}

Eigen::Vector2d to_degrees(const Vector& metres, const Eigen::Vector2d& centre) {
  const Eigen::Vector2d plane = metres.head<2>() / earth_radius;
  Eigen::Vector3d local;
  local << plane * std::sqrt(1 - plane.squaredNorm() / 4), 1 - plane.squaredNorm() / 2;
  return place(local_frame(centre) * local);
}

}  // namespace sourcefit
