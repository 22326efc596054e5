#include "sourcefit/priors/parametric_source.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace sourcefit {

namespace {

/// Returns, in increasing order, the nodes connected to `start` through nodes for which `is_candidate` is
/// true.
std::vector<int> find_connected_nodes(const ParameterMesh& nodes, int start,
                                      Eigen::Array<bool, Eigen::Dynamic, 1> is_candidate) {
  // A branchless breadth-first search: each node is written, and `count` advances only for a candidate.
  std::vector<int> reached(is_candidate.size() + 1, start);
  const Eigen::Array<bool, Eigen::Dynamic, 1> was_candidate = is_candidate;
  is_candidate[start] = false;
  for (Index next = 0, count = 1; next < count; ++next) {
    for (SparseMatrix::InnerIterator entry(nodes.mass, reached[next]); entry; ++entry) {
      reached[count] = entry.index();
      count += static_cast<Index>(std::exchange(is_candidate[entry.index()], false));
    }
  }
  Index count = 0;
  for (int node = 0; node < is_candidate.size(); ++node) {
    reached[count] = node;
    count += static_cast<Index>(was_candidate[node] != is_candidate[node] || node == start);
  }
  reached.resize(count);
  return reached;
}

}  // namespace

ParametricSource::ParametricSource(double strength, const Vector& centre, double width)
    : parameters(Vector::Zero(count_parameters(centre.size()))), dimension(centre.size()) {
  parameters.head(dimension + 2) << strength, centre, std::log(width);
}

Eigen::Matrix3d ParametricSource::compute_covariance() const {
  // An orthogonal basis of the symmetric matrices with no trace, so that no direction is favoured.
  Eigen::Matrix<double, 5, 1> t = Eigen::Matrix<double, 5, 1>::Zero();
  t.head(count_anisotropy_parameters(dimension)) =
      parameters.segment(get_anisotropy_index(), count_anisotropy_parameters(dimension));
  const double axial = t[2] * std::numbers::inv_sqrt3;
  Eigen::Matrix3d anisotropy;
  anisotropy << t[0] + axial, t[1], t[3], t[1], axial - t[0], t[4], t[3], t[4], -2 * axial;
  constexpr int squarings = 6;
  anisotropy /= 1 << squarings;
  Eigen::Matrix3d result = Eigen::Matrix3d::Identity() + anisotropy + anisotropy * anisotropy / 2;
  for (int squaring = 0; squaring < squarings; ++squaring) result = (result * result).eval();
  result = std::exp(2 * parameters[get_width_index()]) * result +
           min_resolved_width * min_resolved_width * Eigen::Matrix3d::Identity();
  result.diagonal().tail(3 - dimension).setOnes();
  return result;
}

void ParametricSource::clamp_to_mesh(const ParameterMesh& nodes) {
  Eigen::ArrayXd squares = Eigen::ArrayXd::Zero(nodes.count());
  for (Index axis = 0; axis < dimension; ++axis)
    squares += (nodes.positions.row(axis).array() - get_centre()[axis]).square();
  Index nearest = 0;
  const double distance = std::sqrt(squares.minCoeff(&nearest));
  const double spacing = nodes.spacing[nearest];
  // `min_resolved_width` is updated with hysteresis, since every change moves the optimum.
  if (min_resolved_width < 0.3 * spacing || min_resolved_width > 0.8 * spacing)
    min_resolved_width = 0.5 * spacing;
  double& log_width = parameters[get_width_index()];
  log_width = std::clamp(log_width, std::log(0.3 * min_resolved_width),
                         std::log(std::max(0.4 * nodes.diameter, min_resolved_width)));
  const double max_distance = std::max(2 * min_resolved_width, std::exp(log_width));
  if (distance > max_distance)
    get_centre() += (1 - max_distance / distance) * (nodes.positions.col(nearest) - get_centre());
  auto anisotropy = parameters.segment(get_anisotropy_index(), count_anisotropy_parameters(dimension));
  anisotropy = anisotropy.cwiseMax(-3).cwiseMin(3);
  const double max_log_power = std::max(0.0, log_width - std::log(1.4 * min_resolved_width));
  parameters[get_profile_index()] = std::clamp(parameters[get_profile_index()], -0.6, max_log_power);
}

std::vector<ParametricSource> free_shape_parameters(std::vector<ParametricSource> sources) {
  for (ParametricSource& source : sources) source.is_isotropic = source.is_gaussian = false;
  return sources;
}

Matrix DiscretisedSource::expand_derivatives(Index width) const {
  Matrix rows = Matrix::Zero(derivatives.cols(), width);
  rows(Eigen::all, nodes) = derivatives.transpose();
  return rows;
}

DiscretisedSource discretise_source(const ParametricSource& source, const ParameterMesh& nodes) {
  constexpr double cutoff_exponent = 11;  // truncates the source at 2e-5 of its peak
  constexpr double difference_step = 1e-6;
  const Index dimension = source.dimension;
  const double power = std::exp(source.parameters[source.get_profile_index()]);
  const auto compute_whitening = [&](const ParametricSource& shape) -> Matrix {
    return Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d>(shape.compute_covariance())
        .operatorInverseSqrt()
        .topLeftCorner(dimension, dimension);
  };
  const Matrix whitening = compute_whitening(source);
  // One point per row, so that the sums over axes vectorise.
  const Matrix all_offsets = (nodes.positions.colwise() - source.get_centre()).transpose();
  const Matrix all_whitened_offsets = all_offsets.lazyProduct(whitening);
  const Eigen::ArrayXd all_squares = source.is_rectangular
                                         ? all_whitened_offsets.cwiseAbs2().rowwise().maxCoeff().eval()
                                         : all_whitened_offsets.rowwise().squaredNorm().eval();
  DiscretisedSource discretised;
  all_squares.minCoeff(&discretised.peak_node);
  discretised.nodes = find_connected_nodes(
      nodes, discretised.peak_node,
      all_squares / 2 <=
          std::pow(source.has_heavy_tails ? 2 * std::exp(cutoff_exponent / 2) : cutoff_exponent, 1 / power));

  // The exponent is a sum of powers: one per axis for a rectangular source, and otherwise a single one.
  const Matrix offsets = all_offsets(discretised.nodes, Eigen::all);
  const Eigen::ArrayXXd whitened_offsets = all_whitened_offsets(discretised.nodes, Eigen::all);
  const Eigen::ArrayXXd squares =
      ((source.is_rectangular ? whitened_offsets.square().eval()
                              : Eigen::ArrayXXd(whitened_offsets.square().rowwise().sum())) /
       2)
          .max(1e-12);
  const Eigen::ArrayXXd logarithms = squares.log();
  Eigen::ArrayXXd powers = (power * logarithms).min(300).max(-300).exp();
  Eigen::ArrayXd exponents = powers.rowwise().sum();
  if (source.has_heavy_tails) {
    powers.colwise() /= 1 + exponents / 2;  // the chain rule's factor
    exponents = 2 * (1 + exponents / 2).log();
  }
  const Vector volumes = nodes.volumes(discretised.nodes);
  Vector shape = (exponents.minCoeff() - exponents).exp();
  shape /= shape.dot(volumes);

  // The derivatives of the exponent first; those of the normalised shape follow from them.
  Matrix& derivatives = discretised.derivatives;
  derivatives.resize(shape.size(), source.parameters.size());
  const Matrix exponent_gradients =
      whitened_offsets *
      (power * powers / squares).eval().replicate(1, dimension / squares.cols());  // with respect to ξ
  derivatives.middleCols(1, dimension) = -exponent_gradients.lazyProduct(whitening);
  for (Index index = source.get_width_index(); index < source.get_profile_index(); ++index) {
    ParametricSource perturbed = source;
    perturbed.parameters[index] += difference_step;
    const Matrix change = (compute_whitening(perturbed) - whitening) / difference_step;
    derivatives.col(index) =
        offsets.lazyProduct(change).eval().cwiseProduct(exponent_gradients).rowwise().sum();
  }
  derivatives.col(source.get_profile_index()) = power * (powers * logarithms).rowwise().sum();
  derivatives.col(0) = shape;
  for (Index index = 1; index < derivatives.cols(); ++index) {
    const double mean = derivatives.col(index).cwiseProduct(shape).dot(volumes);
    derivatives.col(index) = shape.array() * (mean - derivatives.col(index).array());
  }
  return discretised;
}

}  // namespace sourcefit
