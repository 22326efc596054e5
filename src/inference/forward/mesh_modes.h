#pragma once

#include "sourcefit/inference/forward_map.h"
#include "sourcefit/priors/modes.h"

namespace sourcefit {

/// Whether parts of the mesh are close in space and far apart through the mesh.
bool has_gaps(const ParameterMesh& nodes);

/// About `count` eigenfunctions of the Laplacian on the mesh.
std::shared_ptr<const Modes> compute_laplacian_modes(const ForwardMap& forward, Index count);

}  // namespace sourcefit
