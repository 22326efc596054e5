#pragma once

#include "forward/binned_observations.h"

namespace sourcefit {

/// The observations that are far from their neighbours in time, before anything is fitted.
Mask find_spikes(const TimeSeries& series);

/// The observations whose residuals (sensors × times) are far from those of their neighbours in time.
Mask find_outliers(const Matrix& residuals, double min_sigma);

}  // namespace sourcefit
