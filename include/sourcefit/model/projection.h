#pragma once

#include <numbers>
#include <string>

#include "sourcefit/base/types.h"

namespace sourcefit {

// Lambert's azimuthal equal-area projection of a sphere, between degrees (longitude, latitude) and metres
// east and north of a centre. Equal areas keep the integral of a source true. A third coordinate is a height
// or a depth in metres, and stays as it is.

inline constexpr double earth_radius = 6'371'008.8;
inline constexpr double metres_per_degree = earth_radius * std::numbers::pi / 180;

/// The mean direction of the places, which is right across the date line too.
Eigen::Vector2d map_centre(const Points& degrees);

/// Throws InputError, naming the file, if the points are no longitudes and latitudes.
Points to_metres(const Points& degrees, const Eigen::Vector2d& centre, const std::string& file);

Eigen::Vector2d to_degrees(const Vector& metres, const Eigen::Vector2d& centre);

}  // namespace sourcefit
