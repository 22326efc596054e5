#pragma once

#include "estimators.h"
#include "sourcefit/model/model.h"
#include "sourcefit/priors/peak_regions.h"
#include "sourcefit/recovery/sensors.h"

namespace sourcefit {

/// For fields at the nodes, one a column: the integral over the whole mesh, and then over each region.
Matrix integrate_source(const ForwardMap& forward, const Matrix& sources);

/// The sources of an estimator without a posterior: the peaks of a coarse load that reach a third of the
/// highest.
std::vector<PeakRegion> find_highest_peaks(const ForwardMap& forward, const Vector& load);

/// Adds the totals, the list of sources, the background and the parameters.
void add_figures(Recovery& recovery, const Model& model, const Options& options, const ForwardMap& forward,
                 const Estimate& estimate);

/// The same from a posterior. For a transient it also adds the histories at `times`, which is empty
/// otherwise.
void add_posterior_figures(Recovery& recovery, const Model& model, const Options& options,
                           const Inference& inference, const Vector& times);

/// Warns of the sensors whose probability of being bad is between 10% and 90%.
void warn_of_uncertain_sensors(Recovery& recovery, const SensorPlacement& placement,
                               const Inference& inference);

/// Warns if `ratio`, the estimated over the stated σ, differs significantly from 1 for `count` observations.
void warn_of_sigma(Recovery& recovery, double ratio, Index count);

/// Adds the fitted value and the status of every sensor, and the warnings on the residuals.
void add_sensors(Recovery& recovery, const SensorPlacement& placement, const Observations& observations,
                 const Estimate& estimate);

}  // namespace sourcefit
