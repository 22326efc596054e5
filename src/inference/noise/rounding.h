#pragma once

#include "noise_model.h"

namespace sourcefit {

/// The step of which all differences between the values are multiples, if many values recur; otherwise 0.
double estimate_rounding_step(Vector values);

/// Where u stays within one step over many sensors, the quantisation errors are not independent: an
/// observation says only that u lies in an interval. This is one sweep of expectation propagation, which
/// approximates each interval by a Gaussian pseudo-observation. Nothing once those have converged.
std::optional<NoiseModel> update_interval_model(const NoiseModel& present, const Observations& observations,
                                                const Residuals& residuals);

}  // namespace sourcefit
