#pragma once

#include "sourcefit/base/progress.h"
#include "sourcefit/model/model.h"
#include "sourcefit/model/options.h"
#include "sourcefit/model/recovery.h"

namespace sourcefit {

/// Recovers the source of the first frame of `data`. Reads and writes no file.
Recovery recover(const Model& model, Data data, const Options& options = {},
                 const Progress& progress = no_progress);

/// Whether a fit gives a ±, draws and suggestions.
bool has_posterior(const Options& options);

}  // namespace sourcefit
