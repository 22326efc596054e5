#pragma once

#include <vector>

#include "sourcefit/network/network.h"

namespace sourcefit {

/// A table in a network's units, with its rows in random order. Points are columns.
struct Sample {
  Eigen::MatrixXf labelled;
  Vector values;               ///< mean 0, variance 1
  Eigen::MatrixXf unlabelled;  ///< at least 100
  double rounding = 0;         ///< the variance of the values' rounding

  Index dimension() const { return labelled.rows(); }
  Index count() const { return labelled.cols(); }

  Sample with_inputs(const std::vector<Index>& inputs) const {
    return {labelled(inputs, Eigen::all), values, unlabelled(inputs, Eigen::all), rounding};
  }

  Sample first_rows(Index most) const {
    const Index kept = std::min(most, count());
    return {labelled.leftCols(kept), values.head(kept), unlabelled, rounding};
  }

  /// Where importances are measured.
  Eigen::MatrixXf sites() const { return unlabelled.leftCols(std::min<Index>(unlabelled.cols(), 2000)); }

  /// By input, the mean of (∂ₖû)² over the sites, times that input's variance.
  Vector importance(const Matrix& gradient) const {
    const Vector variances =
        (labelled.colwise() - labelled.rowwise().mean().eval()).rowwise().squaredNorm().cast<double>();
    return gradient.rowwise().squaredNorm().cwiseProduct(variances) /
           static_cast<double>(gradient.cols() * count());
  }

  Vector importance(const std::vector<Network>& networks) const {
    return importance(evaluate_sum(networks, sites(), 1).gradient);
  }
};

}  // namespace sourcefit
