#include "sourcefit/network/network.h"

#include <algorithm>
#include <optional>

#include "product.h"
#include "sourcefit/base/error.h"
#include "sourcefit/base/parallel.h"
#include "sourcefit/network/batch.h"

namespace sourcefit {
namespace {

/// Adds one network's derivatives at a block of points to the columns of the jet that start at begin.
void add_jet(const Network& network, Batch& batch, int order, Index begin, Index size, Jet& jet) {
  const Index dimension = network.dimension();
  jet.value.segment(begin, size) += batch.forward(network).col(0).head(size).cast<double>();
  if (order == 0) return;
  if (order == 1) {
    batch.output_adjoint().setOnes();
    jet.gradient.middleCols(begin, size) += batch.input_gradient(network).transpose().cast<double>();
    return;
  }
  // The gradient of v·∇û is Hv by the point, and ∇û by the direction v.
  batch.output_adjoint().tail(size).setOnes();
  for (Index axis = 0; axis < dimension; ++axis) {
    batch.inputs().bottomRows(size).rowwise() = Eigen::RowVectorXf::Unit(dimension, axis);
    batch.forward(network);
    const auto& gradient = batch.input_gradient(network);
    jet.hessian.block(axis * dimension, begin, dimension, size) +=
        gradient.topRows(size).transpose().cast<double>();
    if (axis == 0)
      jet.gradient.middleCols(begin, size) += gradient.bottomRows(size).transpose().cast<double>();
  }
}

bool same_shape(const Network& one, const Network& other) {
  return std::ranges::equal(one.layers, other.layers, {}, &Eigen::MatrixXf::size, &Eigen::MatrixXf::size);
}

}  // namespace

Random random_stream(std::uint64_t seed, std::uint64_t purpose) {
  std::seed_seq words{seed, seed >> 32U, purpose};
  return Random(words);
}

void check_shape(int depth, int width, int members) {
  const auto check = [](const char* name, int value, int most) {
    if (value < 1 || value > most)
      throw InputError("the network's {} is {}; give a number from 1 to {}", name, value, most);
  };
  check("depth", depth, 16);
  check("width", width, 1024);
  check("number of members", members, 256);
}

Network random_network(const Eigen::MatrixXf& sites, int depth, int width, Random& random) {
  std::normal_distribution<float> normal;
  std::uniform_int_distribution<Index> any_site(0, sites.cols() - 1);
  Network network;
  Eigen::MatrixXf inputs = sites.transpose();
  for (int layer = 0; layer < depth; ++layer) {
    Eigen::MatrixXf weights(inputs.cols() + 1, width);
    for (float& weight : weights.reshaped()) weight = normal(random);
    Eigen::MatrixXf sums(inputs.rows(), width);
    multiply(inputs, weights.topRows(inputs.cols()), sums);
    for (int unit = 0; unit < width; ++unit) {
      const float bias = -sums(any_site(random), unit);
      weights(inputs.cols(), unit) = bias;
      sums.col(unit).array() += bias;
      const float reach = sums.col(unit).cwiseAbs().maxCoeff();
      const float scale = reach > 0 ? 2 / reach : 1;
      weights.col(unit) *= scale;
      sums.col(unit) *= scale;
    }
    inputs = sums.array().max(0.F).square();
    network.layers.push_back(std::move(weights));
  }
  network.layers.emplace_back(Eigen::MatrixXf::Zero(width + 1, 1));
  return network;
}

Layers zeros_like(const Network& network) {
  Layers zeros = network.layers;
  for (auto& layer : zeros) layer.setZero();
  return zeros;
}

std::vector<Network> scaled(std::vector<Network> networks, double factor) {
  if (factor == 0) return {};
  for (Network& network : networks) network.layers.back() *= static_cast<float>(factor);
  return networks;
}

std::vector<Network> blend(const std::vector<Network>& first, const std::vector<Network>& second,
                           double weight) {
  std::vector<Network> networks = scaled(first, 1 - weight);
  std::ranges::move(scaled(second, weight), std::back_inserter(networks));
  return networks;
}

Jet evaluate_sum(const std::vector<Network>& networks, const Eigen::MatrixXf& points, int order) {
  const Index dimension = points.rows();
  Jet jet{Vector::Zero(points.cols()), Matrix::Zero(order > 0 ? dimension : 0, points.cols()),
          Matrix::Zero(order > 1 ? dimension * dimension : 0, points.cols())};
  constexpr Index block_size = 240;  // a block stays in the second-level cache
  parallel_blocks(points.cols(), block_size, [&](Index begin, Index size) {
    std::optional<Batch> batch;
    for (std::size_t k = 0; k < networks.size(); ++k) {
      if (k == 0 || !same_shape(networks[k], networks[k - 1])) {
        batch.emplace(networks[k], size, order > 1 ? size : 0);
        batch->inputs().topRows(size) = points.middleCols(begin, size).transpose();
      }
      add_jet(networks[k], *batch, order, begin, size, jet);
    }
  });
  return jet;
}

}  // namespace sourcefit
