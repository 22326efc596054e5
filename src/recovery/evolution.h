#pragma once

#include "sourcefit/inference/inference.h"
#include "sourcefit/model/model.h"
#include "sourcefit/recovery/sensors.h"

namespace sourcefit {

/// All frames at the placed sensors. Throws InputError when they cannot be those of this transient.
TimeSeries get_time_series(const Data& data, const SensorPlacement& placement, const Pde& pde);

/// Recovers a transient with the finite-element estimator. Returns the mean of û over time.
Field recover_evolution(Recovery& recovery, const Model& model, const Experiment& experiment,
                        const SensorPlacement& placement, const Options& options, const Progress& progress);

/// The same with the networks.
void recover_with_network(Recovery& recovery, const Experiment& experiment, const SensorPlacement& placement,
                          const Options& options, const Progress& progress);

}  // namespace sourcefit
