#include "sourcefit/fem/forcing.h"

namespace sourcefit {

Forcing::Forcing(const Discretisation& discretisation)
    : steady_(discretisation.get_highest_order_equation()), constant_load_(steady_.known_load) {
  const Pde& pde = discretisation.pde;
  const Geometry& geometry = discretisation.get_geometry();
  const Space& space = *steady_.space;
  if (pde.ambient_in_time) {
    // The change of the ambient value is interpolated, since integrating it would cost more than a time step.
    const Locations supports = find_support_points(space);
    add_load(pde.ambient, {pde.ambient_in_time, positions_of(*space.mesh, supports), supports.cells,
                           sum_matrix_over_ranks(geometry.assembler->assemble_matrix(
                                                     space, {make_constant_field(0), pde.reaction}),
                                                 space.ranks)});
  }
  for (int index = 0; index < std::ssize(pde.conditions); ++index) {
    const BoundaryCondition& condition = pde.conditions[index];
    if (!condition.value_in_time || condition.type == BoundaryType::unknown) continue;
    if (condition.type == BoundaryType::value) {
      auto [locations, unknowns] = find_boundary_unknowns(space, pde, index);
      dirichlet_values_.push_back(
          {condition.value_in_time, positions_of(*space.mesh, locations), locations.cells, {}, unknowns});
      continue;
    }
    const BoundaryPoints boundary = geometry.make_boundary_quadrature(pde, index);
    Vector weights = boundary.weights;
    if (condition.type == BoundaryType::robin)
      weights.array() *= boundary.evaluate(condition.transfer).row(0).array();
    add_load(condition.value,
             {condition.value_in_time, boundary.positions, boundary.locations.cells,
              assemble_point_loads(space, boundary.locations, SparseMatrix(weights.asDiagonal()))});
  }
}

void Forcing::add_load(const Field& initial_field, TimeDependentField field) {
  constant_load_ -= field.load_matrix * initial_field(field.points, field.cells).row(0).transpose();
  loads_.push_back(std::move(field));
}

Vector Forcing::compute_load(double time) const {
  Vector sum = constant_load_;
  for (const TimeDependentField& field : loads_) sum += field.load_matrix * field.evaluate(time);
  return sum;
}

Vector Forcing::compute_dirichlet_values(double time) const {
  Vector values = steady_.dirichlet_values;
  for (const TimeDependentField& field : dirichlet_values_) values(field.unknowns) = field.evaluate(time);
  return values;
}

}  // namespace sourcefit
