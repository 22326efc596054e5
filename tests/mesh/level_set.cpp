#include "sourcefit/mesh/level_set.h"

#include <catch2/catch.hpp>
#include <numbers>

using namespace sourcefit;

namespace {

double measure_inside(const Mesh& mesh, const LevelSet& level_set) {
  return (level_set(cell_centres(mesh)).array() < 0).select(cell_measures(mesh), 0).sum();
}

}  // namespace

TEST_CASE("A mesh follows oblique planes exactly, and stays conforming") {
  const int dimension = GENERATE(1, 2, 3);
  Mesh mesh = box_mesh(Vector::Zero(dimension), Vector::Ones(dimension), 0.125);
  const LevelSet corner = [](const Points& x) -> Vector { return x.colwise().sum().array() - 0.83; };
  const LevelSet layer = [](const Points& x) -> Vector { return x.colwise().sum().array() - 0.84; };
  conform_to_interfaces(mesh, {corner, layer});
  const double factorial = std::tgamma(dimension + 1);
  CHECK(measure_inside(mesh, corner) == Approx(std::pow(0.83, dimension) / factorial).epsilon(1e-4));
  CHECK(measure_inside(mesh, layer) == Approx(std::pow(0.84, dimension) / factorial).epsilon(1e-4));
  CHECK(cell_measures(mesh).sum() == Approx(1));
  Index named_count = 0;
  for (const FacetGroup& group : mesh.facet_groups) named_count += group.facets.cols();
  CHECK(find_boundary(mesh).facets.cols() == named_count);
}

TEST_CASE("The area within a circle converges at second order, without slivers") {
  const LevelSet circle = [](const Points& x) -> Vector {
    return (x.array() - 0.47).matrix().colwise().norm().array() - 0.3;
  };
  const auto compute_error = [&](double cell_size) {
    Mesh mesh = box_mesh(Vector::Zero(2), Vector::Ones(2), cell_size);
    conform_to_interfaces(mesh, {circle});
    CHECK(cell_measures(mesh).minCoeff() > 0.02 * cell_size * cell_size);
    return std::numbers::pi * 0.09 - measure_inside(mesh, circle);
  };
  CHECK(std::log2(compute_error(1.0 / 16) / compute_error(1.0 / 64)) / 2 == Approx(2).margin(0.25));
}
