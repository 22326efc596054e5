// The forward solve resolves what a problem states. The readings come from closed forms.
#include <complex>
#include <numbers>

#include "recovery_support.h"
#include "sourcefit/base/random.h"
#include "support/scratch.h"

using namespace sourcefit;
using namespace sourcefit::testing;
using std::numbers::pi;

namespace {

/// Fits readings of u(x, t) at some points, every 10 time units up to 400, with noise of deviation `sigma`.
Recovery recover_log(const std::string& problem, const std::vector<double>& points,
                     const std::function<double(double, double)>& solution, double sigma) {
  const Matrix noise = sigma * WhiteNoise(1, WhiteNoise::Kind::normal)(40, std::ssize(points));
  std::string table = "x,t,u\n";
  for (int step = 0; step < 40; ++step) {
    for (Index sensor = 0; const double x : points)
      table += fmt::format("{},{},{}\n", x, 10 * (step + 1),
                           solution(x, 10.0 * (step + 1)) + noise(step, sensor++));
  }
  const Scratch scratch;
  scratch.write("log.csv", table);
  return recover(read_problem(scratch.write("p.toml", "measurements.file = 'log.csv'\n" + problem)));
}

/// Of a unit mass that is released at x = 0 and t = 0 on a line.
double compute_plume(double x, double time, double diffusion, double velocity) {
  return time <= 0 ? 0
                   : std::exp(-std::pow(x - velocity * time, 2) / (4 * diffusion * time)) /
                         std::sqrt(4 * pi * diffusion * time);
}

void check_parameter(const Recovery& recovery, std::size_t index, double expected, double tolerance) {
  CHECK(recovery.parameters.at(index).estimate.value == Approx(expected).epsilon(tolerance));
}

const std::string line =
    "domain.box = [[-100, 300]]\nfit.prior = 'none'\n[equation]\ncapacity = 1\ninitial = 0\nstart = 0\n";

}  // namespace

TEST_CASE("a stated pulse between two readings enters whole") {
  const std::string strength = GENERATE("63 <= t < 65 ? 250 : 0", "(abs(t - 64) < 0.005) * 5e4",
                                        "5000 / sqrt(pi) * exp(-100 * (t - 64)^2)");
  const Recovery recovery = recover_log(
      "parameters = { D = { about = 2, factor = 3 }, v = { about = 0.2, factor = 2 } }\n" + line +
          fmt::format("diffusion = 'D'\nvelocity = ['v']\n[[source]]\nat = [0]\nstrength = '{}'\n", strength),
      {20, 40, 70}, [](double x, double time) { return 500 * compute_plume(x, time - 64, 1.2, 0.3); }, 0.02);
  CAPTURE(strength);
  check_parameter(recovery, 0, 1.2, 0.01);
  check_parameter(recovery, 1, 0.3, 0.01);
  CHECK(recovery.total_source.value == Approx(500.0 / 400).epsilon(1e-3));
}

TEST_CASE("a short pulse of a boundary value is no source") {
  // The response of a half line to a pulse of area 50 at its end is x/t times the plume.
  const Recovery recovery = recover_log(
      "domain.box = [[0, 200]]\n[equation]\ncapacity = 1\ninitial = 0\nstart = 0\n"
      "[[boundary]]\non = 'left'\ntype = 'value'\nvalue = '(3 <= t < 3.1) * 500'\n",
      {5, 10, 15, 25},
      [](double x, double time) { return 50 * x / (time - 3.05) * compute_plume(x, time - 3.05, 1, 0); },
      0.01);
  CHECK(recovery.sources.empty());
  CHECK(recovery.fit.sigma == Approx(0.01).epsilon(0.2));  // 3.6 standard errors for 160 readings
}

TEST_CASE("a precise log of a periodic flux of unknown strength gives the diffusion and the noise") {
  // An insulated rod of diffusion 1, at a level of 300, with the flux cos(πt) into its left end.
  constexpr double sigma = 0.002;
  constexpr int time_count = 300;
  const std::complex<double> wavenumber = std::sqrt(std::complex<double>(0, pi));
  const Matrix noise = sigma * WhiteNoise(1, WhiteNoise::Kind::normal)(time_count, 6);
  std::string table = "x,t,u\n";
  for (int step = 0; step < time_count; ++step) {
    for (int sensor = 0; sensor < 6; ++sensor) {
      const double x = 0.1 + 0.16 * sensor;
      const double time = 0.02 * step;
      const std::complex<double> wave =
          std::cosh(wavenumber * (1 - x)) / (wavenumber * std::sinh(wavenumber)) * std::polar(1.0, pi * time);
      table += fmt::format("{},{},{}\n", x, time, 300 + wave.real() + noise(step, sensor));
    }
  }
  const Scratch scratch;
  scratch.write("log.csv", table);
  const Recovery recovery = recover(read_problem(scratch.write(
      "p.toml",
      "measurements.file = 'log.csv'\nparameters.a = { about = 0.55, factor = 3 }\ndomain.box = [[0, 1]]\n"
      "fit.prior = 'none'\n[equation]\ndiffusion = 'a'\ncapacity = 1\n[[source]]\non = 'left'\n")));
  const Uncertain& diffusion = recovery.parameters.at(0).estimate;
  CHECK(diffusion.value == Approx(1).margin(3.5 * diffusion.std.value()));
  CHECK(diffusion.std.value() < 0.01);
  CHECK(recovery.fit.sigma == Approx(sigma).epsilon(0.06));  // 3.6 standard errors for 1,800 readings
}

TEST_CASE("a step of a parameter that would make a coefficient invalid is shortened") {
  const std::string parameter = "parameters.D = { about = 10, std = 10 }\n";
  check_parameter(
      recover_log(
          parameter + line + "diffusion = 'D'\n[[source]]\nat = [0]\nstrength = '(t < 1) * 100'\n",
          {5, 10, 20}, [](double x, double time) { return 100 * compute_plume(x, time - 0.5, 0.8, 0); },
          0.01),
      0, 0.8, 0.01);

  Data data;  // of −D·u″ = 1 with u = 0 at both ends
  data.positions = Vector::LinSpaced(30, 0.02, 0.98).transpose();
  data.values = (data.positions.array() * (1 - data.positions.array()) / (2 * 0.8)).matrix().transpose() +
                1e-4 * WhiteNoise(1, WhiteNoise::Kind::normal)(30, 1);
  check_parameter(
      recover_from(parameter + "domain.box = [[0, 1]]\nequation.diffusion = 'D'\nfit.prior = 'none'\n"
                               "boundary = [{ on = 'all', type = 'value', value = 0 }]\nsource = [{ on = 'x "
                               "< 2', strength = 1 }]\n",
                   data),
      0, 0.8, 0.01);
}

TEST_CASE("two sensors that disagree on a parameter are both used") {
  const Recovery recovery = recover_log(
      "parameters.D = { about = 1, factor = 3 }\n" + line +
          "diffusion = 'D'\n[[source]]\nat = [0]\nstrength = '(t < 1) * 100'\n",
      {10, 20}, [](double x, double time) { return 100 * compute_plume(x, time - 0.5, x < 15 ? 0.8 : 1, 0); },
      0.002);
  CHECK(std::ranges::count(recovery.status, SensorStatus::outlier) == 0);
  check_parameter(recovery, 0, 0.9, 0.15);
}

TEST_CASE("a capacity of zero in part of the domain acts as a tiny one") {
  const auto solve = [](const std::string& capacity) {
    return recover(
        parse_problem(fmt::format("domain.box = [[0, 1]]\nequation = {{ capacity = '{}', diffusion = 0.1, "
                                  "reaction = 1 }}\nfit.prior = 'smooth'\n"
                                  "truth.source = '10 * t * cos(pi * x)'\nmeasurements = {{ count = 12, "
                                  "noise = 0.01, duration = 1, times = 10 }}",
                                  capacity)));
  };
  CHECK(field_of(solve("x < 0.7"), "u").isApprox(field_of(solve("(x < 0.7) + 1e-6"), "u"), 1e-3));
}

TEST_CASE("a generated mesh follows a jump of the diffusion") {
  // A unit source at the centre of a disc of a = 20 and radius 0.37, within a = 1.
  const auto solution = [](double radius) {
    return -(std::log(std::max(radius, 0.37)) + std::log(std::min(radius / 0.37, 1.0)) / 20) / (2 * pi);
  };
  Data data;
  data.positions = Points::NullaryExpr(2, 40, [](Index axis, Index k) {
    return (0.15 + 0.02 * static_cast<double>(k)) *
           std::cos(2.4 * static_cast<double>(k) - pi / 2 * static_cast<double>(axis));
  });
  data.values = data.positions.colwise().norm().transpose().unaryExpr(solution) +
                1e-5 * WhiteNoise(1, WhiteNoise::Kind::normal)(40, 1);
  const Recovery disc = recover_from(
      "domain.box = [[-1, 1], [-1, 1]]\nequation.diffusion = 'x^2 + y^2 < 0.37^2 ? 20 : 1'\nfit.prior = "
      "'none'\n"
      "boundary = [{ on = 'all', type = 'value', value = '-log(x^2 + y^2) / (4 * pi)' }]\nsource = [{ at = "
      "[0, 0] }]\n",
      data);
  CHECK(disc.total_source.value == Approx(1).epsilon(2e-3));
  CHECK(disc.fit.sigma < 1e-4);

  // A unit inflow through a layer of a = 1e-4 that is a fortieth of a cell thick.
  data.positions = Vector::LinSpaced(20, 0.02, 0.98).transpose();
  data.values =
      (data.positions.array() + (data.positions.array() > 0.5).cast<double>() * 0.9999).matrix().transpose() +
      1e-5 * WhiteNoise(1, WhiteNoise::Kind::normal)(20, 1);
  const Recovery layer = recover_from(
      "domain.box = [[0, 1]]\nequation.diffusion = 'abs(x - 0.501) < 5e-5 ? 1e-4 : 1'\nfit.prior = 'none'\n"
      "boundary = [{ on = 'left', type = 'value', value = 0 }]\nsource = [{ on = 'right' }]\n",
      data);
  CHECK(layer.total_source.value == Approx(1).epsilon(1e-4));
}

TEST_CASE("a formula in source.on may select faces of the boundary") {
  Data data;  // u = 3·(1 − y) takes an inflow of 3 through y = 0
  data.positions = Points::NullaryExpr(
      2, 20, [](Index axis, Index k) { return static_cast<double>(k * (axis == 0 ? 7 : 3) % 20) / 20; });
  data.values = 3 * (1 - data.positions.row(1).array()).matrix().transpose() +
                1e-4 * WhiteNoise(1, WhiteNoise::Kind::normal)(20, 1);
  const Recovery recovery = recover_from(
      "fit.prior = 'none'\nboundary = [{ on = 'top', type = 'value', value = 0 }]\n"
      "source = [{ name = 'a', on = 'y == 0 && x < 0.33' }, { name = 'b', on = 'y <= 0 && x > 0.33' }]\n" +
          unit_square,
      data);
  REQUIRE(recovery.sources.size() == 2);
  for (const Source& source : recovery.sources)
    CHECK(source.strength.value == Approx(source.name == "a" ? 0.99 : 2.01).epsilon(2e-3));
}

TEST_CASE("a mesh of one cell gives a result") {
  const Scratch scratch;
  const auto mesh =
      scratch.write("m.inp", "*NODE\n1,0,0\n2,1,0\n3,1,1\n4,0,1\n*ELEMENT,TYPE=DC2D4\n1,1,2,3,4\n");
  Data data;
  data.positions = Points::NullaryExpr(
      2, 10, [](Index axis, Index k) { return static_cast<double>(k * (axis == 0 ? 7 : 3) % 10) / 10; });
  data.values = 1 + 1e-3 * WhiteNoise(1, WhiteNoise::Kind::normal)(10, 1).array();
  const Recovery recovery = recover_from(
      fmt::format("domain = {{ mesh = '{}', refine = 0 }}\nequation.reaction = 1\n", mesh.string()), data);
  CHECK(recovery.total_source.value == Approx(1).epsilon(0.01));
}

TEST_CASE("an option that cannot take effect is refused") {
  const std::string text = "domain.box = [[0, 1]]\n" + screened + truth_of("cos(pi*x)") + sampled(30, 0.02);
  for (const std::string setting : {"fit.sign=positive", "fit.prior=points", "fit.order=2", "fit.length=0.1"})
    CHECK_REFUSED(recover(parse_problem(text, {"fit.estimator=network", setting})),
                  "has no effect on the network");
  CHECK_THAT(recover(parse_problem(text, {"fit.order=2"})).fit.explanation,
             Catch::StartsWith("The source is taken to be"));
}
