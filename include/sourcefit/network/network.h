#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "sourcefit/base/types.h"

namespace sourcefit {

using Random = std::mt19937_64;

/// One matrix a layer, (inputs + 1) × outputs, with the biases in its last row.
using Layers = std::vector<Eigen::MatrixXf>;

/// Hidden layers with the activation max(t, 0)², then one linear output.
struct Network {
  Layers layers;

  Index dimension() const { return layers.front().rows() - 1; }
};

/// A function and its derivatives at some points.
struct Jet {
  Vector value;
  Matrix gradient;  ///< dimension × points, from order 1
  Matrix hessian;   ///< dimension² × points, from order 2
};

/// An independent stream of random numbers for each purpose, such as each member of an ensemble.
Random random_stream(std::uint64_t seed, std::uint64_t purpose);

/// Throws InputError unless an ensemble of this shape is within the limits.
void check_shape(int depth, int width, int members);

/// A network whose output is zero. Each unit has a random direction and its kink at one of the sites
/// (dimension × count), and is scaled on them, so that none is dead and none explodes at any depth.
Network random_network(const Eigen::MatrixXf& sites, int depth, int width, Random& random);

/// Zeros in the shape of the network's weights.
Layers zeros_like(const Network& network);

/// Networks whose sum is the factor times that of these; none if the factor is zero.
std::vector<Network> scaled(std::vector<Network> networks, double factor);

/// Networks whose sum is (1 − weight)·Σ first + weight·Σ second.
std::vector<Network> blend(const std::vector<Network>& first, const std::vector<Network>& second,
                           double weight);

/// The sum of the networks, with its exact derivatives up to the given order (0, 1 or 2).
Jet evaluate_sum(const std::vector<Network>& networks, const Eigen::MatrixXf& points, int order);

}  // namespace sourcefit
