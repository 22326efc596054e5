#include <catch2/catch.hpp>
#include <numbers>

#include "sourcefit/inference/subsets.h"
#include "sourcefit/matrix_free/cosine_transform.h"
#include "sourcefit/matrix_free/fixed_pattern_noise.h"

using namespace sourcefit;

namespace {

Matrix make_cosine_matrix(Index size) {
  return Matrix::NullaryExpr(size, size, [&](Index wave, Index position) {
    return std::sqrt((wave == 0 ? 1.0 : 2.0) / double(size)) *
           std::cos(std::numbers::pi * double(wave) * (double(position) + 0.5) / double(size));
  });
}

Mesh make_plate() { return box_mesh(Eigen::Vector2d(0, 0), Eigen::Vector2d(3, 2), 0.25); }

}  // namespace

TEST_CASE("the fast cosine transform is the sum that defines it, at even and odd sizes") {
  const Index columns = GENERATE(3, 8, 13);
  const Index rows = GENERATE(4, 7);
  const Matrix values = WhiteNoise(1, WhiteNoise::Kind::normal)(columns, rows);
  const Vector exact =
      (make_cosine_matrix(columns) * values * make_cosine_matrix(rows).transpose()).reshaped();
  const CosineTransform transform(columns, rows);
  CHECK(transform.apply(values.reshaped()).isApprox(exact, 1e-12));
  CHECK(transform.invert(exact).isApprox(values.reshaped(), 1e-12));
}

TEST_CASE("the fractions of pixels that slanted triangles cover are exact") {
  Mesh mesh;
  mesh.nodes = Points{{0, 2, 0}, {0, 0, 1}};
  mesh.cells = Eigen::Vector3i(0, 1, 2);
  const Vector fractions = compute_covered_fractions({3, 2, {0, 0}, {3, 2}}, mesh, {0});
  CHECK(fractions.isApprox(Vector{{0.75, 0.25, 0, 0, 0, 0}}, 1e-12));
  CHECK(compute_covered_fractions({7, 5, {0, 0}, {3, 2}}, make_plate(),
                                  make_index_range(make_plate().cell_count()))
            .isOnes(1e-12));
}

TEST_CASE("a table is a grid if its rounded positions fill one, in any order and with gaps") {
  const Image image{45, 40, {0, 0}, {3, 2}};
  Data data;
  data.positions = (1000 * pixel_centres(image).rowwise().reverse()).array().round() / 1000;
  std::vector<int> rows = make_index_range(1800);
  std::erase_if(rows, [](int row) { return row % 7 == 3; });
  CHECK(may_be_large_image(data));
  const auto grid = find_pixel_grid(data, rows, make_plate());
  REQUIRE(grid);
  CHECK(grid->are_means);
  CHECK(grid->image.columns == 45);
  CHECK(grid->pixel_indices[0] == 1799);

  data.positions *= 0.9;
  CHECK_FALSE(find_pixel_grid(data, rows, make_plate()).value().are_means);
  data.positions += 0.02 * WhiteNoise(1, WhiteNoise::Kind::normal)(2, 1800);
  CHECK_FALSE(may_be_large_image(data));
  CHECK_FALSE(find_pixel_grid(data, rows, make_plate()));
}

TEST_CASE("the precision of fixed-pattern noise is the inverse of its covariance") {
  const PixelGrid grid{{5, 4, {0, 0}, {3, 2}}, make_index_range(20)};
  const Vector weights = Vector::LinSpaced(20, 0.5, 2);
  const Matrix covariance = Matrix::NullaryExpr(20, 20, [&](Index one, Index other) {
    return (one == other ? 1 / weights[one] : 0) + (one % 5 == other % 5 ? 0.7 : 0) +
           (one / 5 == other / 5 ? 3 : 0);
  });
  const Vector values = WhiteNoise(2)(20, 1);
  CHECK(FixedPatternNoise(weights, &grid, {0.7, 3})
            .apply_precision(covariance * values)
            .isApprox(values, 1e-10));
}
