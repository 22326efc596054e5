// A variance of its own for a sensor whose repeated observations scatter far more than the others'.
#include "noise_registry.h"
#include "sourcefit/base/order_statistics.h"
#include "sourcefit/inference/subsets.h"

namespace sourcefit {

std::optional<NoiseModel> propose_noisy_sensors(const DenseFit& fit) {
  constexpr double min_observation_count = 5;
  constexpr std::size_t min_sensor_count = 4;
  const LinearizedProblem& problem = *fit.problem;
  if (!problem.sensor_of_observation || problem.options.keep_outliers) return std::nullopt;
  const std::vector<int>& sensors = *problem.sensor_of_observation;
  NoiseModel noise = problem.noise;
  const Eigen::ArrayXd present = noise.sensor_variance_ratios.size() > 0
                                     ? noise.sensor_variance_ratios
                                     : Vector::Ones(problem.forward->get_sensors().count());
  const Vector residuals = problem.observations->values - fit.get_residuals().fitted;
  Eigen::ArrayXd squares = Eigen::ArrayXd::Zero(present.size());
  Eigen::ArrayXd counts = squares;
  for (Index index = 0; index < residuals.size(); ++index) {
    squares[sensors[index]] += noise.weights[index] * std::pow(residuals[index], 2);
    counts[sensors[index]] += noise.weights[index] > 0 ? 1 : 0;
  }
  const std::vector<int> testable = where(counts >= min_observation_count);
  if (testable.size() < min_sensor_count) return std::nullopt;
  Eigen::ArrayXd variances = (counts > 0).select(present * squares / counts, present);
  variances /= std::max(median(variances(testable)), std::exp(problem.noise_prior.lower));
  // A fit spreads one sensor's error over its neighbours, so only the worst is added.
  const double worst = (present > 1 || counts < min_observation_count).select(0, variances).maxCoeff();
  const Eigen::ArrayXd ratios =
      ((present > 1 || variances == worst) && variances > search_options.noisy_sensor_variance_ratio)
          .select(variances, 1);
  const Eigen::ArrayXd factors = present.isFinite().select(present / ratios, 1);
  if (factors.log().abs().maxCoeff() < std::log(2)) return std::nullopt;
  noise.weights.array() *= factors(sensors);
  noise.sensor_variance_ratios = ratios;
  return noise;
}

}  // namespace sourcefit
