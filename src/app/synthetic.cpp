#include "synthetic.h"

#include <numeric>
#include <random>

#include "sourcefit/app/recover.h"
#include "sourcefit/base/error.h"
#include "sourcefit/fem/weak_form.h"
#include "sourcefit/io/problem/inputs.h"
#include "sourcefit/io/table/table.h"
#include "sourcefit/model/snapshots.h"
#include "sourcefit/recovery/sensors.h"
#include "sourcefit/verification/truth_in_time.h"

namespace sourcefit {

namespace {

/// With readings of 0.
Data sensors_at(const Problem& problem, Points positions, const Vector& times) {
  Data data;
  data.values.setZero(positions.cols(), std::max<Index>(times.size(), 1));
  if (problem.measurements.sigma) data.sigma.setConstant(positions.cols(), *problem.measurements.sigma);
  data.position_std = problem.measurements.position_std;
  data.times = times;
  for (const double time : times) data.frame_names.push_back(fmt::format("t = {}", time));
  if (times.size() == 0) data.frame_names = {"u"};
  data.lines.resize(positions.cols());
  std::iota(data.lines.begin(), data.lines.end(), 1);
  data.positions = std::move(positions);
  return data;
}

/// At even steps after the start; none in a steady problem.
Vector sampling_times(const Problem& problem) {
  if (!problem.capacity) return {};
  if (!problem.measurements.duration)
    throw InputError("{}: to sample a transient, say for how long with measurements.duration.", problem.name);
  const auto count = static_cast<double>(problem.measurements.times);
  return problem.initial.time.value_or(0) + Eigen::ArrayXd::LinSpaced(problem.measurements.times, 1, count) *
                                                *problem.measurements.duration / count;
}

GroundTruth truth_in_time(const Problem& problem, Pde pde, const MeshLevel& finer, Index nodes,
                          const Vector& times, const Ranks& ranks) {
  const std::vector<Index> kept = snapshot_frames(times.size());
  GroundTruth truth{Matrix(finer.sensors.count(), times.size()), Matrix(nodes, std::ssize(kept)), {}};
  const auto visit = [&](Index frame, const Space& space, const Vector& u) {
    truth.at_sensors.col(frame) = evaluate_at_points(space, finer.sensors, u);
    if (const auto at = std::ranges::lower_bound(kept, frame); *at == frame)
      truth.at_nodes.col(at - kept.begin()) = u.head(nodes);
  };
  solve_truth_in_time(finer.mesh, std::move(pde), bind_truth_in_time(problem, finer.mesh), times, visit,
                      ranks);
  return truth;
}

}  // namespace

GroundTruth ground_truth(const Problem& problem, const MeshLevel& level, const Vector& times,
                         const Ranks& ranks) {
  const MeshLevel finer = choose_degree(options_of(problem), *level.mesh) == 2 ? level.refine_once() : level;
  Pde pde = bind_equation(problem, finer.mesh);
  if (!Truth::is_determined(pde)) return {};
  const Index nodes = level.mesh->node_count();
  if (problem.capacity) return truth_in_time(problem, std::move(pde), finer, nodes, times, ranks);
  auto solution =
      std::make_unique<const Truth>(finer.mesh, std::move(pde), bind_truth(problem, finer.mesh), ranks);
  return {solution->at(finer.sensors), solution->at_nodes().head(nodes), std::move(solution)};
}

Data synthetic_sensors(const Problem& problem, const Mesh& mesh) {
  const Index count = problem.measurements.count.value_or(problem.capacity ? 30 : 1000);
  if (problem.capacity && count * problem.measurements.times > row_limit)
    throw InputError("{}: measurements.count times measurements.times may be at most {}. Lower one.",
                     problem.name, row_limit);
  return sensors_at(problem,
                    positions_of(mesh, draw_locations(mesh, count, Sampling::independent, problem.seed)),
                    sampling_times(problem));
}

SyntheticReadings synthetic_readings(const Problem& problem, const MeshLevel& level, const Vector& times,
                                     const GroundTruth& truth) {
  if (truth.at_nodes.size() == 0) {
    throw InputError(
        "{}: readings cannot be sampled from truth.source, because part of the boundary is unknown and u is "
        "then "
        "not determined. State the boundary, add a reaction, or give the unknown boundary a `value` for the "
        "truth.",
        problem.name);
  }
  const Matrix& exact = truth.at_sensors;
  SyntheticReadings result;
  result.sigma = problem.measurements.noise * std::sqrt((exact.array() - exact.mean()).square().mean());
  std::seed_seq sequence{problem.seed, problem.seed >> 32};
  std::mt19937_64 random(sequence);
  std::normal_distribution<double> normal;
  result.measurements = sensors_at(problem, positions_of(*level.mesh, level.sensors), times);
  result.measurements.values = exact;
  for (double& value : result.measurements.values.reshaped()) value += result.sigma * normal(random);
  return result;
}

Simulation simulate(const Problem& stated) {
  Inputs inputs = load_inputs(stated);
  const auto mesh = std::make_shared<const Mesh>(std::move(inputs.mesh));
  if (!stated.truth)
    throw InputError("{}: there is nothing to simulate. Add a [truth] table with a `source`.", stated.name);
  const Problem problem = inputs.measurements ? settled_by(*inputs.measurements, stated) : stated;
  if (!inputs.measurements) inputs.measurements = synthetic_sensors(problem, *mesh);
  const Vector times = problem.capacity ? inputs.measurements->times : Vector();
  const MeshLevel level = make_initial_level(
      options_of(problem), {mesh, place_sensors(*mesh, *inputs.measurements, {}).locations});
  const GroundTruth truth = ground_truth(problem, level, times, {});
  auto [measurements, sigma] = synthetic_readings(problem, level, times, truth);
  Simulation simulation{level.mesh, {}, std::move(measurements), sigma};
  const FieldInTime source = bind_truth_in_time(problem, level.mesh);
  for (Index column = 0; const Index frame : snapshot_frames(simulation.measurements.values.cols())) {
    simulation.snapshots.push_back(
        {frame,
         {{"u_true", truth.at_nodes.col(column++)},
          {"source_true", evaluate_at_nodes(*level.mesh, source(problem.capacity ? times[frame] : 0))}}});
  }
  simulation.fields = simulation.snapshots.back().fields;
  if (!problem.capacity) simulation.snapshots.clear();
  return simulation;
}

}  // namespace sourcefit
