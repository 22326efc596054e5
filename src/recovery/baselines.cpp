#include <fmt/core.h>

#include <cmath>
#include <map>
#include <utility>

#include "estimators.h"
#include "sourcefit/base/parallel.h"
#include "sourcefit/fem/penalised.h"
#include "sourcefit/fem/weak_form.h"

namespace sourcefit {
namespace {

struct Score {
  double cross_validation = std::numeric_limits<double>::infinity();
  double degrees_of_freedom = std::numeric_limits<double>::infinity();
};

struct PenalisedFit {
  const ForwardMap& forward;
  PenaltyNorm penalty;
  const Vector& values;
  Vector weights;

  double count_used() const { return static_cast<double>((weights.array() > 0).count()); }

  LinearMap make_solver(double lambda, bool exact) const {
    return make_penalised_least_squares_solver(forward.get_discretisation(), forward.get_sensors(), penalty,
                                               count_used() * lambda, weights, exact);
  }

  /// n·RSS/(n − trace)², with the trace of the smoother from random probes.
  Score compute_score(double lambda) const try {
    const int probes = count_used() < 500 ? 24 : 8;
    const LinearMap solve = make_solver(lambda, false);
    const Vector homogeneous_response = forward.apply_observation(solve(Vector::Zero(values.size())));
    WhiteNoise white(0);
    double trace = 0;
    for (int probe = 0; probe < probes; ++probe) {
      const Vector signs =
          (weights.array() > 0).select(white(values.size(), 1).array() / weights.array().sqrt(), 0);
      trace +=
          signs.cwiseProduct(weights).dot(forward.apply_observation(solve(signs)) - homogeneous_response) /
          probes;
    }
    const double squares = (values - forward.apply_observation(solve(values))).cwiseAbs2().dot(weights);
    // The factor above 1 keeps cross-validation from interpolating.
    const double residual_dimension = count_used() - 1.2 * trace;
    return residual_dimension > 0 && trace >= 0
               ? Score{count_used() * squares / (residual_dimension * residual_dimension), trace}
               : Score();
  } catch (const SingularMatrix&) {
    return {};
  }

  /// Scores by log₁₀ λ: decreasing λ while the score improves, then two bisections around the best.
  std::map<double, Score> search_lambda() const {
    constexpr int max_steps = 12;
    const ParameterMesh& nodes = forward.get_nodes();
    const double max_exponent = std::log10(
        penalty == PenaltyNorm::l2 ? std::pow(forward.compute_response_scale(), 2) / nodes.volumes.sum()
                                   : nodes.diameter * nodes.diameter);
    double step = penalty == PenaltyNorm::l2 ? 1.5 : 1;
    std::map<double, Score> scores;
    const auto add = [&](std::array<double, 2> exponents) {
      std::array<Score, 2> found;
      parallel_for(2, [&](Index index) { found[index] = compute_score(std::pow(10, exponents[index])); });
      for (std::size_t index = 0; index < 2; ++index) {
        if (std::isfinite(found[index].cross_validation)) scores[exponents[index]] = found[index];
      }
      return found[1].cross_validation;
    };
    const auto find_best = [&] {
      if (scores.empty()) throw SingularMatrix();
      return std::ranges::min_element(scores, {},
                                      [](const auto& entry) { return entry.second.cross_validation; });
    };
    for (int steps = 0; steps < max_steps; steps += 2) {
      const double last_score = add({max_exponent - steps * step, max_exponent - (steps + 1) * step});
      if (!scores.empty() && last_score > 1.3 * find_best()->second.cross_validation) break;
    }
    for (int halving = 0; halving < 2; ++halving) {
      step /= 2;
      add({find_best()->first - step, find_best()->first + step});
    }
    return scores;
  }

  /// Sets λ, and returns the degrees of freedom.
  double choose_lambda(const Options& options, FitSummary& summary) const {
    if (options.lambda) return compute_score(summary.lambda = *options.lambda).degrees_of_freedom;
    Score best;
    summary.curve = {"generalised cross-validation", {}, {}};
    for (const auto& [exponent, each] : search_lambda()) {
      summary.curve.lambda.push_back(std::pow(10, exponent));
      summary.curve.score.push_back(each.cross_validation);
      if (each.cross_validation >= best.cross_validation) continue;
      summary.lambda = summary.curve.lambda.back();
      best = each;
    }
    return best.degrees_of_freedom;
  }
};

}  // namespace

Estimate fit_baseline(const Experiment& experiment, const Observations& observations,
                      const Options& options) {
  constexpr int max_rounds = 4;
  const ForwardMap& forward = *experiment.forward;
  const PenaltyNorm penalty = options.prior == PriorKind::l2 ? PenaltyNorm::l2 : PenaltyNorm::gradient;
  std::vector<int> outliers;
  for (int round = 1;; ++round) {
    PenalisedFit fit{forward, penalty, observations.values, observations.weights};
    fit.weights(outliers).setZero();
    FitSummary summary;
    const double degrees_of_freedom = std::min(fit.choose_lambda(options, summary), fit.count_used());
    Vector solution = fit.make_solver(summary.lambda, true)(observations.values);
    Vector fitted = forward.apply_observation(solution);
    const StandardizedResiduals residuals = standardize_residuals(observations, fitted);
    if (std::vector<int> found = find_outlier_candidates(residuals);
        !options.keep_outliers && round < max_rounds && found != outliers) {
      outliers = std::move(found);
      continue;
    }

    const Discretisation& discretisation = forward.get_discretisation();
    Estimate estimate = make_estimate(discretisation, std::move(solution));
    estimate.source =
        discretisation.get_geometry().project(assemble_weak_source_load(discretisation, estimate.u));
    const double squares = (observations.values - fitted).cwiseAbs2().dot(fit.weights);
    summary.sigma = estimate.residual_sigma =
        std::sqrt(squares / std::max(fit.count_used() - degrees_of_freedom, 1.0));
    summary.estimator = "fem";
    summary.prior = get_name(options.prior);
    summary.details = {{"degrees_of_freedom", degrees_of_freedom}};
    summary.explanation = fmt::format("The fit penalises {}, with λ {}.",
                                      penalty == PenaltyNorm::l2 ? "∫f²" : "the mean of |∇u|²",
                                      options.lambda ? "as given" : "chosen by cross-validation");
    estimate.fitted = std::move(fitted);
    estimate.outliers = std::move(outliers);
    estimate.correlation = estimate_neighbour_correlation(experiment.positions, residuals);
    estimate.summary = std::move(summary);
    return estimate;
  }
}

}  // namespace sourcefit
