#include <numbers>
#include <random>

#include "recovery_support.h"

using namespace sourcefit;
using namespace sourcefit::testing;

namespace {

const std::string insulated = "[[boundary]]\non = 'all'\ntype = 'insulated'\n";
const std::string leak = "400*exp(-((x-0.62)^2+(y-0.4)^2)/0.002)";

double error_under(const std::string& source, const std::vector<std::string>& settings) {
  return error_of(
      recover(parse_problem(unit_square + screened + truth_of(source) + sampled(2500, 0.01), settings)));
}

}  // namespace

TEST_CASE("each prior beats the smooth one on its own kind of source, and so does the choice") {
  const auto [prior, source] = GENERATE(table<std::string, std::string>({
      {"points", "9*exp(-((x-0.3)^2+(y-0.6)^2)/0.004)-5*exp(-((x-0.7)^2+(y-0.3)^2)/0.003)"},
      {"compact", "exp(-(sqrt((x-0.3)^2+(y-0.3)^2)-0.15)^2/0.002)"},
      {"sharp", "sign(x+0.3*y-0.6)"},
  }));
  CAPTURE(prior);
  const double smooth = error_under(source, {"fit.prior=smooth"});
  CHECK(error_under(source, {"fit.prior=" + prior}) < 0.9 * smooth);
  CHECK(error_under(source, {}) < 0.9 * smooth);
}

TEST_CASE("the smooth prior beats the baselines on a smooth source") {
  const std::string source = "3*sin(5*x+2*y)+cos(7*y)";
  const double l2 = error_under(source, {"fit.prior=l2"});
  const double gradient = error_under(source, {"fit.prior=gradient"});
  CHECK(error_under(source, {"fit.prior=smooth"}) < 0.7 * l2);
  CHECK(l2 < gradient);
  CHECK(gradient < 0.1);
}

TEST_CASE("a known sign is kept, and helps") {
  const std::string text = unit_square + screened + truth_of(leak) + sampled(500, 0.03);
  const Recovery positive = recover(parse_problem(text, {"fit.prior=smooth", "fit.sign=positive"}));
  CHECK(field_of(positive, "source").minCoeff() >= 0);
  CHECK(positive.warnings.empty());
  CHECK(error_of(positive) < 0.9 * error_of(recover(parse_problem(text, {"fit.prior=smooth"}))));
}

TEST_CASE("with no reaction and an insulated boundary the total is zero and the offset free") {
  const std::string text = unit_square + insulated + truth_of("cos(pi*x)*cos(2*pi*y)");
  Data measurements = simulate(parse_problem(text + sampled(800, 0.02))).measurements;
  const Recovery centred = recover_from(text, measurements);
  measurements.values.array() += 300;
  const Recovery offset = recover_from(text, measurements);
  CHECK(error_of(centred) < 0.03);
  CHECK(std::abs(centred.total_source.value) < 1e-10);
  CHECK(field_of(offset, "source").isApprox(field_of(centred, "source"), 1e-3));
  CHECK((field_of(offset, "u") - field_of(centred, "u")).mean() == Approx(300));
}

TEST_CASE("both estimators follow each boundary type") {
  const std::string estimator = GENERATE("fem", "network");
  const std::string type = GENERATE("'flux'", "'value'", "'robin'\ntransfer = 5", "'unknown'");
  const std::string text =
      unit_square + screened + truth_of("30*sin(3*x+1)*cos(2*y)") + sampled(1500, 0.005) +
      fmt::format("[[boundary]]\non = 'x + y < 1'\ntype = {}\nvalue = '1 + x - y'\n", type);
  CAPTURE(estimator, type);
  CHECK(error_of(recover(parse_problem(text, {"fit.estimator=" + estimator}))) <
        (estimator == "fem" ? 0.01 : 0.05));
}

TEST_CASE("a harmonic field under an unknown boundary has no source") {
  std::mt19937_64 random(GENERATE(1, 2, 3));
  std::uniform_real_distribution<double> uniform;
  std::normal_distribution<double> normal;
  Data measurements;
  measurements.positions = Points::NullaryExpr(2, 400, [&] { return uniform(random); });
  measurements.values = measurements.positions.transpose() * Eigen::Vector2d(1, 2);
  const double noise = GENERATE(0.0, 0.02);
  for (double& value : measurements.values.reshaped()) value += noise * normal(random);
  const Recovery recovery = recover_from(unit_square, measurements);
  CHECK(recovery.sources.empty());
  CHECK(std::abs(recovery.total_source.value) <= 3 * *recovery.total_source.std);
}

TEST_CASE("one leak in a plate with cold edges is one source, with no boundary stated") {
  const std::string cold = "[[boundary]]\non = 'all'\ntype = 'value'\nvalue = 15\n";
  const Problem truth =
      parse_problem(unit_square + cold + truth_of(leak) + sampled(GENERATE(120, 1000), 0.03));
  const Recovery recovery = recover_from(unit_square, simulate(truth).measurements);
  REQUIRE(recovery.sources.size() == 1);
  CHECK((recovery.sources[0].position - Eigen::Vector2d(0.62, 0.4)).norm() < 0.02);
  CHECK(recovery.sources[0].strength.value == Approx(0.8 * std::numbers::pi).epsilon(0.05));
}

TEST_CASE("the gradient penalty on dense exact data solves -lambda u'' + u = data") {
  // For u = cos πx cos 2πy, with Δu = −k²u, the solution is u/(1 + λk²).
  const double lambda = 0.01;
  const double eigenvalue = 5 * std::numbers::pi * std::numbers::pi;
  const Recovery recovery = recover(parse_problem(
      unit_square + screened + truth_of("(2+5*pi^2)*cos(pi*x)*cos(2*pi*y)") + sampled(40'000, 0),
      {"fit.prior=gradient", fmt::format("fit.lambda={}", lambda), "measurements.outliers=keep"}));
  CHECK(field_of(recovery, "u").isApprox(field_of(recovery, "u_true") / (1 + lambda * eigenvalue), 0.02));
  const double laplacian_norm = eigenvalue / 2;
  CHECK(recovery.errors->u_l2 <= lambda * laplacian_norm);
  CHECK(recovery.errors->gradient_l2 <= std::sqrt(lambda) * laplacian_norm);
}

TEST_CASE("a few precise readings of waves are not taken for patches") {
  const Recovery recovery = recover(parse_problem(
      unit_square + "[equation]\nreaction = 20\n" + truth_of("sin(9*x+4*y)+cos(5*x-10*y+1)+sin(7*y-2*x)") +
          sampled(60, 0.02),
      {"domain.cell_size=0.03125", "domain.refine=0", fmt::format("seed={}", GENERATE(0, 1, 2, 3))}));
  CHECK(recovery.fit.prior == "smooth");
  CHECK(error_of(recovery) < 0.06);
}
