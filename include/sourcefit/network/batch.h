#pragma once

#include "sourcefit/network/network.h"

namespace sourcefit {

/// Room to pass a batch of points through networks of one shape, forwards and back, with no allocation.
///
/// Every matrix has a row for each point, then a row for each direction. The directions belong to the last
/// points, in order: the output of such a row is the derivative v·∇û along its direction v.
class Batch {
 public:
  Batch(const Network& shape, Index points, Index directions);

  /// The caller's to fill: rows × dimension.
  auto inputs() { return activations_.front().leftCols(activations_.front().cols() - 1); }

  /// The values, then the directional derivatives.
  const Eigen::MatrixXf& forward(const Network& network);

  /// After forward: the outputs of a hidden layer, counted from 1, and a last column for the constant.
  const Eigen::MatrixXf& features(std::size_t layer) const { return activations_[layer]; }

  /// The caller's to fill before either gradient: the derivative of a scalar by each output.
  auto output_adjoint() { return adjoints_.back().col(0); }

  /// After forward: that scalar's gradient by the weights.
  void weight_gradient(const Network& network, Layers& gradient);

  /// After forward: that scalar's gradient by the inputs, rows × dimension.
  const Eigen::MatrixXf& input_gradient(const Network& network);

 private:
  void activate(std::size_t layer);
  void backward(const Network& network);

  Index points_;
  Index directions_;
  Layers activations_;  ///< each layer's input, with a last column of 1 for points and 0 for directions
  Layers sums_;         ///< each layer's output before the activation
  Layers adjoints_;     ///< the derivatives by sums_
  Eigen::MatrixXf input_gradient_;
};

}  // namespace sourcefit
