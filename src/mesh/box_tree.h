#pragma once

#include <Eigen/Geometry>
#include <functional>
#include <memory>

#include "sourcefit/mesh/mesh.h"

namespace sourcefit {

/// A search tree of axis-parallel boxes. It may find a few more than meet the query.
class BoxTree {
 public:
  using Box = Eigen::AlignedBox3d;

  /// The boxes box_of(0), ..., box_of(count − 1), which lie among the given nodes.
  BoxTree(const Points& nodes, Index count, const std::function<Box(Index)>& box_of);
  ~BoxTree();

  /// Calls visit(k) for each box k that meets the given one.
  void visit(const Box& box, const std::function<void(int)>& visit) const;

 private:
  struct Tree;
  std::unique_ptr<Tree> tree_;
};

inline BoxTree::Box widened(const BoxTree::Box& box, double margin) {
  return {box.min().array() - margin, box.max().array() + margin};
}

BoxTree::Box bounding_box(const Points& nodes, const Eigen::Ref<const IndexVector>& simplex);

}  // namespace sourcefit
