#pragma once

#include "sourcefit/model/recovery.h"
#include "sourcefit/report/report.h"

// A frame's pictures: plots along a line, and otherwise maps of the scene.
namespace sourcefit {

void add_source_figures(const Scene& scene, Report& report);

void add_fit_figures(const Scene& scene, const Recovery& recovery, Report& report);

/// Of those, u and the residuals in space.
void add_field_figures(const Scene& scene, const Recovery& recovery, Report& report);

/// Of residuals over the noise level; NaN counts for nothing.
Plot histogram(const Vector& scores);

}  // namespace sourcefit
