#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sourcefit/base/types.h"

namespace sourcefit {

/// That a frame needs to be fitted.
inline constexpr Index fewest_readings = 5;

/// The sensors as the pixels of a camera: each reads the mean of the blurred u over its area. They run along
/// x first, from the lowest row up.
struct Image {
  Index columns = 0;
  Index rows = 0;
  Eigen::Vector2d lower = Eigen::Vector2d::Zero();
  Eigen::Vector2d upper = Eigen::Vector2d::Zero();
  double blur = 0;    ///< the standard deviation of the optics' Gaussian
  Index binning = 1;  ///< each pixel is the mean of so many of the camera's, along both axes
};

/// Readings of u at n sensors, in one or several frames.
struct Data {
  Points positions;                      ///< dimension × n, finite, in the mesh's coordinates
  Matrix values;                         ///< n × frames; NaN where a frame lacks a reading
  Vector sigma;                          ///< n standard deviations, or empty
  std::vector<std::string> frame_names;  ///< the value columns' names, or the times as written
  std::string file;                      ///< for messages; empty when sampled from the truth
  std::vector<int> lines;                ///< each sensor's line in the file; from 1 when sampled
  std::vector<int> skipped_lines;        ///< rows with no position, no sigma or no reading at all
  /// The longitude and latitude that the positions are metres from, if they were projected.
  std::optional<Eigen::Vector2d> map_centre;

  std::vector<std::string> labels = {};      ///< what the table calls each sensor; empty if it does not
  std::vector<std::string> axis_names = {};  ///< the coordinate columns' names, units and all; or empty
  std::string value_name = {};               ///< likewise for u; empty if the frames' names differ
  Vector times = {};                         ///< of each frame, rising; empty unless the table gives them
  /// n × frames where each frame has rows of its own, with 0 where a sensor has none; otherwise empty.
  IndexMatrix frame_lines = {};
  double position_std = 0;  ///< how well each coordinate of a sensor is known
  std::optional<Image> image = {};

  int line(Index sensor, Index frame) const {
    return frame_lines.size() > 0 ? frame_lines(sensor, frame) : lines[sensor];
  }
};

}  // namespace sourcefit
