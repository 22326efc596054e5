#include "network_rows.h"

namespace sourcefit {
namespace {

/// The stated conditions at every quadrature point of the boundary, and the points' weights.
std::pair<BoundaryRows, Vector> evaluate_stated_conditions(const Discretisation& discretisation,
                                                           std::optional<double> time) {
  const Pde& pde = discretisation.pde;
  const Index dimension = discretisation.get_mesh().space_dimension();
  Matrix table(2 * dimension + 3, 0);  // point, gradient factor, value factor, target, weight
  for (int index = 0; index < std::ssize(pde.conditions); ++index) {
    const BoundaryCondition& condition = pde.conditions[index];
    const BoundaryPoints at = discretisation.get_geometry().make_boundary_quadrature(pde, index);
    const Index count = at.locations.count();
    if (condition.type == BoundaryType::unknown || count == 0) continue;
    Matrix conormals = apply_diffusion(at.evaluate(pde.diffusion), at.normals);
    Matrix factors = Matrix::Zero(1, count);
    const Field value = time && condition.value_in_time ? condition.value_in_time(*time) : condition.value;
    Matrix targets = condition.type == BoundaryType::insulated ? factors : at.evaluate(value);
    if (condition.type == BoundaryType::value) {
      conormals.setZero();
      factors.setOnes();
    } else if (condition.type == BoundaryType::robin) {
      factors = at.evaluate(condition.transfer);
      targets.array() *= factors.array();
    }
    table.conservativeResize(Eigen::NoChange, table.cols() + count);
    table.rightCols(count) << at.positions, conormals, factors, targets, at.weights.transpose();
  }
  return {{table.topRows(dimension), table.row(2 * dimension), table.middleRows(dimension, dimension),
           table.row(2 * dimension + 1)},
          table.row(2 * dimension + 2)};
}

}  // namespace

BoundaryRows sample_boundary_rows(const Discretisation& discretisation, double count, double phase,
                                  std::optional<double> time) {
  const auto [all, weights] = evaluate_stated_conditions(discretisation, time);
  const double step = weights.sum() / std::min(count, static_cast<double>(weights.size()));
  std::vector<int> selected;
  double cumulative_weight = step * phase;
  for (int point = 0; point < weights.size(); ++point) {
    cumulative_weight += weights[point];
    selected.resize(static_cast<std::size_t>(cumulative_weight / step), point);
  }
  return {all.points(Eigen::all, selected), all.value_factor(selected),
          all.gradient_factor(Eigen::all, selected), all.target(selected)};
}

}  // namespace sourcefit
