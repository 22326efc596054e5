#pragma once

#include "sourcefit/matrix_free/operator.h"

namespace sourcefit {

/// Independent coefficients of observations, each with the variance gain²·S(k) + σ².
struct Periodogram {
  Vector squared_wavenumbers;
  Vector squared_gains;  ///< 0 for one that is left out
  Vector squares;
  double pitch = 1;  ///< of the pixels
};

struct MaternFit {
  Vector parameters;  ///< the logarithms of σ² and of S(0), the shape, and then any of the noise's
  NoiseCorrelation correlation = {};
  double score = 0;
};

/// The maximum-likelihood Matérn spectrum S. The noise is white, unless its spectrum decays significantly
/// beyond the signal's band.
MaternFit fit_matern_spectrum(const Periodogram& periodogram, double diameter, double min_variance);

}  // namespace sourcefit
