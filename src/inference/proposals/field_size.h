#pragma once

#include "proposals.h"

namespace sourcefit {

/// Whether a transient holds more than the best candidate explains, and than the smooth field's products can
/// show.
bool needs_finer_field(const DensePool& pool);

/// Whether the smooth field is admissible and leaves only white noise.
bool explains_all_signal(const DenseFit& reference);

}  // namespace sourcefit
