#include <catch2/catch.hpp>

#include "sourcefit/base/random.h"
#include "sourcefit/fem/observation_operator.h"
#include "sourcefit/model/image.h"
#include "support/manufactured.h"

using namespace sourcefit;
using namespace sourcefit::testing;

namespace {

/// Checks (B·u, y) = (u, Bᵀ·y) for each representation of Bᵀ, and the Gram matrix against B and Bᵀ.
void check_adjoint_identity(const ObservationOperator& observation, const std::shared_ptr<const Mesh>& mesh) {
  const auto space = make_assembler(mesh)->make_space(GENERATE(1, 2));
  WhiteNoise noise(0, WhiteNoise::Kind::normal);
  const Vector u = noise(space->size, 1);
  const Vector y = noise(observation.count(), 1);
  const Vector predicted = observation.apply(*space, u);
  const Approx expected = Approx(predicted.dot(y)).epsilon(1e-11);
  REQUIRE(std::abs(predicted.dot(y)) > 1e-3);
  CHECK(u.dot(observation.apply_transpose(*space, y)) == expected);
  CHECK(u.dot(Matrix(observation.apply_transpose(*space, SparseMatrix(y.sparseView()))).col(0)) == expected);
  CHECK(u.dot(observation.assemble_transpose(*space) * y) == expected);
  const Vector weights = y.cwiseAbs();
  const Vector weighted = weights.cwiseProduct(predicted);
  CHECK(
      observation.apply_transpose(*space, weighted).isApprox(observation.assemble_gram(*space, weights) * u));
}

/// Random sensors in the unit box. Many are near the boundary, where quadrature points fall outside the mesh.
Locations make_random_sensors(const Mesh& mesh) {
  const Points points = (WhiteNoise(1, WhiteNoise::Kind::normal)(mesh.dimension(), 30).array().sin() + 1) / 2;
  return locate(mesh, find_boundary(mesh), points).locations;
}

}  // namespace

TEST_CASE("the point operator satisfies the adjoint identity") {
  const auto mesh = unit_box(GENERATE(1, 2, 3), 4);
  check_adjoint_identity(make_point_operator(make_random_sensors(*mesh)), mesh);
}

TEST_CASE("the misplaced-sensor operator satisfies the adjoint identity") {
  const auto mesh = unit_box(GENERATE(1, 2, 3), 4);
  check_adjoint_identity(
      make_misplaced_sensor_operator(*mesh, find_boundary(*mesh), make_random_sensors(*mesh), 0.08), mesh);
}

TEST_CASE("the pixel-mean operator satisfies the adjoint identity") {
  const auto mesh = unit_box(2, 4);
  const Boundary boundary = find_boundary(*mesh);
  Image image{.columns = 5, .rows = 3, .upper = {1, 1}};
  image.binning = GENERATE(1, 3);
  image.blur = GENERATE(0.0, 0.1);
  const Locations centres = locate(*mesh, boundary, pixel_centres(image)).locations;
  check_adjoint_identity(make_pixel_mean_operator(*mesh, boundary, centres, image), mesh);
}
