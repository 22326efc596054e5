#include "offset_rule.h"

#include <numbers>

#include "sourcefit/base/tensor_grid.h"

namespace sourcefit {

Matrix make_gauss_hermite_rule(double standard_deviation, int order) {
  const std::array<Matrix, 3> rules{
      Matrix{{-1, 1}, {0.5, 0.5}},
      Matrix{{-std::numbers::sqrt3, 0, std::numbers::sqrt3}, {1.0 / 6, 2.0 / 3, 1.0 / 6}},
      Matrix{{-2.334414218339, -0.741963784303, 0.741963784303, 2.334414218339},
             {0.045875854768, 0.454124145232, 0.454124145232, 0.045875854768}}};
  return Eigen::Vector2d(standard_deviation, 1).asDiagonal() * rules[order - 2];
}

ObservationOperator make_offset_mean_operator(const Mesh& mesh, const Boundary& boundary,
                                              const Locations& sensors, const std::vector<Matrix>& rules) {
  TensorGrid offsets;
  TensorGrid axis_weights;
  for (const Matrix& rule : rules) {
    offsets.knots.emplace_back(rule.row(0));
    axis_weights.knots.emplace_back(rule.row(1));
  }
  const Points centres = positions_of(mesh, sensors);
  Vector weights(offsets.size());
  Points points(centres.rows(), offsets.size() * sensors.count());
  for (Index point = 0; point < offsets.size(); ++point) {
    weights[point] = axis_weights.position(point).prod();
    points(Eigen::all, Eigen::seqN(point, sensors.count(), offsets.size())) =
        centres.colwise() + offsets.position(point);
  }
  // A quadrature point outside the mesh is replaced by the nominal position of its sensor.
  Locations found = locate(mesh, boundary, points).locations;
  for (Index point = 0; point < found.count(); ++point) {
    if (found.cells[point] >= 0) continue;
    found.cells[point] = sensors.cells[point / offsets.size()];
    found.weights.col(point) = sensors.weights.col(point / offsets.size());
  }
  return {std::move(found), std::move(weights)};
}

}  // namespace sourcefit
