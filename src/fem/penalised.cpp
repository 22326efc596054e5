#include "sourcefit/fem/penalised.h"

#include <cmath>

namespace sourcefit {
namespace {

/// The penalty uᵀAu − 2bᵀu + constant, with a sparse approximation of A.
struct QuadraticPenalty {
  SparseMatrix approximate;
  LinearMap exact;  ///< empty if `approximate` is exact
  Vector linear;
};

QuadraticPenalty make_gradient_penalty(const Discretisation& discretisation) {
  const Geometry& geometry = discretisation.get_geometry();
  const Space& space = *discretisation.get_highest_order_equation().space;
  return {geometry.assembler->assemble_matrix(
              space, {make_constant_field(1 / geometry.volumes.sum()), make_constant_field(0)}),
          {},
          Vector::Zero(space.size)};
}

/// ∫f² = rᵀM⁻¹r for the load r = Ku − b, without the Dirichlet rows.
QuadraticPenalty make_source_penalty(const Discretisation& discretisation, bool exact) {
  const Geometry& geometry = discretisation.get_geometry();
  const StateEquation& equation = discretisation.get_highest_order_equation();
  SparseMatrix mass = geometry.assembler->assemble_mass(*equation.space, *equation.space);
  const double lumping = geometry.volumes.sum() / mass.diagonal().sum();
  if (equation.unknown_boundary_mass.nonZeros() > 0) {
    // Unknown boundary values are a load too, weighted as if they were the response to a source like f.
    const double stiffness = equation.unknown_boundary_mass.sum() / geometry.volumes.sum();
    const double response =
        1 / (equation.mean_diffusion / std::pow(geometry.diameter, 2) + equation.mean_reaction);
    mass += 0.01 * stiffness * response * response * equation.unknown_boundary_mass;
  }
  decouple_unknowns(mass, equation.dirichlet_unknowns);
  Vector free_mask = Vector::Ones(mass.rows());
  free_mask(equation.dirichlet_unknowns).setZero();
  const SparseMatrix rows = free_mask.asDiagonal() * equation.matrix;
  const Vector lumped_inverse = (lumping * mass.diagonal()).cwiseInverse();
  const Vector constant_load = free_mask.cwiseProduct(equation.known_load);

  QuadraticPenalty penalty;
  const SparseMatrix scaled = lumped_inverse.asDiagonal() * rows;
  penalty.approximate = SparseMatrix(rows.transpose()) * scaled;
  penalty.linear = scaled.transpose() * constant_load;
  if (!exact) return penalty;
  const auto apply_weighted_transpose = [rows,
                                         inverse = make_direct_solver(mass)](const Vector& load) -> Vector {
    return rows.transpose() * inverse(load.transpose()).transpose();
  };
  penalty.exact = [rows, apply_weighted_transpose](const Vector& u) {
    return apply_weighted_transpose(rows * u);
  };
  penalty.linear = apply_weighted_transpose(constant_load);
  return penalty;
}

}  // namespace

LinearMap make_penalised_least_squares_solver(const Discretisation& discretisation,
                                              const ObservationOperator& sensors, PenaltyNorm penalty,
                                              double strength, const Vector& weights, bool exact) {
  const StateEquation& equation = discretisation.get_highest_order_equation();
  const QuadraticPenalty form = penalty == PenaltyNorm::l2 ? make_source_penalty(discretisation, exact)
                                                           : make_gradient_penalty(discretisation);
  const SparseMatrix misfit = sensors.assemble_gram(*equation.space, weights);
  SparseMatrix approximate = misfit + strength * form.approximate;
  const LinearMap normal = [=](const Vector& u) -> Vector {
    return misfit * u + strength * (form.exact ? form.exact(u) : Vector(form.approximate * u));
  };
  approximate.diagonal() *= 1 + 1e-14;  // a connected component may have no sensor
  decouple_unknowns(approximate, equation.dirichlet_unknowns);
  for (const int unknown : equation.dirichlet_unknowns) approximate.coeffRef(unknown, unknown) = 1;
  const LinearMap precondition = [&equation,
                                  solver = make_direct_solver(approximate)](Vector load) -> Vector {
    load(equation.dirichlet_unknowns).setZero();
    return solver(load.transpose()).transpose();
  };
  const Vector constant_load = strength * form.linear - normal(equation.dirichlet_values);
  const IterativeSystem system{.matrix =
                                   [&equation, normal](const Vector& u) {
                                     Vector image = normal(u);
                                     image(equation.dirichlet_unknowns).setZero();
                                     return image;
                                   },
                               .preconditioner = precondition,
                               .diagonal = approximate.diagonal(),
                               .tolerance = 1e-8,
                               .max_iterations = 300};
  return [&equation, &sensors, weights, system, constant_load, exact](const Vector& observations) -> Vector {
    Vector load =
        sensors.apply_transpose(*equation.space, weights.cwiseProduct(observations)) + constant_load;
    load(equation.dirichlet_unknowns).setZero();
    // The lumped solution is the initial guess, and is the result if the iteration does not converge.
    Vector u = system.preconditioner(load);
    if (exact) u += system.solve(load - system.matrix(u)).value_or(Vector::Zero(u.size()));
    return equation.dirichlet_values + u;
  };
}

}  // namespace sourcefit
