#include "sourcefit/regression/regression.h"

#include <catch2/catch.hpp>
#include <numbers>
#include <set>

#include "sourcefit/base/error.h"
#include "sourcefit/network/statistics.h"

namespace sourcefit {
namespace {

using Function = std::function<double(const Vector&)>;

/// Inputs that are uniform on [−1, 1].
RegressionData table(const Function& function, Index inputs, Index rows, double noise,
                     std::uint64_t seed = 0) {
  Random random(seed);
  std::uniform_real_distribution<double> uniform(-1, 1);
  std::normal_distribution<double> normal;
  RegressionData data;
  for (Index k = 0; k < inputs; ++k) data.names.push_back("x" + std::to_string(k + 1));
  data.labelled = Points::NullaryExpr(inputs, rows, [&] { return uniform(random); });
  data.values = Vector::NullaryExpr(
      rows, [&](Index k) { return function(data.labelled.col(k)) + noise * normal(random); });
  return data;
}

Regression fit(const RegressionData& data, bool validate = false) {
  RegressionOptions options;
  options.validate = validate;
  return fit_regression(data, options);
}

std::set<Index> selected(const Regression& regression) {
  return {regression.selected.begin(), regression.selected.end()};
}

double mixed(const Vector& x) { return std::sin(2 * x[0]) + x[1] * x[2]; }

TEST_CASE("A pure interaction among ten inputs is selected exactly") {
  const auto seed = GENERATE(0, 1, 2);
  const Regression result = fit(table([](const Vector& x) { return x[0] * x[1]; }, 10, 200, 0.1, seed));
  CHECK(selected(result) == std::set<Index>{0, 1});
  // The mean of x₂² times the variance of x₁ is 1/9, and so is the variance of the product.
  CHECK(result.importance[0] == Approx(0.9).margin(0.25));
  CHECK(result.importance.tail(8).maxCoeff() < result.threshold);
}

TEST_CASE("So is one of three inputs, which only the deep networks see") {
  const auto triple = [](const Vector& x) { return x[2] * x[4] * x[7]; };
  CHECK(selected(fit(table(triple, 12, 600, 0.05))) == std::set<Index>{2, 4, 7});
}

TEST_CASE("Noise selects nothing, and neither does a constant") {
  const double noise = GENERATE(0, 1);
  const RegressionData data = table([](const Vector&) { return 5; }, 10, 200, noise);
  const Regression result = fit(data);
  CHECK(result.selected.empty());
  const Jet jet = result.model.evaluate(data.labelled);
  CHECK(jet.value.isConstant(data.values.mean()));
  CHECK(jet.gradient.isZero());
}

TEST_CASE("Shuffled columns in other units give the same fit") {
  const RegressionData data = table(mixed, 8, 150, 0.1);
  const std::vector<Index> order{5, 2, 7, 0, 3, 6, 1, 4};
  const Vector units{{1e-6, 3, 1e4, 1e9, 1, 0.1, 1e-3, 7}};
  RegressionData other = data;
  other.labelled = units.asDiagonal() * (data.labelled(order, Eigen::all).array() + 50).matrix();
  other.values = 1e200 * (data.values.array() - 7);
  const Regression first = fit(data);
  const Regression second = fit(other);
  CHECK(selected(first) == std::set<Index>{0, 1, 2});
  CHECK(selected(second) == std::set<Index>{3, 6, 1});
  const Matrix gradient = first.model.evaluate(data.labelled).gradient(order, Eigen::all);
  CHECK((1e-200 * units.asDiagonal() * second.model.evaluate(other.labelled).gradient)
            .isApprox(gradient, 0.02));
}

TEST_CASE("The derivatives are those of the predictions, also in the tails") {
  const Predictor model = fit(table(mixed, 4, 150, 0.1)).model;
  const Points points = 3 * table(mixed, 4, 50, 0, 1).labelled;
  Matrix differences(4, 50);
  for (Index k = 0; k < 4; ++k) {
    const Vector step = 0.01 * Vector::Unit(4, k);
    differences.row(k) =
        (model.evaluate(points.colwise() + step).value - model.evaluate(points.colwise() - step).value) /
        0.02;
  }
  CHECK(model.evaluate(points).gradient.isApprox(differences, 0.005));
}

TEST_CASE("The held-out error of a small table is near the error on new rows") {
  const Regression result = fit(table(mixed, 6, 120, 0.2), true);
  const RegressionData fresh = table(mixed, 6, 2000, 0.2, 1);
  CHECK(result.held_out_rms ==
        Approx(root_mean_square(result.model.evaluate(fresh.labelled).value - fresh.values)).epsilon(0.2));
  CHECK(result.held_out_r2 > 0.85);
}

TEST_CASE("Near duplicates form a group, and one of them stands for it") {
  RegressionData data = table(mixed, 7, 200, 0.1);
  data.labelled.row(3) = 32 - 1.8 * data.labelled.row(0).array() + 0.002 * data.labelled.row(3).array();
  data.labelled.row(6).setConstant(4);
  const Regression result = fit(data);
  REQUIRE(result.duplicates.size() == 1);
  CHECK_THAT(result.duplicates[0], Catch::UnorderedEquals(std::vector<Index>{0, 3}));
  CHECK(selected(result) == std::set<Index>{result.duplicates[0][0], 1, 2});
  CHECK(result.constant == std::vector<Index>{6});
}

TEST_CASE("Near duplicates both stay when the response follows their difference") {
  RegressionData data = table([](const Vector& x) { return x[1]; }, 4, 300, 0.05);
  data.labelled.row(1) = data.labelled.row(0) + 0.1 * data.labelled.row(1);
  const Regression result = fit(data);
  CHECK(result.duplicates.size() == 1);
  CHECK(selected(result) == std::set<Index>{0, 1});
}

TEST_CASE("A wave of many cycles is resolved, alone or on a smooth function of other inputs") {
  const auto [cycles, inputs] =
      GENERATE(Catch::Generators::table<double, Index>({{20, 1}, {120, 1}, {30, 5}}));
  const double pace = std::numbers::pi * cycles;
  const auto wave = [&](const Vector& x) {
    return std::sin(pace * x[0]) + 2 * x[0] + (x.size() > 1 ? x[1] * x[2] : 0);
  };
  const RegressionData data = table(wave, inputs, 2000, 0.02);
  const Regression result = fit(data);
  CHECK(selected(result) == (inputs > 1 ? std::set<Index>{0, 1, 2} : std::set<Index>{0}));
  const Vector slope = 2 + pace * (pace * data.labelled.row(0).array()).cos();
  CHECK(result.model.evaluate(data.labelled).gradient.row(0).isApprox(slope.transpose(), 0.05));
  CHECK(result.held_out_rms < 0.04);
  CHECK_FALSE(result.pattern);
}

TEST_CASE("The steps of a rounded curve are no detail") {
  const RegressionData data =
      table([](const Vector& x) { return std::round(20 * std::exp(x[0])) / 20; }, 1, 2000, 0);
  const Regression result = fit(data);
  CHECK(result.model.evaluate(data.labelled).gradient.isApprox(data.labelled.array().exp().matrix(), 0.05));
  CHECK_FALSE(result.pattern);
}

TEST_CASE("Structure that the fit cannot hold is pointed out") {
  const auto checks = [](const Vector& x) { return std::sin(20 * x[0]) * std::sin(20 * x[1]); };
  CHECK(fit(table(checks, 4, 3000, 0.05)).pattern.value().among == Pattern::Among::neighbours);
  RegressionData drifting = table(mixed, 4, 500, 0.1);
  CHECK_FALSE(fit(drifting).pattern);
  drifting.values += Vector::LinSpaced(500, 0, 0.5);
  CHECK(fit(drifting).pattern.value().among == Pattern::Among::successive_rows);
}

TEST_CASE("A bystander that follows the true inputs is left out") {
  const auto truth = [](const Vector& x) { return std::sin(2 * x[0] * x[1]) + x[2]; };
  const bool follows_response = GENERATE(false, true);
  RegressionData data = table(truth, 6, 600, 0.05, GENERATE(0, 1));
  for (auto x : data.labelled.colwise()) x[5] = (follows_response ? truth(x) : x[0] + x[2]) + 0.4 * x[5];
  CHECK(selected(fit(data)) == std::set<Index>{0, 1, 2});
}

TEST_CASE("Tables past the limits are refused") {
  CHECK_THROWS_AS(fit(table(mixed, 3, fewest_rows - 1, 0)), InputError);
  CHECK_THROWS_AS(fit(table(mixed, input_limit + 1, 20, 0)), InputError);
  CHECK(fit(table(mixed, 3, fewest_rows, 0.1), true).held_out.allFinite());
}

}  // namespace
}  // namespace sourcefit
