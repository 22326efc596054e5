#pragma once

#include <functional>

#include "sourcefit/base/progress.h"
#include "sourcefit/base/ranks.h"
#include "sourcefit/io/problem/problem.h"
#include "sourcefit/model/recovery.h"

namespace sourcefit {

/// Recovers the source of every frame, and hands each over in order. Writes no file.
void recover_frames(const Problem& problem, const std::function<void(Recovery)>& receive,
                    const Progress& progress = no_progress, const Ranks& ranks = {});

/// Recovers the source of a problem that has one frame.
Recovery recover(const Problem& problem, const Progress& progress = no_progress);

/// Throws InputError, with the cause, unless a recovery of the problem can suggest sensors.
void check_can_suggest(const Problem& problem);

/// The forward solution, and noisy readings of it.
struct Simulation {
  std::shared_ptr<const Mesh> mesh;
  std::vector<NodalField> fields;  ///< u_true and source_true; in a transient, the last
  Data measurements;
  double sigma = 0;
  std::vector<Snapshot> snapshots = {};  ///< of a transient
};

Simulation simulate(const Problem& problem);

}  // namespace sourcefit
