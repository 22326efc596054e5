#include "neighbour_means.h"

#include <algorithm>
#include <limits>

#include "sourcefit/base/extent.h"
#include "sourcefit/base/parallel.h"

namespace sourcefit {
namespace {

constexpr std::size_t neighbourhood = 7;  // a node and its six nearest
constexpr Index most_nodes = 8192;
constexpr Index most_sweeps = 200;

Eigen::Vector4f padded(const Eigen::MatrixXf& points, Index k) {
  Eigen::Vector4f point = Eigen::Vector4f::Zero();
  for (Index axis = 0; axis < points.rows(); ++axis) point[axis] = points(axis, k);
  return point;
}

template <typename Task>
void for_each_index(Index count, const Task& task) {
  parallel_blocks(count, 1024, [&](Index begin, Index size) {
    for (Index k = begin; k < begin + size; ++k) task(k);
  });
}

}  // namespace

// Walks both ways along the sorted axis, until that coordinate alone is too far.
template <std::size_t count>
std::array<Index, count> NeighbourMeans::nearest(const Eigen::Vector4f& point) const {
  const auto along = [&](const Eigen::Vector4f& node) { return node[axis_]; };
  const Index start = std::ranges::lower_bound(nodes_, point[axis_], {}, along) - nodes_.begin();
  std::array<std::pair<float, Index>, count> best;
  best.fill({std::numeric_limits<float>::infinity(), 0});
  for (const Index step : {1, -1}) {
    for (Index k = step > 0 ? start : start - 1; k >= 0 && k < std::ssize(nodes_); k += step) {
      const float offset = nodes_[k][axis_] - point[axis_];
      if (offset * offset > best.back().first) break;
      const float distance = (nodes_[k] - point).squaredNorm();
      if (distance >= best.back().first) continue;
      best.back() = {distance, k};
      std::ranges::sort(best);
    }
  }
  std::array<Index, count> indices{};
  std::ranges::transform(best, indices.begin(), &std::pair<float, Index>::second);
  return indices;
}

NeighbourMeans::NeighbourMeans(const Eigen::MatrixXf& labelled, const Vector& values,
                               const Eigen::MatrixXf& unlabelled) {
  const Index count = std::min(unlabelled.cols(), most_nodes);
  extent_of(unlabelled).maxCoeff(&axis_);
  for (Index k = 0; k < count; ++k) nodes_.push_back(padded(unlabelled, k));
  std::ranges::sort(nodes_, {}, [&](const Eigen::Vector4f& node) { return node[axis_]; });
  std::vector<std::array<Index, neighbourhood>> neighbours(count);
  for_each_index(count, [&](Index node) { neighbours[node] = nearest<neighbourhood>(nodes_[node]); });

  // Each node holds a sum of readings and their number. Both diffuse, and their ratio is a local mean.
  Eigen::Matrix2Xd sums = Eigen::Matrix2Xd::Zero(2, count);
  for (Index k = 0; k < std::min(labelled.cols(), most_nodes); ++k)
    sums.col(nearest<1>(padded(labelled, k))[0]) += Eigen::Vector2d(values[k], 1);
  Eigen::Matrix2Xd next = sums;
  for (Index sweep = 0; sweep < std::min(2 + count / labelled.cols(), most_sweeps); ++sweep) {
    for (Index node = 0; node < count; ++node)
      next.col(node) = sums(Eigen::all, neighbours[node]).rowwise().mean();
    sums.swap(next);
  }
  means_ = (sums.row(0).array() / sums.row(1).array()).cast<float>();
}

Eigen::VectorXf NeighbourMeans::operator()(const Eigen::MatrixXf& points) const {
  Eigen::VectorXf guesses(points.cols());
  for_each_index(points.cols(), [&](Index k) { guesses[k] = means_[nearest<1>(padded(points, k))[0]]; });
  return guesses;
}

}  // namespace sourcefit
