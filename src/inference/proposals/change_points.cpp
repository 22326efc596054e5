#include "change_points.h"

namespace sourcefit {
namespace {

/// Selects, among coefficients of precision N and score b, the subset S that minimises
/// ½·log det N_S − ½·b_SᵀN_S⁻¹b_S + penalties, by the best addition, removal or exchange at each step.
/// `owners` gives the source of each.
std::vector<Index> select_best_subset(const Matrix& precision, const Vector& scores,
                                      const Eigen::ArrayXi& owners, std::vector<Index> selected,
                                      Index grid_size) {
  constexpr Index max_count = 400;
  constexpr int max_added_per_source = 16;  // a smooth history would take any number
  constexpr double excluded = 1e300;
  const auto count_by_source = [&] {
    Eigen::ArrayXi counts = Eigen::ArrayXi::Zero(owners.maxCoeff() + 1);
    for (const Index index : selected) ++counts[owners[index]];
    return counts;
  };
  const Eigen::ArrayXi limits = count_by_source() + max_added_per_source;
  for (Index step = 0; step < 4 * max_count; ++step) {
    const Matrix factor = factorize_gram(precision(selected, selected), 0);
    const Matrix whitened = solve_lower(factor, precision(selected, Eigen::all));
    const Matrix regression = solve_upper(factor, whitened).transpose();
    const Matrix covariance = solve_factorised(factor, Matrix::Identity(factor.rows(), factor.rows()));
    const Vector heights = covariance * scores(selected);
    const Eigen::ArrayXd partial_scores = scores - regression * scores(selected);
    const Eigen::ArrayXd partial_precisions =
        (precision.diagonal() - whitened.colwise().squaredNorm().transpose()).cwiseMax(1);

    // One more change point is any of the grid's, in a source that has so many.
    const Eigen::ArrayXi counts = count_by_source();
    const auto compute_penalty = [&](Index index, int added_count) {
      return search_options.change_point_penalty +
             std::log(static_cast<double>(grid_size) / (counts[owners[index]] + added_count));
    };
    Eigen::ArrayXd penalties =
        Eigen::ArrayXd::NullaryExpr(scores.size(), [&](Index index) { return compute_penalty(index, 1); });
    penalties(selected).setConstant(excluded);
    // A source at its limit takes a change point only in exchange for one of its own.
    const Eigen::ArrayXd limited_penalties = (counts(owners) < limits(owners)).select(penalties, excluded);

    std::tuple<double, Index, Index> best_move{-0.1, -1,
                                               -1};  // change of the score, added index, removed rank
    Index index = 0;
    if (std::ssize(selected) < max_count) {
      const double change =
          ((partial_precisions.log() - partial_scores.square() / partial_precisions) / 2 + limited_penalties)
              .minCoeff(&index);
      best_move = std::min(best_move, {change, index, -1});
    }
    for (Index rank = 0; rank < std::ssize(selected); ++rank) {
      const double variance = covariance(rank, rank);
      const double removal = (std::log(variance) + std::pow(heights[rank], 2) / variance) / 2 -
                             compute_penalty(selected[rank], 0);
      const Eigen::ArrayXd precisions = partial_precisions + regression.col(rank).array().square() / variance;
      const double addition =
          ((precisions.log() -
            (partial_scores + regression.col(rank).array() * heights[rank] / variance).square() /
                precisions) /
               2 +
           (owners == owners[selected[rank]]).select(penalties, limited_penalties))
              .minCoeff(&index);
      best_move = std::min({best_move, {removal, -1, rank}, {removal + addition, index, rank}});
    }
    const auto [change, added, removed] = best_move;
    if (added < 0 && removed < 0) break;
    if (removed >= 0) selected.erase(selected.begin() + removed);
    if (added >= 0) selected.push_back(added);
  }
  std::ranges::sort(selected);
  return selected;
}

/// Times between the spans, at equal steps of their index.
std::vector<double> make_time_grid(const Vector& span_times, Index source_count) {
  constexpr Index max_candidates = 2400;
  const Index stride = (span_times.size() * source_count + max_candidates - 1) / max_candidates;
  std::vector<double> times;
  for (Index span = stride / 2; span < span_times.size(); span += stride) {
    if (const double time = (span_times[span] + (span > 0 ? span_times[span - 1] : 0)) / 2; time > 0)
      times.push_back(time);
  }
  return times;
}

}  // namespace

std::optional<CandidateModel> select_change_points(const DenseFit& fit,
                                                   const std::vector<std::size_t>& sources,
                                                   ProcessPrior process) {
  const LinearizedProblem& problem = *fit.problem;
  const std::vector<double> grid = make_time_grid(problem.span_times, std::ssize(sources));
  const double noise_variance = fit.gaussian.get_noise_variance();
  // Half of the largest square of the fitted history.
  const auto get_variance = [&](std::size_t index) {
    const GaussianTerm& term = fit.terms[index];
    double variance = 1e-3 * term.get_variance() * (term.scales_with_noise ? noise_variance : 1);
    for (const double time : grid) {
      const Vector values = term.basis->evaluate_histories(
          [&](const TemporalFunction& function) { return function.evaluate(time); });
      variance = std::max(variance, std::pow(values.dot(fit.gaussian.coefficients[index]), 2) / 2);
    }
    return variance;
  };
  double max_variance = 0;
  for (std::size_t index = 0; index < fit.model.components.size(); ++index) {
    if (fit.model.components[index].get_source() != nullptr)
      max_variance = std::max(max_variance, get_variance(index));
  }

  CandidateModel model = fit.model;
  std::vector<TemporalFunction> candidates;
  std::vector<int> owners;
  std::vector<Index> selected;
  Matrix columns(problem.data.z.size(), 0);
  bool was_piecewise = true;
  for (const std::size_t index : sources) {
    const SeparableSource& source = *fit.model.components[index].get_source();
    const SourceHistory& history = source.definition.history;
    const bool is_revised = process == ProcessPrior::fitted && history.change_points;
    was_piecewise = was_piecewise && is_revised;
    const std::vector<TemporalFunction> own =
        is_revised ? *history.change_points : std::vector<TemporalFunction>();
    std::vector<TemporalFunction> steps = own;
    for (const double time : grid) {
      if (std::ranges::count(own, time, &TemporalFunction::time) == 0)
        steps.push_back({TemporalFunction::Kind::step, time});
    }
    std::ranges::sort(steps, {}, &TemporalFunction::time);
    for (const TemporalFunction& step : steps) {
      if (std::ranges::count(own, step.time, &TemporalFunction::time) > 0)
        selected.push_back(std::ssize(candidates));
      candidates.push_back(step);
      owners.push_back(static_cast<int>(index));
    }
    // A source that has been quiet so far may yet have a short pulse.
    const double variance = std::max(get_variance(index), 0.01 * max_variance);
    // The curve that a long staircase approximates needs more cosines than a history starts with.
    constexpr Index cosines_per_step = 4;
    const Index step_count =
        history.change_points && process == ProcessPrior::smooth ? std::ssize(*history.change_points) : 0;
    const Index cosine_count =
        is_revised ? history.cosine_count
                   : std::clamp(cosines_per_step * step_count,
                                make_initial_history(problem, std::ssize(fit.model.components)).cosine_count,
                                std::ssize(problem.cosines));
    model.components[index] = {
        source.replace_history({cosine_count, std::vector<TemporalFunction>(), std::sqrt(variance)}),
        is_revised ? fit.model.components[index].hyperparameters
                   : Vector::Constant(1, std::log(variance * (process == ProcessPrior::absent ? 1e-8 : 1)))};
    columns = joined(columns, std::sqrt(variance / noise_variance) *
                                  source.compute_history_design(problem, std::move(steps)));
  }
  const MarginalCovariance covariance(model.build_terms(problem), fit.gaussian.noise.value, columns.rows());
  columns = covariance.whiten(std::move(columns));
  Matrix precision = compute_column_gram(columns).selfadjointView<Eigen::Lower>();
  precision.diagonal() = (1 + 1e-10) * precision.diagonal().array() + 1;
  const Vector scores = columns.transpose() * covariance.whiten(problem.data.z) / std::sqrt(noise_variance);
  const std::vector<Index> subset = select_best_subset(
      precision, scores, Eigen::ArrayXi::Map(owners.data(), scores.size()), selected, std::ssize(grid));
  if (was_piecewise && subset == selected) return std::nullopt;

  // Two steps in the same direction at adjacent times of the grid stand for one between them.
  const Vector heights = solve_factorised(factorize_gram(precision(subset, subset), 0), scores(subset));
  std::map<int, std::vector<TemporalFunction>> by_source;
  for (Index rank = 0; rank < heights.size(); ++rank) {
    const Index index = subset[rank];
    TemporalFunction& step = by_source[owners[index]].emplace_back(candidates[index]);
    if (rank + 1 < heights.size() && subset[rank + 1] == index + 1 && owners[index + 1] == owners[index] &&
        heights[rank] * heights[rank + 1] > 0) {
      step.time = std::lerp(step.time, candidates[index + 1].time,
                            heights[rank + 1] / (heights[rank] + heights[rank + 1]));
      ++rank;
    }
  }
  for (auto& [index, steps] : by_source) {
    ComponentState& state = model.components[index];
    SourceHistory history = state.get_source()->definition.history;
    history.change_points = std::move(steps);
    state.component = state.get_source()->replace_history(std::move(history));
  }
  return model;
}

}  // namespace sourcefit
