#include "sourcefit/app/recover.h"
#include "sourcefit/report/run_output.h"
#include "support/scratch.h"

using namespace sourcefit;

namespace {

/// u = t·(1 + x²) + sin t, under a flow, an ambient value and end values that vary.
const std::string rod = R"toml(
  domain = { box = [[0, 1]], cell_size = 0.04, refine = 0 }
  equation = { diffusion = 0.1, velocity = 2, reaction = 3, ambient = "t", capacity = 4, initial = 0 }
  boundary = [{ on = "left", type = "value", value = "t + sin(t)" }, { on = "right", type = "flux", value = "0.2*t" }]
  truth.source = "4*(1 + x^2 + cos(t)) - 0.2*t + 4*t*x + 3*(t*x^2 + sin(t))"
  measurements = { count = 20, duration = 2, times = 20 }
)toml";

Vector field_of(const std::vector<NodalField>& fields, const std::string& name) {
  return std::ranges::find(fields, name, &NodalField::name)->values;
}

}  // namespace

TEST_CASE("A simulated transient is the manufactured solution") {
  const Simulation simulation = simulate(parse_problem(rod));
  const Data& data = simulation.measurements;
  REQUIRE(data.times.isApprox(Vector::LinSpaced(20, 0.1, 2)));
  const Vector shape = 1 + data.positions.row(0).array().square();
  const Matrix exact =
      (shape * data.times.transpose()).rowwise() + data.times.array().sin().matrix().transpose();
  CHECK((data.values - exact).cwiseAbs().maxCoeff() < 1e-3);
  CHECK(simulation.snapshots.size() == 20);
  CHECK_REFUSED(simulate(parse_problem("domain.box = [[0, 1]]\nequation.capacity = 1\ntruth.source = 1")),
                "measurements.duration");
}

TEST_CASE("Both estimators recover a transient's source, and the error is that of the snapshots") {
  const std::string estimator = GENERATE("fem", "network");
  const Recovery recovery = recover(
      parse_problem(rod, {"fit.estimator=" + estimator, "fit.members=1", "measurements.noise=0.002"}));
  const Evolution& evolution = recovery.evolution.value();
  const Errors errors = recovery.errors.value();
  CAPTURE(estimator);
  // Without the flow, the capacity or the moving ambient value, a fifth or more would be missing.
  CHECK(errors.source_dual_h1_relative < 0.05);
  CHECK(evolution.total.values[9] ==
        Approx(4 * (4.0 / 3 + std::cos(1)) + 2.8 + 3 * std::sin(1)).epsilon(0.03));

  double squares = 0;
  for (const Snapshot& snapshot : evolution.snapshots)
    squares += 0.1 * field_of(snapshot.fields, "source_error").cwiseAbs2().mean();
  CHECK(errors.source_l2 == Approx(std::sqrt(squares)).epsilon(0.5));
  CHECK(errors.u_l2 < 0.01);
}

TEST_CASE("Readings that were simulated and saved give what sampled ones do") {
  const Scratch scratch;
  const std::vector<std::string> noisy{"measurements.noise=0.002", "equation.start=0"};
  write_measurements(scratch / "log.csv", simulate(parse_problem(rod, noisy)).measurements);
  const Recovery sampled = recover(parse_problem(rod, noisy));
  const Recovery saved = recover(
      parse_problem(rod, {text_setting("measurements.file", scratch / "log.csv"), "equation.start=0"}));
  CHECK(saved.evolution.value().total.values.isApprox(sampled.evolution.value().total.values, 1e-4));
  CHECK(saved.errors.value().source_dual_h1 == Approx(sampled.errors.value().source_dual_h1).epsilon(0.01));
}
