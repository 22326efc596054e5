#include <catch2/catch.hpp>

#include "sourcefit/base/random.h"
#include "sourcefit/fem/observation_operator.h"
#include "sourcefit/fem/weak_form.h"
#include "support/manufactured.h"

using namespace sourcefit;
using namespace sourcefit::testing;

TEST_CASE("forward solves converge at their theoretical order") {
  const int dimension = GENERATE(1, 2, 3);
  const int degree = GENERATE(1, 2);
  const auto compute_errors = [&](int cells) {
    const auto mesh = unit_box(dimension, cells);
    const Discretisation discretisation = discretised(mesh, cosine_equation(*mesh), degree);
    return errors_of(discretisation, solve_for(discretisation, pointwise(cosine_source)),
                     pointwise(cosine_with_gradient));
  };
  const int cells = dimension == 3 ? 6 : 16;  // the finer quadratic space in 3D is solved by iteration
  const Eigen::Array2d orders = (compute_errors(cells) / compute_errors(2 * cells)).log() / std::log(2);
  CAPTURE(dimension, degree);
  CHECK(orders[0] == Approx(degree + 1).margin(0.2));
  CHECK(orders[1] == Approx(degree).margin(0.15));
}

TEST_CASE("the error estimate of quadratic elements has the magnitude of the true error on a coarse mesh") {
  const int dimension = GENERATE(1, 2, 3);
  const auto mesh = unit_box(dimension, 4);
  const Discretisation discretisation = discretised(mesh, cosine_equation(*mesh), 2);
  const Space& space = *discretisation.get_highest_order_equation().space;
  const Vector u = solve_for(discretisation, pointwise(cosine_source));
  const Points points = (WhiteNoise(0, WhiteNoise::Kind::normal)(dimension, 200).array().sin() + 1) / 2;
  const ObservationOperator sensors =
      make_point_operator(locate(*mesh, discretisation.pde.boundary, points).locations);
  std::vector<int> sensor_indices(200);
  std::iota(sensor_indices.begin(), sensor_indices.end(), 0);
  const Vector residuals =
      sensors.apply(space, u) - pointwise(cosine_with_gradient)(points, {}).row(0).transpose();
  const double ratio =
      sensors.estimate_discretisation_errors(space, u, sensor_indices).norm() / residuals.norm();
  CAPTURE(dimension);
  CHECK(ratio > 0.5);
  CHECK(ratio < 4);
}

TEST_CASE("each boundary type reproduces a manufactured solution under a matrix diffusion") {
  const BoundaryType type = GENERATE(BoundaryType::flux, BoundaryType::value, BoundaryType::robin);
  const auto mesh = unit_box(2, 16);
  const Discretisation discretisation = discretised(mesh, tilted_equation(*mesh, type), 2);
  CHECK(errors_of(discretisation, solve_for(discretisation, pointwise(tilted_source)), pointwise(tilted))[0] <
        5e-5);
}

TEST_CASE("the weak form of the exact u reproduces f under each boundary type") {
  const BoundaryType type =
      GENERATE(BoundaryType::flux, BoundaryType::value, BoundaryType::robin, BoundaryType::unknown);
  const auto mesh = unit_box(2, 16);
  const Discretisation discretisation = discretised(mesh, tilted_equation(*mesh, type), 1);
  const Vector source =
      discretisation.get_geometry().project(assemble_weak_source_load(discretisation, pointwise(tilted)));
  CHECK((source - evaluate_at_nodes(*mesh, pointwise(tilted_source))).cwiseAbs().maxCoeff() < 0.03);
}

TEST_CASE("a discontinuous diffusion coefficient gives a continuous flux") {
  const auto mesh = unit_box(2, 8);
  const Field exact = pointwise([](const Vector& x) -> Vector {
    return x[0] < 0.5 ? Eigen::Vector3d(x[0], 1, 0) : Eigen::Vector3d(0.5 + (x[0] - 0.5) / 100, 0.01, 0);
  });
  const Field diffusion = pointwise([](const Vector& x) { return x[0] < 0.5 ? 1.0 : 100.0; });
  const Discretisation discretisation = discretised(
      mesh, equation_on(*mesh, diffusion, make_constant_field(0), {BoundaryType::value, exact, {}, ""}), 2);
  const Vector u = solve_for(discretisation, make_constant_field(0));
  CHECK(errors_of(discretisation, u, exact)[1] < 1e-10);
  const Matrix flux =
      compute_nodal_gradients(
          discretisation, make_value_and_gradient_field(discretisation.get_highest_order_equation().space, u))
          .flux;
  CHECK((flux.col(0).array() + 1).abs().maxCoeff() < 1e-9);
}

TEST_CASE("weak and strong forms agree for a field with no boundary flux") {
  const auto mesh = unit_box(GENERATE(1, 2, 3), 8);
  const Discretisation discretisation = discretised(mesh, cosine_equation(*mesh), 1);
  const Geometry& geometry = discretisation.get_geometry();
  const Vector weak = assemble_weak_source_load(discretisation, pointwise(cosine_with_gradient));
  const Vector strong = geometry.assembler
                            ->assemble_moments(*geometry.linear, make_strong_source_field(
                                                                     discretisation, pointwise(cosine_jet)))
                            .transpose();
  CHECK((weak - strong).norm() < 2e-3 * strong.norm());
}

TEST_CASE("multigrid agrees with the factorisation at low and high coefficient contrast") {
  const double contrast = GENERATE(1.0, 1e6);
  const auto mesh = unit_box(3, 10);
  const Field diffusion = pointwise([=](const Vector& x) { return x[0] < 0.5 ? 1.0 : contrast; });
  const Discretisation discretisation =
      discretised(mesh, equation_on(*mesh, diffusion, make_constant_field(2)), 1);
  const Space& space = *discretisation.linear.space;
  const SparseMatrix& matrix = discretisation.linear.matrix;
  const Vector load =
      discretisation.get_geometry().assembler->assemble_moments(space, pointwise(cosine_source)).transpose();
  const IterativeSystem system{[&](const Vector& u) { return space.apply_transpose(matrix, u); },
                               make_multigrid(space, matrix).cycle, matrix.diagonal()};
  CHECK(system.solve(load).value().isApprox(discretisation.linear.solve(load), contrast == 1 ? 1e-8 : 1e-6));
}

TEST_CASE("boundary integrals obey the divergence theorem") {
  const auto mesh = unit_box(GENERATE(1, 2, 3), 3);
  const BoundaryPoints boundary = Geometry(mesh).make_boundary_quadrature(cosine_equation(*mesh), 0);
  CHECK(positions_of(*mesh, boundary.locations).isApprox(boundary.positions));
  // ∮x³nₓ = ∫3x² = 1.
  CHECK((boundary.positions.row(0).array().cube() * boundary.normals.row(0).array())
            .matrix()
            .dot(boundary.weights) == Approx(1));
}

TEST_CASE("a solve with advection and an ambient value converges at third order") {
  const auto compute_error = [](int cells) {
    const auto mesh = unit_box(2, cells);
    Pde pde = cosine_equation(*mesh);
    pde.velocity = pointwise([](const Vector& x) -> Vector { return Eigen::Vector2d(5 + x[1], -3); });
    pde.ambient = pointwise([](const Vector& x) { return 7 * x[0]; });
    const Field source = pointwise([](const Vector& x) {
      return cosine_source(x) + (5 + x[1]) * cosine_jet(x)[1] - 3 * cosine_jet(x)[2] - 2 * 7 * x[0];
    });
    const Discretisation discretisation = discretised(mesh, pde, 2);
    return errors_of(discretisation, solve_for(discretisation, source), pointwise(cosine_with_gradient))[0];
  };
  CHECK(std::log2(compute_error(12) / compute_error(24)) == Approx(3).margin(0.2));
}

TEST_CASE("an axisymmetric solve is that of the body of revolution") {
  // u = 2 − r² − z² has −Δu = 6, and on r = 1 the inflow −2 = 4·(g − u) for g = u − 1/2.
  Mesh cylinder = *unit_box(2, 6);
  cylinder.axisymmetric = true;
  const auto mesh = std::make_shared<const Mesh>(cylinder);
  const Field exact = pointwise(
      [](const Vector& x) -> Vector { return Eigen::Vector3d(2 - x.squaredNorm(), -2 * x[0], -2 * x[1]); });
  const Field exterior_value =
      pointwise([](const Vector& x) { return 2 - x.squaredNorm() - (x.maxCoeff() > 1 - 1e-9 ? 0.5 : 0); });
  const Discretisation discretisation =
      discretised(mesh,
                  equation_on(*mesh, make_constant_field(1), make_constant_field(0),
                              {BoundaryType::robin, exterior_value, make_constant_field(4), ""}),
                  2);
  CHECK(discretisation.get_geometry().volumes.sum() == Approx(pi));
  CHECK(errors_of(discretisation, solve_for(discretisation, make_constant_field(6)), exact)[1] < 1e-10);
}

TEST_CASE("a nearly singular equation determines the mean of u accurately") {
  const double reaction = GENERATE(1e-12, 1e-6, 1e-2, 1.0);
  const auto mesh = unit_box(2, 16);
  const Discretisation discretisation =
      discretised(mesh, equation_on(*mesh, make_constant_field(1), make_constant_field(reaction)), 2);
  const Vector u = solve_for(discretisation, make_constant_field(3 * reaction));
  CHECK((u.array() - 3).abs().maxCoeff() < 1e-9);
}

TEST_CASE("the adjoint of the state equation is its transpose") {
  const BoundaryType type =
      GENERATE(BoundaryType::insulated, BoundaryType::value, BoundaryType::robin, BoundaryType::unknown);
  const double reaction = GENERATE(0.0, 1e-5, 3.0);
  const bool has_advection = GENERATE(false, true);
  const auto mesh = unit_box(2, 6);
  Pde pde = tilted_equation(*mesh, type);
  pde.reaction = make_constant_field(reaction);
  if (has_advection)
    pde.velocity = pointwise([](const Vector& x) -> Vector { return Eigen::Vector2d(4 * x[1], 1); });
  const Discretisation discretisation = discretised(mesh, pde, 2);
  const InverseOperator& inverse = discretisation.get_highest_order_equation().inverse;
  const Matrix loads = Matrix::Random(2, discretisation.get_highest_order_equation().space->size);
  const double forward = inverse.apply(loads.row(0)).row(0).dot(loads.row(1));
  CAPTURE(type, reaction, has_advection);
  CHECK(inverse.apply_transpose(loads.row(1)).row(0).dot(loads.row(0)) == Approx(forward).epsilon(1e-9));
  // With advection the equation is not self-adjoint, so the forward solve must fail the same check.
  CHECK((inverse.apply(loads.row(1)).row(0).dot(loads.row(0)) == Approx(forward).epsilon(1e-6)) ==
        !has_advection);
}

TEST_CASE("the volumes of a floating subdomain are the integrals of its shape functions") {
  const auto [dimension, is_axisymmetric] =
      GENERATE(std::pair{1, false}, std::pair{2, false}, std::pair{2, true}, std::pair{3, false});
  Mesh graded = *unit_box(dimension, 3);
  graded.nodes = graded.nodes.cwiseAbs2();
  graded.axisymmetric = is_axisymmetric;
  const auto mesh = std::make_shared<const Mesh>(graded);
  const Discretisation discretisation =
      discretised(mesh, equation_on(*mesh, make_constant_field(1), make_constant_field(0)), GENERATE(1, 2));
  const StateEquation& equation = discretisation.get_highest_order_equation();
  const Vector expected =
      discretisation.get_geometry()
          .assembler
          ->assemble_moments(*equation.space, make_constant_field(1), select_quadrature(*equation.space))
          .transpose();
  REQUIRE(equation.inverse.get_floating_subdomains().size() == 1);
  CAPTURE(dimension, is_axisymmetric, equation.space->degree);
  CHECK((equation.inverse.get_floating_subdomains()[0].volumes - expected).norm() < 1e-13 * expected.norm());
}
