#pragma once

#include <string>
#include <vector>

#include "sourcefit/mesh/mesh.h"

namespace sourcefit {

struct NamedBox {
  std::string name;
  Vector lower;
  Vector upper;
  std::string origin = {};  ///< file and line, for messages
};

/// As box_mesh, with no cell that crosses a side of the inner boxes.
Mesh box_mesh(const Vector& lower, const Vector& upper, double cell_size, const std::vector<NamedBox>& inner);

/// Adds a region for each name, of the cells whose centres lie in the boxes of that name. The centres are in
/// the boxes' coordinates. Throws InputError at a box that holds none, and at a name that is taken.
void add_regions(Mesh& mesh, const std::vector<NamedBox>& boxes, const Points& centres);

}  // namespace sourcefit
