#pragma once

#include "sourcefit/base/ranks.h"
#include "sourcefit/model/recovery.h"
#include "sourcefit/report/report.h"

namespace sourcefit {

/// A recovery's scalar fields in at most so many pixels over its mesh's bounding box, or around its sensors
/// if they are lost in that. Every rank adds its part of the mesh.
Raster rasterise(const Recovery& recovery, double most_pixels, const Ranks& ranks);

/// The pixel that holds each of the chosen points, or the nearest.
std::vector<Index> pixels_at(const Raster& raster, const Points& points, const std::vector<Index>& chosen);

/// At each pixel, the straight distance to the nearest of some pixels.
Vector distances_to(const Raster& raster, const std::vector<Index>& targets);

}  // namespace sourcefit
