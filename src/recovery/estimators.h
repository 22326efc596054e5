#pragma once

#include <optional>

#include "sourcefit/inference/inference.h"
#include "sourcefit/recovery/capabilities.h"

namespace sourcefit {

/// The result of any estimator for one frame.
struct Estimate {
  Field u;                         ///< value and gradient
  std::vector<NodalField> fields;  ///< u, grad_u, flux and any further fields of the estimator
  Vector source;                   ///< at the nodes of the mesh
  Vector fitted;                   ///< û at the sensors
  std::vector<int> outliers;
  double residual_sigma = 0;  ///< independent of any stated σ
  double correlation = 0;     ///< between the residuals of neighbours, if it is significant
  FitSummary summary;
  std::optional<Inference> inference = {};  ///< from an estimator that has a posterior
  std::vector<std::string> warnings = {};
};

/// Throws InputError where the options contradict each other or the equation.
void check_options(const ForwardMap& forward, const Options& options);

/// The fields of a finite-element û.
Estimate make_estimate(const Discretisation& discretisation, Vector solution);

/// The posterior's mean.
Estimate make_estimate(Inference inference, const Observations& observations, const Options& options);

/// Penalised least squares, with λ by generalised cross-validation.
Estimate fit_baseline(const Experiment& experiment, const Observations& observations, const Options& options);

/// u, grad_u and flux at the nodes, from a value and a gradient that are continuous.
std::vector<NodalField> evaluate_pointwise_fields(const Discretisation& discretisation, const Field& u);

Estimate fit_with_network(const Experiment& experiment, const Observations& observations,
                          const Options& options, const Progress& progress);

}  // namespace sourcefit
