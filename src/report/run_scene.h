#pragma once

#include "sourcefit/model/recovery.h"
#include "sourcefit/report/report.h"

namespace sourcefit {

/// A frame's fields with its sensors and sources. Past `most_dots`, neighbouring sensors share a dot.
Scene scene_of(const Recovery& recovery, Raster raster, Index most_dots);

/// The outliers, the furthest from the fit first.
std::vector<Index> distrusted_sensors(const Recovery& recovery);

/// The residuals of the readings that the fit trusts, over the noise level; NaN for the others.
Vector residual_scores(const Recovery& recovery);

/// Its label in the table, if it has one, and its line.
std::string sensor_name(const Recovery& recovery, Index sensor);

std::string source_name(const Source& source, Index rank);

}  // namespace sourcefit
