#pragma once

#include "model_component.h"

namespace sourcefit {

/// What every candidate has beside its source: unknown levels, boundary values and initial state, and the
/// sensors' persistent errors.
std::vector<ComponentPtr> make_nuisance_components(const LinearizedProblem& problem);

/// A constant offset in each sensor of a log. Bounded offsets are too small to hide a constant source.
ComponentPtr make_sensor_offsets(bool is_bounded);

}  // namespace sourcefit
