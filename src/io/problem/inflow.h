#pragma once

#include "sourcefit/model/pde.h"

namespace sourcefit {

/// The facets of the boundary through which a flow clearly enters. A flow along a curved wall crosses its
/// flat facets a little, and a computed one is noisy where it is slow; neither counts.
std::vector<int> inflow_facets(const Mesh& mesh, const Boundary& boundary, const Field& velocity);

}  // namespace sourcefit
