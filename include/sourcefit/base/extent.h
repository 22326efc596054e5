#pragma once

#include "sourcefit/base/types.h"

namespace sourcefit {

/// The sides of the bounding box of some points, one a column.
template <typename Derived>
auto extent_of(const Eigen::MatrixBase<Derived>& points) {
  return (points.rowwise().maxCoeff() - points.rowwise().minCoeff()).eval();
}

}  // namespace sourcefit
