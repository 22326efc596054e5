#include <numbers>
#include <random>

#include "recovery_support.h"

using namespace sourcefit;
using namespace sourcefit::testing;

namespace {

constexpr int sides = 15;

Eigen::Vector2d on_circle(double radius, double turns) {
  return radius *
         Eigen::Vector2d(std::cos(2 * std::numbers::pi * turns), std::sin(2 * std::numbers::pi * turns));
}

/// Fits u = 1/4 − r², whose source is 4, on a polygon inscribed in the disc of radius 1/2.
Recovery fit_disc(int on_rim, const std::string& boundary) {
  Mesh fan;
  fan.nodes = Points::Zero(2, sides + 1);
  fan.cells.resize(3, sides);
  for (int k = 0; k < sides; ++k) {
    fan.nodes.col(k) = on_circle(0.5, 1.0 * k / sides);
    fan.cells.col(k) << sides, k, (k + 1) % sides;
  }
  const ScratchFile file("disc.msh");
  write_mesh(file, fan);

  std::mt19937 random(1);
  std::uniform_real_distribution<double> uniform;
  std::normal_distribution<double> noise(0, 0.001);
  Data data;
  data.positions.resize(2, 100 + on_rim);
  data.values.resize(100 + on_rim, 1);
  for (int k = 0; k < 100 + on_rim; ++k) {
    const double radius = k < 100 ? 0.46 * std::sqrt(uniform(random)) : 0.5;
    data.positions.col(k) = on_circle(radius, k < 100 ? uniform(random) : (k - 99.9) / on_rim);
    data.values(k, 0) = 0.25 - radius * radius + noise(random);
  }
  return recover_from(
      fmt::format("domain.mesh = '{}'\nboundary = [{{ on = 'all', {} }}]\n", file.path(), boundary), data);
}

}  // namespace

TEST_CASE("sensors on a curved rim that the mesh cuts short do not bias the source") {
  const Recovery recovery = fit_disc(36, "type = 'unknown'");
  CHECK(recovery.total_source.value == Approx(4 * recovery.measure).epsilon(0.01));
  CHECK(std::ranges::count(recovery.status, SensorStatus::snapped) == 36);
  CHECK_THAT(recovery.notes.back(), Catch::Contains("36 sensors") && Catch::Contains("at most 0.011"));
}

TEST_CASE("sensors on a rim that is held at a value agree with it") {
  const std::string held = GENERATE("type = 'value', value = 0", "type = 'robin', value = 0, transfer = 1e5");
  const Recovery recovery = fit_disc(36, held);
  CHECK(recovery.fitted.tail(36).cwiseAbs().maxCoeff() < 1e-4);
}
