#pragma once

#include "solver/dense_solver.h"

namespace sourcefit {

/// The candidates that matter, most probable first, with their parameters set free.
struct ModelAverage {
  explicit ModelAverage(const DensePool& pool);

  FitPtr reference;
  std::vector<FitPtr> fits;
  Vector weights;  ///< their posterior probabilities
};

/// Sets the posterior, the truncation variance, the blindness and the smooth posterior.
void build_posterior(const ModelAverage& average, Inference& inference);

/// Sets the summary of the fit and of the noise, and the probabilities of regions and of bad sensors.
void summarize_models(const ModelAverage& average, bool has_lambda_curve, Inference& inference);

/// Moves the mean to the nearest source, in the metric of the covariance, that is nowhere negative.
void enforce_positivity(Posterior& posterior, const DenseFit& best);

}  // namespace sourcefit
