#pragma once

#include <map>

#include "sample.h"
#include "wave_fit.h"

namespace sourcefit {

/// By the sample's input: what a smooth fit leaves in the residuals along it.
using Waves = std::map<Index, WaveFit>;

/// Waves along the inputs whose residuals hold more than noise and rounding.
Waves find_waves(const Sample& sample, Vector residuals);

/// The waves' sum at the rows: as fitted, or as held out.
Vector sum_of(const Waves& waves, Vector WaveFit::*part, Index rows);

/// The variance that rounding leaves in the values. It is no noise where they change slowly, but a saw's
/// edge.
double rounding_variance(Vector values);

}  // namespace sourcefit
