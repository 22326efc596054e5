#pragma once

#include <functional>
#include <vector>

#include "sourcefit/mesh/mesh.h"

namespace sourcefit {

/// A function's value at each point. Its zero set is an interface.
using LevelSet = std::function<Vector(const Points&)>;

/// Makes the facets follow each interface: a node near it moves onto it, and other edges that cross it are
/// split there. The boundary and the regions keep their shapes. Fields are dropped.
void conform_to_interfaces(Mesh& mesh, const std::vector<LevelSet>& level_sets);

}  // namespace sourcefit
