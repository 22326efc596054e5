#include "sourcefit/mesh/mesh.h"

#include <catch2/catch.hpp>

#include "sourcefit/base/error.h"

using namespace sourcefit;

namespace {

Mesh unit_box(int dimension, double cell_size) {
  return box_mesh(Vector::Zero(dimension), Vector::Ones(dimension), cell_size);
}

/// The least volume over the cube of the longest edge.
double worst_shape(const Mesh& mesh) {
  const Vector volumes = cell_measures(mesh);
  double worst = 1;
  for (Index cell = 0; cell < mesh.cell_count(); ++cell) {
    double longest = 0;
    for (const int a : mesh.cells.col(cell)) {
      for (const int b : mesh.cells.col(cell))
        longest = std::max(longest, (mesh.nodes.col(a) - mesh.nodes.col(b)).norm());
    }
    worst = std::min(worst, volumes[cell] / std::pow(longest, 3));
  }
  return worst;
}

}  // namespace

TEST_CASE("A refined box is conforming and keeps its groups and fields") {
  const int dimension = GENERATE(1, 2, 3);
  Mesh mesh = unit_box(dimension, 1.0 / 3);
  mesh.point_fields["height"] = 2 * mesh.nodes.row(0);
  mesh.cell_fields["size"] = cell_measures(mesh).transpose();
  mesh.regions.push_back({"first", 1, {1}});
  const Mesh fine = refine(mesh);

  const Index per_side = std::array{1, 6, 72}[dimension - 1];
  CHECK(fine.node_count() == std::lround(std::pow(7, dimension)));
  CHECK(cell_measures(fine).sum() == Approx(1));
  CHECK(find_boundary(fine).facets.cols() == per_side * 2 * dimension);
  REQUIRE(fine.facet_groups[1].name == "right");
  CHECK(fine.facet_groups[1].facets.cols() == per_side);
  for (const int node : fine.facet_groups[1].facets.reshaped()) CHECK(fine.nodes(0, node) == 1);
  CHECK(fine.point_fields.at("height").isApprox(2 * fine.nodes.row(0)));
  CHECK(fine.cell_fields.at("size").transpose().isApprox((1 << dimension) * cell_measures(fine)));
  CHECK(fine.regions[0].cells.front() == 1 << dimension);
}

TEST_CASE("Refinement does not flatten tetrahedra") {
  const Mesh once = refine(unit_box(3, 1));
  CHECK(worst_shape(refine(refine(once))) > 0.9 * worst_shape(once));
}

TEST_CASE("Pieces are told apart") {
  Mesh mesh;
  mesh.nodes = Points{{0, 5, 1, 6, 2}};
  mesh.cells = IndexMatrix{{2, 1, 0}, {4, 3, 2}};
  const Pieces pieces = find_pieces(mesh);
  CHECK(pieces.count == 2);
  CHECK(pieces.of_node == std::vector{0, 1, 0, 1, 0});
}

TEST_CASE("A box past the cell limit is refused") { CHECK_THROWS_AS(unit_box(3, 1e-4), InputError); }
