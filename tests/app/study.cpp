#include "sourcefit/app/study.h"

#include "recovery_support.h"

using namespace sourcefit;
using namespace sourcefit::testing;

TEST_CASE("a rate is the least-squares slope, with Student's interval") {
  // Logarithms (0, 0), (1, −1), (2, −1): the slope is −1/2 with standard error √(1/12), and t(1) = 12.706.
  const Rate rate = fit_rate(Eigen::Array3d(0, 1, 2).exp(), Eigen::Array3d(0, -1, -1).exp());
  CHECK(rate.slope == Approx(-0.5));
  CHECK(rate.margin == Approx(12.706 / std::sqrt(12)).epsilon(1e-4));
  CHECK(theory_slopes(2, 2) == std::array{-0.2, -0.1, -0.1});
}

TEST_CASE("a verdict respects the rate's interval") {
  CHECK(judge_rate({-0.21, 0.39}, -0.1) == Verdict::cannot_tell);
  CHECK(judge_rate({-0.05, 0.39}, -0.1) == Verdict::cannot_tell);
  CHECK(judge_rate({-0.5, std::nan("")}, -0.1) == Verdict::cannot_tell);
  CHECK(judge_rate({-0.21, 0.1}, -0.1) == Verdict::faster);
  CHECK(judge_rate({-0.02, 0.05}, -0.1) == Verdict::slower);
}

TEST_CASE("a study runs only what is left, and the errors of a smooth source fall nearly as 1/√n") {
  const std::string problem = "[domain]\nbox = [[0, 1]]\n" + screened + truth_of("cos(7*x)");
  std::vector<Trial> trials;
  const Vector counts = Eigen::Vector3d(100, 1000, 10'000).replicate(6, 1);
  for (const double count : counts) {
    trials.push_back({"", parse_problem(problem + sampled(static_cast<int>(count), 0.1)), {}});
    trials.back().problem.seed = trials.size();
  }
  trials.push_back({"", trials[0].problem, Vector::Zero(study_columns.size())});
  int checkpoints = 0;
  run_trials(trials, [&] { ++checkpoints; });
  CHECK(checkpoints >= 1);
  CHECK(trials.back().result->isZero());
  // The theory's bounds, −2/9 and −1/9, are for a far rougher u: a fit that stalls would meet them too.
  for (int column = 0; column < rated_columns; ++column) {
    const Vector errors =
        Vector::NullaryExpr(counts.size(), [&](Index trial) { return trials[trial].result.value()[column]; });
    const Rate rate = fit_rate(counts, errors);
    CAPTURE(column, rate.slope, rate.margin);
    CHECK(judge_rate(rate, -0.28) == Verdict::faster);
    CHECK(judge_rate(rate, -0.7) == Verdict::slower);
  }
}
