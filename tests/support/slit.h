#pragma once

#include <memory>

#include "sourcefit/mesh/partition.h"

namespace sourcefit::testing {

/// The unit square without 0.5 < x < 0.525 above y = 0.3.
inline std::shared_ptr<const Mesh> slit_square() {
  const Mesh square = box_mesh(Vector::Zero(2), Vector::Ones(2), 0.025);
  const Points centres = cell_centres(square);
  std::vector<int> kept;
  for (int cell = 0; cell < square.cell_count(); ++cell) {
    if (centres(0, cell) < 0.5 || centres(0, cell) > 0.525 || centres(1, cell) < 0.3) kept.push_back(cell);
  }
  return std::make_shared<const Mesh>(extract_cells(square, kept).mesh);
}

}  // namespace sourcefit::testing
