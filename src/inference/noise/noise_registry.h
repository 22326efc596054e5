#pragma once

#include <span>

#include "solver/dense_fit.h"

namespace sourcefit {

/// A row of the registry of noise models.
struct NoiseRule {
  /// The model that a fit's residuals suggest, if it differs enough from the problem's to change a fit.
  std::optional<NoiseModel> (*propose)(const DenseFit& fit);
  /// Whether a source that the fit lacks leaves residuals that look like this noise.
  bool resembles_misfit;
  NoiseKinds kind = NoiseKinds::any;  ///< the narrowest selection that includes it
};

std::span<const NoiseRule> get_noise_rules();

// stuck_sensors.cpp
std::optional<NoiseModel> propose_stuck_sensor(const DenseFit& fit);
// noisy_sensors.cpp
std::optional<NoiseModel> propose_noisy_sensors(const DenseFit& fit);

}  // namespace sourcefit
