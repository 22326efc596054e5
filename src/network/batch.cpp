#include "sourcefit/network/batch.h"

#include "product.h"

namespace sourcefit {

Batch::Batch(const Network& shape, Index points, Index directions)
    : points_(points), directions_(directions), input_gradient_(points + directions, shape.dimension()) {
  for (const auto& weights : shape.layers) {
    auto& activation = activations_.emplace_back(Eigen::MatrixXf::Zero(points + directions, weights.rows()));
    activation.col(weights.rows() - 1).head(points).setOnes();
    sums_.emplace_back(points + directions, weights.cols());
    adjoints_.emplace_back(Eigen::MatrixXf::Zero(points + directions, weights.cols()));
  }
}

// With z₊ = max(z, 0), a value becomes z₊² and its derivative ż becomes 2z₊ż.
void Batch::activate(std::size_t layer) {
  for (Index unit = 0; unit < sums_[layer].cols(); ++unit) {
    const auto sum = sums_[layer].col(unit).array();
    auto activation = activations_[layer + 1].col(unit).array();
    activation.head(points_) = sum.head(points_).max(0.F).square();
    activation.tail(directions_) =
        2 * sum.segment(points_ - directions_, directions_).max(0.F) * sum.tail(directions_);
  }
}

const Eigen::MatrixXf& Batch::forward(const Network& network) {
  const std::size_t last = network.layers.size() - 1;
  for (std::size_t layer = 0; layer < last; ++layer) {
    multiply(activations_[layer], network.layers[layer], sums_[layer]);
    activate(layer);
  }
  sums_[last].col(0).noalias() = activations_[last] * network.layers[last].col(0);
  return sums_[last];
}

void Batch::backward(const Network& network) {
  const std::size_t last = network.layers.size() - 1;
  const Index first_directed = points_ - directions_;
  for (std::size_t layer = last; layer-- > 0;) {
    const auto above = network.layers[layer + 1].topRows(sums_[layer].cols());
    if (layer + 1 < last) multiply(adjoints_[layer + 1], above, adjoints_[layer], Transpose::right);
    for (Index unit = 0; unit < sums_[layer].cols(); ++unit) {
      if (layer + 1 == last) adjoints_[layer].col(unit) = above(unit, 0) * output_adjoint();
      const float* sum = sums_[layer].col(unit).data();
      float* adjoint = adjoints_[layer].col(unit).data();
      adjoints_[layer].col(unit).head(first_directed).array() *=
          2 * sums_[layer].col(unit).head(first_directed).array().max(0.F);
      // The derivative 2z₊ż depends on the point's z as well as on ż.
#pragma GCC ivdep
      for (Index point = first_directed; point < points_; ++point) {
        const Index direction = point + directions_;
        const float gate = sum[point] > 0 ? 2.F : 0.F;
        adjoint[point] = gate * (sum[point] * adjoint[point] + sum[direction] * adjoint[direction]);
        adjoint[direction] *= gate * sum[point];
      }
    }
  }
}

void Batch::weight_gradient(const Network& network, Layers& gradient) {
  backward(network);
  const std::size_t last = gradient.size() - 1;
  for (std::size_t layer = 0; layer < last; ++layer)
    multiply(activations_[layer], adjoints_[layer], gradient[layer], Transpose::left);
  gradient[last].col(0).noalias() = activations_[last].transpose() * output_adjoint();
}

const Eigen::MatrixXf& Batch::input_gradient(const Network& network) {
  backward(network);
  multiply(adjoints_.front(), network.layers.front().topRows(network.dimension()), input_gradient_,
           Transpose::right);
  return input_gradient_;
}

}  // namespace sourcefit
