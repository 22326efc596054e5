#pragma once

#include "sourcefit/regression/wave.h"

namespace sourcefit {

struct WaveFit {
  Wave wave;
  Vector fitted;
  Vector held_out;   ///< each row's prediction by a fit without its tenth of the rows
  double score = 0;  ///< −2 log marginal likelihood, less that of pure noise
};

/// The posterior mean under a stationary prior of mean zero. Its variance and its shortest wavelength, down
/// to a few rows, maximise the marginal likelihood. The rows are in random order, and x varies.
WaveFit fit_wave(const Vector& x, const Vector& values);

}  // namespace sourcefit
