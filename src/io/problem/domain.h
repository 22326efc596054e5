#pragma once

#include "sourcefit/io/problem/inputs.h"

namespace sourcefit {

/// Makes the mesh unless one was read: of a box, of an outline, or around the measurements, whose constant
/// coordinates are then dropped. Adds the problem's regions and its symmetry.
void complete_domain(const Problem& problem, Inputs& inputs);

}  // namespace sourcefit
