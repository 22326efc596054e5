#include <catch2/catch.hpp>

#include "sourcefit/base/order_statistics.h"
#include "sourcefit/base/random.h"
#include "sourcefit/fem/transient.h"
#include "sourcefit/inference/subsets.h"
#include "sourcefit/recovery/recover.h"
#include "sourcefit/recovery/sensors.h"
#include "support/manufactured.h"

using namespace sourcefit;
using namespace sourcefit::testing;

namespace {

using Kind = InitialState::Kind;

struct Part {
  Field shape;
  std::function<double(double)> history;
};

/// Of integral 1.
Field make_gaussian(double centre_x, double centre_y, double width) {
  return pointwise([=](const Vector& x) {
    return std::exp(-(x - Eigen::Vector2d(centre_x, centre_y)).squaredNorm() / (2 * width * width)) /
           (2 * pi * width * width);
  });
}

/// The diffusion is 0.1, or else the first parameter.
Model make_plate(Kind initial, double capacity = 1, double start = 0) {
  return {unit_box(2, 16), [=](const std::shared_ptr<const Mesh>& mesh, const Vector& parameters) {
            Pde pde = equation_on(*mesh, make_constant_field(parameters.size() > 0 ? parameters[0] : 0.1),
                                  make_constant_field(1));
            pde.capacity = make_constant_field(capacity);
            pde.initial = {initial, make_constant_field(0), start};
            return pde;
          }};
}

const Options unrefined = [] {
  Options options;
  options.refine = 0;
  return options;
}();

/// From a finer mesh and finer steps, at rest at time 0 or else steady there. The noise is a fraction of the
/// spread.
Data simulate_log(const std::vector<Part>& parts, const Vector& times, Index sensors, double noise,
                  Kind initial = Kind::stated) {
  const Model model = make_plate(initial);
  const auto finer = std::make_shared<const Mesh>(refine(*model.mesh));
  const Discretisation discretisation = discretised(finer, model.equation(finer, {}), 2);
  const Space& space = *discretisation.get_highest_order_equation().space;
  Matrix loads(0, space.size);
  for (const Part& part : parts)
    loads = stacked(loads, discretisation.get_geometry().assembler->assemble_moments(space, part.shape));
  const auto load = [&](double time) -> Vector {
    return loads.transpose() *
           Vector::NullaryExpr(loads.rows(), [&](Index index) { return parts[index].history(time); });
  };
  // On nodes, where the snapshots show u exactly.
  const Points drawn = positions_of(*finer, draw_locations(*finer, sensors, Sampling::stratified, 1));
  const Locations positions =
      locate(*finer, discretisation.pde.boundary, (16 * drawn.array()).round() / 16).locations;
  Data data;
  data.positions = positions_of(*finer, positions);
  data.times = times;
  data.values.resize(sensors, times.size());
  const TransientEquation equation(discretisation, 0, 1);
  const double end = times[times.size() - 1];
  equation.solve(equation.compute_initial_state(load(0)), load, 0, times, {end / 4096, end / 64, 5e-5},
                 [&](Index index, const Vector& u) {
                   data.values.col(index) = evaluate_at_points(space, positions, u);
                 });
  const double spread = std::sqrt((data.values.array() - data.values.mean()).square().mean());
  data.values += noise * spread * WhiteNoise(2, WhiteNoise::Kind::normal)(sensors, times.size());
  return data;
}

Vector get_field(const std::vector<NodalField>& fields, const std::string& name) {
  return std::ranges::find(fields, name, &NodalField::name)->values;
}

const std::vector<Part> pulse_and_sinusoid{
    {make_gaussian(0.3, 0.65, 0.07), [](double t) { return t > 0.43 && t < 1.31 ? 2.0 : 0.5; }},
    {make_gaussian(0.7, 0.3, 0.08), [](double t) { return 1 + 0.8 * std::sin(4 * t); }}};

/// Each part is one entry, in its position, and its history lies in its band.
void check_entries(const Recovery& recovery, const std::vector<Part>& parts, const Points& centres,
                   double bound) {
  REQUIRE(recovery.sources.size() == parts.size());
  const Evolution& evolution = recovery.evolution.value();
  for (std::size_t entry = 0; entry < parts.size(); ++entry) {
    Index part = 0;
    const double distance =
        (centres.colwise() - recovery.sources[entry].position).colwise().norm().minCoeff(&part);
    const History& history = evolution.sources[entry];
    const Vector truth = evolution.times.unaryExpr(parts[part].history);
    CAPTURE(entry, recovery.fit.explanation, (history.values - truth).cwiseQuotient(history.std).transpose());
    CHECK(distance < 4 * recovery.sources[entry].position_std.norm());
    CHECK(distance < 0.02);
    CHECK(median((history.values - truth).cwiseAbs()) < bound * truth.maxCoeff());
    CHECK(((history.values - truth).array().abs() < 3.5 * history.std.array()).cast<double>().mean() > 0.9);
  }
}

const Points centres = (Points(2, 2) << 0.3, 0.7, 0.65, 0.3).finished();

}  // namespace

TEST_CASE(
    "a source that switches and a sinusoidal one are found with their histories, from any initial state") {
  const Kind initial = GENERATE(Kind::stated, Kind::steady, Kind::unknown);
  const Data data = simulate_log(pulse_and_sinusoid, Vector::LinSpaced(30, 0.05, 2), 24, 0.01, initial);
  const Recovery recovery = recover(make_plate(initial), data, unrefined);
  CAPTURE(initial);
  check_entries(recovery, pulse_and_sinusoid, centres, 0.03);
  CHECK(recovery.evolution->outliers.empty());
  CHECK(recovery.warnings.empty());

  // The fit comes from the adjoint and convolutions, and the snapshots from time stepping.
  const Locations positions = locate(*recovery.mesh, find_boundary(*recovery.mesh), data.positions).locations;
  const Geometry geometry(recovery.mesh);
  for (const Snapshot& snapshot : recovery.evolution->snapshots) {
    const Vector integrated =
        evaluate_at_points(*geometry.linear, positions, get_field(snapshot.fields, "u"));
    CHECK((integrated - recovery.evolution->fitted.col(snapshot.frame)).norm() <
          0.01 * data.values.colwise().norm().maxCoeff());
  }
}

TEST_CASE("a source that comes on gradually is no staircase") {
  const std::vector<Part> parts{
      {make_gaussian(0.3, 0.65, 0.07), [](double t) { return 1 / (1 + std::exp(-12 * (t - 0.7))); }}};
  const Recovery recovery = recover(make_plate(Kind::stated),
                                    simulate_log(parts, Vector::LinSpaced(40, 0.05, 2), 16, 0.02), unrefined);
  const History& total = recovery.evolution->total;
  const Eigen::ArrayXd error =
      (total.values - recovery.evolution->times.unaryExpr(parts[0].history)).cwiseAbs();
  CHECK(error.maxCoeff() < 0.06);
}

TEST_CASE("a history that jumps and then decays is recovered with both") {
  const std::vector<Part> parts{{make_gaussian(0.3, 0.65, 0.07), [](double t) {
                                   return t > 0.625 ? 1 + 1.5 * std::exp(-2 * (t - 0.625)) : 0;
                                 }}};
  const Recovery recovery = recover(make_plate(Kind::stated),
                                    simulate_log(parts, Vector::LinSpaced(40, 0.05, 2), 16, 0.01), unrefined);
  check_entries(recovery, parts, centres, 0.01);
  // Beside the jump of 2.5, a smooth history would miss by about half of it.
  const Vector truth = recovery.evolution->times.unaryExpr(parts[0].history);
  CHECK((recovery.evolution->total.values - truth).cwiseAbs().maxCoeff() < 2.5 / 10);
}

TEST_CASE("the band of a travelling wave covers it") {
  const auto wave = [](double phase) {
    return pointwise([=](const Vector& x) { return std::sin(5 * x[0] - 3 * x[1] + phase); });
  };
  const std::vector<Part> parts{{wave(0), [](double t) { return std::cos(4 * t); }},
                                {wave(pi / 2), [](double t) { return std::sin(4 * t); }}};
  const Recovery recovery = recover(make_plate(Kind::stated),
                                    simulate_log(parts, Vector::LinSpaced(24, 0.05, 2), 30, 0.03), unrefined);
  CHECK(recovery.fit.prior == "smooth");
  CHECK(recovery.sources.empty());
  double covered = 0;
  double squares = 0;
  for (const Snapshot& snapshot : recovery.evolution->snapshots) {
    const Vector truth =
        wave(4 * recovery.measurements->times[snapshot.frame])(recovery.mesh->nodes, {}).transpose();
    const Eigen::ArrayXd error = (get_field(snapshot.fields, "source") - truth).cwiseAbs();
    covered += (error < 1.96 * get_field(snapshot.fields, "source_std").array()).cast<double>().mean() / 24;
    squares += error.square().mean() / 24;
  }
  CHECK(covered > 0.85);
  CHECK(std::sqrt(squares) < 0.1);
}

TEST_CASE("neither the unit nor the origin of time changes a result") {
  Data data = simulate_log(pulse_and_sinusoid, Vector::LinSpaced(20, 0.1, 2), 16, 0.02);
  const Recovery first = recover(make_plate(Kind::stated), data, unrefined);
  data.times = 3600 * data.times.array() + 1.7e9;
  const Recovery second = recover(make_plate(Kind::stated, 3600, 1.7e9), data, unrefined);
  const History& total = first.evolution->total;
  CHECK(first.fit.prior == second.fit.prior);
  CHECK((second.evolution->total.values - total.values).cwiseQuotient(total.std).cwiseAbs().maxCoeff() <
        0.01);
  CHECK((second.evolution->total.std.cwiseQuotient(total.std).array() - 1).abs().maxCoeff() < 0.01);
}

TEST_CASE("a long transient under a constant source gives the steady fit") {
  const auto constant = [](double) { return 1.0; };
  const Data log =
      simulate_log({{make_gaussian(0.3, 0.65, 0.07), constant}, {make_gaussian(0.7, 0.3, 0.08), constant}},
                   Vector::LinSpaced(12, 20, 240), 40, 0.02);
  const Recovery transient = recover(make_plate(Kind::stated), log, unrefined);

  Model model = make_plate(Kind::stated);
  model.equation = [timed = model.equation](const std::shared_ptr<const Mesh>& mesh,
                                            const Vector& parameters) {
    Pde pde = timed(mesh, parameters);
    pde.capacity = {};
    return pde;
  };
  Data means;
  means.positions = log.positions;
  means.values = log.values.rowwise().mean();
  const Recovery steady = recover(model, means, unrefined);
  const Vector source = get_field(steady.fields, "source");
  CHECK(transient.total_source.value ==
        Approx(steady.total_source.value).margin(steady.total_source.std.value()));
  CHECK((get_field(transient.evolution->snapshots.back().fields, "source") - source).norm() <
        0.05 * source.norm());
}

TEST_CASE("spikes, gaps, offsets and a loose sensor do not become sources") {
  Data data = simulate_log(pulse_and_sinusoid, Vector::LinSpaced(40, 0.05, 2), 24, 0.01);
  data.values.colwise() += 0.03 * WhiteNoise(5, WhiteNoise::Kind::normal)(24, 1).col(0);
  data.values(3, 11) += 5;
  data.values(17, 30) -= 0.3;
  data.values.block(6, 10, 2, 15).setConstant(std::nan(""));
  data.values.row(9).tail(25) *= 0.4;
  const Recovery recovery = recover(make_plate(Kind::stated), data, unrefined);
  check_entries(recovery, pulse_and_sinusoid, centres, 0.03);
  CHECK(recovery.noise->offsets == Approx(0.03).epsilon(0.5));
  CHECK(std::ranges::count(recovery.status, SensorStatus::outlier) == 1);
  CHECK(recovery.status[9] == SensorStatus::outlier);
  CHECK_THAT(recovery.evolution->outliers,
             Catch::Contains(std::vector<std::pair<Index, Index>>{{3, 11}, {17, 30}}));
}

TEST_CASE("sensors that differ at rest show no source") {
  Data data = simulate_log(pulse_and_sinusoid, Vector::LinSpaced(20, 0, 2), 16, 0);
  WhiteNoise white(3, WhiteNoise::Kind::normal);
  data.values = 0.05 * white(16, 20);
  data.values.colwise() += 0.5 * white(16, 1).col(0);
  const Recovery recovery = recover(make_plate(Kind::stated), data, unrefined);
  CHECK(recovery.sources.empty());
  CHECK(recovery.noise->offsets == Approx(0.5).epsilon(0.5));
}

TEST_CASE("noise that is correlated in time is found, and widens the band") {
  Data data = simulate_log(pulse_and_sinusoid, Vector::LinSpaced(60, 0.03, 2), 20, 0.003);
  Matrix drift = WhiteNoise(7, WhiteNoise::Kind::normal)(20, 60);
  for (Index time = 1; time < 60; ++time) drift.col(time) = 0.8 * drift.col(time - 1) + 0.6 * drift.col(time);
  data.values += 0.01 * drift;
  const Recovery recovery = recover(make_plate(Kind::stated), data, unrefined);
  check_entries(recovery, pulse_and_sinusoid, centres, 0.03);
  CHECK(recovery.noise->correlation > 0.5);
}

TEST_CASE("a log of many rows and an uncertain diffusion give both that and the histories") {
  Model model = make_plate(Kind::stated);
  model.parameters = {{"a", 0.14, 0.4, true}};
  const Recovery recovery =
      recover(model, simulate_log(pulse_and_sinusoid, Vector::LinSpaced(8000, 0, 2), 12, 0.1), unrefined);
  check_entries(recovery, pulse_and_sinusoid, centres, 0.03);
  const Uncertain& estimate = recovery.parameters.at(0).estimate;
  CHECK(estimate.value == Approx(0.1).margin(3.5 * estimate.std.value()));
  CHECK(estimate.std.value() < 0.005);
}

TEST_CASE("sensors whose positions are uncertain give calibrated histories") {
  Data data = simulate_log(pulse_and_sinusoid, Vector::LinSpaced(30, 0.05, 2), 30, 0.005);
  data.position_std = 0.01;
  data.positions = (data.positions + data.position_std * WhiteNoise(4, WhiteNoise::Kind::normal)(2, 30))
                       .cwiseMax(0)
                       .cwiseMin(1);
  const Recovery recovery = recover(make_plate(Kind::stated), data, unrefined);
  check_entries(recovery, pulse_and_sinusoid, centres, 0.05);
  CHECK(std::ranges::count(recovery.status, SensorStatus::outlier) == 0);
}

TEST_CASE("the values of an unknown boundary are found along with the histories") {
  const Model insulated = make_plate(Kind::stated);
  Model model = insulated;
  model.equation = [&](const std::shared_ptr<const Mesh>& mesh, const Vector& parameters) {
    Pde pde = insulated.equation(mesh, parameters);
    pde.conditions.front().type = BoundaryType::unknown;
    return pde;
  };
  const Recovery recovery =
      recover(model, simulate_log(pulse_and_sinusoid, Vector::LinSpaced(30, 0.05, 2), 40, 0.005), unrefined);
  check_entries(recovery, pulse_and_sinusoid, centres, 0.05);
}

TEST_CASE("a sensor that reads a constant throughout a log is found to be bad") {
  Data data = simulate_log(pulse_and_sinusoid, Vector::LinSpaced(30, 0.05, 2), 24, 0.01);
  Index nearest = 0;
  (data.positions.colwise() - centres.col(GENERATE(0, 1))).colwise().norm().minCoeff(&nearest);
  data.values.row(nearest).setZero();
  const Recovery recovery = recover(make_plate(Kind::stated), data, unrefined);
  check_entries(recovery, pulse_and_sinusoid, centres, 0.03);
  CHECK(recovery.status[nearest] == SensorStatus::outlier);
  CHECK(std::ranges::count(recovery.status, SensorStatus::outlier) == 1);
}

TEST_CASE("a transient source that is known to be positive is so, and more accurate than a clipped one") {
  const auto pulse = [](double t) { return t > 0.4 && t < 1.1 ? 2.0 : 0.0; };
  const Data data =
      simulate_log({{make_gaussian(0.3, 0.65, 0.07), pulse}}, Vector::LinSpaced(20, 0.1, 2), 16, 0.05);
  Options options = unrefined;
  options.prior = PriorKind::smooth;
  const auto measure = [&](const Recovery& recovery) {
    double squared_error = 0;
    double lowest = 0;
    for (const Snapshot& snapshot : recovery.evolution->snapshots) {
      const Vector source = get_field(snapshot.fields, "source");
      const Vector truth = pulse(data.times[snapshot.frame]) *
                           make_gaussian(0.3, 0.65, 0.07)(recovery.mesh->nodes, {}).transpose();
      squared_error += (source.cwiseMax(0) - truth).squaredNorm();
      lowest = std::min(lowest, source.minCoeff());
    }
    return std::pair{squared_error, lowest};
  };
  const auto [clipped_error, free_lowest] = measure(recover(make_plate(Kind::stated), data, options));
  options.positive = true;
  const Recovery positive = recover(make_plate(Kind::stated), data, options);
  const auto [error, lowest] = measure(positive);
  CHECK(free_lowest < -1);
  CHECK(lowest >= 0);
  CHECK(error < clipped_error);
  // The histories come from the posterior itself, and are not clipped.
  CHECK(positive.evolution->total.values.minCoeff() > -0.02);
}

TEST_CASE("the lambda that a transient reports reproduces its fit, and a larger one shrinks the source") {
  const Data data = simulate_log({{make_gaussian(0.5, 0.5, 0.3), [](double t) { return std::sin(3 * t); }}},
                                 Vector::LinSpaced(16, 0.1, 2), 16, 0.03);
  Options options = unrefined;
  options.prior = PriorKind::smooth;
  const Recovery automatic = recover(make_plate(Kind::stated), data, options);
  const History& expected = automatic.evolution->total;
  options.lambda = automatic.fit.lambda;
  const Recovery stated = recover(make_plate(Kind::stated), data, options);
  CHECK(stated.fit.lambda == automatic.fit.lambda);
  CHECK((stated.evolution->total.values - expected.values).cwiseQuotient(expected.std).cwiseAbs().maxCoeff() <
        1);
  options.lambda = 1e7 * automatic.fit.lambda;
  CHECK(recover(make_plate(Kind::stated), data, options).evolution->total.values.norm() <
        0.5 * expected.values.norm());
}

TEST_CASE("sensors suggested for a log go where none is, and narrow the total as predicted") {
  const Data all = simulate_log({{make_gaussian(0.5, 0.5, 0.3), [](double t) { return std::sin(3 * t); }}},
                                Vector::LinSpaced(16, 0.125, 2), 30, 0.03);
  Options options = unrefined;
  options.prior = PriorKind::smooth;
  const auto recover_from = [&](const std::vector<int>& sensors) {
    Data data = all;
    data.positions = all.positions(Eigen::all, sensors);
    data.values = all.values(sensors, Eigen::all);
    return recover(make_plate(Kind::stated), data, options);
  };
  std::vector<int> sensors = where(all.positions.row(0).array() < 0.5);
  const Recovery before = recover_from(sensors);
  const Suggestion suggestion = before.suggest(3, all.positions);
  CHECK(suggestion.positions.row(0).minCoeff() > 0.5);
  CHECK(suggestion.total_std.front() == Approx(*before.total_source.std));
  CHECK(suggestion.total_std.back() < 0.5 * suggestion.total_std.front());
  sensors.insert(sensors.end(), suggestion.chosen.begin(), suggestion.chosen.end());
  // The prediction is at fixed hyperparameters, which the new fit estimates again.
  CHECK(std::abs(std::log(*recover_from(sensors).total_source.std / suggestion.total_std.back())) <
        std::log(1.5));
}
