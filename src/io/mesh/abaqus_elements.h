#pragma once

#include <optional>
#include <string>

#include "shape.h"

namespace sourcefit {

struct AbaqusElement {
  Shape shape = Shape::point;  ///< a point stands for what takes up no room: a mass, a spring, a connector
  int nodes = 0;
  bool is_shell = false;
  bool is_axisymmetric = false;
};

/// What a type such as C3D20R stands for, if it is known.
std::optional<AbaqusElement> abaqus_element(const std::string& type);

}  // namespace sourcefit
