#include "box_tree.h"

#include <boost/geometry/algorithms/intersects.hpp>
#include <boost/geometry/geometries/box.hpp>
#include <boost/geometry/geometries/point.hpp>
#include <boost/geometry/index/rtree.hpp>
#include <boost/geometry/strategies/strategies.hpp>
#include <boost/iterator/function_output_iterator.hpp>

#include "simplex.h"
#include "sourcefit/base/extent.h"
#include "sourcefit/base/parallel.h"

namespace sourcefit {

namespace geometry = boost::geometry;

/// An R-tree in single precision on the unit cube.
struct BoxTree::Tree {
  using Corner = geometry::model::point<float, 3, geometry::cs::cartesian>;
  using SmallBox = geometry::model::box<Corner>;
  using Entry = std::pair<SmallBox, int>;

  Corner corner(const Eigen::Vector3d& point) const {
    const Eigen::Vector3f at = ((point - origin) * scale).cast<float>();
    return {at[0], at[1], at[2]};
  }
  SmallBox scaled(const Box& box) const { return {corner(box.min()), corner(box.max())}; }

  Eigen::Vector3d origin;
  double scale = 1;
  geometry::index::rtree<Entry, geometry::index::linear<8>> entries;
};

BoxTree::BoxTree(const Points& nodes, Index count, const std::function<Box(Index)>& box_of)
    : tree_(std::make_unique<Tree>()) {
  const double diameter = extent_of(nodes).norm();
  tree_->origin = in_space(nodes.rowwise().minCoeff());
  tree_->scale = 1 / diameter;
  std::vector<Tree::Entry> entries(count);
  parallel_blocks(count, block_size, [&](Index begin, Index size) {
    for (Index k = begin; k < begin + size; ++k)
      entries[k] = {tree_->scaled(widened(box_of(k), 3e-7 * diameter)), static_cast<int>(k)};
  });
  tree_->entries = decltype(tree_->entries)(entries);
}

BoxTree::~BoxTree() = default;

void BoxTree::visit(const Box& box, const std::function<void(int)>& visit) const {
  tree_->entries.query(
      geometry::index::intersects(tree_->scaled(box)),
      boost::make_function_output_iterator([&](const Tree::Entry& entry) { visit(entry.second); }));
}

BoxTree::Box bounding_box(const Points& nodes, const Eigen::Ref<const IndexVector>& simplex) {
  BoxTree::Box box;
  for (const int node : simplex) box.extend(in_space(nodes.col(node)));
  return box;
}

}  // namespace sourcefit
