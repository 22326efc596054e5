#pragma once

#include "solver/dense_solver.h"

// What a source may hold beyond the models that were fitted. `reference` is the smooth field's fit.
namespace sourcefit {

/// Where a fit found no field, one that the data could just have missed. Nothing if the options exclude it.
std::optional<GaussianTerm> make_undetected_field(const DenseFit& reference, const DenseFit& fit);

/// The pointwise variance of the fit's field, or else of the undetected one, beyond the products that it has.
double compute_truncation_variance(const DenseFit& fit, const std::optional<GaussianTerm>& undetected);

/// The error of the interpolation between nodes, or of a transient's time steps, which the data do not see.
GaussianFit make_discretization_errors(const DenseFit& fit);

// For steady problems.

/// The smooth field's posterior variance at each node, as a fraction of its prior variance.
Vector compute_remaining_variance_fractions(const DenseFit& reference);

/// A model of compact support is believed only where the sensors could have found a source. Elsewhere there
/// may be a field like the smooth one, so long as the data do not show it.
std::optional<GaussianFit> fit_unobserved_field(const DenseFit& reference, const Vector& variance_fractions);

/// Data that show no field give no scale for one. To that extent, there may be any detail that the sensors
/// are too few or too noisy to show, down to their spacing.
std::optional<GaussianFit> fit_unresolved_field(const DenseFit& reference, double best_score);

}  // namespace sourcefit
