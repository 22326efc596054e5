#pragma once

#include <functional>

#include "sourcefit/base/progress.h"

namespace sourcefit {

/// Gives BLAS back the threads that it had before our libraries were loaded, since NumPy may share it.
void restore_blas_threads();

/// Runs the work without the interpreter's lock, and with BLAS on one thread. After Ctrl-C the work stops at
/// its next parallel loop or report of progress, and KeyboardInterrupt is raised.
void run_unlocked(const std::function<void(const Progress&)>& work);

}  // namespace sourcefit
