#pragma once

#include <Eigen/Core>

namespace sourcefit {

using Index = Eigen::Index;
using Vector = Eigen::VectorXd;
using Matrix = Eigen::MatrixXd;
using IndexVector = Eigen::VectorXi;
using IndexMatrix = Eigen::MatrixXi;

/// One point a column: dimension × count.
using Points = Eigen::MatrixXd;

}  // namespace sourcefit
