#include "sourcefit/fem/transient.h"

#include <catch2/catch.hpp>

#include "sourcefit/fem/observation_operator.h"
#include "support/manufactured.h"

using namespace sourcefit;
using namespace sourcefit::testing;

namespace {

Field scale_field(const Field& field, double factor) {
  return [=](const Points& points, std::span<const int> cells) -> Matrix {
    return factor * field(points, cells);
  };
}

double compute_amplitude(double time) { return 1 + std::sin(3 * time); }

/// Returns the error at t = 1 for u = compute_amplitude(t)·tilted(x), with a capacity of 2 and an ambient
/// value of t.
double compute_transient_error(BoundaryType type, int cells, int degree, const TimeStepOptions& steps) {
  const auto mesh = unit_box(2, cells);
  Pde pde = tilted_equation(*mesh, type);
  const Field shape = pointwise([](const Vector& x) { return tilted(x)[0]; });
  pde.capacity = make_constant_field(2);
  pde.initial = {InitialState::Kind::stated, shape};
  pde.ambient = make_constant_field(0);
  pde.ambient_in_time = make_constant_field;
  pde.conditions[0].value_in_time = [value = pde.conditions[0].value](double time) {
    return scale_field(value, compute_amplitude(time));
  };
  const Discretisation discretisation = discretised(mesh, pde, degree);
  const auto assemble_load = [&](const Field& field) -> Vector {
    return discretisation.get_geometry()
        .assembler->assemble_moments(*discretisation.get_highest_order_equation().space, field)
        .transpose();
  };
  const Vector steady = assemble_load(pointwise(tilted_source));
  const Vector capacity_load = assemble_load(shape);
  const Vector uniform = assemble_load(make_constant_field(1));
  const auto load = [&](double time) -> Vector {
    return compute_amplitude(time) * steady + 6 * std::cos(3 * time) * capacity_load - time * uniform;
  };
  const TransientEquation equation(discretisation, 0, 1);
  double error = 0;
  equation.solve(
      equation.compute_initial_state({}), load, 0, Vector::Ones(1), steps, [&](Index, const Vector& u) {
        error = errors_of(discretisation, u, scale_field(pointwise(tilted), compute_amplitude(1)))[0];
      });
  return error;
}

TimeStepOptions make_uniform_steps(int count) { return {1.0 / count, 1.0 / count}; }

}  // namespace

TEST_CASE("SDIRK integration is of second order in time under each boundary type") {
  const BoundaryType type = GENERATE(BoundaryType::flux, BoundaryType::value, BoundaryType::robin);
  const double order = std::log2(compute_transient_error(type, 24, 2, make_uniform_steps(16)) /
                                 compute_transient_error(type, 24, 2, make_uniform_steps(32)));
  CAPTURE(type);
  CHECK(order == Approx(2).margin(0.3));
}

TEST_CASE("time integration keeps the spatial convergence order") {
  const int degree = GENERATE(1, 2);
  const auto error = [&](int cells) {
    return compute_transient_error(BoundaryType::robin, cells, degree, make_uniform_steps(256));
  };
  CHECK(std::log2(error(4) / error(8)) == Approx(degree + 1).margin(0.25));
}

TEST_CASE("adaptive time steps meet their tolerance") {
  const double tolerance = GENERATE(1e-3, 1e-5);
  CHECK(compute_transient_error(BoundaryType::robin, 24, 2, {1e-4, 0.5, tolerance}) < 30 * tolerance);
}

TEST_CASE("reduced adjoint step responses are the functionals of the forward solution") {
  // The finer mesh has more unknowns than a Krylov space, and the coarser one fewer.
  const auto mesh = unit_box(2, GENERATE(1, 10));
  const double speed = GENERATE(0, 9, 200);
  Pde pde = cosine_equation(*mesh);
  pde.conditions[0] = {GENERATE(BoundaryType::value, BoundaryType::robin), make_constant_field(0),
                       make_constant_field(speed), ""};
  pde.capacity = pointwise([](const Vector& x) { return x[0] < 0.3 ? 0 : 100 * (1 + x[1]); });
  if (speed > 0)
    pde.velocity = pointwise([=](const Vector& x) -> Vector { return speed * Eigen::Vector2d(x[1], -0.2); });
  const Discretisation discretisation = discretised(mesh, pde, 2);
  const Space& space = *discretisation.get_highest_order_equation().space;
  const TransientEquation equation(discretisation, 0, 1);
  const Locations sensors = locate(*mesh, pde.boundary, Points{{0.8, 0.45}, {0.4, 0.6}}).locations;
  const SparseMatrix functionals = make_point_operator(sensors).assemble_transpose(space);
  const Vector load = discretisation.get_geometry()
                          .assembler
                          ->assemble_moments(space, pointwise([](const Vector& x) {
                                               return std::exp(-20 * (x.array() - 0.5).square().sum());
                                             }))
                          .transpose();

  const StepResponses responses = equation.compute_step_responses(
      functionals, 2, 1e-3, [&](const Matrix& rows) -> Matrix { return rows * load; });
  CHECK(responses.lags.back() > 2);
  const Vector lags = Vector::Map(responses.lags.data(), std::ssize(responses.lags));
  Matrix expected(lags.size(), 2);
  equation.solve(
      Vector::Zero(space.size), [&](double) { return Vector(load); }, 0, lags, {1e-6, 4e-3, 1e-7},
      [&](Index index, const Vector& u) { expected.row(index) = functionals.transpose() * u; });
  const Matrix reduced =
      responses.temporal_basis.transpose() * joined(responses.coefficients[0], responses.coefficients[1]);
  CAPTURE(speed, mesh->cell_count(), responses.cycle_counts, responses.temporal_basis.rows());
  CHECK((reduced - expected).cwiseAbs().maxCoeff() < 1e-4 * expected.maxCoeff());
}
