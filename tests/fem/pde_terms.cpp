#include <catch2/catch.hpp>

#include "sourcefit/base/random.h"
#include "sourcefit/fem/pde_term.h"
#include "support/manufactured.h"

using namespace sourcefit;
using namespace sourcefit::testing;

namespace {

/// An equation with every term, and a cell Péclet number high enough to activate the interior penalty.
Pde make_pde_with_all_terms(const Mesh& mesh) {
  const Field coefficient = pointwise([](const Vector& x) { return 1 + x.squaredNorm(); });
  Pde pde = equation_on(mesh, coefficient, pointwise([](const Vector& x) { return std::exp(x[0]); }));
  pde.ambient = pde.capacity = coefficient;
  pde.velocity = pointwise([](const Vector& x) -> Vector { return 200 + 50 * x.array(); });
  pde.conditions = {{BoundaryType::robin, coefficient, pde.reaction, ""},
                    {BoundaryType::unknown, {}, {}, ""},
                    {BoundaryType::flux, coefficient, {}, ""}};
  for (int facet = 0; int& condition : pde.condition_of_facet) condition = facet++ % 3;
  return pde;
}

Vector evaluate_residual(const PdeTerm& term, const Vector& u) {
  Vector residual = Vector::Zero(u.size());
  term.add_residual(u, residual);
  return residual;
}

SparseMatrix evaluate_jacobian(const PdeTerm& term, const Vector& u) {
  SparseMatrix jacobian(u.size(), u.size());
  term.add_state_jacobian(u, jacobian);
  return jacobian;
}

/// Whether the remainder R(u + h·d) − R(u) − h·J·d is O(h²), or at the level of rounding as for an affine R.
bool passes_taylor_test(const PdeTerm& term, const SparseMatrix& jacobian, const Vector& u) {
  const Vector direction = WhiteNoise(1)(u.size(), 1);
  const Vector residual = evaluate_residual(term, u);
  const auto compute_remainder = [&](double step) {
    return (evaluate_residual(term, u + step * direction) - residual - step * (jacobian * direction)).norm();
  };
  const double remainder = compute_remainder(1e-3);
  return remainder <= 1e-12 * residual.norm() || std::log10(compute_remainder(1e-2) / remainder) > 1.9;
}

}  // namespace

TEST_CASE("each term's Jacobian is the derivative of its residual") {
  const int dimension = GENERATE(1, 2, 3);
  const int degree = GENERATE(1, 2);
  const TermArgument argument = GENERATE(TermArgument::state, TermArgument::time_derivative);
  const Geometry geometry(unit_box(dimension, 3));
  const Pde pde = make_pde_with_all_terms(*geometry.mesh);
  const TermContext context{geometry, pde, geometry.assembler->make_space(degree)};
  const PdeTerms terms = make_pde_terms(context, argument);
  // An interval has only two boundary facets, so it has no Neumann term.
  REQUIRE(std::ssize(terms) == (argument == TermArgument::time_derivative ? 1 : dimension == 1 ? 4 : 5));
  const Vector u = WhiteNoise(0, WhiteNoise::Kind::normal)(context.space->size, 1);
  for (int term_index = 0; term_index < std::ssize(terms); ++term_index) {
    CAPTURE(dimension, degree, argument, term_index);
    const PdeTerm& term = *terms[term_index];
    const SparseMatrix jacobian = evaluate_jacobian(term, u);
    REQUIRE(evaluate_residual(term, u).norm() > 0);
    CHECK(passes_taylor_test(term, jacobian, u));

    // The test rejects an error of 1e-4·‖J‖ in one entry, and the transpose of a nonsymmetric Jacobian.
    SparseMatrix perturbed = jacobian;
    perturbed.coeffRef(0, 0) += 1e-4 * std::max(jacobian.norm(), 1.0);
    CHECK_FALSE(passes_taylor_test(term, perturbed, u));
    CHECK(passes_taylor_test(term, jacobian.transpose(), u) == term.get_traits().is_symmetric);

    Vector row_sums = Vector::Zero(u.size());
    term.add_jacobian_row_sums(u, row_sums);
    CHECK((row_sums - jacobian * Vector::Ones(u.size())).norm() <= 1e-12 * jacobian.norm());
  }
}

TEST_CASE("the state equation is the sum of its terms") {
  const auto geometry = std::make_shared<const Geometry>(unit_box(2, 4));
  const Discretisation discretisation(geometry, make_pde_with_all_terms(*geometry->mesh), GENERATE(1, 2));
  const StateEquation& equation = discretisation.get_highest_order_equation();
  const Vector u = WhiteNoise(0)(equation.space->size, 1);
  Vector residual = Vector::Zero(u.size());
  for (const auto& term :
       make_pde_terms({*geometry, discretisation.pde, equation.space}, TermArgument::state))
    term->add_residual(u, residual);
  CHECK(residual.isApprox(equation.matrix * u - equation.known_load, 1e-12));
  CHECK_FALSE(equation.symmetric);
}
