#pragma once

#include <vector>

#include "sourcefit/network/network.h"

namespace sourcefit {

/// The kinds of part in a function's analysis of variance.
enum class BasisKind { linear, square, curve, ripple, product, surface, joint };
inline constexpr int family_count = 7;

/// Fixed combinations of ReQU units of a few inputs, whose coefficients share one prior variance.
struct Part {
  BasisKind family;
  std::vector<Index> inputs;
  Matrix units;        ///< units × (inputs + 1): weights, then the bias
  Matrix combination;  ///< units × features
};

enum class Style {
  plain,  ///< additive parts and products
  rich,   ///< smooth interactions too
  level,  ///< curves with no slope at either end: the zero flux that SDORE's theory assumes
};

/// The hidden layer of a wide, shallow network on [−1, 1]^d, and the features that are made from it.
class SplineBasis {
 public:
  /// The inputs are in order of importance, and the later ones get fewer parts. So many of a curve's longest
  /// waves get a variance of their own, so that a smooth function need not pay for ripples.
  SplineBasis(Index dimension, Style style, Index long_waves);

  const std::vector<Part>& parts() const { return parts_; }
  Index size() const { return size_; }

  /// size × points.
  Matrix features(const Eigen::MatrixXf& points) const;

  /// The features' derivatives by one input.
  Matrix slopes(const Eigen::MatrixXf& points, Index input) const;

  /// The network that equals constant + coefficients·features.
  Network network(const Vector& coefficients, double constant) const;

 private:
  void add(Part part, std::vector<Index> inputs);

  Index dimension_;
  Index size_ = 0;
  std::vector<Part> parts_;
};

}  // namespace sourcefit
