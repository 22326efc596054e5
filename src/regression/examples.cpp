#include "sourcefit/regression/examples.h"

#include <numbers>

#include "sourcefit/base/parallel.h"
#include "sourcefit/network/statistics.h"

namespace sourcefit {
namespace {

double quintic(const Vector& x) {
  const double t = x[0];
  return 1 + t * t * (36 + t * (-59 + 21 * t * t)) + 0.5 * std::cos(std::numbers::pi * t);
}

double pairs(const Vector& x) { return (std::pow(x.head(4).sum(), 2) - x.head(4).squaredNorm()) / 2; }

double square(const Vector& x) { return x[0] * x[0]; }

double additive(const Vector& x) {
  return 2 * x[0] * x[0] + std::exp(x[1]) + 2 * std::sin(x[2]) + 2 * std::cos(x[3] + 1);
}

Points uniform_points(const Example& example, Index count, Random& random) {
  std::uniform_real_distribution<double> uniform;
  return Points::NullaryExpr(example.lower.size(), count, [&](Index k, Index /*point*/) {
    return std::lerp(example.lower[k], example.upper[k], uniform(random));
  });
}

struct Method {
  const char* name;
  std::optional<double> lambda;
  bool has_unlabelled = true;
};

ExampleResult try_method(const Example& example, const Method& method, std::uint64_t seed) {
  RegressionData data = example.draw(seed);
  if (!method.has_unlabelled) data.unlabelled = Points();
  RegressionOptions options;
  options.lambda = method.lambda;
  options.select = !method.lambda;
  options.validate = false;
  options.seed = seed;
  Regression fit = fit_regression(data, options);

  Random random = random_stream(seed, 2000);
  Points points = uniform_points(example, 1000, random);
  if (example.strip > 0) {
    auto across = points.row(1).array();
    across += example.strip * (across.sign() - across);
  }
  const Jet truth = example.truth(points);
  const Jet jet = fit.model.evaluate(points);
  std::ranges::sort(fit.selected);
  const double exact = fit.selected == first_indices(example.relevant) ? 1 : 0;
  return {method.name, root_mean_square(jet.value - truth.value),
          (jet.gradient - truth.gradient).norm() / truth.gradient.norm(), options.select ? exact : NAN,
          std::move(fit.model)};
}

}  // namespace

// The paper leaves out the sizes of its last two examples, and the noise and the strip of the third.
const std::vector<Example>& paper_examples() {
  static const std::vector<Example> table{
      {"derivative", "A curve and its slope from 40 noisy points", quintic, Vector::Zero(1), Vector::Ones(1),
       1, 40, 1000, 30, 5e-3},
      {"selection", "Four interacting inputs among 20, from 50 rows", pairs, Vector::Zero(20),
       Vector::Ones(20), 4, 50, 100, 25, 1e-2},
      {"domain-shift", "A gradient far from the labelled strip", square, -Vector::Ones(2), Vector::Ones(2), 1,
       500, 5000, 30, 1e-4 / 4, 0.05},
      {"narrow-inputs", "Four inputs that matter and six narrow ones that do not", additive, Vector::Zero(10),
       Vector{{1, 1, 1, 1, 0.05, 0.05, 0.05, 0.05, 0.05, 0.05}}, 4, 200, 1000, 25, 1e-4}};
  return table;
}

Jet Example::truth(const Points& points) const {
  constexpr double step = 1e-5;
  const auto slope = [&](Index input, Index point) {
    const Vector shift = step * Vector::Unit(points.rows(), input);
    return (function(points.col(point) + shift) - function(points.col(point) - shift)) / (2 * step);
  };
  return {Vector::NullaryExpr(points.cols(), [&](Index point) { return function(points.col(point)); }),
          Matrix::NullaryExpr(points.rows(), points.cols(), slope),
          {}};
}

RegressionData Example::draw(std::uint64_t seed) const {
  Random random = random_stream(seed, 1000);
  RegressionData data;
  for (Index k = 1; k <= lower.size(); ++k) data.names.push_back("x" + std::to_string(k));
  data.labelled = uniform_points(*this, labelled, random);
  if (strip > 0) data.labelled.row(1) *= strip;
  data.unlabelled = uniform_points(*this, unlabelled, random);
  data.values = truth(data.labelled).value;
  std::normal_distribution<double> noise(0, root_mean_square(data.values) / std::sqrt(signal_to_noise));
  for (double& value : data.values) value += noise(random);
  return data;
}

std::vector<ExampleResult> compare_methods(const Example& example, std::uint64_t seed, int repeats) {
  std::vector<Method> methods{
      {"least squares", 0}, {"SDORE, the paper's lambda", example.lambda}, {"SDORE, selected and tuned", {}}};
  if (example.strip > 0) methods.push_back({"SDORE, no unlabelled points", example.lambda, false});
  std::vector<ExampleResult> outcomes;
  for (const Method& method : methods) {
    std::vector<ExampleResult> runs(repeats);
    parallel_for(repeats, [&](Index k) { runs[k] = try_method(example, method, seed + k); });
    ExampleResult& mean =
        outcomes.emplace_back(ExampleResult{.method = method.name, .model = runs.front().model});
    for (const ExampleResult& run : runs)
      for (const auto figure : {&ExampleResult::rms, &ExampleResult::gradient, &ExampleResult::exact})
        mean.*figure += run.*figure / repeats;
  }
  return outcomes;
}

}  // namespace sourcefit
