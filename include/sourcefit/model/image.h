#pragma once

#include "sourcefit/model/data.h"

namespace sourcefit {

/// The sides of a pixel.
inline Eigen::Array2d pitch_of(const Image& image) {
  return (image.upper - image.lower).array() / Eigen::Array2d(double(image.columns), double(image.rows));
}

/// In the order of the sensors.
inline Points pixel_centres(const Image& image) {
  const Eigen::Array2d pitch = pitch_of(image);
  return Points::NullaryExpr(2, image.columns * image.rows, [&](Index axis, Index pixel) {
    const Index line = axis == 0 ? pixel % image.columns : pixel / image.columns;
    return image.lower[axis] + (double(line) + 0.5) * pitch[axis];
  });
}

}  // namespace sourcefit
