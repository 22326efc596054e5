#include <random>

#include "recovery_support.h"
#include "sourcefit/base/error.h"

using namespace sourcefit;
using namespace sourcefit::testing;

namespace {

const std::string spots = "9*exp(-((x-0.25)^2+(y-0.6)^2)/0.012)+6*exp(-((x-0.3)^2+(y-0.2)^2)/0.02)";
const std::string wave_source = "3*sin(5*x+2*y)+cos(7*y)";

Simulation simulated(const std::string& source, int count, double noise) {
  return simulate(parse_problem(unit_square + screened + truth_of(source) + sampled(count, noise)));
}

void add_noise(Data& measurements, const Vector& sigma, int seed) {
  std::mt19937_64 random(seed);
  std::normal_distribution<double> normal;
  for (Index row = 0; row < sigma.size(); ++row) measurements.values(row, 0) += sigma[row] * normal(random);
}

}  // namespace

TEST_CASE("outliers are named and do little harm") {
  const std::string source = GENERATE(spots, wave_source);
  const std::string text = unit_square + screened + truth_of(source);
  Simulation simulation = simulated(source, 1000, 0.04);
  const Recovery clean = recover_from(text, simulation.measurements);
  CHECK(std::ranges::count(clean.status, SensorStatus::outlier) == 0);
  CHECK(clean.warnings.empty());
  CHECK(clean.fit.sigma == Approx(simulation.sigma).epsilon(0.08));

  for (Index row = 0; row < 990; row += 33)
    simulation.measurements.values(row, 0) += (row % 2 == 0 ? 20 : -20) * simulation.sigma;
  const Recovery dirty = recover_from(text, simulation.measurements);
  for (Index row = 0; row < 990; row += 33) CHECK(dirty.status[row] == SensorStatus::outlier);
  CHECK(std::ranges::count(dirty.status, SensorStatus::outlier) == 30);
  CHECK(error_of(dirty) < 1.25 * error_of(clean));
}

TEST_CASE("one wild reading among few does not become a source") {
  const std::string text = unit_square + screened + truth_of(wave_source);
  Simulation simulation = simulated(wave_source, 60, 0.02);
  const double clean = error_of(recover_from(text, simulation.measurements));
  simulation.measurements.values(17, 0) += GENERATE_COPY(-9999.0, 30 * simulation.sigma);
  const Recovery dirty = recover_from(text, simulation.measurements);
  CHECK(dirty.status[17] == SensorStatus::outlier);
  CHECK(error_of(dirty) < 1.3 * clean);
}

TEST_CASE("readings on top of a narrow source are no outliers") {
  const std::string text =
      unit_square + screened + truth_of("400*exp(-((x-0.62)^2+(y-0.4)^2)/0.002)") + sampled(500, 0.03);
  const Recovery recovery = recover(parse_problem(text, {GENERATE("fit.prior=auto", "fit.prior=smooth")}));
  CHECK(std::ranges::count(recovery.status, SensorStatus::outlier) == 0);
}

TEST_CASE("pure noise yields no source") {
  Data measurements = simulated("1", 500, 0).measurements;
  measurements.values.setZero();
  add_noise(measurements, Vector::Ones(500), GENERATE(1, 2, 3, 4));
  const Recovery recovery = recover_from(unit_square + screened, measurements);
  CHECK(recovery.sources.empty());
  CHECK(std::abs(recovery.total_source.value) <= 3 * *recovery.total_source.std);
  CHECK((field_of(recovery, "source").cwiseAbs().array() <= 4 * field_of(recovery, "source_std").array())
            .all());
}

TEST_CASE("the uncertainty is larger where there are no sensors") {
  Data measurements = simulated(GENERATE(spots, wave_source), 1600, 0.03).measurements;
  std::vector<int> left;
  for (int row = 0; row < 1600; ++row) {
    if (measurements.positions(0, row) < 0.5) left.push_back(row);
  }
  measurements.positions = measurements.positions(Eigen::all, left).eval();
  measurements.values = measurements.values(left, Eigen::all).eval();
  const Recovery recovery = recover_from(unit_square + screened, measurements);
  const Eigen::ArrayXd deviations = field_of(recovery, "source_std");
  const Eigen::ArrayXd x = recovery.mesh->nodes.row(0);
  CHECK((x > 0.6).select(deviations, 0).sum() > 2 * (x < 0.4).select(deviations, 0).sum());
}

TEST_CASE("noise-free data give an accurate source") {
  const Recovery recovery = recover(
      parse_problem(unit_square + screened + truth_of(GENERATE(spots, wave_source)) + sampled(500, 0)));
  CHECK(error_of(recovery) < 1e-3);
  CHECK(field_of(recovery, "source_std").minCoeff() > 0);
  CHECK(std::ranges::count(recovery.status, SensorStatus::outlier) == 0);
}

TEST_CASE("sources are found with their strengths") {
  const Recovery recovery =
      recover(parse_problem(unit_square + screened + truth_of(spots) + sampled(2000, 0.02)));
  REQUIRE(recovery.sources.size() == 2);
  const Source& narrow = recovery.sources[recovery.sources[0].position[1] > 0.4 ? 0 : 1];
  CHECK((narrow.position - Eigen::Vector2d(0.25, 0.6)).norm() < 0.01);
  CHECK(narrow.strength.value == Approx(9 * 0.012 * std::numbers::pi).epsilon(0.03));
}

TEST_CASE("each reading's sigma weights it, and a wrong sigma is reported") {
  const std::string text = unit_square + screened + truth_of(wave_source);
  Data measurements = simulated(wave_source, 800, 0).measurements;
  const Vector sigma = Vector::NullaryExpr(800, [](Index row) { return row % 2 == 0 ? 1e-3 : 3e-2; });
  add_noise(measurements, sigma, 1);
  const double unweighted = error_of(recover_from(text, measurements, {"measurements.outliers=keep"}));
  measurements.sigma = sigma;
  const Recovery weighted = recover_from(text, measurements);
  CHECK(error_of(weighted) < 0.4 * unweighted);
  CHECK(!warns_of(weighted, "sigma"));
  measurements.sigma /= 3;
  const Recovery overconfident = recover_from(text, measurements);
  CHECK(warns_of(overconfident, "sigma"));
  CHECK(error_of(overconfident) < 1.1 * error_of(weighted));
}

TEST_CASE("a wrong boundary condition shows in the residuals") {
  const Data measurements = simulated("20+" + wave_source, 3000, 0.05).measurements;
  CHECK(
      warns_of(recover_from(unit_square + screened + "[[boundary]]\non = 'all'\ntype = 'value'\nvalue = 0\n",
                            measurements, {"fit.prior=smooth", "domain.refine=0"}),
               "correlated"));
}

TEST_CASE("too few measurements are refused") {
  CHECK_THROWS_WITH(recover(parse_problem(unit_square + screened + truth_of(wave_source) + sampled(3, 0))),
                    Catch::Contains("too few"));
}

TEST_CASE("degenerate readings give a finite result or a clear refusal") {
  Data measurements = simulated(wave_source, 40, 0.05).measurements;
  SECTION("all alike") {
    const double level = GENERATE(0.0, 7.0);
    measurements.values.setConstant(level);
    const Recovery recovery = recover_from(unit_square + screened, measurements);
    CHECK((field_of(recovery, "source").array() - 2 * level).abs().maxCoeff() < 1e-4);
  }
  SECTION("all at one place") {
    measurements.positions.setConstant(0.4);
    const Recovery recovery = recover_from(unit_square + screened, measurements);
    CHECK(field_of(recovery, "source_std").allFinite());
    CHECK(recovery.fitted[0] == Approx(measurements.values.mean()).margin(0.05));
  }
  SECTION("all on a boundary of stated value") {
    measurements.positions.row(0).setZero();
    CHECK_THROWS_AS(
        recover_from(unit_square + "[[boundary]]\non = 'all'\ntype = 'value'\nvalue = 0\n", measurements),
        InputError);
  }
}
