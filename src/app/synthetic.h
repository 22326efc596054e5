#pragma once

#include <memory>

#include "sourcefit/io/problem/problem.h"
#include "sourcefit/recovery/resolution.h"
#include "sourcefit/verification/truth.h"

namespace sourcefit {

/// The forward solution on a finer discretisation than an inversion's.
struct GroundTruth {
  Matrix at_sensors;  ///< a column a time; empty when an unknown boundary leaves u undetermined
  Matrix at_nodes;    ///< of the inversion's mesh, a column a snapshot; likewise
  std::unique_ptr<const Truth> solution;  ///< of a steady problem; likewise
};

/// Quadratic elements: on the level's mesh for an inversion of degree 1, and on its refinement for degree 2.
/// `times` are those of a transient.
GroundTruth ground_truth(const Problem& problem, const MeshLevel& level, const Vector& times,
                         const Ranks& ranks);

/// The sensors of a problem that samples its truth, with readings of 0.
Data synthetic_sensors(const Problem& problem, const Mesh& mesh);

struct SyntheticReadings {
  Data measurements;
  double sigma = 0;
};

/// The truth at the sensors, plus the problem's noise.
SyntheticReadings synthetic_readings(const Problem& problem, const MeshLevel& level, const Vector& times,
                                     const GroundTruth& truth);

}  // namespace sourcefit
