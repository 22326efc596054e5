#include <Eigen/Geometry>
#include <catch2/catch.hpp>
#include <numbers>

#include "sourcefit/mesh/conformity.h"
#include "sourcefit/mesh/locate.h"
#include "support/surfaces.h"

using namespace sourcefit;
using namespace sourcefit::testing;

namespace {

Eigen::Vector3d normal_of(const Mesh& mesh, Index cell) {
  const Eigen::Matrix3d corners = mesh.nodes(Eigen::all, mesh.cells.col(cell));
  return (corners.col(1) - corners.col(0)).cross(corners.col(2) - corners.col(0));
}

}  // namespace

TEST_CASE("A folded sheet keeps its area, its rim and its groups") {
  const Mesh mesh = refine(folded_sheet());
  CHECK(cell_measures(mesh).sum() == Approx(0.164 * 0.1));
  CHECK(find_boundary(mesh).facets.cols() == 2 * 2 * (41 + 25));
  CHECK(mesh.facet_groups.at(0).facets.cols() == 50);
  CHECK_FALSE(find_flaw(mesh));
}

TEST_CASE("The cells of a sphere are turned one way") {
  Mesh mesh = sphere(3);
  for (Index cell = 1; cell < mesh.cell_count(); cell += 3)
    std::swap(mesh.cells(1, cell), mesh.cells(2, cell));
  orient_cells(mesh);
  mesh = refine(mesh);
  const Points centres = cell_centres(mesh);
  Index outward = 0;
  for (Index cell = 0; cell < mesh.cell_count(); ++cell)
    outward += normal_of(mesh, cell).dot(centres.col(cell)) > 0 ? 1 : 0;
  CHECK(outward % mesh.cell_count() == 0);
  CHECK(find_boundary(mesh).facets.cols() == 0);
  CHECK(cell_measures(mesh).sum() == Approx(4 * std::numbers::pi).epsilon(0.02));
}

TEST_CASE("Gradients on a surface are the part of the gradient in space that lies in it") {
  const Mesh mesh = sphere(1);
  const Eigen::Vector3d slope(1, -2, 3);
  for (Index cell = 0; cell < mesh.cell_count(); ++cell) {
    const Eigen::Vector3d values = mesh.nodes(Eigen::all, mesh.cells.col(cell)).transpose() * slope;
    const Eigen::Vector3d normal = normal_of(mesh, cell).normalized();
    CHECK((CellMap(mesh, cell).gradients().leftCols<3>() * values)
              .isApprox(slope - normal * normal.dot(slope)));
  }
}

TEST_CASE("Sensors go to the nearer leaf of a fold") {
  const Mesh mesh = folded_sheet();
  const Points points{
      {0.03, 0.03, 0.03, 0.081, 0.03}, {0.051, 0.051, 0.051, 0.02, 0.05}, {0, 0.0019, 0.0021, 0.001, 0.02}};
  Located located = locate(mesh, find_boundary(mesh), points);
  CHECK(located.snapped == std::vector{1, 2, 3});
  CHECK(located.distances.isApprox(Vector{{0.0019, 0.0019, 0.001}}));
  REQUIRE(located.locations.cells.back() == -1);
  located.locations.cells.pop_back();
  const Points wanted{{0.03, 0.03, 0.03, 0.08}, {0.051, 0.051, 0.051, 0.02}, {0, 0, 0.004, 0.001}};
  CHECK(positions_of(mesh, located.locations).isApprox(wanted));
  const Mesh finer = refine(mesh);
  CHECK(positions_of(finer, descend(mesh, finer, located.locations)).isApprox(wanted));
}
