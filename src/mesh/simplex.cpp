#include "simplex.h"

namespace sourcefit {
namespace {

/// The point nearest to the origin in the simplex of the first `count` corners.
Eigen::Vector3d nearest_to_origin(const Eigen::Matrix<double, 3, 4>& corners, int count) {
  if (count == 1) return corners.col(0);
  Eigen::Matrix3d edges = Eigen::Matrix3d::Zero();
  for (int edge = 0; edge < count - 1; ++edge) edges.col(edge) = corners.col(edge + 1) - corners.col(0);
  Eigen::Matrix3d metric = edges.transpose() * edges;
  for (int unused = count - 1; unused < 3; ++unused) metric(unused, unused) = 1;
  const Eigen::Vector3d along = -metric.inverse() * (edges.transpose() * corners.col(0));
  const Eigen::Vector4d weights(1 - along.sum(), along[0], along[1], along[2]);
  if ((weights.array() >= 0).all()) return corners.col(0) + edges * along;

  // It lies on a side that faces the origin.
  Eigen::Vector3d best = corners.col(0);
  for (int dropped = 0; dropped < count; ++dropped) {
    if (weights[dropped] >= 0) continue;
    Eigen::Matrix<double, 3, 4> rest = corners;
    rest.col(dropped) = corners.col(count - 1);
    const Eigen::Vector3d trial = nearest_to_origin(rest, count - 1);
    if (trial.squaredNorm() < best.squaredNorm()) best = trial;
  }
  return best;
}

/// The parity of the orientation that a cell gives its side, against that of the side's nodes in order.
int sense_of(const Mesh& mesh, int side) {
  const int corners = mesh.dimension() + 1;
  const int opposite = side % corners;
  const auto nodes = mesh.cells.col(side / corners);
  int swaps = opposite;
  for (int a = 0; a < corners; ++a) {
    for (int b = a + 1; b < corners; ++b)
      swaps += a != opposite && b != opposite && nodes[a] > nodes[b] ? 1 : 0;
  }
  return swaps % 2;
}

}  // namespace

bool sides_agree(const Mesh& mesh, int side, int other_side) {
  return sense_of(mesh, side) != sense_of(mesh, other_side);
}

Eigen::Vector3d step_to_simplex(const Points& nodes, const Eigen::Ref<const IndexVector>& simplex,
                                const Eigen::Vector3d& point) {
  Eigen::Matrix<double, 3, 4> corners = Eigen::Matrix<double, 3, 4>::Zero();
  for (Index k = 0; k < simplex.size(); ++k) corners.col(k) = in_space(nodes.col(simplex[k])) - point;
  return nearest_to_origin(corners, static_cast<int>(simplex.size()));
}

}  // namespace sourcefit
