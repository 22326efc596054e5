#include <numbers>
#include <random>

#include "recovery_support.h"
#include "support/surfaces.h"

using namespace sourcefit;
using namespace sourcefit::testing;

namespace {

// On the unit sphere xy is a harmonic of degree 2, so −Δ(xy) + xy = 7xy.
Vector harmonic(const Points& points) { return points.row(0).cwiseProduct(points.row(1)); }

std::string on_mesh(const ScratchFile& file, const Mesh& mesh) {
  write_mesh(file, mesh);
  return fmt::format("domain.mesh = '{}'\nequation.reaction = 1\n", file.path());
}

}  // namespace

TEST_CASE("on a sphere the forward solution converges at second order") {
  const ScratchFile file("sphere.msh");
  const auto error_at = [&](int refinements) {
    const Simulation simulation = simulate(parse_problem(
        on_mesh(file, sphere(refinements)) + "domain.refine = 0\n" + truth_of("7 * x * y") + sampled(10, 0)));
    const Vector exact = harmonic(simulation.mesh->nodes);
    return (std::ranges::find(simulation.fields, "u_true", &NodalField::name)->values - exact).norm() /
           exact.norm();
  };
  // Flat cells miss the sphere by h², whatever the degree of the elements.
  CHECK(std::log2(error_at(3) / error_at(4)) == Approx(2).margin(0.15));
}

TEST_CASE("a spherical harmonic is recovered from sensors on the true sphere") {
  std::mt19937 random(1);
  std::normal_distribution<double> normal;
  Data data;
  data.positions = Points::NullaryExpr(3, 600, [&] { return normal(random); });
  data.positions.colwise().normalize();
  data.values = harmonic(data.positions) + Vector::NullaryExpr(600, [&] { return 0.005 * normal(random); });

  const ScratchFile file("sphere.msh");
  const Recovery recovery = recover_from(on_mesh(file, sphere(4)), data);
  const Vector exact = 7 * harmonic(recovery.mesh->nodes);
  CHECK((field_of(recovery, "source") - exact).norm() < 0.05 * exact.norm());
  CHECK(recovery.measure == Approx(4 * std::numbers::pi).epsilon(0.005));
  CHECK(recovery.pieces == 1);
}

TEST_CASE("a source is found on its own leaf of a fold") {
  const ScratchFile file("fold.msh");
  const Recovery recovery = recover(parse_problem(
      on_mesh(file, folded_sheet()) +
      "equation.diffusion = 0.002\nboundary = [{ on = 'x == 0 && z == 0', type = 'value', value = 0 }]\n" +
      truth_of("(z > 0.002) / (pi * 1e-4) * exp(-((x - 0.04)^2 + (y - 0.06)^2) / 1e-4)") +
      sampled(500, 0.01)));
  REQUIRE(recovery.sources.size() == 1);
  CHECK((recovery.sources[0].position - Vector{{0.04, 0.06, 0.004}}).norm() < 0.001);
  CHECK(recovery.sources[0].strength.value == Approx(1).epsilon(0.02));
}
