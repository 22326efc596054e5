#include "sourcefit/model/knots.h"

#include <catch2/catch.hpp>

#include "sourcefit/model/formula.h"

using namespace sourcefit;

namespace {

/// The integral of a formula in t from 0 to a day, with the Gauss points that its knots give.
double integrate(const std::string& text) {
  constexpr double day = 86'400;
  const Formula formula(text, "test", {{"t", std::nullopt, true}, {"onset", 5000.5}});
  const auto sample = [&](const Vector& times) {
    return formula.sample(Points::Zero(1, times.size()), {}, times);
  };
  const std::vector<double> knots = find_knots(sample, 0, day, formula.list_constants());
  return day * compute_mean([&](double time) { return sample(Vector::Constant(1, time)); }, 0, day, knots)[0];
}

}  // namespace

TEST_CASE("Knots make the integral of a pulse exact, however short it is") {
  CHECK(integrate("(41 <= t < 43) * 25") == Approx(50).epsilon(1e-5));
  CHECK(integrate("3600 * 5 < t && t < 3600 * 5 + 0.01 ? 100 : 0") == Approx(1).epsilon(1e-3));
  CHECK(integrate("abs(t - onset) < 0.05") == Approx(0.1).epsilon(1e-3));
  CHECK(integrate("exp(-((t - onset) / 0.01)^2)") ==
        Approx(0.01 * std::sqrt(std::numbers::pi)).epsilon(1e-3));
  CHECK(integrate("t - 600 * floor(t / 600) < 5") == Approx(144 * 5).epsilon(1e-5));
  CHECK(integrate("sin(2 * pi * t / 864)^2") == Approx(43'200).epsilon(1e-4));
}

TEST_CASE("A parabola needs no inner knot") {
  const auto parabola = [](const Vector& x) -> Vector { return x.array() * (1 - x.array()); };
  CHECK(find_knots(parabola, 0, 3, {1}) == std::vector{0.0, 3.0});
}

TEST_CASE("A formula's switches change sign where it jumps") {
  const auto [text, expected] = GENERATE(
      table<std::string, std::vector<double>>({{"x < 0.3 ? 1 : 20", {0.3}},
                                               {"1 + (abs(x - 0.5) < 1e-7)", {0.5 - 1e-7, 0.5 + 1e-7}},
                                               {"0.2 < x < 0.4", {0.2, 0.4}},
                                               {"2 + sign(x^2 - 0.49)", {0.7}},
                                               {"floor(2.5 * x + 0.25)", {0.3, 0.7}},
                                               {"exp(x)", {}}}));
  std::vector<double> roots;
  for (const Formula& each : Formula(text, "test").list_switches()) {
    const auto sample = [&](const Vector& x) { return each.sample(x.transpose()); };
    std::ranges::copy(find_sign_changes(sample, 0, 1, each.list_constants()), std::back_inserter(roots));
  }
  CHECK_THAT(roots, Catch::Approx(expected).epsilon(1e-9));
}
