#pragma once

#include "select.h"

namespace sourcefit {

/// Networks of some of a sample's inputs, in the sample's units.
struct SmoothFit {
  Selection selection;
  std::vector<Network> networks;  ///< to be summed
  Vector fitted, held_out;        ///< at the rows
  double lambda = 0;              ///< for inputs with a range of 1
  LambdaCurve curve;
  double spline_weight = 0;
  EnsembleShape refit;
};

/// Screens and selects, or takes every input if the options say so.
Selection choose_inputs(const Sample& sample, const RegressionOptions& options, const Progress& progress);

SmoothFit fit_smooth(const Sample& whole, const Selection& selection, const RegressionOptions& options,
                     const Progress& progress);

}  // namespace sourcefit
