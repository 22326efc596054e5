// SDORE for a transient: the time is one more input of the networks, and the weak form is taken at each
// snapshot.
#include "evolution.h"
#include "findings.h"
#include "network_rows.h"
#include "sourcefit/base/dense.h"
#include "sourcefit/base/extent.h"
#include "sourcefit/fem/weak_form.h"
#include "sourcefit/model/snapshots.h"
#include "sourcefit/priors/peak_regions.h"

namespace sourcefit {
namespace {

constexpr int boundary_time_count = 64;
constexpr double rows_per_time = 24;
constexpr Index initial_row_count = 768;
constexpr Index max_labelled_count = 200'000;

/// Points in space and time, with the time since the start in the last row, as a length.
struct SpaceTime {
  double speed = 1;

  Points at(const Points& points, const Vector& times) const {
    return stacked(points, speed * times.transpose());
  }
  Points at(const Points& points, double time) const {
    return at(points, Vector::Constant(points.cols(), time));
  }
};

/// The fractional parts of the multiples of the golden ratio, which fill (0, 1) evenly in any order of space.
Vector make_golden_sequence(Index count) {
  return Vector::NullaryExpr(
      count, [](Index k) { return std::fmod((static_cast<double>(k) + 0.5) * std::numbers::phi, 1); });
}

void append(BoundaryRows& all, const BoundaryRows& rows) {
  const auto join = [](const Matrix& left, const Matrix& right) {
    return left.size() > 0 ? joined(left, right) : right;
  };
  all = {join(all.points, rows.points),
         join(all.value_factor.transpose(), rows.value_factor.transpose()).transpose(),
         join(all.gradient_factor, rows.gradient_factor),
         join(all.target.transpose(), rows.target.transpose()).transpose()};
}

/// The boundary conditions over time, and a stated initial state as a Dirichlet condition at t = 0.
BoundaryRows sample_transient_boundary_rows(const Discretisation& discretisation, const TimeSeries& series,
                                            const SpaceTime& axes, std::uint64_t seed) {
  const Mesh& mesh = discretisation.get_mesh();
  BoundaryRows all;
  const Vector phases = make_golden_sequence(boundary_time_count);
  for (int step = 0; step < boundary_time_count; ++step) {
    const double time = (step + 0.5) / boundary_time_count * series.duration();
    const BoundaryRows rows =
        sample_boundary_rows(discretisation, rows_per_time, phases[step], series.start + time);
    if (rows.points.cols() == 0) continue;
    append(all,
           {axes.at(rows.points, time), rows.value_factor, axes.at(rows.gradient_factor, 0), rows.target});
  }
  if (const InitialState& initial = discretisation.pde.initial; initial.kind == InitialState::Kind::stated) {
    const Locations initial_points = draw_locations(mesh, initial_row_count, Sampling::stratified, seed);
    const Points points = positions_of(mesh, initial_points);
    append(all, {axes.at(points, 0), Vector::Ones(initial_row_count),
                 Matrix::Zero(points.rows() + 1, initial_row_count),
                 initial.value(points, initial_points.cells).row(0)});
  }
  return all;
}

/// The sensor and the time of each observation; past a limit, of a subsample of the times.
std::vector<std::pair<Index, Index>> select_labelled_observations(const TimeSeries& series) {
  std::vector<std::pair<Index, Index>> observations;
  const Index stride = 1 + series.values.array().isFinite().count() / max_labelled_count;
  for (Index sensor = 0; sensor < series.values.rows(); ++sensor) {
    for (Index time = 0, seen = sensor; time < series.values.cols(); ++time)
      if (!std::isnan(series.values(sensor, time)) && seen++ % stride == 0)
        observations.emplace_back(sensor, time);
  }
  return observations;
}

SdoreData make_labelled_data(const TimeSeries& series, const Points& sensors,
                             const std::vector<std::pair<Index, Index>>& observations,
                             const SpaceTime& axes) {
  const Index count = std::ssize(observations);
  SdoreData data{
      Points(sensors.rows() + 1, count), Vector(count), Vector(series.sigma.size() > 0 ? count : 0), {}, {}};
  for (Index k = 0; const auto& [sensor, time] : observations) {
    data.labelled.col(k) << sensors.col(sensor), axes.speed * series.times[time];
    if (series.sigma.size() > 0) data.weights[k] = 1 / (series.sigma[sensor] * series.sigma[sensor]);
    data.values[k++] = series.values(sensor, time);
  }
  if (series.sigma.size() > 0) data.weights /= data.weights.mean();
  return data;
}

/// û with its gradient and then ∂û/∂t.
Field make_jet_field_at(const SdoreFit& network, const SpaceTime& axes, double time) {
  return [&network, axes, time](const Points& points, std::span<const int>) {
    Jet jet = network.evaluate(axes.at(points, time), 1);
    jet.gradient.bottomRows(1) *= axes.speed;
    return stacked(jet.value.transpose(), jet.gradient);
  };
}

/// The mean over time of each of the snapshots' fields.
std::vector<NodalField> average_fields(const std::vector<Snapshot>& snapshots, const Vector& fractions) {
  std::vector<NodalField> means = snapshots.front().fields;
  for (std::size_t field = 0; field < means.size(); ++field) {
    means[field].values.setZero();
    for (Index k = 0; k < fractions.size(); ++k)
      means[field].values += fractions[k] * snapshots[k].fields[field].values;
  }
  return means;
}

/// `sources` is f at the nodes, a column a snapshot. The entries are the peaks of its root mean square.
void add_histories(Recovery& recovery, const ForwardMap& forward, const Matrix& sources,
                   const Vector& fractions) {
  Evolution& evolution = recovery.evolution.value();
  const Matrix integrals = integrate_source(forward, sources);
  const auto history = [&](const std::string& name, const Vector& values) {
    return std::pair{History{name, values, {}}, Uncertain{values.dot(fractions), {}}};
  };
  std::tie(evolution.total, recovery.total_source) = history("total", integrals.row(0));
  for (Index row = 1; row < integrals.rows(); ++row) {
    const auto [region, mean] = history(forward.get_patches().names[row - 1], integrals.row(row));
    evolution.regions.push_back(region);
    recovery.region_sources.emplace_back(region.name, mean);
  }
  Matrix loads(forward.get_nodes().count(), sources.cols());
  for (Index k = 0; k < sources.cols(); ++k) loads.col(k) = forward.assemble_coarse_load(sources.col(k));
  for (const PeakRegion& peak : find_highest_peaks(forward, (loads.cwiseAbs2() * fractions).cwiseSqrt())) {
    const auto [source, mean] = history("", loads(peak.nodes, Eigen::all).colwise().sum());
    evolution.sources.push_back(source);
    recovery.sources.push_back({peak.centre, mean});
  }
}

}  // namespace

void recover_with_network(Recovery& recovery, const Experiment& experiment, const SensorPlacement& placement,
                          const Options& options, const Progress& progress) {
  const Discretisation& discretisation = experiment.forward->get_discretisation();
  const Mesh& mesh = discretisation.get_mesh();
  const TimeSeries series = get_time_series(*recovery.measurements, placement, discretisation.pde);
  const Points positions =
      positions_of(mesh, draw_locations(mesh, options.unlabelled.value_or(default_unlabelled_count),
                                        Sampling::stratified, options.seed));
  // The penalty is isotropic, so the duration is scaled to the domain's extent.
  const SpaceTime axes{extent_of(positions).maxCoeff() / series.duration()};
  const auto observations = select_labelled_observations(series);
  SdoreData data = make_labelled_data(series, experiment.positions, observations, axes);
  data.unlabelled = axes.at(positions, series.duration() * make_golden_sequence(positions.cols()));
  data.boundary = sample_transient_boundary_rows(discretisation, series, axes, options.seed);
  data.downweight_outliers = !options.keep_outliers;
  const SdoreFit network =
      fit_sdore(data, options, options.seed, progress, discretisation.get_geometry().linear->ranks);
  recovery.fit = network.summary;
  recovery.status = placement.status;

  Evolution& evolution = recovery.evolution.emplace();
  evolution.fitted.setConstant(recovery.measurements->values.rows(), series.times.size(), std::nan(""));
  for (Index sensor = 0; const int row : placement.rows) {
    evolution.fitted.row(row) =
        network
            .evaluate(
                axes.at(experiment.positions.col(sensor++).replicate(1, series.times.size()), series.times),
                0)
            .value;
  }
  for (const Index outlier : network.outliers)
    evolution.outliers.emplace_back(placement.rows[observations[outlier].first],
                                    observations[outlier].second);

  const std::vector<Index> frames = snapshot_frames(series.times.size());
  evolution.times = recovery.measurements->times(frames);
  Matrix sources(mesh.node_count(), std::ssize(frames));
  for (Index k = 0; const Index frame : frames) {
    const Field u = make_jet_field_at(network, axes, series.times[frame]);
    sources.col(k) = discretisation.get_geometry().project(
        assemble_weak_source_load(discretisation, u, series.start + series.times[frame]));
    evolution.snapshots.push_back({frame, evaluate_pointwise_fields(discretisation, u)});
    evolution.snapshots.back().fields.push_back({"source", sources.col(k++)});
  }
  const Vector fractions = spans_of(0, series.times(frames)) / series.duration();
  recovery.fields = average_fields(evolution.snapshots, fractions);
  add_histories(recovery, *experiment.forward, sources, fractions);
}

}  // namespace sourcefit
