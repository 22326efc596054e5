#pragma once

#include "sourcefit/inference/inference.h"

namespace sourcefit {

/// Returns the function that selects the further sensors that most reduce the variance of f, integrated over
/// the domain and averaged over time. Without candidates, it selects among nodes all over the mesh.
decltype(Recovery::suggest) make_suggestion_function(Inference inference);

}  // namespace sourcefit
