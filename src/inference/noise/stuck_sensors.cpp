// A sensor whose repeated observations are a constant plus white noise, whatever u does. They are left out of
// the regression, and enter the score by their own likelihood.
#include "noise_registry.h"

namespace sourcefit {

std::optional<NoiseModel> propose_stuck_sensor(const DenseFit& fit) {
  constexpr double min_observation_count = 5;
  const LinearizedProblem& problem = *fit.problem;
  if (!problem.sensor_of_observation || problem.options.keep_outliers) return std::nullopt;
  const std::vector<int>& sensors = *problem.sensor_of_observation;
  const Vector& values = problem.observations->values;
  NoiseModel noise = problem.noise;
  const Index sensor_count = problem.forward->get_sensors().count();
  const auto sum_by_sensor = [&](const Eigen::ArrayXd& terms) {
    Eigen::ArrayXd sums = Eigen::ArrayXd::Zero(sensor_count);
    for (Index index = 0; index < terms.size(); ++index)
      sums[sensors[index]] += noise.weights[index] > 0 ? terms[index] : 0;
    return sums;
  };
  const Eigen::ArrayXd weights = noise.weights;
  const Eigen::ArrayXd counts = sum_by_sensor(Eigen::ArrayXd::Ones(values.size()));
  const Eigen::ArrayXd totals = sum_by_sensor(weights).max(1e-300);
  const Eigen::ArrayXd means = sum_by_sensor(weights * values.array()) / totals;
  const Eigen::ArrayXd variances =
      sum_by_sensor(weights * (values.array() - means(sensors)).square()) / counts.max(1);

  // The candidates are constant to within the noise. Of those, the one beside the largest signal is proposed.
  const double noise_variance = fit.gaussian.get_noise_variance();
  const Eigen::Array<bool, Eigen::Dynamic, 1> is_constant =
      counts >= min_observation_count && variances < 2 * noise_variance;
  const Points& positions = problem.experiment->positions;
  Eigen::ArrayXd neighbour_variances = Eigen::ArrayXd::Zero(sensor_count);
  for (Index sensor = 0; sensor < sensor_count; ++sensor) {
    if (!is_constant[sensor]) continue;
    Eigen::ArrayXd distances = (positions.colwise() - positions.col(sensor)).colwise().squaredNorm();
    distances = (counts > 0).select(distances, HUGE_VAL);
    distances[sensor] = HUGE_VAL;
    Index nearest = 0;
    if (std::isfinite(distances.minCoeff(&nearest))) neighbour_variances[sensor] = variances[nearest];
  }
  Index sensor = 0;
  if (neighbour_variances.maxCoeff(&sensor) < search_options.bad_sensor_variance_ratio * noise_variance)
    return std::nullopt;

  // The constant has a normal prior with the observations' spread.
  const double variance = std::max(variances[sensor], noise_variance);
  noise.stuck_sensor_score +=
      (counts[sensor] * (std::log(variance) + 1) - sum_by_sensor(weights.max(1e-300).log())[sensor] +
       std::log1p(totals[sensor] * problem.spread * problem.spread / variance)) /
      2;
  if (noise.sensor_variance_ratios.size() == 0) noise.sensor_variance_ratios.setOnes(sensor_count);
  noise.sensor_variance_ratios[sensor] = HUGE_VAL;
  for (Index index = 0; index < values.size(); ++index)
    noise.weights[index] *= sensors[index] == sensor ? 0 : 1;
  return noise;
}

}  // namespace sourcefit
