#include <algorithm>
#include <cmath>

#include "model_averaging.h"
#include "sourcefit/base/even_choice.h"
#include "sourcefit/inference/subsets.h"

namespace sourcefit {
namespace {

/// Some of the entries whose z-score is clearly negative: the lowest, and others spread through the rest.
std::vector<int> select_violations(const Eigen::ArrayXd& z_scores) {
  constexpr double tolerance = 0.02;
  constexpr std::size_t max_count = 80;
  std::vector<int> violated = where(z_scores < -tolerance);
  std::ranges::sort(violated, {}, [&](int index) { return z_scores[index]; });
  std::vector<int> selected;
  for (std::size_t rank = 0; rank < violated.size() && selected.size() < max_count;
       rank += violated.size() / (2 * max_count) + 1)
    selected.push_back(violated[rank]);
  return selected;
}

/// Minimises ½ηᵀCη + valuesᵀη over η ≥ 0 by coordinate descent, from the given η.
void minimize_dual(const Matrix& covariance, const Vector& values, Vector& multipliers) {
  constexpr int sweep_count = 300;
  Vector gradient = values + covariance * multipliers;
  for (int sweep = 0; sweep < sweep_count; ++sweep) {
    for (Index index = 0; index < values.size(); ++index) {
      const double step = std::max(-gradient[index] / covariance(index, index), -multipliers[index]);
      if (step == 0) continue;
      multipliers[index] += step;
      gradient += step * covariance.col(index);
    }
  }
}

// The dual problem: f = mean + Cη, with η ≥ 0 minimising ½ηᵀCη + meanᵀη over the nodes at some times. Few
// have η > 0, so each round adds some that are violated and drops those that are inactive.
BasisExpansion find_nearest_positive(const Posterior& posterior, const SparseMatrix& readout,
                                     const std::vector<OptionalTime>& times) {
  constexpr int max_rounds = 14;
  const Index node_count = readout.cols();
  const Matrix variances = times.size() > 1 ? posterior.estimate_variances(readout, times)
                                            : Matrix(posterior.estimate_variances(readout));
  const Eigen::ArrayXd deviations = variances.reshaped().cwiseSqrt().cwiseMax(1e-300);
  const auto evaluate_at_times = [&](const auto& evaluate) {
    Vector values(deviations.size());
    for (Index index = 0; const OptionalTime& time : times)
      values.segment(node_count * index++, node_count) = readout.transpose() * evaluate(time);
    return values;
  };
  const Vector mean = evaluate_at_times([&](OptionalTime time) { return posterior.compute_mean(time); });
  BasisExpansion change;
  std::vector<int> active;
  Vector multipliers;
  for (int round = 0; round < max_rounds; ++round) {
    const Vector shift = evaluate_at_times(
        [&](OptionalTime time) -> Vector { return posterior.evaluate(change, 1, time).transpose(); });
    const std::vector<int> added = select_violations((mean + shift).array() / deviations);
    if (added.empty()) break;
    active.insert(active.end(), added.begin(), added.end());
    multipliers.conservativeResizeLike(Vector::Zero(std::ssize(active)));
    Matrix functionals(multipliers.size(), readout.rows());
    std::vector<OptionalTime> active_times;
    for (const int index : active) {
      functionals.row(std::ssize(active_times)) = Vector(readout.col(index % node_count));
      active_times.push_back(times[index / node_count]);
    }
    Matrix covariance = posterior.compute_moments(functionals, active_times).covariance;
    covariance.diagonal() += 1e-4 * deviations(active).square().matrix();
    minimize_dual(covariance, mean(active), multipliers);
    change = posterior.multiply_by_covariance(posterior.make_basis_functionals(functionals, active_times),
                                              multipliers.transpose());

    std::vector<int> kept = where(multipliers.array() > 0);
    multipliers = multipliers(kept).eval();
    for (int& index : kept) index = active[index];
    active = std::move(kept);
  }
  return change;
}

// Clipping the negative parts of a steady source adds to it, which the data would show. So the rest is
// corrected in proportion to its size, by about a third over each resolved length at most.
Vector clip_negative_parts(const DenseFit& best, const Vector& initial) {
  constexpr int max_rounds = 6;
  const Vector& volumes = best.problem->get_nodes().volumes;
  const auto jacobian = best.problem->table->get_matrix().leftCols(volumes.size());
  const double strength_per_degree =
      0.1 * initial.cwiseAbs().dot(volumes) / (1 + best.gaussian.degrees_of_freedom.sum());
  Vector source = initial.cwiseMax(0);
  for (int round = 0; round < max_rounds; ++round) {
    const Vector misfit = jacobian * (initial - source);
    if (misfit.squaredNorm() < best.gaussian.get_noise_variance()) break;
    const Vector deviations = (strength_per_degree * source.cwiseQuotient(volumes)).cwiseSqrt();
    const GaussianTerm correction{std::make_shared<const Design>(jacobian * deviations.asDiagonal())};
    source += deviations.cwiseProduct(
        condition_on_data({correction}, best.gaussian.noise, {misfit}).coefficients[0]);
    source = source.cwiseMax(0);
  }
  return source;
}

}  // namespace

void enforce_positivity(Posterior& posterior, const DenseFit& best) {
  constexpr Index max_time_count = 40;
  const LinearizedProblem& problem = *best.problem;
  const SparseMatrix& readout = problem.forward->get_readout();
  std::vector<OptionalTime> times;
  for (const Index span : even_choice(problem.span_times.size(), max_time_count))
    times.push_back(problem.is_steady() ? std::nullopt : OptionalTime(problem.span_times[span]));
  posterior.shift_mean(find_nearest_positive(posterior, readout, times));
  if (!problem.is_steady()) return;
  const Vector source = readout.transpose() * posterior.compute_mean();
  BasisExpansion change;
  // The margin is for the rounding of the sums that give f.
  change.add_constant({Role::field}, ((clip_negative_parts(best, source) - source).array() +
                                      1e-13 * source.cwiseAbs().maxCoeff())
                                         .matrix()
                                         .transpose());
  posterior.shift_mean(change);
}

}  // namespace sourcefit
