#include "nonlinear_optimizer.h"

#include "sourcefit/base/parallel.h"

namespace sourcefit {
namespace {

/// The Gauss–Newton step, damped until none of its entries exceeds `radius` in the given units.
Vector compute_damped_step(const Vector& units, const Matrix& hessian, const Vector& gradient,
                           double radius) {
  for (double damping = 0;; damping = std::max(1.0, 3 * damping)) {
    Matrix damped = hessian;
    damped.diagonal() += damping * units.cwiseAbs2();
    Vector step = -solve_factorised(factorize_gram(damped, 0), gradient);
    if (!(step.cwiseProduct(units).array().abs() > radius).any()) return step;
  }
}

Matrix join_columns(const std::vector<Matrix>& blocks, Index row_count) {
  Index count = 0;
  for (const Matrix& block : blocks) count += block.cols();
  Matrix columns(row_count, count);
  for (Index first = 0; const Matrix& block : blocks) {
    columns.middleCols(first, block.cols()) = block;
    first += block.cols();
  }
  return columns;
}

}  // namespace

NonlinearOptimizer::NonlinearOptimizer(const LinearizedProblem& problem, const CandidateModel& model,
                                       std::vector<std::size_t> active)
    : problem_(problem), active_(std::move(active)), initial_terms_(model.build_terms(problem)) {
  const Hyperparameter noise = get_initial_noise(problem, model);
  std::vector<GaussianTerm> others;
  constant_score_ = problem.compute_score_offset() + noise.compute_negative_log_density()[0];
  for (std::size_t index = 0; index < initial_terms_.size(); ++index) {
    if (std::ranges::count(active_, index) == 0) others.push_back(initial_terms_[index]);
    for (const Hyperparameter& each : initial_terms_[index].hyperparameters)
      constant_score_ += each.compute_negative_log_density()[0];
  }
  background_.emplace(others, noise.value, problem.data.z.size());
  whitened_data_ = background_->whiten(subtract_offsets(problem.data.z, others));
  constant_score_ += background_->compute_log_determinant() / 2;
}

NonlinearOptimizer::Iterate NonlinearOptimizer::evaluate(CandidateModel model) const {
  const Hyperparameter noise = get_initial_noise(problem_, model);
  std::vector<Vector> deviations(active_.size());
  std::vector<Matrix> blocks(active_.size());
  parallel_for(std::ssize(active_), [&](Index index) {
    const GaussianTerm& initial = initial_terms_[active_[index]];
    deviations[index] =
        (initial.compute_log_variances().array() / 2 + (initial.scales_with_noise ? noise.value / 2 : 0))
            .exp();
    blocks[index] = model.components[active_[index]].component->build_term(problem_).design->columns *
                    deviations[index].asDiagonal();
  });
  Iterate iterate{std::move(model)};
  iterate.columns = background_->whiten(join_columns(blocks, whitened_data_.size()));
  operation_count_ += static_cast<double>(
      iterate.columns.size() * (2 * background_->estimate_cost() + 2 * iterate.columns.cols() + 500));
  const Vector correlations = iterate.columns.transpose() * whitened_data_ / std::exp(noise.value);
  Matrix precision = compute_column_gram(iterate.columns) / std::exp(noise.value);
  iterate.factor = factorize_gram(precision, 1);
  Vector standardized = solve_factorised(iterate.factor, correlations);
  // Under fit.sign, constant strengths that come out negative are held at 0, the lowest first.
  const bool is_constrained = problem_.options.positive && standardized.size() == std::ssize(active_);
  for (Index count = 0, lowest = 0;
       is_constrained && count < standardized.size() && standardized.minCoeff(&lowest) < -1e-6; ++count) {
    precision(lowest, lowest) = 1e12 * (precision(lowest, lowest) + 1);
    standardized = solve_factorised(factorize_gram(precision, 1), correlations);
  }
  iterate.residual = whitened_data_ - iterate.columns * standardized;

  const ProjectedData& data = problem_.data;
  const double squares = iterate.residual.squaredNorm() + data.residual_squares;
  iterate.noise_variance = std::clamp(squares / data.count(), std::exp(noise.lower), std::exp(noise.upper));
  iterate.model.log_noise_variance = std::log(iterate.noise_variance);
  iterate.misfit = (data.count() * std::log(iterate.noise_variance) + squares / iterate.noise_variance +
                    standardized.squaredNorm()) /
                   2;
  for (Index index = 0, first = 0; index < std::ssize(active_); first += deviations[index++].size()) {
    ComponentState& state = iterate.model.components[active_[index]];
    state.coefficients =
        deviations[index].cwiseProduct(standardized.segment(first, deviations[index].size()));
    iterate.misfit += state.component->compute_parameter_penalty(problem_);
  }
  return iterate;
}

void NonlinearOptimizer::linearize(Iterate& iterate) const {
  std::vector<std::vector<GaussianTerm>> tangents(active_.size());
  parallel_for(std::ssize(active_), [&](Index index) {
    const ComponentState& state = iterate.model.components[active_[index]];
    tangents[index] = state.component->build_tangent_terms(problem_, state.coefficients);
  });
  std::vector<Matrix> blocks;
  iterate.gradient.resize(0);
  for (const std::vector<GaussianTerm>& terms : tangents) {
    for (const GaussianTerm& term : terms) {
      blocks.push_back(term.design->columns);
      iterate.gradient = stacked(iterate.gradient,
                                 term.offset.size() > 0 ? Vector(-term.offset) : Vector::Zero(term.size()));
    }
  }
  const Matrix jacobian = background_->whiten(join_columns(blocks, whitened_data_.size()));
  iterate.gradient -= jacobian.transpose() * iterate.residual / iterate.noise_variance;

  // The Schur complement, as a sum of squares in which nothing cancels.
  const Matrix factor = factorize_gram(compute_column_gram(iterate.columns) / iterate.noise_variance, 1);
  const Matrix absorbed =
      solve_factorised(factor, product(iterate.columns, jacobian, Transposed::left) / iterate.noise_variance);
  iterate.hessian =
      compute_column_gram((jacobian - product(iterate.columns, absorbed))) / iterate.noise_variance +
      compute_column_gram(absorbed);
  iterate.hessian.diagonal().array() += 1;
  iterate.score = iterate.misfit + constant_score_ + iterate.model.compute_penalty(problem_) +
                  (log_determinant(factor) + log_determinant(factorize_gram(iterate.hessian, 0))) / 2;
}

template <typename Change>
CandidateModel NonlinearOptimizer::transform(const Iterate& iterate, const Change& change) const {
  CandidateModel model = iterate.model;
  std::vector<Block> ranges;
  for (const std::size_t index : active_)
    ranges.push_back({ranges.empty() ? 0 : ranges.back().end(),
                      model.components[index].component->compute_step_units(problem_).size()});
  parallel_for(std::ssize(active_), [&](Index index) {
    ComponentState& state = model.components[active_[index]];
    const double tolerance =
        compute_response_tolerance(std::sqrt(iterate.noise_variance), state.coefficients.norm());
    if (ComponentPtr changed = change(*state.component, ranges[index], tolerance))
      state.component = std::move(changed);
  });
  return model;
}

NonlinearOptimizer::Iterate NonlinearOptimizer::optimize(CandidateModel model, int max_steps,
                                                         double target_score) const {
  constexpr double tolerance = 0.05;  // nats
  constexpr int rate_window = 3;      // the steps from which the rate of progress is estimated
  Iterate iterate = evaluate(std::move(model));
  linearize(iterate);
  double radius = 0.5;
  std::vector<double> misfits;
  for (int step_count = 0; step_count < max_steps && radius > 0.003; ++step_count) {
    misfits.push_back(iterate.misfit);
    if (step_count >= rate_window &&
        iterate.score - target_score >
            (misfits[step_count - rate_window] - iterate.misfit) * (max_steps - step_count) / rate_window)
      break;
    Vector units;
    for (const std::size_t index : active_)
      units = stacked(units, iterate.model.components[index].component->compute_step_units(problem_));
    const Vector step = compute_damped_step(units, iterate.hessian, iterate.gradient, radius);
    const double predicted_reduction =
        -iterate.gradient.dot(step) - step.dot(iterate.hessian.selfadjointView<Eigen::Lower>() * step) / 2;
    if (predicted_reduction < tolerance) break;
    Iterate trial = evaluate(
        transform(iterate, [&](const ModelComponent& component, Block range, double response_tolerance) {
          return component.apply_step(problem_, step(range.indices()), response_tolerance);
        }));
    const double actual_reduction = iterate.misfit - trial.misfit;
    const double ratio = actual_reduction / predicted_reduction;
    radius = ratio > 0.6   ? std::min(1.0, 2 * radius)
             : ratio > 0.2 ? radius
                           : 0.35 * std::min(radius, 2 * step.cwiseProduct(units).cwiseAbs().maxCoeff());
    if (actual_reduction <= 0) continue;
    iterate = std::move(trial);
    linearize(iterate);
    if (actual_reduction < tolerance) break;
  }
  return iterate;
}

NonlinearOptimizer::Iterate NonlinearOptimizer::simplify(Iterate iterate) const {
  constexpr int max_passes = 2;
  constexpr int max_steps = 15;
  for (int pass = 0; pass < max_passes; ++pass) {
    const Index count = iterate.gradient.size();
    const Matrix covariance =
        solve_factorised(factorize_gram(iterate.hessian, 0), Matrix::Identity(count, count));
    CandidateModel simpler =
        transform(iterate, [&](const ModelComponent& component, Block range, double tolerance) {
          return component.simplify(problem_, covariance(range.indices(), range.indices()), tolerance);
        });
    if (std::ranges::equal(simpler.components, iterate.model.components, {}, &ComponentState::component,
                           &ComponentState::component))
      break;
    Iterate trial = optimize(std::move(simpler), max_steps, iterate.score);
    if (trial.score > iterate.score) break;
    iterate = std::move(trial);
  }
  return iterate;
}

}  // namespace sourcefit
