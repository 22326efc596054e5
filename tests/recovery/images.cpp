#include <catch2/catch.hpp>

#include "sourcefit/base/random.h"
#include "sourcefit/mesh/boxes.h"
#include "sourcefit/model/image.h"
#include "sourcefit/recovery/recover.h"
#include "support/manufactured.h"

using namespace sourcefit;
using namespace sourcefit::testing;

namespace {

constexpr double sigma = 2e-5;

/// A plate with homogeneous Neumann or Dirichlet conditions.
Model make_plate(bool has_dirichlet_boundary, const std::vector<NamedBox>& parts = {}) {
  Mesh mesh = *unit_box(2, 32);
  add_regions(mesh, parts, cell_centres(mesh));
  return {std::make_shared<const Mesh>(std::move(mesh)),
          [=](const std::shared_ptr<const Mesh>& on, const Vector& k) {
            Pde pde = equation_on(*on, make_constant_field(k.size() > 0 ? k[0] : 1),
                                  make_constant_field(k.size() > 0 ? 4 * k[0] : 4));
            if (has_dirichlet_boundary)
              pde.conditions[0] = {BoundaryType::value, make_constant_field(0), {}, ""};
            return pde;
          }};
}

/// 64 × 64 pixels, each the mean of 16 values of quadratic elements, without noise.
Data simulate_image(const Model& model, const Field& source) {
  const auto mesh = unit_box(2, 64);
  const Discretisation discretisation = discretised(mesh, model.equation(mesh, {}), 2);
  const Locations points =
      locate(*mesh, discretisation.pde.boundary, pixel_centres({256, 256, {0, 0}, {1, 1}})).locations;
  const Matrix fine = evaluate_at_points(*discretisation.get_highest_order_equation().space, points,
                                         solve_for(discretisation, source))
                          .reshaped(256, 256);
  Data data;
  data.image = {64, 64, {0, 0}, {1, 1}};
  data.positions = pixel_centres(*data.image);
  data.values = Vector::NullaryExpr(
      4096, [&](Index pixel) { return fine.block<4, 4>(pixel % 64 * 4, pixel / 64 * 4).mean(); });
  return data;
}

Data add_noise(Data data, int seed) {
  data.values += sigma * WhiteNoise(seed, WhiteNoise::Kind::normal)(4096, 1);
  return data;
}

const Field waves = pointwise([](const Vector& x) {
  double sum = 0;
  for (int wave = 1; wave <= 40; ++wave)
    sum += std::cos((5 + wave) * (x[0] * std::cos(2.4 * wave) + x[1] * std::sin(2.4 * wave)) + wave * wave) /
           (4 + wave / 4.0);
  return sum;
});

const Field tiles = pointwise([](const Vector& x) {
  return 3 * std::sin(5 * std::pow(std::floor(4 * x[0]), 2) + 7 * std::floor(4 * x[1]) + 1);
});

/// The absolute z-scores at the nodes.
Eigen::ArrayXd compute_z_scores(const Recovery& recovery, const Field& source) {
  const auto field = [&](const char* name) {
    return std::ranges::find(recovery.fields, name, &NodalField::name)->values.array();
  };
  return (field("source") - source(recovery.mesh->nodes, {}).transpose().array()).abs() / field("source_std");
}

}  // namespace

TEST_CASE("an image's source gets the prior that suits it, and a band that covers it") {
  const bool is_sharp = GENERATE(false, true);
  const Model model = make_plate(GENERATE(false, true));
  const Field& source = is_sharp ? tiles : waves;
  const Recovery recovery = recover(model, add_noise(simulate_image(model, source), 1));
  CHECK(recovery.fit.prior == (is_sharp ? "sharp" : "smooth"));
  CHECK(recovery.noise->sigma == Approx(sigma).epsilon(0.05));
  CHECK(recovery.noise->offsets == 0);
  const Eigen::ArrayXd errors = compute_z_scores(recovery, source);
  CHECK((errors < 1.96).cast<double>().mean() > 0.87);
  CHECK((errors > 0.25).cast<double>().mean() > 0.25);
}

TEST_CASE("the powers of regions are calibrated under bad pixels and column offsets") {
  std::vector<NamedBox> parts;
  for (int part = 0; part < 16; ++part) {
    const Eigen::Vector2d corner = Eigen::Vector2i(part % 4, part / 4).cast<double>() / 4;
    parts.push_back({std::to_string(part), corner, corner.array() + 0.25});
  }
  const Model model = make_plate(false, parts);
  const Field source =
      pointwise([](const Vector& x) { return tiles(x, {})(0, 0) + 0.3 * waves(x, {})(0, 0); });
  const Matrix values = source(pixel_centres({512, 512, {0, 0}, {1, 1}}), {}).reshaped(512, 512);
  const Data exact = simulate_image(model, source);
  Eigen::ArrayXXd errors(16, 4);
  for (int seed = 0; seed < errors.cols(); ++seed) {
    Data data = add_noise(exact, seed);
    data.values += sigma * WhiteNoise(9 + seed, WhiteNoise::Kind::normal)(64, 1).replicate(64, 1);
    const std::vector<int> dead{700, 2000, 2001, 2064, 2065};
    data.values(dead, 0).setConstant(50);
    data.values(3000, 0) += 12 * sigma;
    data.values(100, 0) = std::nan("");
    const Recovery recovery = recover(model, data);
    CHECK(recovery.regions_explain);
    CHECK(recovery.noise->offsets == Approx(sigma).epsilon(0.4));
    CHECK(std::ranges::count(recovery.status, SensorStatus::outlier) == 6);
    CHECK(recovery.status[3000] == SensorStatus::outlier);
    for (Index part = 0; const auto& [name, power] : recovery.region_sources) {
      errors(part, seed) =
          (power.value - values.block<128, 128>(part % 4 * 128, part / 4 * 128).mean() / 16) / *power.std;
      ++part;
    }
  }
  CHECK(std::sqrt(errors.square().mean()) == Approx(1).margin(0.45));
}

TEST_CASE("noise that the camera has smoothed is not taken for a source") {
  const Model model = make_plate(GENERATE(false, true));
  Data data = simulate_image(model, waves);
  Matrix noise = 12 * sigma * WhiteNoise(3, WhiteNoise::Kind::normal)(66, 66);
  for (int axis = 0; axis < 2; ++axis)
    noise = (0.2 * noise.topRows(64) + 0.6 * noise.middleRows(1, 64) + 0.2 * noise.bottomRows(64))
                .transpose()
                .eval();
  data.values += noise.reshaped();
  const Recovery recovery = recover(model, data);
  CHECK(recovery.noise->length > 0);
  CHECK((compute_z_scores(recovery, waves) < 1.96).cast<double>().mean() > 0.87);
}

TEST_CASE("samples of an image's source reproduce its band, with the uncertainty of a parameter") {
  Model model = make_plate(false);
  const Data data = add_noise(simulate_image(model, waves), 1);
  model.parameters = {{"k", 1, 0.1, true}};
  const Recovery recovery = recover(model, data);
  CHECK(*recovery.total_source.std == Approx(0.1 * std::abs(recovery.total_source.value)).epsilon(0.1));
  const Matrix draws = recovery.sample(200, 1);
  const Matrix deviations = std::ranges::find(recovery.fields, "source_std", &NodalField::name)->values;
  CHECK((draws.rowwise() - draws.colwise().mean()).norm() / std::sqrt(200) ==
        Approx(deviations.norm()).epsilon(0.2));
}

TEST_CASE("a few spots under an image are fitted as spots") {
  const Model model = make_plate(false);
  const Field spot = pointwise(
      [](const Vector& x) { return 20 * std::exp(-(x - Eigen::Vector2d(0.3, 0.6)).squaredNorm() / 0.005); });
  const Recovery recovery = recover(model, add_noise(simulate_image(model, spot), 1));
  CHECK(recovery.fit.prior == "points");
  REQUIRE(recovery.sources.size() == 1);
  CHECK(recovery.sources[0].strength.value ==
        Approx(0.1 * std::numbers::pi).margin(4 * *recovery.sources[0].strength.std));
}

TEST_CASE("sensors suggested beside an image go into its masked part, and add little to a whole one") {
  const bool is_masked = GENERATE(false, true);
  const Model model = make_plate(false);
  Data data = add_noise(simulate_image(model, waves), 1);
  if (is_masked)
    data.values = (data.positions.row(0).transpose().array() > 0.7).select(std::nan(""), data.values);
  const Recovery recovery = recover(model, data);
  const Suggestion suggestion = recovery.suggest(3, std::nullopt);
  CHECK(suggestion.total_std.front() == Approx(*recovery.total_source.std).epsilon(0.02));
  const double remaining_fraction = suggestion.total_std.back() / suggestion.total_std.front();
  if (is_masked) {
    CHECK(suggestion.positions.row(0).minCoeff() > 0.7);
    CHECK(remaining_fraction < 0.5);
  } else {
    // The total is proportional to the mean of u, which 4,096 pixels and then 4,099 sensors observe.
    CHECK(1 - remaining_fraction == Approx(1.5 / 4096).epsilon(0.3));
  }
}
