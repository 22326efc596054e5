#include "sourcefit/network/loss.h"

#include <cmath>

namespace sourcefit {
namespace {

/// Radius of the simplex. The pointwise Δû jumps at the kinks, so its gradient by the weights would miss
/// their motion; the flux through a small simplex does not.
constexpr float radius = 0.003F;

constexpr Index stock_size = 509;  // prime, so that a point meets many directions

/// Unit vectors to the corners of regular simplices in random attitudes, a row each.
Eigen::MatrixXf random_simplices(Index dimension, Random& random) {
  std::normal_distribution<float> normal;
  const Index corners = dimension + 1;
  Eigen::MatrixXf stock(stock_size * corners, dimension);
  for (Index simplex = 0; simplex < stock_size; ++simplex) {
    // The rows of an orthonormal basis of the vectors that sum to zero are such corners.
    auto basis = stock.middleRows(simplex * corners, corners);
    for (Index k = 0; k < dimension; ++k) {
      for (float& entry : basis.col(k)) entry = normal(random);
      basis.col(k).array() -= basis.col(k).mean();
      for (Index j = 0; j < k; ++j) basis.col(k) -= basis.col(j).dot(basis.col(k)) * basis.col(j);
      basis.col(k).normalize();
    }
  }
  return stock.rowwise().normalized();
}

Eigen::MatrixXf random_directions(Index dimension, Random& random) {
  const float entry = 1 / std::sqrt(static_cast<float>(dimension));
  return Eigen::MatrixXf::NullaryExpr(stock_size, dimension, [&] { return random() % 2 ? entry : -entry; });
}

Index random_start(Index count, Random& random) {
  return std::uniform_int_distribution<Index>(0, std::max<Index>(count - 1, 0))(random);
}

Index advance(Index& cursor, Index count) { return cursor = cursor + 1 < count ? cursor + 1 : 0; }

/// 1/count, the weight of one of the terms of a mean.
float share(Index count) { return 1 / static_cast<float>(std::max<Index>(count, 1)); }

void add_weight_penalties(const Network& network, const Terms& factors, Terms& terms, Layers& gradient) {
  for (std::size_t layer = 0; factors.size > 0 && layer < gradient.size(); ++layer) {
    const auto weights = network.layers[layer].topRows(gradient[layer].rows() - 1);
    terms.size += weights.squaredNorm();
    gradient[layer].topRows(weights.rows()) += static_cast<float>(2 * factors.size) * weights;
  }
  for (Index input = 0; factors.inputs > 0 && input < network.dimension(); ++input) {
    const auto weights = network.layers.front().row(input);
    const float length = std::sqrt(weights.squaredNorm() + 1e-6F);
    terms.inputs += length;
    gradient.front().row(input) += static_cast<float>(factors.inputs) / length * weights;
  }
}

}  // namespace

SobolevLoss::SobolevLoss(const TrainingSet& data, const Network& shape, BatchSize size, Random& random)
    : data_(data),
      size_(size),
      corners_(size.curvature ? shape.dimension() + 1 : 1),
      probes_(size.boundary + corners_ * size.unlabelled),
      batch_(shape, size.labelled + probes_, probes_),
      directions_((size.curvature ? random_simplices : random_directions)(shape.dimension(), random)),
      values_(size.labelled),
      weights_(size.labelled),
      boundary_factors_(size.boundary),
      boundary_targets_(size.boundary),
      guesses_(Eigen::ArrayXf::Constant(probes_, std::numeric_limits<float>::quiet_NaN())),
      residuals_(size.labelled + probes_),
      next_labelled_(random_start(data.labelled.cols(), random)),
      next_unlabelled_(random_start(data.unlabelled.cols(), random)),
      next_boundary_(random_start(data.boundary.cols(), random)) {}

void SobolevLoss::draw() {
  auto inputs = batch_.inputs();
  auto points = inputs.middleRows(size_.labelled, probes_);
  auto directions = inputs.bottomRows(probes_);
  const bool guessed = data_.unlabelled_guesses.size() > 0;
  for (Index row = 0; row < size_.labelled; ++row) {
    const Index k = advance(next_labelled_, data_.labelled.cols());
    inputs.row(row) = data_.labelled.col(k);
    values_[row] = data_.values[k];
    weights_[row] = data_.weights[k];
  }
  for (Index row = 0; row < size_.boundary; ++row) {
    const Index k = advance(next_boundary_, data_.boundary.cols());
    points.row(row) = data_.boundary.col(k);
    directions.row(row) = data_.boundary_directions.col(k);
    boundary_factors_[row] = data_.boundary_factors[k];
    boundary_targets_[row] = data_.boundary_targets[k];
    if (guessed) guesses_[row] = data_.boundary_guesses[k];
  }
  for (Index row = size_.boundary; row < probes_; row += corners_) {
    const Index k = advance(next_unlabelled_, data_.unlabelled.cols());
    const auto corners = directions_.middleRows(corners_ * advance(next_direction_, stock_size), corners_);
    directions.middleRows(row, corners_) = corners;
    points.middleRows(row, corners_) =
        ((size_.curvature ? radius : 0) * corners).rowwise() + data_.unlabelled.col(k).transpose();
    if (guessed) guesses_.segment(row, corners_) = data_.unlabelled_guesses[k];
  }
}

Terms SobolevLoss::evaluate(const Network& network, const Terms& factors, Layers& gradient, float limit) {
  const auto outputs = batch_.forward(network).col(0).array();
  const auto probed = outputs.segment(size_.labelled, probes_);
  const auto slopes = outputs.tail(probes_);
  auto adjoints = batch_.output_adjoint().array();
  auto probed_adjoints = adjoints.segment(size_.labelled, probes_);
  auto slope_adjoints = adjoints.tail(probes_);
  const auto twice = [](double factor, Index count) { return static_cast<float>(2 * factor) * share(count); };
  Terms terms;

  auto misses = residuals_.head(size_.labelled);
  misses = outputs.head(size_.labelled) - values_;
  const auto squares = weights_ * misses.square();
  const auto trust = (squares / (limit * limit)).max(1.F).inverse();
  terms.misfit = (squares * trust).mean();
  terms.noise = (squares * trust.square()).mean();
  adjoints.head(size_.labelled) = twice(1, size_.labelled) * weights_ * misses * trust;

  auto strays = residuals_.head(probes_);
  strays = guesses_.isNaN().select(0.F, probed - guesses_);
  terms.guesses = strays.square().sum() * share(probes_);
  probed_adjoints = twice(factors.guesses, probes_) * strays;

  auto defects = residuals_.head(size_.boundary);
  defects = boundary_factors_ * probed.head(size_.boundary) + slopes.head(size_.boundary) - boundary_targets_;
  terms.boundary = defects.square().sum() * share(size_.boundary);
  slope_adjoints.head(size_.boundary) = twice(factors.boundary, size_.boundary) * defects;
  probed_adjoints.head(size_.boundary) += boundary_factors_ * slope_adjoints.head(size_.boundary);

  // Over unit directions v, the mean of (v·∇û)² is |∇û|²/d, and that of v·∇û(z + hv) is hΔû/d.
  const auto dimension = static_cast<float>(network.dimension());
  const Index inner = probes_ - size_.boundary;
  terms.gradient = dimension * slopes.tail(inner).square().sum() * share(inner);
  slope_adjoints.tail(inner) = dimension * twice(factors.gradient, inner) * slopes.tail(inner);
  const float to_laplacian = dimension * share(corners_) / radius;
  for (Index row = size_.boundary; size_.curvature && row < probes_; row += corners_) {
    const float laplacian = to_laplacian * slopes.segment(row, corners_).sum();
    terms.curvature += laplacian * laplacian * share(size_.unlabelled);
    slope_adjoints.segment(row, corners_) +=
        twice(factors.curvature, size_.unlabelled) * to_laplacian * laplacian;
  }

  batch_.weight_gradient(network, gradient);
  add_weight_penalties(network, factors, terms, gradient);
  return terms;
}

}  // namespace sourcefit
