#pragma once

#include <vector>

#include "sourcefit/base/dense.h"

namespace sourcefit {

/// A Cartesian grid. Its nodes are numbered with the first axis running fastest.
struct TensorGrid {
  std::vector<Vector> knots;  ///< increasing, at least two for each axis

  int dimension() const { return static_cast<int>(knots.size()); }
  Index size() const;
  Vector position(Index node) const;
  /// Interpolation to points, by polynomials of degree 1 or 3 along each axis: grid nodes × points.
  SparseMatrix interpolation(const Points& points, int degree = 1) const;
};

/// About `node_count` nodes over the bounding box of the points, at nearly equal spacing on all axes.
TensorGrid uniform_grid(const Points& points, Index node_count);

}  // namespace sourcefit
