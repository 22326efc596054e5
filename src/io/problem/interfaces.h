#pragma once

#include "sourcefit/io/problem/problem.h"
#include "sourcefit/mesh/boxes.h"
#include "sourcefit/mesh/level_set.h"

namespace sourcefit {

/// The surfaces at which the formulas of the coefficients and of the stated sources' shapes may jump.
struct Interfaces {
  std::vector<NamedBox> planes;      ///< those normal to an axis, as boxes of no thickness for box_mesh
  std::vector<LevelSet> level_sets;  ///< all, the planes first
};

/// Within a box of dimension × 2: its lower and upper corner.
Interfaces find_interfaces(const Problem& problem, const Matrix& box);

}  // namespace sourcefit
