#pragma once

#include "sample.h"
#include "sourcefit/model/recovery.h"

namespace sourcefit {

/// A wide network of one hidden layer, whose output layer is the exact posterior mean under a Gaussian
/// prior. The variances of the prior and λ maximise the marginal likelihood.
struct SplineFit {
  std::vector<Network> networks;  ///< to be summed
  Vector held_out;                ///< each row's prediction with that row left out
  double score = 0;               ///< −2 log marginal likelihood, less that of a constant
  double lambda = 0;              ///< in the sample's units
  LambdaCurve curve;
};

/// The score of a linear model whose noise variance is integrated out. `misfit` includes the penalty, `total`
/// is that of the zero function, and the last is the logarithm of det(posterior precision)/det(prior's).
inline double evidence_score(double freedom, double misfit, double total, double log_determinant_ratio) {
  // The floors keep it finite when the table has no noise.
  return freedom * std::log((std::max(misfit, 0.0) + 1e-9 * freedom) / (total + 1e-9)) +
         log_determinant_ratio;
}

inline constexpr Index spline_input_limit = 48;

/// Additive parts and products, with no gradient penalty: quick enough to compare sets of inputs.
SplineFit fit_plain_spline(const Sample& sample);

/// With smooth interactions too, and the gradient penalty at the unlabelled points.
SplineFit fit_rich_spline(const Sample& sample);

}  // namespace sourcefit
