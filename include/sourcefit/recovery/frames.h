#pragma once

#include <functional>

#include "sourcefit/fem/discretisation.h"
#include "sourcefit/recovery/recover.h"
#include "sourcefit/recovery/resolution.h"

namespace sourcefit {

/// The ranks and the callbacks of a run.
struct Context {
  Progress progress = no_progress;
  /// They divide several steady frames among them, and otherwise the mesh.
  Ranks ranks = {};
  /// Simulates the observations for each mesh that is tried, at the same sensors, on a finer discretisation.
  std::function<std::shared_ptr<const Data>(const MeshLevel& level)> resample = {};
  /// Is called for each frame with û, as value and gradient: for the first alone, and then from several
  /// threads.
  std::function<void(Recovery& recovery, const MeshLevel& level, const Discretisation& discretisation,
                     const Field& u)>
      inspect = {};
};

/// Recovers every frame, and passes each to `receive`, in order and on every rank, until that returns false.
void recover_frames(const Model& model, const std::shared_ptr<const Data>& data, const Options& options,
                    const std::function<bool(Recovery)>& receive, const Context& context = {});

}  // namespace sourcefit
