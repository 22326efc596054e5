#pragma once

#include <vector>

#include "sourcefit/base/ranks.h"
#include "sourcefit/mesh/mesh.h"

namespace sourcefit {

/// Barycentric coordinates, padded with zeros.
using Barycentric = Eigen::Vector4d;

/// Points given by their cells.
struct Locations {
  std::vector<int> cells;  ///< −1 for a point outside the mesh
  Matrix weights;          ///< (dimension + 1) × points barycentric coordinates

  Index count() const { return std::ssize(cells); }
};

/// The affine map of one cell. On a surface a point is first projected onto the cell's plane.
struct CellMap {
  CellMap(const Mesh& mesh, Index cell);
  Barycentric barycentric(const Eigen::Ref<const Vector>& point) const;
  /// Column k is the gradient of the k-th barycentric coordinate.
  Eigen::Matrix<double, 3, 4> gradients() const;

  Eigen::Vector3d origin = Eigen::Vector3d::Zero();
  Eigen::Matrix3d inverse;
};

struct Located {
  Locations locations;
  std::vector<int> snapped;  ///< the points that lay just outside, and were moved onto the boundary
  Vector distances = {};     ///< by which each of those was moved
};

/// Finds the cell of each point. A point within a quarter of a boundary facet's size of it, and within
/// 2% of the mesh's diameter, is snapped: a polygon cuts that much off a curved boundary. On a surface,
/// each point within those 2% goes to the nearest point.
Located locate(const Mesh& mesh, const Boundary& boundary, const Points& points, const Ranks& ranks = {});

Points positions_of(const Mesh& mesh, const Locations& locations);

/// The same points in refine(mesh).
Locations descend(const Mesh& mesh, const Mesh& refined, const Locations& locations);

}  // namespace sourcefit
