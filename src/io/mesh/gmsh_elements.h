#pragma once

#include <optional>

#include "shape.h"

namespace sourcefit {

struct GmshElement {
  Shape shape;
  int nodes;  ///< the corners come first
};

/// What a type's code stands for, if it is a Lagrange element.
std::optional<GmshElement> gmsh_element(int code);

}  // namespace sourcefit
