#include "sourcefit/base/neighbours.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "sourcefit/base/extent.h"
#include "sourcefit/base/parallel.h"

namespace sourcefit {
namespace {

/// A k-d tree in one array: the middle entry of a range splits it.
class Tree {
 public:
  using Found = std::vector<std::pair<double, int>>;  // squared distance and point, nearest first

  explicit Tree(const Points& points) : points_(points), order_(points.cols()), splits_(points.cols()) {
    std::iota(order_.begin(), order_.end(), 0);
    build(0, points.cols());
  }

  /// Improves `found` by the points in a range whose index is below `limit`.
  void search(Index begin, Index end, int point, int limit, Found& found) const {
    const Index middle = (begin + end) / 2;
    if (begin == end || splits_[middle].first_point >= limit) return;
    const int other = order_[middle];
    const double square = (points_.col(other) - points_.col(point)).squaredNorm();
    if (other < limit && other != point && square < found.back().first) {
      found.back() = {square, other};
      std::ranges::inplace_merge(found, found.end() - 1);
    }
    const double beyond = points_(splits_[middle].axis, point) - points_(splits_[middle].axis, other);
    for (const bool is_lower : {beyond < 0, beyond >= 0}) {
      search(is_lower ? begin : middle + 1, is_lower ? middle : end, point, limit, found);
      if (beyond * beyond >= found.back().first) return;
    }
  }

 private:
  struct Split {
    Index axis = 0;
    int first_point = 0;  ///< the lowest index in its range
  };

  void build(Index begin, Index end) {
    if (begin == end) return;
    const Index middle = (begin + end) / 2;
    const auto members = order_.segment(begin, end - begin);
    Split& split = splits_[middle];
    split.first_point = members.minCoeff();
    extent_of(points_(Eigen::all, members)).maxCoeff(&split.axis);
    std::nth_element(
        order_.begin() + begin, order_.begin() + middle, order_.begin() + end,
        [&](int left, int right) { return points_(split.axis, left) < points_(split.axis, right); });
    build(begin, middle);
    build(middle + 1, end);
  }

  const Points& points_;
  IndexVector order_;
  std::vector<Split> splits_;
};

}  // namespace

IndexMatrix nearest_neighbours(const Points& points, int count, Among among) {
  const Tree tree(points);
  IndexMatrix neighbours(count, points.cols());
  parallel_blocks(points.cols(), 512, [&](Index begin, Index size) {
    for (auto point = static_cast<int>(begin); point < begin + size; ++point) {
      Tree::Found found(count, {std::numeric_limits<double>::infinity(), -1});
      tree.search(0, points.cols(), point, among == Among::all ? static_cast<int>(points.cols()) : point,
                  found);
      std::ranges::transform(found, neighbours.col(point).begin(), &Tree::Found::value_type::second);
    }
  });
  return neighbours;
}

}  // namespace sourcefit
