#pragma once

#include <vector>

#include "sourcefit/mesh/mesh.h"

namespace sourcefit {

/// A box, or a point, in which cells should be no larger than some size.
struct Focus {
  Vector lower;
  Vector upper;
  double size = 0;
};

/// Halves longest edges until no cell is larger than a focus's size plus `growth` times the distance from it,
/// or until there are `most_nodes`. Regions and groups are carried along, but no fields.
Mesh graded(Mesh mesh, const std::vector<Focus>& foci, double growth, Index most_nodes);

}  // namespace sourcefit
