// The residuals of a transient problem, its sensors' errors, and the outliers among them.
#include <numbers>
#include <numeric>

#include "noise/series_outliers.h"
#include "solver/dense_fit.h"
#include "sourcefit/base/tensor_grid.h"
#include "sourcefit/inference/sparse_blocks.h"
#include "transient_problem.h"

namespace sourcefit {
namespace {

/// The times at which to compute a long log's fit: evenly spaced ones, and those just after each change
/// point.
Vector choose_prediction_times(const TimeSeries& series, const BasisExpansion& source,
                               const std::vector<double>& lags) {
  constexpr Index even_count = 3000;
  if (series.times.size() <= 2 * even_count) return series.times;
  const Vector stratified = Vector::LinSpaced(even_count, series.times[0], series.duration());
  std::vector<double> times(stratified.begin(), stratified.end());
  std::vector<double> change_times{0};
  for (const BasisExpansion::Part& part : source.parts) {
    for (const TemporalFunction& function : part.basis->functions) {
      if (function.kind == TemporalFunction::Kind::step) change_times.push_back(function.time);
    }
  }
  for (const double change_time : change_times) {
    for (const double lag : lags) {
      if (lag < 8 * (stratified[1] - stratified[0]) && change_time + lag < series.duration())
        times.push_back(change_time + lag);
    }
  }
  std::ranges::sort(times);
  times.erase(std::unique(times.begin(), times.end()), times.end());
  return Vector::Map(times.data(), std::ssize(times));
}

Matrix interpolate_in_time(const Matrix& table, const Vector& from, const Vector& to) {
  if (from.size() == to.size() && from == to) return table;
  return sparse_product(table, TensorGrid{{from}}.interpolation(to.transpose()));
}

/// The index after the largest discontinuity of a series, and its size. The size is 0 in a short series.
std::pair<Index, double> find_largest_jump(const Vector& values) {
  const Index count = values.size() - 3;
  if (count < 1) return {0, 0};
  const Vector differences = values.tail(count + 2) - values.head(count + 2);
  Index index = 0;
  const double size =
      (differences.segment(1, count) - (differences.head(count) + differences.tail(count)) / 2)
          .cwiseAbs()
          .maxCoeff(&index);
  return {index + 2, size};
}

}  // namespace

// The error of a bad sensor is a Gaussian process, somewhat smoother than a random walk, which covers the
// observations' spread within the log. A sensor that fails midway adds a step.
SparseMatrix TransientProblem::make_fault_errors(const std::vector<int>& sensors) const {
  const Index cosine_count = std::min<Index>(span_times.size(), 24);
  std::vector<Eigen::Triplet<double>> entries;
  for (Index first_column = 0; const int sensor : sensors) {
    const auto [begin, end] = std::ranges::equal_range(bins_->sensors, sensor);
    const Block rows{begin - bins_->sensors.begin(), end - begin};
    const double distance = rows.size > 0 ? observations->values(rows.indices()).mean() - level : 0;
    const auto [jump_index, jump_size] = find_largest_jump(observations->values(rows.indices()));
    for (Index row = rows.first; row < rows.end(); ++row) {
      if (row - rows.first >= jump_index) entries.emplace_back(row, first_column + cosine_count, jump_size);
      const double phase =
          std::numbers::pi * (bins_->spans[row] + 0.5) / static_cast<double>(span_times.size());
      entries.emplace_back(row, first_column, std::hypot(distance, spread));
      for (int order = 1; order < cosine_count; ++order)
        entries.emplace_back(row, first_column + order,
                             spread * std::pow(order, -1.5) * std::cos(order * phase));
    }
    first_column += cosine_count + 1;
  }
  SparseMatrix errors(bins_->size(), (cosine_count + 1) * std::ssize(sensors));
  errors.setFromTriplets(entries.begin(), entries.end());
  return errors;
}

// Testing a sensor takes a block of columns, so only those with the largest errors are tested.
std::vector<int> TransientProblem::select_suspects(const DenseFit& fit) const {
  constexpr std::size_t max_count = 3;
  const Vector residual = fit.gaussian.weighted_residual + whiten(fit.compute_sensor_errors());
  Vector squares = Vector::Zero(forward->get_sensors().count());
  for (Index row = 0; const int observation : where(noise.weights.array() > 0))
    squares[bins_->sensors[observation]] += std::pow(residual[row++], 2);
  squares(fit.model.bad_sensors).setZero();
  std::vector<int> worst = suspects;
  std::ranges::stable_sort(worst, std::greater(), [&](int sensor) { return squares[sensor]; });
  worst.resize(std::min(max_count, worst.size()));
  std::ranges::sort(worst);
  return unite(worst, fit.model.bad_sensors);
}

Residuals TransientProblem::compute_residuals(const DenseFit& fit) const {
  return {fit.get_prediction().values + fit.compute_sensor_errors(),
          Vector::Constant(bins_->size(), 1 - fit.gaussian.degrees_of_freedom.sum() / data.count()), false,
          std::sqrt(fit.gaussian.get_noise_variance())};
}

std::pair<Matrix, Matrix> TransientProblem::predict_series(const DenseFit& fit) const {
  const StepResponseOperator& responses = get_responses();
  const BasisExpansion source = fit.make_mean();
  const Index sensor_count = forward->get_sensors().count();
  const Vector times = choose_prediction_times(*series_, source, responses.get_convolution().get_lags());
  const Timeline instants{times, times};
  const bool is_binned = span_times.size() < series_->times.size();
  TimeStepOptions steps = responses.get_step_limits();
  const Matrix values =
      convolve(*table, source, 1, is_binned ? instants : bins_->timeline)
          .reshaped(sensor_count, times.size()) +
      (is_binned ? responses.compute_known_values(instants, steps) : responses.get_known_values());
  Matrix errors = Matrix::Zero(sensor_count, span_times.size());
  for (Index row = 0; const double error : fit.compute_sensor_errors()) {
    errors(bins_->sensors[row], bins_->spans[row]) = error;
    ++row;
  }
  return {interpolate_in_time(values, times, series_->times),
          interpolate_in_time(errors, span_times, series_->times)};
}

ProblemPtr TransientProblem::correct_defect(const DenseFit& fit, double /*tolerance*/) const {
  constexpr double tolerance = 0.1;
  constexpr int max_corrections = 4;
  if (!experiment->has_position_error || correction_count_ == max_corrections) return nullptr;
  Matrix deviations(forward->get_sensors().count(), span_times.size());
  get_responses().solve(fit.make_mean(), span_times, [&](Index span, const Vector& u) {
    deviations.col(span) =
        forward->get_sensors()
            .compute_sampling_variance(*forward->get_discretisation().get_highest_order_equation().space, u)
            .cwiseSqrt();
  });
  const auto next = std::make_shared<TransientProblem>(*this);
  next->position_errors = std::make_shared<const Vector>(bins_->gather_entries(deviations));
  if (position_errors && position_errors->isApprox(*next->position_errors, tolerance)) return nullptr;
  ++next->correction_count_;
  next->update_data();
  return next;
}

ProblemChange TransientProblem::screen_observations(const DenseFit& fit) const {
  if (options.keep_outliers) return {};
  const auto [fitted, sensor_errors] = predict_series(fit);
  Matrix residuals = series_->values - fitted - sensor_errors;
  if (series_->sigma.size() > 0)
    residuals = (series_->sigma.mean() * series_->sigma.cwiseInverse()).asDiagonal() * residuals;
  auto removed = std::make_shared<const Mask>(
      find_outliers(residuals, std::max(std::exp(noise_prior.lower / 2), noise.summary.rounding / 3)));
  if ((*removed == *removed_).all()) return {};

  const auto next = std::make_shared<TransientProblem>(*this);
  next->set_bins(std::move(removed));
  const Eigen::ArrayXd stated = observations->weights;
  next->noise.weights =
      next->observations->weights.array() * (stated > 0).select(noise.weights.array() / stated, 1);
  next->update_data();
  return {next, fit.model.bad_sensors};
}

FurtherSensors TransientProblem::describe_further_sensors(const Inference& inference) const {
  constexpr Index max_time_count = 8;
  constexpr double integral_scale = 2.4;  // of the noise's correlation, over the lag at which it halves
  const Index count = std::min(max_time_count, series_->times.size());
  const double interval = duration / static_cast<double>(count);
  const Vector times = Vector::LinSpaced(count, interval, duration);
  std::vector maps{base_->responses.get_forward()};
  for (const auto& jacobian : perturbed_) maps.push_back(jacobian->responses.get_forward());

  const auto observe = [maps, times, start = series_->start, mean_level = get_responses().get_initial_level(),
                        posterior = inference.posterior](const Locations& positions) {
    const auto make_map = [&](const Vector& step) {
      Index index = 0;
      step.maxCoeff(&index);
      return maps[index + 1]->replace_sensors(positions);
    };
    const Experiment planned{maps[0]->replace_sensors(positions), make_map, {}};
    const TimeSeries series{start, times, Matrix::Constant(positions.count(), times.size(), mean_level), {}};
    // Only its Jacobian is used later, which refers to neither of those two.
    const auto problem = std::make_shared<const TransientProblem>(planned, series, Options());
    const Block parameter_block = planned.forward->get_unknowns().parameters;
    // The known source's change with the parameters is part of their basis, and must not count twice.
    Matrix derivatives =
        -problem->compute_design({make_feature_prior(problem->differentiate_known().sparseView())});
    for (Index index = 0;
         const Matrix& derivative : problem->differentiate(posterior->get_mean_expansion(), 1, true))
      derivatives.col(index++) += derivative;
    const BasisFunctionals of_parameters =
        posterior->make_basis_functionals(make_selection(parameter_block.end(), parameter_block).transpose());
    return FurtherSensors::Observed{posterior, [=](const TensorProductBasis& basis) {
                                      Matrix values = problem->compute_design(basis);
                                      if (derivatives.size() > 0)
                                        values += product(derivatives, of_parameters(basis));
                                      return values;
                                    }};
  };
  const NoiseSummary& summary = inference.noise;
  const double white_fraction = static_cast<double>(count * series_->values.rows()) /
                                static_cast<double>(series_->values.array().isFinite().count());
  const double correlated_fraction =
      std::min(1.0, std::max(white_fraction, integral_scale * summary.length / interval));
  return {observe,
          std::lerp(white_fraction, correlated_fraction, summary.correlation),
          {times.begin(), times.end()},
          count};
}

void TransientProblem::describe_residuals(Inference& inference, const DenseFit& best) const {
  Matrix sensor_errors;
  std::tie(inference.fitted, sensor_errors) = predict_series(best);
  inference.solve = [jacobian = jacobian_, posterior = inference.posterior](const Vector& times,
                                                                            const auto& visit) {
    jacobian->responses.solve(posterior->get_mean_expansion(), times, visit);
  };
  const Vector& ratios = noise.sensor_variance_ratios;
  for (const int sensor : where(ratios.array() > search_options.bad_sensor_variance_ratio))
    inference.bad_sensor_probabilities[sensor] = 1;
  double squares = 0;
  double count = 0;
  for (Index time = 0; time < series_->values.cols(); ++time) {
    for (Index sensor = 0; sensor < series_->values.rows(); ++sensor) {
      const double residual =
          series_->values(sensor, time) - inference.fitted(sensor, time) - sensor_errors(sensor, time);
      if ((*removed_)(sensor, time)) inference.outliers.emplace_back(sensor, time);
      if ((*removed_)(sensor, time) || (ratios.size() > 0 && ratios[sensor] > 1) || !std::isfinite(residual))
        continue;
      squares += residual * residual;
      ++count;
    }
  }
  inference.noise.length *= (duration - series_->times[0]) / static_cast<double>(span_times.size());
  inference.residual_sigma = inference.noise.sigma = inference.summary.sigma =
      std::sqrt(squares / std::max(count - best.gaussian.degrees_of_freedom.sum(), 1.0));
  inference.summary.details.emplace_back("time_steps", get_responses().get_convolution().get_lags().size());
  inference.further_sensors = describe_further_sensors(inference);
}

}  // namespace sourcefit
