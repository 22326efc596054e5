#pragma once

#include <functional>

#include "sourcefit/fem/transient.h"
#include "sourcefit/verification/truth.h"

namespace sourcefit {

/// Solves for the true u of a transient on quadratic elements, with steps ten times as exact as an
/// inversion's, and shows it at each of some rising times. It starts from the stated state, or else from the
/// steady one.
void solve_truth_in_time(std::shared_ptr<const Mesh> mesh, Pde pde, const FieldInTime& source,
                         const Vector& times,
                         const std::function<void(Index index, const Space& space, const Vector& u)>& visit,
                         const Ranks& ranks = {});

/// Adds the truth to the snapshots and the mean fields of a transient, and its errors in L2 over time.
/// `states` is the true u at the nodes, a column a snapshot, or empty if it is not determined.
void score_evolution(Recovery& recovery, const Discretisation& discretisation, const FieldInTime& source,
                     const Matrix& states);

}  // namespace sourcefit
