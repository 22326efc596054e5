// The registry of noise models. A new one is a file in this directory and a row here.
#include "noise_registry.h"

#include <array>

namespace sourcefit {
namespace {

/// Noise that varies with the signal, is correlated, or is quantised.
std::optional<NoiseModel> propose_noise_covariance(const DenseFit& fit) {
  const LinearizedProblem& problem = *fit.problem;
  const Residuals& residuals = fit.get_residuals();
  if (problem.noise.has_intervals && !residuals.is_exact) return std::nullopt;
  Observations observations = *problem.observations;
  if (const Vector& ratios = problem.noise.sensor_variance_ratios; ratios.size() > 0)
    observations.weights.array() /= ratios(*problem.sensor_of_observation).array();
  return propose_noise_model(problem.noise, observations, *problem.correlation_coordinates, residuals);
}

constexpr std::array<NoiseRule, 3> noise_rules{{
    {propose_noise_covariance, true},
    {propose_noisy_sensors, false},
    {propose_stuck_sensor, false, NoiseKinds::stuck},
}};

}  // namespace

std::span<const NoiseRule> get_noise_rules() { return noise_rules; }

}  // namespace sourcefit
