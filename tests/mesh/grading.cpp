#include "sourcefit/mesh/grading.h"

#include <catch2/catch.hpp>

#include "sourcefit/base/extent.h"
#include "sourcefit/mesh/boxes.h"
#include "sourcefit/mesh/locate.h"

using namespace sourcefit;

TEST_CASE("A graded mesh is fine at its focus, conforming and well shaped, and keeps its groups") {
  const int dimension = GENERATE(1, 2, 3);
  const std::vector<NamedBox> half{
      {"half", Vector::Zero(dimension), Eigen::Vector3d(0.5, 1, 1).head(dimension)}};
  Mesh coarse = box_mesh(Vector::Zero(dimension), Vector::Ones(dimension), 0.25, half);
  add_regions(coarse, half, cell_centres(coarse));
  const Vector point = Vector{{0.49, 0.003, 0.3}}.head(dimension);
  const Mesh mesh = graded(coarse, {{point, point, 1e-3}}, 0.5, 100'000);
  const Vector measures = cell_measures(mesh);
  const auto width = [&](Index cell) {
    return extent_of(mesh.nodes(Eigen::all, mesh.cells.col(cell))).maxCoeff();
  };

  const Boundary boundary = find_boundary(mesh);
  CHECK(width(locate(mesh, boundary, point).locations.cells[0]) < 3e-3);
  CHECK(mesh.node_count() < 3000);
  CHECK(measures.sum() == Approx(1));
  CHECK(measures(mesh.regions[0].cells).sum() == Approx(0.5));
  for (Index cell = 0; cell < mesh.cell_count(); ++cell)
    REQUIRE(measures[cell] > 0.02 * std::pow(width(cell), dimension));
  // A hanging node would add facets to the boundary that no side has.
  IndexMatrix facets = boundary.facets;
  for (const FacetGroup& side : mesh.facet_groups) {
    facets.conservativeResize(Eigen::NoChange, facets.cols() + side.facets.cols());
    facets.rightCols(side.facets.cols()) = side.facets;
  }
  CHECK(facets.cols() == 2 * boundary.facets.cols());
  CHECK(std::ranges::max(first_occurrences(facets)) < boundary.facets.cols());
}
