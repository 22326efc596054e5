#pragma once

#include <optional>

#include "sourcefit/fem/observation_operator.h"
#include "sourcefit/inference/observations.h"
#include "sourcefit/model/recovery.h"

namespace sourcefit {

/// The noise of a frame, up to the factor σ² that the fit estimates.
struct NoiseModel {
  NoiseModel() = default;
  /// As stated, with the quantisation step of the values.
  explicit NoiseModel(const Observations& observations);

  /// Without the observations that are `removed`.
  Precision make_precision(const Points& positions, const std::vector<int>& removed) const;
  /// A square root of that, with a row for each used observation, and the log determinant of the precision.
  std::pair<SparseMatrix, double> make_whitener(const Points& positions,
                                                const std::vector<int>& removed) const;

  Vector values;               ///< the observations, or their pseudo-observations
  bool has_intervals = false;  ///< they approximate the intervals of a quantisation, with σ known exactly
  Vector weights;              ///< of mean 1 over the present observations
  std::optional<double> known_sigma;  ///< a lower bound of σ
  Vector sensor_variance_ratios;      ///< over the usual variance, and part of `weights`; empty if all are 1
  double stuck_sensor_score = 0;      ///< −log likelihood of the sensors whose ratio is infinite
  NoiseSummary summary;
};

/// The fitted values of a model, with what scales their residuals.
struct Residuals {
  Vector fitted;
  Vector one_minus_leverage;  ///< the variance of each residual over that of its noise
  bool is_exact = true;       ///< that is computed for each observation, and not only on average
  double sigma = 0;
  Vector position_error_variances = {};  ///< from the uncertainty of each sensor's position; empty for none
};

enum class NoiseKinds {
  any,
  stuck,  ///< only stuck sensors, which model error cannot imitate
};

/// The model estimated from the residuals, if it differs enough from the present one to change a fit.
std::optional<NoiseModel> propose_noise_model(const NoiseModel& present, const Observations& observations,
                                              const Points& positions, const Residuals& residuals);

}  // namespace sourcefit
