#include <catch2/catch.hpp>

#include "sourcefit/base/random.h"
#include "sourcefit/recovery/recover.h"
#include "sourcefit/recovery/sensors.h"
#include "support/manufactured.h"
#include "support/slit.h"

using namespace sourcefit;
using namespace sourcefit::testing;

namespace {

Model make_screened_model(std::shared_ptr<const Mesh> mesh) {
  return {std::move(mesh), [](const std::shared_ptr<const Mesh>& on, const Vector&) {
            return equation_on(*on, make_constant_field(1), make_constant_field(4));
          }};
}

/// From quadratic elements on a finer mesh, with noise as a fraction of the observations' spread.
Data simulate_observations(const Model& model, const Field& source, Index count, double noise, int seed) {
  const auto finer = std::make_shared<const Mesh>(refine(*model.mesh));
  const Discretisation discretisation = discretised(finer, model.equation(finer, {}), 2);
  const Locations sensors = draw_locations(*finer, count, Sampling::independent, seed);
  const Vector exact = evaluate_at_points(*discretisation.get_highest_order_equation().space, sensors,
                                          solve_for(discretisation, source));
  const double sigma = noise * std::sqrt((exact.array() - exact.mean()).square().mean());
  Data data;
  data.positions = positions_of(*finer, sensors);
  data.values = exact + sigma * WhiteNoise(seed, WhiteNoise::Kind::normal)(count, 1);
  return data;
}

Vector get_field(const Recovery& recovery, const std::string& name) {
  return std::ranges::find(recovery.fields, name, &NodalField::name)->values;
}

Vector evaluate_at_mesh_nodes(const Recovery& recovery, const Field& field) {
  return field(recovery.mesh->nodes, {}).transpose();
}

double evaluate_gaussian(const Vector& x, double centre_x, double centre_y, double width) {
  return std::exp(-(x - Eigen::Vector2d(centre_x, centre_y)).squaredNorm() / (2 * width * width));
}

const std::vector<std::pair<std::string, Field>> kinds{
    {"wave",
     pointwise([](const Vector& x) { return 3 * std::sin(5 * x[0] + 2 * x[1]) + std::cos(7 * x[1]); })},
    {"spots", pointwise([](const Vector& x) {
       return 9 * evaluate_gaussian(x, 0.3, 0.6, 0.05) - 5 * evaluate_gaussian(x, 0.7, 0.3, 0.07);
     })},
    {"ring", pointwise([](const Vector& x) {
       return std::exp(-std::pow((x.array() - 0.45).matrix().norm() - 0.25, 2) / 0.004);
     })},
    {"heavy tails", pointwise([](const Vector& x) {
       return 9 / std::pow(1 + (x - Eigen::Vector2d(0.3, 0.6)).squaredNorm() / 0.004, 2) +
              5 / std::pow(1 + (x - Eigen::Vector2d(0.7, 0.25)).squaredNorm() / 0.006, 2);
     })}};

}  // namespace

TEST_CASE("the 95% band covers a true source, and is not much wider than that needs") {
  const auto& [name, source] = kinds[GENERATE(0, 1, 2, 3)];
  const Model model = make_screened_model(unit_box(2, 40));
  double covered = 0;
  double squared_errors = 0;
  double squared_bands = 0;
  for (int seed = 0; seed < 3; ++seed) {
    const Recovery recovery = recover(model, simulate_observations(model, source, 600, 0.03, seed));
    const Eigen::ArrayXd errors =
        (get_field(recovery, "source") - evaluate_at_mesh_nodes(recovery, source)).cwiseAbs();
    const Eigen::ArrayXd deviations = get_field(recovery, "source_std");
    covered += (errors < 1.96 * deviations).cast<double>().mean() / 3;
    // The band is for the error between the nodes as much as at them.
    const Vector estimate = get_field(recovery, "source");
    const Vector between =
        estimate(recovery.mesh->cells.reshaped()).reshaped(3, recovery.mesh->cell_count()).colwise().mean();
    squared_errors +=
        errors.square().mean() / 2 +
        0.5 * (between - source(cell_centres(*recovery.mesh), {}).transpose()).array().square().mean();
    squared_bands += deviations.square().mean();
  }
  CAPTURE(name);
  CHECK(covered > 0.85);
  CHECK(squared_bands < 9 * squared_errors);
}

TEST_CASE("samples reproduce source_std and the ± of each region's total") {
  // Fine, since values at nodes blur a region's border by a cell.
  Mesh mesh = *unit_box(2, 100);
  const Points centres = cell_centres(mesh);
  mesh.regions = {{"west", 1, {}}, {"east", 2, {}}};
  for (int cell = 0; cell < mesh.cell_count(); ++cell)
    mesh.regions[centres(0, cell) < 0.35 ? 0 : 1].cells.push_back(cell);
  const Model model = make_screened_model(std::make_shared<const Mesh>(mesh));
  const Field& source = kinds[GENERATE(0, 1)].second;
  const Recovery recovery = recover(model, simulate_observations(model, source, 300, 0.03, 0));
  const Matrix samples = recovery.sample(2000, 1);
  const Eigen::ArrayXd ratios =
      (samples.rowwise() - get_field(recovery, "source").transpose()).colwise().norm().transpose().array() /
      std::sqrt(2000) / get_field(recovery, "source_std").array();
  CHECK(ratios.mean() == Approx(1).margin(0.04));
  CHECK(ratios.log().square().mean() < 0.1 * 0.1);

  const Geometry geometry(recovery.mesh);
  const Field in_west = pointwise([](const Vector& x) { return x[0] < 0.35 ? 1.0 : 0.0; });
  const Vector west = geometry.assembler->assemble_moments(*geometry.linear, in_west).transpose();
  const Eigen::ArrayXd totals = samples * west;
  const Uncertain& stated = recovery.region_sources.at(0).second;
  CHECK(totals.mean() == Approx(stated.value).margin(0.1 * *stated.std));
  CHECK(std::sqrt((totals - totals.mean()).square().mean()) == Approx(*stated.std).epsilon(0.06));
  const Field true_west = [&](const Points& at, std::span<const int> cells) -> Matrix {
    return source(at, cells).cwiseProduct(in_west(at, cells));
  };
  CHECK(geometry.assembler->assemble_moments(*geometry.linear, true_west).sum() ==
        Approx(stated.value).margin(3 * *stated.std));
}

TEST_CASE("a source against one side of a slit leaves no artefact on the other") {
  const Model model = make_screened_model(slit_square());
  const Field source =
      pointwise([](const Vector& x) { return x[0] < 0.51 ? evaluate_gaussian(x, 0.5, 0.7, 0.08) : 0; });
  Options options;
  options.prior = GENERATE(PriorKind::smooth, PriorKind::automatic);
  const Recovery recovery = recover(model, simulate_observations(model, source, 400, 0.02, 0), options);
  const Eigen::ArrayXd node_x = recovery.mesh->nodes.row(0);
  const Eigen::ArrayXd estimate = get_field(recovery, "source");
  CHECK(estimate.maxCoeff() == Approx(1).epsilon(0.2));
  CHECK((node_x > 0.51).select(estimate.abs(), 0).maxCoeff() < 0.05);
}

TEST_CASE("the prior regions takes one region over the whole mesh, also if that is a stated source") {
  Mesh mesh = *unit_box(2, 32);
  std::vector<int> cells(mesh.cell_count());
  std::iota(cells.begin(), cells.end(), 0);
  mesh.regions = {{"plate", 1, cells}};
  Model model = make_screened_model(std::make_shared<const Mesh>(mesh));
  Data data = simulate_observations(model, make_constant_field(8), 30, 0, 0);
  data.values += 0.01 * WhiteNoise(0, WhiteNoise::Kind::normal)(30, 1);
  if (GENERATE(false, true)) {
    model.equation = [cells, plain = model.equation](const std::shared_ptr<const Mesh>& on,
                                                     const Vector& values) {
      Pde pde = plain(on, values);
      pde.sources.emplace_back().name = "plate";
      pde.sources.back().cells = cells;
      return pde;
    };
  }
  Options options;
  options.prior = PriorKind::regions;
  options.refine = 0;
  const Uncertain total = recover(model, data, options).total_source;
  // u = f/4, so the mean of 30 observations gives f to 4σ/√30.
  CHECK(total.value == Approx(8).margin(0.025));
  CHECK(*total.std == Approx(0.04 / std::sqrt(30)).epsilon(0.4));
}

TEST_CASE("a suggested sensor goes where none is, and narrows the ± as much as predicted") {
  const Model model = make_screened_model(unit_box(2, 32));
  const auto finer = std::make_shared<const Mesh>(refine(*model.mesh));
  const Discretisation exact = discretised(finer, model.equation(finer, {}), 2);
  const Vector u = solve_for(exact, kinds[0].second);
  Options options;
  options.prior = PriorKind::smooth;
  options.refine = 0;
  options.order = 4;
  options.length = 0.2;
  options.lambda = 1e-7;
  const auto recover_at = [&](const Points& positions) {
    Data data;
    data.positions = positions;
    data.values = evaluate_at_points(*exact.get_highest_order_equation().space,
                                     locate(*finer, exact.pde.boundary, positions).locations, u) +
                  0.001 * WhiteNoise(0, WhiteNoise::Kind::normal)(positions.cols(), 1);
    data.sigma.setConstant(positions.cols(), 0.001);
    return recover(model, data, options);
  };
  Points positions = positions_of(*finer, draw_locations(*finer, 200, Sampling::independent, 0));
  positions.row(0) *= 0.6;
  const Recovery before = recover_at(positions);
  const Suggestion suggestion = before.suggest(4, std::nullopt);
  CHECK(suggestion.positions.row(0).minCoeff() > 0.65);
  CHECK(suggestion.source_std.back() < 0.8 * suggestion.source_std.front());
  CHECK(suggestion.total_std.front() == Approx(*before.total_source.std));

  const Recovery after = recover_at(joined(positions, suggestion.positions));
  const Vector volumes = Geometry(after.mesh).volumes;
  // With λ fixed, every ± is a multiple of σ, which the new observations move.
  const double sigma_ratio = after.fit.sigma / before.fit.sigma;
  CHECK(std::sqrt(get_field(after, "source_std").cwiseAbs2().dot(volumes)) ==
        Approx(sigma_ratio * suggestion.source_std.back()).epsilon(0.1));
  CHECK(*after.total_source.std == Approx(sigma_ratio * suggestion.total_std.back()).epsilon(0.1));
  const Eigen::ArrayXd blindness = get_field(before, "blindness");
  const Eigen::ArrayXd node_x = before.mesh->nodes.row(0);
  CHECK((node_x < 0.4).select(blindness, 0).maxCoeff() < (node_x > 0.9).select(blindness, 1).minCoeff());
}

TEST_CASE("a sensor that may be bad, or may sit on a source, does not make a fit fail") {
  const Model model{unit_box(2, 33), [](const std::shared_ptr<const Mesh>& on, const Vector&) {
                      return equation_on(*on, make_constant_field(1), make_constant_field(10));
                    }};
  // Precise observations of a few spots, one of which is next to the third sensor.
  Data data;
  data.positions = Matrix{{0.0405, 0.3948, 0.3373, 0.2684, 0.8707, 0.2063, 0.8191, 0.0589, 0.5911, 0.6251,
                           0.7408, 0.3881, 0.0027, 0.8458, 0.9442, 0.8823, 0.8505, 0.4634, 0.4534, 0.8376},
                          {0.3458, 0.0381, 0.6478, 0.0440, 0.9662, 0.2509, 0.2110, 0.5370, 0.4139, 0.6718,
                           0.2336, 0.1427, 0.7227, 0.7891, 0.2913, 0.3036, 0.9373, 0.9764, 0.5685, 0.0998}};
  data.values = Matrix{{4.8118, 5.0533, 11.8773, 4.4532, 4.4582, 4.9995, 5.1611, 5.9917, 9.8799,  8.1784,
                        6.1489, 5.6029, 6.4390,  4.8497, 4.7092, 5.0100, 4.6700, 8.0097, 11.0812, 4.6197}}
                    .transpose() /
                1000;
  data.sigma.setConstant(20, 2.14e-5);
  Options options;
  options.prior = PriorKind::smooth;
  options.refine = 0;
  const std::vector<std::string> warnings = recover(model, data, options).warnings;
  CHECK(std::ranges::any_of(
      warnings, [](const std::string& text) { return text.starts_with("Check the sensor on line 3"); }));
}
