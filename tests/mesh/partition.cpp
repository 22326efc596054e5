#include "sourcefit/mesh/partition.h"

#include <catch2/catch.hpp>

using namespace sourcefit;

TEST_CASE("Ranks get equal and compact shares") {
  const int ranks = GENERATE(1, 2, 3, 5);
  const Mesh mesh = box_mesh(Vector::Zero(2), Vector{{30, 1}}, 0.5);
  const std::vector<int> owners = partition_cells(mesh, ranks);
  const Points centres = cell_centres(mesh);
  for (Index cell = 0; cell < mesh.cell_count(); ++cell)
    REQUIRE(owners[cell] == static_cast<int>(centres(0, cell) / 30 * ranks));
}

TEST_CASE("Points that are next to each other in the order are close") {
  std::srand(1);
  const Points points = Points::Random(2, 4000);
  std::vector<int> order = order_in_space(points);
  const Points path = points(Eigen::all, order);
  CHECK((path.leftCols(3999) - path.rightCols(3999)).colwise().norm().mean() < 0.08);  // 1.04 unordered
  std::ranges::sort(order);
  CHECK(std::ranges::adjacent_find(order) == order.end());
}
