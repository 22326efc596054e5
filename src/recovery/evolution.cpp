#include "evolution.h"

#include "findings.h"
#include "sourcefit/base/error.h"
#include "sourcefit/base/parallel.h"
#include "sourcefit/base/text.h"
#include "sourcefit/model/snapshots.h"

namespace sourcefit {
namespace {

constexpr Index max_history_time_count = 2000;

/// Each sensor has its own response at every node and some tens of lags.
void check_size(const Data& data, const ForwardMap& forward) {
  constexpr Index max_sensor_count = 2000;
  constexpr Index max_response_count = 20'000'000;
  const Index limit = std::min(
      max_sensor_count,
      max_response_count / forward.get_discretisation().get_highest_order_equation().space->size * 4);
  if (forward.get_sensors().count() > std::max<Index>(limit, 100))
    throw InputError(
        "{}: {} places were read, and the limit for a transient on this mesh is {}. Average neighbouring "
        "ones, or use a coarser mesh.",
        data.file, forward.get_sensors().count(), std::max<Index>(limit, 100));
}

/// Adds the snapshots, and the mean fields. Returns the mean of û.
Field add_fields(Recovery& recovery, const Inference& inference, const TimeSeries& series, bool is_positive) {
  const ForwardMap& forward = *inference.forward;
  const std::vector<Index> frames = snapshot_frames(series.times.size());
  const Vector times = series.times(frames);
  std::vector<Vector> states(frames.size());
  inference.solve(times, [&](Index index, const Vector& u) { states[index] = u; });

  // By the trapezoidal rule, with the first state for the time before it.
  Vector mean = times[0] * states[0];
  for (Index index = 1; index < times.size(); ++index)
    mean += (times[index] - times[index - 1]) / 2 * (states[index] + states[index - 1]);
  states.emplace_back(mean / series.duration());
  std::vector<std::optional<double>> moments(times.begin(), times.end());
  moments.emplace_back();

  const Matrix variances = inference.posterior->estimate_variances(forward.get_readout(), moments);
  std::vector<Estimate> estimates(moments.size());
  parallel_for(std::ssize(moments), [&](Index index) {
    const Vector unknowns = inference.posterior->compute_mean(moments[index]);
    const Vector variance =
        variances.col(index).array() + inference.truncation_variance +
        estimate_interpolation_variance(forward.get_nodes(), forward.get_readout().transpose() * unknowns)
            .array();
    Estimate& estimate = estimates[index] =
        make_estimate(forward.get_discretisation(), std::move(states[index]));
    estimate.fields.push_back({"source_std", forward.prolong_to_mesh(variance.cwiseSqrt())});
    // fit.sign is imposed at some of the times, and leaves small violations between them.
    estimate.fields.push_back({"source", forward.evaluate_source_on_mesh(unknowns.transpose())
                                             .transpose()
                                             .cwiseMax(is_positive ? 0 : -HUGE_VAL)});
  });
  for (std::size_t index = 0; index < frames.size(); ++index)
    recovery.evolution->snapshots.push_back({frames[index], std::move(estimates[index].fields)});
  recovery.fields = std::move(estimates.back().fields);
  return estimates.back().u;
}

void add_sensors(Recovery& recovery, const Inference& inference, const SensorPlacement& placement,
                 const TimeSeries& series) {
  const Data& data = *recovery.measurements;
  Evolution& evolution = *recovery.evolution;
  evolution.fitted.setConstant(data.values.rows(), data.values.cols(), std::nan(""));
  evolution.fitted(placement.rows, Eigen::all) = inference.fitted;
  for (const auto& [sensor, time] : inference.outliers)
    evolution.outliers.emplace_back(placement.rows[sensor], time);
  recovery.status = placement.status;
  for (Index sensor = 0; sensor < series.values.rows(); ++sensor) {
    if (!series.values.row(sensor).array().isFinite().any())
      recovery.status[placement.rows[sensor]] = SensorStatus::missing;
  }
  for (const auto& [sensor, probability] : inference.bad_sensor_probabilities) {
    if (probability > 0.5) recovery.status[placement.rows[sensor]] = SensorStatus::outlier;
  }
  warn_of_uncertain_sensors(recovery, placement, inference);

  const NoiseSummary& noise = inference.noise;
  if (noise.correlation > 0)
    recovery.warnings.push_back(
        fmt::format("The residuals of each sensor are correlated in time ({:.2f}, over about {:.2g}). Every "
                    "± allows for that as noise. "
                    "If the sensors do not drift, the equation or its boundary conditions are wrong.",
                    noise.correlation, noise.length));
  if (noise.offsets > 0)
    recovery.notes.push_back(fmt::format(
        "Each sensor is off by a constant of its own, of about {:.2g}. Every figure allows for that.",
        noise.offsets));
  if (series.sigma.size() > 0)
    warn_of_sigma(recovery, noise.sigma / std::sqrt(series.sigma.cwiseAbs2().mean()),
                  series.values.array().isFinite().count());
}

}  // namespace

TimeSeries get_time_series(const Data& data, const SensorPlacement& placement, const Pde& pde) {
  if (data.times.size() != data.values.cols())
    throw InputError(
        "{}: equation.capacity makes the problem transient, and the readings have no times. Name their "
        "column in measurements.time.",
        data.file);
  TimeSeries series{
      pde.initial.time.value_or(data.times[0]), {}, data.values(placement.rows, Eigen::all), {}};
  series.times = data.times.array() - series.start;
  if (data.sigma.size() > 0) series.sigma = data.sigma(placement.rows);
  if (series.times[0] < 0 || series.duration() <= 0)
    throw InputError(
        "{}: the readings run from {} to {}, and the transient starts at {}. None may come before the start, "
        "and some must come after it: set equation.start.",
        data.file, data.times[0], data.times[data.times.size() - 1], series.start);
  if (const Index count = series.values.array().isFinite().count(); count < fewest_readings)
    throw InputError(
        "{}: too few measurements: {} usable in the mesh, and at least {} are needed. Add readings.",
        data.file, count, fewest_readings);
  return series;
}

Field recover_evolution(Recovery& recovery, const Model& model, const Experiment& experiment,
                        const SensorPlacement& placement, const Options& options, const Progress& progress) {
  if (options.estimator == Estimator::network) {
    recover_with_network(recovery, experiment, placement, options, progress);
    return {};
  }
  check_size(*recovery.measurements, *experiment.forward);
  const TimeSeries series =
      get_time_series(*recovery.measurements, placement, experiment.forward->get_discretisation().pde);
  const Inference inference = infer(experiment, series, options, progress).inference.value();
  const std::vector<Index> selected = even_choice(series.times.size(), max_history_time_count);
  recovery.evolution.emplace().times = recovery.measurements->times(selected);
  add_posterior_figures(recovery, model, options, inference, series.times(selected));
  add_sensors(recovery, inference, placement, series);
  return add_fields(recovery, inference, series, options.positive);
}

}  // namespace sourcefit
