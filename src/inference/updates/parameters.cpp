// Gauss–Newton steps in the equation's parameters, with a line search on the evidence.
#include "sourcefit/base/error.h"
#include "updates.h"

namespace sourcefit {
namespace {

/// The problem after a step, which is shortened if it makes a coefficient invalid. It then goes at most half
/// way to the invalid values, next to which the equation degenerates.
ProblemPtr take_valid_step(const DenseFit& fit, const DenseFit& freed, const Vector& full_step,
                           double& fraction) {
  constexpr int max_halvings = 30;
  const auto take_step = [&] {
    BasisExpansion source;
    source.add(fit.make_mean(), 1 - fraction);
    source.add(freed.make_mean(), fraction);
    return fit.problem->move_parameters(fit.problem->parameters + fraction * full_step, source);
  };
  for (int halving = 0;; ++halving, fraction /= 2) {
    try {
      ProblemPtr problem = take_step();
      if (halving == 0) return problem;
      fraction /= 2;
      return take_step();
    } catch (const InvalidValueError&) {
      if (halving == max_halvings) throw;
    }
  }
}

/// Null if no step along the Gauss–Newton direction lowers the score.
FitPtr search_line(const DenseFit& fit, const DenseFit& freed) {
  constexpr double max_step = 1.5;
  constexpr double linear_step = 0.05;  // a shorter one that fails is within the score's rounding
  constexpr int max_trials = 3;
  const Vector& step = freed.gaussian.coefficients.back();
  const double length = step.cwiseAbs().maxCoeff();
  double fraction = std::min(1.0, max_step / length);
  for (int trial = 0; trial < max_trials; ++trial, fraction /= 3) {
    FitPtr moved = refit_on(take_valid_step(fit, freed, step, fraction), fit);
    if (const FitPtr corrected = refit_on(moved->problem->correct_defect(*moved, 1), *moved))
      moved = corrected;
    if (moved->score < fit.score) return moved;
    if (fraction * length < linear_step) break;
  }
  return nullptr;
}

/// The reduction of the score that the linear model predicts for its step.
double predict_reduction(const DenseFit& fit, const DenseFit& freed) {
  const Vector& step = freed.gaussian.coefficients.back();
  const Vector response = fit.get_covariance().whiten(freed.terms.back().design->columns * step);
  return (response.squaredNorm() / fit.gaussian.get_noise_variance() + step.squaredNorm()) / 2;
}

OptionalUpdate optimize_parameters(const FitPtr& start) {
  constexpr int max_steps = 25;
  constexpr double tolerance = 0.02;  // nats
  constexpr double major_reduction = 8;
  constexpr double linear_step = 0.02;  // the posterior takes a shorter one by itself
  FitPtr fit = start;
  if (const FitPtr corrected = refit_on(fit->problem->correct_defect(*fit, 1), *fit)) fit = corrected;
  const FitPtr initial = fit;
  for (int step = 0; step < max_steps; ++step) {
    const FitPtr freed = free_parameters(fit);
    const bool is_linear = freed->gaussian.coefficients.back().cwiseAbs().maxCoeff() < linear_step;
    if (predict_reduction(*fit, *freed) < (is_linear ? search_options.pruning_log_odds : tolerance)) {
      if (step == 0) return std::nullopt;
      break;
    }
    const FitPtr moved = search_line(*fit, *freed);
    if (!moved) break;
    if (std::exchange(fit, moved)->score - moved->score < 2 * tolerance) break;
  }
  return DenseUpdate{fit == initial ? nullptr : fit, initial->score - fit->score > major_reduction};
}

}  // namespace

OptionalUpdate estimate_parameters_parametrically(const DensePool& pool) {
  const DensePool::Entry* const simplest =
      pool.find_best([](const DenseFit& fit) { return fit.is_admissible && fit.model.is_parametric(); });
  if (pool.get_problem()->parameters.size() == 0 || simplest == nullptr) return std::nullopt;
  return optimize_parameters(simplest->fit);
}

OptionalUpdate estimate_parameters(const DensePool& pool) {
  constexpr int max_compared = 3;
  if (pool.get_problem()->parameters.size() == 0) return std::nullopt;
  // The present values suit only the candidate that they were estimated for.
  FitPtr best = pool.get_best_entry().fit;
  double best_score = HUGE_VAL;
  for (int count = 0; const DensePool::Entry& head : pool.get_heads()) {
    if (!head.fit->is_admissible || count++ >= max_compared) continue;
    if (const double score = free_parameters(head.fit)->score; score < best_score)
      std::tie(best, best_score) = std::pair{head.fit, score};
  }
  return optimize_parameters(best);
}

}  // namespace sourcefit
