#include "sourcefit/network/sdore.h"

#include <catch2/catch.hpp>
#include <numbers>

#include "sourcefit/base/error.h"
#include "sourcefit/base/parallel.h"
#include "sourcefit/network/statistics.h"
#include "support/statistics.h"

namespace sourcefit {
namespace {

using Eigen::ArrayXd;
using std::numbers::pi;

Points draw_uniform(Index dimension, Index count, Random& random) {
  std::uniform_real_distribution<double> draw;
  return Points::NullaryExpr(dimension, count, [&] { return draw(random); });
}

Points line(Index count) {
  const double half_step = 0.5 / static_cast<double>(count);
  return Eigen::RowVectorXd::LinSpaced(count, half_step, 1 - half_step);
}

ArrayXd hills(const Points& points) { return (pi * points.array()).cos().colwise().prod(); }

/// Readings of cos πx cos πy ... on the unit cube.
SdoreData hill_data(Index dimension, Index count, double noise, int seed = 0) {
  Random random = random_stream(7, seed);
  std::normal_distribution<double> normal;
  SdoreData data;
  data.labelled = draw_uniform(dimension, count, random);
  data.values = hills(data.labelled) + noise * ArrayXd::NullaryExpr(count, [&] { return normal(random); });
  data.unlabelled = draw_uniform(dimension, 2000, random);
  return data;
}

Options small(std::optional<double> lambda = {}) {
  Options options;
  options.lambda = lambda;
  options.depth = 2;
  options.width = 16;
  options.members = 2;
  return options;
}

double error_of(const SdoreFit& fit, const SdoreData& data) {
  return root_mean_square(fit.evaluate(data.unlabelled, 0).value.array() - hills(data.unlabelled));
}

TEST_CASE("Dense clean data give the solution of −λΔû + û = u, within its two bounds") {
  const double lambda = GENERATE(0.002, 0.02);
  const Points x = line(2000);
  const ArrayXd t = pi * x.transpose().array();
  const auto waves = [&](double first, double second) -> ArrayXd {
    return first * t.cos() + second * (2 * t).cos();
  };
  const SdoreData data{x, waves(1, 0.5), {}, x, {}, false};
  const Jet jet = fit_sdore(data, small(lambda), 0).evaluate(x, 1);

  const ArrayXd solution = waves(1 / (1 + lambda * pi * pi), 0.5 / (1 + 4 * lambda * pi * pi));
  CHECK(root_mean_square(jet.value.array() - solution) <
        0.1 * root_mean_square(data.values.array() - solution));
  const double laplacian = root_mean_square(waves(pi * pi, 2 * pi * pi));
  const ArrayXd slope = -pi * (t.sin() + (2 * t).sin());
  // The first bound is nearly sharp, so the optimiser's own error needs a margin.
  CHECK(root_mean_square(jet.value - data.values) <= 1.01 * lambda * laplacian);
  CHECK(root_mean_square(jet.gradient.transpose().array() - slope) <= std::sqrt(lambda) * laplacian);
}

TEST_CASE("The data's λ beats least squares, and comes with the noise level") {
  const Index dimension = GENERATE(1, 2, 3);
  const SdoreData data = hill_data(dimension, 100 * dimension * dimension, 0.1);
  const SdoreFit fit = fit_sdore(data, small(), 0);
  CHECK(error_of(fit, data) < 0.05);
  CHECK(error_of(fit, data) < error_of(fit_sdore(data, small(0), 0), data));
  CHECK(fit.summary.sigma == Approx(0.1).epsilon(0.2));
  CHECK(fit.outliers.empty());
  const auto& scores = fit.summary.curve.score;
  CHECK(*std::ranges::min_element(scores) < std::min(scores.front(), scores.back()));
}

TEST_CASE("The fit does not depend on units or origins") {
  const std::optional<double> lambda = GENERATE(std::optional<double>{}, 1e-3);
  const SdoreData data = hill_data(2, 300, 0.05);
  SdoreData moved = data;
  moved.labelled = 1000 * data.labelled.array() + 5e6;
  moved.unlabelled = 1000 * data.unlabelled.array() + 5e6;
  moved.values = 1e-6 * data.values.array() + 3;
  const SdoreFit fit = fit_sdore(data, small(lambda), 0);
  const SdoreFit other = fit_sdore(moved, small(lambda ? std::optional(1e6 * *lambda) : lambda), 0);
  // Training amplifies rounding, up to the difference between two seeds.
  CHECK((1e9 * other.evaluate(moved.unlabelled, 1).gradient)
            .isApprox(fit.evaluate(data.unlabelled, 1).gradient, 0.1));
  CHECK(other.summary.lambda == Approx(1e6 * fit.summary.lambda).epsilon(0.3));
  CHECK(other.summary.sigma == Approx(1e-6 * fit.summary.sigma).epsilon(0.03));
}

TEST_CASE("One seed gives the same numbers on any number of threads or ranks") {
  const SdoreData data = hill_data(2, 50, 0.05);
  const auto values = [&](std::uint64_t seed, const Ranks& ranks = {}) {
    return fit_sdore(data, small(), seed, no_progress, ranks).evaluate(data.labelled, 0).value;
  };
  const Vector expected = values(1);
  CHECK(values(2) != expected);
  set_thread_count(1);
  CHECK(values(1) == expected);
  set_thread_count(0);

  // Rank 1 runs first and leaves its terms of each sum for rank 0.
  std::vector<std::vector<double>> left;
  values(1, {1, 2, [&](std::span<double> numbers) { left.emplace_back(numbers.begin(), numbers.end()); }});
  auto next = left.begin();
  const auto add = [&](std::span<double> numbers) {
    std::ranges::transform(numbers, *next++, numbers.begin(), std::plus{});
  };
  CHECK(values(1, {0, 2, add}) == expected);
}

TEST_CASE("Outliers are named and do little harm") {
  const testing::SampleMean log_error_ratio(16, [](int seed) {
    SdoreData data = hill_data(2, 600, 0.02, seed);
    const double clean_error = error_of(fit_sdore(data, small(), seed), data);
    std::vector<Index> outliers;
    for (Index k = 5; k < 600; k += 33) data.values[outliers.emplace_back(k)] += k == 5 ? 9999 : 0.4;
    const SdoreFit fit = fit_sdore(data, small(), seed);
    CHECK(fit.outliers == outliers);
    return std::log(error_of(fit, data) / clean_error);
  });
  CHECK(log_error_ratio.get_upper_bound() < std::log(1.4));
}

TEST_CASE("Weights discount noisy readings") {
  SdoreData data = hill_data(1, 200, 0.01);
  data.downweight_outliers = false;
  data.values.head(100).array() += 0.5;
  data.weights = Vector::Constant(200, 2);
  data.weights.head(100).setConstant(1e-4);
  CHECK(error_of(fit_sdore(data, small(), 0), data) < 0.01);
}

TEST_CASE("Boundary rows hold where there are no readings, in the equation's units") {
  // Readings of 100x in the middle of a rod, with u(0) = −3 and 50u' + 2u = 5200 at 1.
  const Points x = 0.4 + 0.2 * line(40).array();
  const BoundaryRows rows{Matrix{{0, 1}}, Vector{{1, 2}}, Matrix{{0, 50}}, Vector{{-3, 5200}}};
  const Jet ends =
      fit_sdore({x, 100 * x.transpose(), {}, line(500), rows}, small(), 0).evaluate(rows.points, 1);
  CHECK(ends.value[0] == Approx(-3).margin(0.1));
  CHECK(50 * ends.gradient(0, 1) + 2 * ends.value[1] == Approx(5200).epsilon(0.01));
}

TEST_CASE("The theory's λ falls as n to the power −s/(d + 4s)") {
  Options options = small();
  options.theory_lambda = true;
  const auto lambda = [&](Index count) {
    SdoreData data = hill_data(2, count, 0.1);
    data.unlabelled = hill_data(2, 0, 0).unlabelled;
    return fit_sdore(data, options, 0).summary.lambda;
  };
  CHECK(lambda(1024) / lambda(32) == Approx(0.5));
}

TEST_CASE("Constant readings, three readings and a deep network all give finite fits") {
  SdoreData data = hill_data(2, 3, 0);
  Options deep = small();
  deep.depth = 8;
  CHECK(fit_sdore(data, deep, 0).evaluate(data.unlabelled, 2).hessian.allFinite());
  data.values.setConstant(7);
  CHECK(fit_sdore(data, small(), 0).evaluate(data.unlabelled, 0).value.isConstant(7, 1e-6));
}

TEST_CASE("Too few readings and impossible shapes are refused") {
  CHECK_THROWS_AS(fit_sdore(hill_data(2, 2, 0), small(), 0), InputError);
  Options options = small();
  options.width = 100'000;
  CHECK_THROWS_WITH(fit_sdore(hill_data(2, 20, 0), options, 0), Catch::Contains("width"));
}

}  // namespace
}  // namespace sourcefit
