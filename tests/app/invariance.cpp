#include "recovery_support.h"

using namespace sourcefit;
using namespace sourcefit::testing;

namespace {

const std::string spot = "9*exp(-((x-0.35)^2+(y-0.6)^2)/0.012)";
const std::string wave = "3*sin(5*x+2*y)+cos(7*y)";

double relative_difference(const Vector& left, const Vector& right) {
  return (left - right).norm() / right.norm();
}

}  // namespace

TEST_CASE("the source follows the units of length and of u, and the origin") {
  const std::string source = GENERATE(spot, wave);
  const Data metres =
      simulate(parse_problem(unit_square + screened + truth_of(source) + sampled(600, 0.03))).measurements;
  const Recovery reference = recover_from(unit_square + screened, metres);
  const auto check = [&](const Recovery& recovery, double factor) {
    CHECK(relative_difference(field_of(recovery, "source") / factor, field_of(reference, "source")) < 1e-3);
    CHECK(relative_difference(field_of(recovery, "source_std") / factor, field_of(reference, "source_std")) <
          1e-2);
  };

  Data changed = metres;
  changed.positions *= 1000;
  check(recover_from("[domain]\nbox = [[0, 1000], [0, 1000]]\ncell_size = 25\n[equation]\nreaction = 2e-6\n",
                     changed),
        1e-6);
  changed = metres;
  changed.values *= 1e6;
  check(recover_from(unit_square + screened, changed), 1e6);
  changed = metres;
  changed.positions.colwise() += Eigen::Vector2d(5e5, 5e6);
  check(recover_from("[domain]\nbox = [[500000, 500001], [5000000, 5000001]]\ncell_size = 0.025\n" + screened,
                     changed),
        1);
}

TEST_CASE("uniform, graded and large meshes agree") {
  const std::string rest = screened + truth_of(GENERATE(spot, wave));
  const Data measurements = simulate(parse_problem(unit_square + rest + sampled(1000, 0.03))).measurements;
  const Recovery uniform = recover_from(unit_square + rest, measurements);

  Mesh mesh = box_mesh(Vector::Zero(2), Vector::Ones(2), 0.025);
  mesh.nodes = ((std::log(10) * mesh.nodes.array()).exp() - 1) / 9;  // cells grow tenfold along each axis
  const ScratchFile file("graded.msh");
  write_mesh(file, mesh);
  const Recovery graded =
      recover_from(fmt::format("[domain]\nmesh = '{}'\n{}", file.path(), rest), measurements);
  const Recovery large =
      recover_from(unit_square + rest, measurements, {"domain.cell_size=0.0065", "domain.degree=1"});
  for (const Recovery& other : {graded, large}) {
    // The uniform mesh has the fewest nodes on the source, so it sets the scale of the differences.
    CHECK(error_of(other) < 1.2 * error_of(uniform));
    CHECK(other.total_source.value ==
          Approx(uniform.total_source.value).margin(0.5 * *uniform.total_source.std));
  }
}

TEST_CASE("a mesh that is too coarse for the data is refined") {
  const std::string text = unit_square + screened + truth_of("cos(9*x)*sin(11*y)") + sampled(4000, 0.002);
  const Recovery coarse = recover(parse_problem(text, {"domain.cell_size=0.25", "fit.prior=smooth"}));
  const Recovery fine = recover(parse_problem(text, {"domain.cell_size=0.015", "fit.prior=smooth"}));
  // Three refinements are needed to show any source at all, and this one asks for more.
  CHECK(coarse.refinements >= 4);
  CHECK(recover(parse_problem(text, {"domain.cell_size=0.25", "measurements.noise=0.2"})).refinements == 3);
  CHECK(error_of(coarse) < 1.3 * error_of(fine));
}

TEST_CASE("the same seed gives the same numbers") {
  const std::string estimator = GENERATE("fem", "network");
  const std::string text = unit_square + screened + truth_of(spot) + sampled(300, 0.05);
  const auto source = [&](int seed) {
    return field_of(
        recover(parse_problem(text, {"fit.estimator=" + estimator, fmt::format("seed={}", seed)})), "source");
  };
  const Vector first = source(3);
  CHECK(first == source(3));
  CHECK(first != source(4));
}
