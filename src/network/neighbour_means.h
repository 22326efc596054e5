#pragma once

#include <array>
#include <vector>

#include "sourcefit/base/types.h"

namespace sourcefit {

/// A rough guess of u: readings spread along a graph that joins neighbouring unlabelled points. Unlike a
/// smooth function it does not leak across a slit or a narrow hole. In at most three dimensions.
class NeighbourMeans {
 public:
  NeighbourMeans(const Eigen::MatrixXf& labelled, const Vector& values, const Eigen::MatrixXf& unlabelled);

  /// NaN at a point that no reading is near.
  Eigen::VectorXf operator()(const Eigen::MatrixXf& points) const;

 private:
  template <std::size_t count>
  std::array<Index, count> nearest(const Eigen::Vector4f& point) const;

  Index axis_ = 0;                      ///< the widest
  std::vector<Eigen::Vector4f> nodes_;  ///< sorted along that axis, and padded with zeros
  Eigen::VectorXf means_;
};

}  // namespace sourcefit
