#pragma once

#include <vector>

#include "sourcefit/mesh/mesh.h"
#include "sourcefit/model/formula.h"

namespace sourcefit {

/// The facets at whose centres a condition holds. A coordinate that differs by rounding alone from a number
/// that the condition compares with counts as that number, so x == 0.3 holds on a side in single precision.
std::vector<int> facets_where(const Formula& condition, const std::vector<Symbol>& constants,
                              const Mesh& mesh, const IndexMatrix& facets);

}  // namespace sourcefit
