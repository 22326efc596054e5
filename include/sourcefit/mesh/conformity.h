#pragma once

#include <optional>
#include <vector>

#include "sourcefit/mesh/mesh.h"

namespace sourcefit {

/// How far apart two positions in a mesh may be through rounding alone: files hold single precision, or six
/// digits. It is never more than a thousandth of the cells beside them.
class Rounding {
 public:
  explicit Rounding(const Eigen::Ref<const Points>& nodes);
  double beside(double length) const { return std::min(of_mesh_, 1e-3 * length); }

 private:
  double of_mesh_;
};

/// For each point, the lowest index of the points that differ from it by rounding alone. `spacing` is the
/// shortest edge at each. A point without a finite spacing belongs to no cell, and joins only its equals.
std::vector<int> coincident_points(const Eigen::Ref<const Points>& points, const Vector& spacing);

/// A place where cells fail to make one body.
struct Flaw {
  enum class Kind {
    overlap,
    seam,       ///< cells touch without sharing a whole side: a hanging node, or parts meshed apart
    junction,   ///< three cells of a surface share an edge
    one_sided,  ///< a surface cannot be oriented
  };
  Kind kind;
  Vector place;
};

/// For a mesh whose cells have been oriented.
std::optional<Flaw> find_flaw(const Mesh& mesh);

}  // namespace sourcefit
