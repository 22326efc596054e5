#pragma once

#include "solver/dense_solver.h"

namespace sourcefit {

/// The proposals and updates of the dense solver's search, in order of priority.
SearchStrategy<DenseSolver> make_dense_strategy(const ResolutionLimits& limits);

}  // namespace sourcefit
