#include <catch2/catch.hpp>

#include "sourcefit/fem/weak_form.h"
#include "support/manufactured.h"

using namespace sourcefit;
using namespace sourcefit::testing;

namespace {

/// The unit box with perturbed interior nodes, since a regular mesh hides the instability of the Galerkin
/// method.
std::shared_ptr<const Mesh> make_perturbed_box(int dimension, int cells) {
  Mesh mesh = *unit_box(dimension, cells);
  for (int index = 0; double& coordinate : mesh.nodes.reshaped()) {
    ++index;
    if (coordinate > 0 && coordinate < 1) coordinate += 0.15 / cells * std::sin(1e3 * std::sqrt(index));
  }
  return std::make_shared<const Mesh>(std::move(mesh));
}

/// u = sin(3·Σxₖ + 1), with its gradient.
Vector evaluate_wave(const Vector& x) {
  Vector jet = Vector::Constant(x.size() + 1, 3 * std::cos(3 * x.sum() + 1));
  jet[0] = std::sin(3 * x.sum() + 1);
  return jet;
}

/// Returns the errors for that u under oblique advection. The Dirichlet value is offset by `jump` on the
/// outflow boundary.
Eigen::Array2d compute_advection_errors(int dimension, int cells, int degree, double peclet, double jump) {
  const auto mesh = make_perturbed_box(dimension, cells);
  const Vector velocity = Eigen::Vector3d(1, 0.6, 0.4).head(dimension).normalized();
  const double diffusion = 1 / (2 * peclet * cells);
  const Field value =
      pointwise([=](const Vector& x) { return evaluate_wave(x)[0] + (x.minCoeff() > 1e-9 ? jump : 0); });
  Pde pde = equation_on(*mesh, make_constant_field(diffusion), make_constant_field(0),
                        {BoundaryType::value, value, {}, ""});
  pde.velocity = pointwise([=](const Vector&) -> const Vector& { return velocity; });
  const Field source = pointwise([=](const Vector& x) {
    return 9 * dimension * diffusion * evaluate_wave(x)[0] + velocity.sum() * evaluate_wave(x)[1];
  });
  const Discretisation discretisation = discretised(mesh, pde, degree);
  return errors_of(discretisation, solve_for(discretisation, source), pointwise(evaluate_wave));
}

}  // namespace

TEST_CASE("an advection-dominated solve keeps its convergence order") {
  const int dimension = GENERATE(1, 2);
  const int degree = GENERATE(1, 2);
  // Without the penalty, the gradient's order is about 0.2 for degree 1, and 1 for degree 2.
  const Eigen::Array2d orders = (compute_advection_errors(dimension, 16, degree, 1e4, 0) /
                                 compute_advection_errors(dimension, 32, degree, 1e4, 0))
                                    .log() /
                                std::log(2);
  CAPTURE(dimension, degree);
  CHECK(orders[0] > degree + 0.8);
  CHECK(orders[1] > degree - 0.1);
}

TEST_CASE("an outflow boundary layer does not pollute u at a cell Peclet number of 50") {
  const auto [dimension, cells] = GENERATE(std::pair{1, 16}, std::pair{2, 16}, std::pair{3, 8});
  // The exact boundary layer, of height 1, has an L2 norm of at least √(dimension·a/2).
  CHECK(compute_advection_errors(dimension, cells, 2, 50, 1)[0] < std::sqrt(dimension / (200.0 * cells)) / 2);
}

TEST_CASE("the stabilisation is inactive at a low Peclet number") {
  const auto mesh = make_perturbed_box(2, 8);
  Pde pde = tilted_equation(*mesh, BoundaryType::value);
  pde.velocity = pointwise([](const Vector&) -> Vector { return Eigen::Vector2d(5, 1); });
  const Discretisation discretisation = discretised(mesh, pde, 1);
  CHECK(assemble_interior_penalty(*discretisation.linear.space, pde).nonZeros() == 0);
  CHECK(discretisation.pde.conditions.size() == 1);
}

TEST_CASE("one factorisation solves a matrix and its transpose, for any number of loads") {
  const auto mesh = make_perturbed_box(2, 5);
  Pde pde = cosine_equation(*mesh);
  pde.velocity = pointwise([](const Vector& x) -> Vector { return Eigen::Vector2d(400 * x[1], 100); });
  const SparseMatrix matrix = discretised(mesh, pde, 2).get_highest_order_equation().matrix;
  const auto [forward, adjoint] = make_direct_solvers(matrix, false);
  const Matrix loads = Matrix::Random(GENERATE(1, 2, 3, 16, 23, 40, 75), matrix.rows());
  const auto compute_backward_error = [&](const Matrix& solutions, const SparseMatrix& transpose) {
    return (solutions * transpose - loads).norm() / (solutions.norm() * matrix.norm());
  };
  CHECK(compute_backward_error(forward(loads), matrix.transpose()) < 1e-12);
  CHECK(compute_backward_error(adjoint(loads), matrix) < 1e-12);
  CHECK(compute_backward_error(forward(loads), matrix) > 1e-6);
}
