#include "sourcefit/priors/jumps.h"

#include <numeric>

namespace sourcefit {
namespace {

/// Averages each edge's value with the mean over its adjacent edges, which is isotropic.
Vector average_over_adjacent_edges(const JumpGraph& graph, const Vector& values) {
  Eigen::Matrix2Xd sums = Eigen::Matrix2Xd::Zero(2, graph.size);
  for (Index edge = 0; edge < values.size(); ++edge) {
    for (const int node : graph.edges[edge]) sums.col(node) += Eigen::Vector2d(values[edge], 1);
  }
  return Vector::NullaryExpr(values.size(), [&](Index edge) {
    const Eigen::Vector2d sum = sums.col(graph.edges[edge][0]) + sums.col(graph.edges[edge][1]);
    return (sum[0] / sum[1] + values[edge]) / 2;
  });
}

Vector average_over_parallel_edges(const JumpGraph& graph, const Vector& values) {
  return Vector::NullaryExpr(values.size(), [&](Index edge) {
    return (values[graph.parallel_edges[edge][0]] + 2 * values[edge] +
            values[graph.parallel_edges[edge][1]]) /
           4;
  });
}

}  // namespace

Vector JumpGraph::compute_jumps(const Vector& field) const {
  return Vector::NullaryExpr(std::ssize(edges),
                             [&](Index edge) { return field[edges[edge][1]] - field[edges[edge][0]]; });
}

Vector JumpGraph::apply_jump_transpose(const Vector& values) const {
  Vector loads = Vector::Zero(size);
  for (Index edge = 0; edge < values.size(); ++edge) {
    loads[edges[edge][0]] -= values[edge];
    loads[edges[edge][1]] += values[edge];
  }
  return loads;
}

Vector JumpGraph::apply_laplacian(const Vector& stiffness, const Vector& field) const {
  Vector loads = Vector::Zero(size);
  for (Index edge = 0; edge < stiffness.size(); ++edge) {
    const auto [from, to] = edges[edge];
    const double flux = stiffness[edge] * (field[to] - field[from]);
    loads[from] -= flux;
    loads[to] += flux;
  }
  return loads;
}

void JumpGraph::find_parallel_edges(const Points& positions) {
  constexpr double skew = 0.1;
  std::vector<int> starts(size + 2);
  for (const Edge& edge : edges) {
    for (const int node : edge) ++starts[node + 2];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<std::array<int, 2>> links(2 * edges.size());  // each node's neighbours, and the edges to them
  for (int edge = 0; edge < std::ssize(edges); ++edge) {
    for (const int end : {0, 1}) links[starts[edges[edge][end] + 1]++] = {edges[edge][1 - end], edge};
  }
  Eigen::Matrix3Xd padded_positions = Eigen::Matrix3Xd::Zero(3, size);
  padded_positions.topRows(positions.rows()) = positions;
  parallel_edges.resize(edges.size());
  for (int edge = 0; edge < std::ssize(edges); ++edge) {
    const auto [from, to] = edges[edge];
    const Eigen::Vector3d edge_vector = padded_positions.col(to) - padded_positions.col(from);
    const double tolerance = skew * edge_vector.squaredNorm();
    parallel_edges[edge] = {edge, edge};
    for (int link = starts[from], found = 0; link < starts[from + 1]; ++link) {
      const int corner = links[link][0];
      if (std::abs(edge_vector.dot(padded_positions.col(corner) - padded_positions.col(from))) > tolerance)
        continue;
      for (int next = starts[corner]; next < starts[corner + 1] && found < 2; ++next) {
        if ((padded_positions.col(links[next][0]) - padded_positions.col(corner) - edge_vector)
                .squaredNorm() < skew * tolerance)
          parallel_edges[edge][found++] = links[next][1];
      }
    }
  }
}

Vector compute_jump_precisions(const JumpGraph& graph, const Vector& squares, int smoothing_passes) {
  constexpr double power = 0.9;  // total variation has 0.5
  Vector pooled = squares / squares.mean();
  const Vector adjacent_means = average_over_adjacent_edges(graph, pooled);
  for (int pass = 0; pass < smoothing_passes; ++pass) pooled = average_over_parallel_edges(graph, pooled);
  for (Index edge = 0; edge < pooled.size(); ++edge) {
    if (smoothing_passes == 0 || graph.parallel_edges[edge][0] == edge) pooled[edge] = adjacent_means[edge];
  }
  const Vector variances = (power * pooled.array().log()).exp();
  return (variances / variances.mean()).cwiseMax(1e-6).cwiseInverse();
}

}  // namespace sourcefit
