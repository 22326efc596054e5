#pragma once

#include <Eigen/Geometry>

#include "sourcefit/mesh/mesh.h"

namespace sourcefit {

inline constexpr Index block_size = 4096;

/// Padded with zeros.
inline Eigen::Vector3d in_space(const Eigen::Ref<const Vector>& point) {
  return {point[0], point.size() > 1 ? point[1] : 0, point.size() > 2 ? point[2] : 0};
}

/// The edges from a cell's first corner, and then unit vectors at right angles to the cell.
inline Eigen::Matrix3d cell_frame(const Mesh& mesh, Index cell) {
  Eigen::Matrix3d frame = Eigen::Matrix3d::Identity();
  for (int edge = 0; edge < mesh.dimension(); ++edge) {
    for (int axis = 0; axis < mesh.space_dimension(); ++axis)
      frame(axis, edge) =
          mesh.nodes(axis, mesh.cells(edge + 1, cell)) - mesh.nodes(axis, mesh.cells(0, cell));
  }
  if (is_surface(mesh)) frame.col(2) = frame.col(0).cross(frame.col(1)).normalized();
  return frame;
}

/// Column k lists the corners of a cell but corner k. Side k of cell c has the index c·(dimension + 1) + k.
inline IndexMatrix facet_corners(int dimension) {
  return IndexMatrix::NullaryExpr(dimension, dimension + 1, [](Index corner, Index opposite) {
    return static_cast<int>(corner < opposite ? corner : corner + 1);
  });
}

/// Whether two cells run through the side that they share in opposite senses, as cells of one orientation do.
bool sides_agree(const Mesh& mesh, int side, int other_side);

/// The shortest step from a point to the simplex with the given nodes.
Eigen::Vector3d step_to_simplex(const Points& nodes, const Eigen::Ref<const IndexVector>& simplex,
                                const Eigen::Vector3d& point);

}  // namespace sourcefit
