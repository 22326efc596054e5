#include <catch2/catch.hpp>

#include "sourcefit/fem/coarse_space.h"
#include "support/manufactured.h"

using namespace sourcefit;
using namespace sourcefit::testing;

namespace {

void check_all_located(const Mesh& mesh, const Points& points) {
  const Located located = locate(mesh, find_boundary(mesh), points);
  REQUIRE(std::ranges::min(located.locations.cells) >= 0);
  CHECK(located.snapped.empty());
  CHECK((positions_of(mesh, located.locations) - points).cwiseAbs().maxCoeff() < 1e-9);
  const Mesh finer = refine(mesh);
  CHECK((positions_of(finer, descend(mesh, finer, located.locations)) - points).cwiseAbs().maxCoeff() < 1e-9);
}

}  // namespace

TEST_CASE("every point is located among thin triangles and among tetrahedra") {
  const int dimension = GENERATE(2, 3);
  Mesh mesh = *unit_box(dimension, 9);
  std::srand(1);
  // Random points, then vertices, then points on edges.
  Points points(dimension, 5000 + mesh.node_count() + mesh.cell_count());
  points << (Points::Random(dimension, 5000).array() + 1) / 2, mesh.nodes,
      0.3 * mesh.nodes(Eigen::all, mesh.cells.row(0)) + 0.7 * mesh.nodes(Eigen::all, mesh.cells.row(1));
  Matrix map = Matrix::Identity(dimension, dimension);
  map.topLeftCorner(2, 2) << 0.8, -0.6e-3, 0.6, 0.8e-3;  // aspect ratio 1000:1, rotated
  mesh.nodes = map * mesh.nodes;
  check_all_located(mesh, map * points);
}

TEST_CASE("a point just outside is snapped and one well outside is not") {
  const auto mesh = unit_box(3, 10);
  Points points(3, 3);
  points << 1.004, 1.003, 1.2, 0.52, -0.003, 0.5, 0.31, 0.4, 0.5;
  const Located located = locate(*mesh, find_boundary(*mesh), points);
  CHECK(located.snapped == std::vector{0, 1});
  CHECK(located.locations.cells[2] == -1);
  const Locations inside{{located.locations.cells[0], located.locations.cells[1]},
                         located.locations.weights.leftCols(2)};
  CHECK(positions_of(*mesh, inside).isApprox(points.leftCols(2).cwiseMax(0).cwiseMin(1)));
}

TEST_CASE("a coarse space reproduces linear functions and does not couple disconnected components") {
  const Mesh square = *unit_box(2, 30);
  Mesh two_squares;
  two_squares.nodes.resize(2, 2 * square.node_count());
  two_squares.nodes << square.nodes, square.nodes.colwise() + Eigen::Vector2d(1.001, 0);
  two_squares.cells.resize(3, 2 * square.cell_count());
  two_squares.cells << square.cells, square.cells.array() + static_cast<int>(square.node_count());
  const CoarseSpace space = build_coarse_space(two_squares.nodes, two_squares.cells, 150);
  CHECK(space.positions.cols() < 200);
  CHECK(sparse_product(space.positions, space.prolongation).isApprox(two_squares.nodes, 1e-6));
  const Vector on_left = space.prolongation.leftCols(square.node_count()) * Vector::Ones(square.node_count());
  const Vector on_right =
      space.prolongation.rightCols(square.node_count()) * Vector::Ones(square.node_count());
  CHECK(on_left.dot(on_right) == 0);
}
