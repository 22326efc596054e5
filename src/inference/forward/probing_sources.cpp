#include "probing_sources.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace sourcefit {
namespace {

/// The nodes within the bounding box of some sensors.
struct Cluster {
  std::vector<int> nodes;
  double volume = 0;
  Index axis = 0;
  double cut = 0;
  double priority = 0;  ///< sensors·radius⁴: the squared signal of a unit source on the cluster

  bool operator<(const Cluster& other) const { return priority < other.priority; }
};

Cluster make_cluster(const ParameterMesh& nodes, const Vector& sensor_counts, std::vector<int> members) {
  // A small bias breaks the ties of a regular mesh independently of rounding.
  constexpr double bias_fraction = 1e-5;
  std::vector<int> observed;
  std::ranges::copy_if(members, std::back_inserter(observed),
                       [&](int node) { return sensor_counts[node] > 0; });
  if (observed.empty()) return {};
  const Points positions = nodes.positions(Eigen::all, observed);
  const Vector mass = sensor_counts(observed);
  const Vector mean = positions * mass / mass.sum();
  const Vector spread = (positions.colwise() - mean).cwiseAbs2() * mass / mass.sum();
  const double margin = bias_fraction * nodes.spacing[observed[0]];
  const Eigen::ArrayXd lower = positions.rowwise().minCoeff().array() - margin;
  const Eigen::ArrayXd upper = positions.rowwise().maxCoeff().array() + margin;
  std::erase_if(members, [&](int node) {
    return (nodes.positions.col(node).array() < lower).any() ||
           (nodes.positions.col(node).array() > upper).any();
  });

  Cluster cluster;
  cluster.volume = nodes.volumes(members).sum();
  cluster.nodes = std::move(members);
  spread.cwiseProduct(Vector::LinSpaced(spread.size(), 1, 1 + bias_fraction)).maxCoeff(&cluster.axis);
  cluster.cut = mean[cluster.axis] + bias_fraction * std::sqrt(spread[cluster.axis]);
  if (cluster.cut < upper[cluster.axis] - 2 * margin)
    cluster.priority = mass.sum() * std::pow(spread.sum(), 2);
  return cluster;
}

/// One source for each connected component, then one of zero integral for each bisection.
ProbingSources make_cluster_sources(const ForwardMap& forward, const Vector& sensor_counts, Index size) {
  const ParameterMesh& nodes = forward.get_nodes();
  constexpr double sensors_per_box = 12;  // fewer would leave most of a cluster's region outside its box
  std::vector<std::vector<int>> pieces(forward.get_discretisation().get_geometry().pieces.count);
  for (int node = 0; node < nodes.count(); ++node)
    pieces[forward.get_subdomain_indices()[node]].push_back(node);
  ProbingSources result{Matrix::Zero(size + std::ssize(pieces), forward.get_unknowns().size()), 0};
  std::vector<Cluster> heap;
  Index row = 0;
  const auto add = [&](Cluster cluster, double sign) {
    result.unknowns(row, cluster.nodes) =
        Eigen::RowVectorXd::Constant(std::ssize(cluster.nodes), sign / cluster.volume);
    heap.push_back(std::move(cluster));
    std::push_heap(heap.begin(), heap.end());
  };
  for (std::vector<int>& subdomain : pieces) {
    Cluster root = make_cluster(nodes, sensor_counts, std::move(subdomain));
    if (root.nodes.empty()) continue;
    result.occupied_volume += root.volume;
    add(std::move(root), 1);
    ++row;
  }
  for (; row < result.unknowns.rows() && heap.front().priority > 0; ++row) {
    std::pop_heap(heap.begin(), heap.end());
    Cluster parent = std::move(heap.back());
    heap.pop_back();
    const auto middle = std::stable_partition(parent.nodes.begin(), parent.nodes.end(), [&](int node) {
      return nodes.positions(parent.axis, node) < parent.cut;
    });
    Cluster below = make_cluster(nodes, sensor_counts, {parent.nodes.begin(), middle});
    Cluster above = make_cluster(nodes, sensor_counts, {middle, parent.nodes.end()});
    if (sensor_counts(parent.nodes).sum() > 2 * sensors_per_box) {
      result.occupied_volume -= parent.volume - below.volume - above.volume;
    }
    add(std::move(below), 1);
    add(std::move(above), -1);
  }
  result.unknowns.conservativeResize(row, Eigen::NoChange);
  result.cluster_count = row;
  return result;
}

/// Gaussian boundary values, with centres from farthest-point sampling of the unknown boundary.
Matrix make_boundary_gaussians(const ForwardMap& forward, Index size) {
  const ParameterMesh& nodes = forward.get_nodes();
  const Points positions = nodes.positions(Eigen::all, forward.get_unknown_boundary());
  const double requested_count = 3 * std::pow(size, 1 - 1.0 / nodes.dimension);
  Matrix squares(std::min(positions.cols(), static_cast<Index>(requested_count)), positions.cols());
  if (squares.size() == 0) return squares;
  // Each centre is the node furthest from those before it.
  const Vector bias = Vector::LinSpaced(positions.cols(), 1, 1.01);
  Vector nearest = Vector::Constant(positions.cols(), std::numeric_limits<double>::max() / 2);
  double squared_gap = 0;
  for (auto row : squares.rowwise()) {
    Index centre = 0;
    squared_gap = nearest.cwiseProduct(bias).maxCoeff(&centre);
    row = (positions.colwise() - positions.col(centre)).colwise().squaredNorm();
    nearest = nearest.cwiseMin(row.transpose());
  }
  return (-squares / (3 * squared_gap)).array().max(-60).exp();
}

}  // namespace

ProbingSources make_probing_sources(const ForwardMap& forward, const Vector& sensor_counts, Index size) {
  constexpr Index max_patch_count = 400;
  const Unknowns& unknowns = forward.get_unknowns();
  ProbingSources result = make_cluster_sources(forward, sensor_counts, size);
  const Matrix gaussians = make_boundary_gaussians(forward, size);
  const Index patches = std::min(unknowns.patches.size, max_patch_count);
  Matrix others = Matrix::Zero(patches + gaussians.rows(), unknowns.size());
  others.block(0, unknowns.patches.end() - patches, patches, patches).setIdentity();
  others.block(patches, unknowns.boundary.first, gaussians.rows(), gaussians.cols()) = gaussians;
  if (others.rows() > 0) result.unknowns = stacked(result.unknowns, others);
  return result;
}

}  // namespace sourcefit
