#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "sourcefit/base/progress.h"
#include "sourcefit/inference/forward_map.h"
#include "sourcefit/inference/observations.h"
#include "sourcefit/model/options.h"
#include "sourcefit/model/recovery.h"

namespace sourcefit {

/// An equation on one mesh, with its sensors.
struct Experiment {
  /// With every parameter at its prior mean.
  std::shared_ptr<const ForwardMap> forward;
  /// The same at other standardised parameters.
  std::function<std::shared_ptr<const ForwardMap>(const Vector& parameters)> make_forward_map;
  Points positions;
  bool has_position_error = false;  ///< an observation is u at one of its points, and not their mean
};

/// When the dense solver ends its search in favour of a finer mesh or of the iterative solver.
struct ResolutionLimits {
  /// Refine when linear elements represent the source less exactly than the data determine it.
  bool checks_interpolation_error = false;
  /// Refine beyond so many effective degrees of freedom.
  double max_mesh_degrees_of_freedom = HUGE_VAL;
  /// Change the solver beyond so many, unless the projection basis spans all observations.
  double max_dense_degrees_of_freedom = HUGE_VAL;
};

/// The projection and the candidates of a fit, for other fits on the same sensors.
struct WarmStart;

/// The source at the resolution of an image, which is finer than the parameter mesh.
struct FineSource {
  std::shared_ptr<const Posterior> posterior;  ///< of unknowns of its own
  SparseMatrix on_mesh;                        ///< those × nodes
  SparseMatrix integrals;                      ///< those × the whole mesh, then each region
  Vector deviations;                           ///< of f at the nodes
};

/// What further sensors like the present ones would observe.
struct FurtherSensors {
  struct Observed {
    std::shared_ptr<const Posterior> posterior;
    BasisFunctionals functionals;  ///< of its unknowns; the observations of one sensor are adjacent
  };

  std::function<Observed(Locations positions)> observe;
  double noise_variance_ratio = 1;                   ///< of each observation, over σ²
  std::vector<OptionalTime> times = {std::nullopt};  ///< of a sensor's observations
  Index relative_cost = 1;  ///< of one sensor, by which the number of candidates is limited
};

/// The posterior of the unknowns, and the diagnostics of the fit.
struct Inference {
  std::shared_ptr<const ForwardMap> forward;  ///< at `parameters`
  Vector parameters;                          ///< standardised; their unknowns are added to these
  std::shared_ptr<const Posterior> posterior;
  FitSummary summary;
  NoiseSummary noise;
  double regions_weight = 0;  ///< the probability of the models with a level in each region
  std::map<int, double> bad_sensor_probabilities;  ///< where they are not 0
  Matrix fitted;                                   ///< û: sensors × times
  double residual_sigma = 0;                       ///< whatever σ was stated
  double residual_correlation = 0;                 ///< between neighbours, if it is significant
  /// Calls visit(index, û on the accurate space) for some increasing times. A steady problem ignores them.
  std::function<void(const Vector& times, const std::function<void(Index, const Vector&)>& visit)> solve;
  /// At each node, of detail in f that is too fine to have an integral or to be observed.
  double truncation_variance = 0;
  std::vector<std::pair<Index, Index>> outliers = {};  ///< the sensor and time of single observations
  FurtherSensors further_sensors = {};

  // Of steady problems.
  /// On the parameter mesh: the smooth field's posterior standard deviation over its prior one.
  Vector blindness = {};
  /// The errors of the smooth field if a localised source was preferred to it; otherwise null.
  std::shared_ptr<const Posterior> smooth_posterior = {};
  std::shared_ptr<const FineSource> fine = {};  ///< if set, `posterior` is a coarse version of it
};

struct InferenceResult {
  TerminationReason termination = TerminationReason::converged;
  std::optional<Inference> inference;  ///< absent if another mesh or solver is needed
  std::shared_ptr<const WarmStart> warm_start;
};

/// One sentence on what was chosen, from the summary's weights and its `explanation` of the best model.
std::string explain_choice(PriorKind requested, const FitSummary& summary);

/// Searches and averages the models of one steady frame. The result depends only on the arguments.
InferenceResult infer(const Experiment& experiment, const Observations& observations, const Options& options,
                      const ResolutionLimits& limits = {}, const WarmStart* warm_start = nullptr,
                      const Progress& progress = no_progress);

/// The same for a transient.
InferenceResult infer(const Experiment& experiment, const TimeSeries& series, const Options& options,
                      const Progress& progress = no_progress);

}  // namespace sourcefit
