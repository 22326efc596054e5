#include "sourcefit/verification/truth.h"

#include <catch2/catch.hpp>

#include "sourcefit/base/error.h"
#include "sourcefit/fem/weak_form.h"
#include "support/manufactured.h"

using namespace sourcefit;
using namespace sourcefit::testing;

TEST_CASE("the weak form of the exact u is f in the dual norm, under each boundary type") {
  const BoundaryType type =
      GENERATE(BoundaryType::flux, BoundaryType::value, BoundaryType::robin, BoundaryType::unknown);
  const auto mesh = unit_box(2, 16);
  const Discretisation discretisation = discretised(mesh, tilted_equation(*mesh, type), 1);
  const Geometry& geometry = discretisation.get_geometry();
  const Vector source = geometry.project(assemble_weak_source_load(discretisation, pointwise(tilted)));
  const DualNorm norm(geometry, discretisation.pde);
  CHECK(source_errors(geometry, norm, source, pointwise(tilted_source)).source_dual_h1_relative < 1e-4);
}

TEST_CASE("the dual norm of an eigenfunction equals its closed form") {
  const int dimension = GENERATE(1, 2, 3);
  const auto mesh = unit_box(dimension, 8);
  const Geometry geometry(mesh);
  const double expected = std::sqrt(std::pow(0.5, dimension) / (1 + dimension * pi * pi));
  const DualNorm insulated(geometry, cosine_equation(*mesh));
  CHECK(insulated(pointwise([](const Vector& x) { return cosine_jet(x)[0]; })) ==
        Approx(expected).epsilon(1e-3));
  const DualNorm fixed(geometry, equation_on(*mesh, {}, {}, {BoundaryType::unknown, {}, {}, ""}));
  CHECK(fixed(pointwise([](const Vector& x) { return (pi * x.array()).sin().prod(); })) ==
        Approx(expected).epsilon(1e-3));
}

TEST_CASE("with no reaction and no open boundary, only a balanced source has a solution") {
  const auto mesh = unit_box(2, 12);
  const Pde pde = equation_on(*mesh, make_constant_field(1), make_constant_field(0));
  const Truth truth(mesh, pde, pointwise([](const Vector& x) { return 2 * pi * pi * cosine_jet(x)[0]; }));
  Errors errors;
  truth.measure_errors(*mesh, pointwise([](const Vector& x) -> Vector {
    return cosine_with_gradient(x) + 7 * Vector::Unit(3, 0);
  }),
                       errors);
  CHECK(errors.u_l2 < 5e-4);
  CHECK_THROWS_AS(Truth(mesh, pde, make_constant_field(1)), InputError);
}
