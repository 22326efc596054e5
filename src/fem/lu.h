#pragma once

#include <mutex>

#include "sourcefit/fem/solvers.h"

namespace sourcefit {

/// METIS, which computes fill-reducing orderings, has a global random number generator.
inline std::mutex metis_mutex;

SolverPair make_lu_solvers(const SparseMatrix& matrix);

}  // namespace sourcefit
