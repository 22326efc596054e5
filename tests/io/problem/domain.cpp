#include <fmt/format.h>

#include <numbers>

#include "sourcefit/io/problem/inputs.h"
#include "sourcefit/mesh/conformity.h"
#include "sourcefit/mesh/locate.h"
#include "sourcefit/model/projection.h"
#include "support/scratch.h"

using namespace sourcefit;

namespace {

using Files = std::map<std::string, std::string>;

Inputs load(const std::string& problem, const Files& files) {
  const Scratch scratch;
  for (const auto& [name, content] : files) scratch.write(name, content);
  return load_inputs(read_problem(scratch.write("p.toml", problem)));
}

Mesh with_regions(const std::string& domain, const std::string& table, Files files = {}) {
  files["r.csv"] = table;
  return load(domain + "\ndomain.regions = 'r.csv'", files).mesh;
}

double measure_of(const Mesh& mesh, const std::string& name) {
  const auto region = std::ranges::find(mesh.regions, name, &Region::name);
  REQUIRE(region != mesh.regions.end());
  return cell_measures(mesh)(region->cells).sum();
}

/// Sensors on a grid of 9 by 9 that fills a box in degrees.
std::string grid_in(double west, double east, double south, double north) {
  std::string table = "lon,lat,depth,u\n";
  for (int k = 0; k < 81; ++k) {
    table += fmt::format("{},{},{},1\n", std::remainder(std::lerp(west, east, (k % 9 + 0.5) / 9), 360),
                         std::lerp(south, north, 0.002 + 0.996 * (k - k % 9) / 72), k % 5 * 10);
  }
  return table;
}

double area_on_earth(double west, double east, double south, double north) {
  constexpr double degree = std::numbers::pi / 180;
  return earth_radius * earth_radius * (east - west) * degree *
         (std::sin(north * degree) - std::sin(south * degree));
}

const std::string measured = "measurements = { file = 'd.csv', value = 'u' }\n";

}  // namespace

TEST_CASE("A generated box follows the edges of its regions") {
  const Mesh rod = with_regions("domain.box = [[0, 1]]", "name,x0,x1\ntip,0.7771,2\n");
  CHECK(measure_of(rod, "tip") == Approx(0.2229));

  const Mesh board =
      with_regions("domain.box = [[0, 1], [0, 1]]",
                   "name,x0,x1,y0,y1\nL,0.11,0.53,0.1,0.21\nL,0.11,0.2,0.1,0.7\nCPU,0.53,0.531,0,0.3\n");
  CHECK(measure_of(board, "L") == Approx(0.42 * 0.11 + 0.09 * 0.49));
  CHECK(measure_of(board, "CPU") == Approx(0.0003));
  CHECK(board.facet_groups.size() == 4);

  const Mesh block = with_regions("domain.box = [[0, 1], [0, 1], [0, 1]]",
                                  "name,x0,x1,y0,y1,z0,z1\n7,0,0.13,0,1,0.2,0.51\n");
  CHECK(measure_of(block, "7") == Approx(0.13 * 0.31));
}

TEST_CASE("An outline follows regions that cross it, its hole and each other") {
  const Mesh mesh = with_regions(
      "domain.outline = 'o.csv'\ndomain.holes = ['h.csv']\ndomain.cell_size = 0.3",
      "name,x0,x1,y0,y1\nedge,3,5,0,1.1\nisland,0.5,1.5,0.5,2.5\nboth,1.2,3.3,0.2,0.7\ninner,2.5,3,2.5,3.1\n",
      {{"o.csv", "x,y\n0,0\n4,0\n4,4\n0,4\n"}, {"h.csv", "x,y\n1,1\n2,1\n2,2\n1,2\n"}});
  CHECK(cell_measures(mesh).sum() == Approx(15));
  CHECK(measure_of(mesh, "edge") == Approx(1.1));
  CHECK(measure_of(mesh, "island") == Approx(1.5));
  CHECK(measure_of(mesh, "both") == Approx(1.05));
  CHECK(measure_of(mesh, "inner") == Approx(0.3));
  REQUIRE(mesh.facet_groups.size() == 2);
  CHECK(mesh.facet_groups[0].facets.cols() + mesh.facet_groups[1].facets.cols() ==
        find_boundary(mesh).facets.cols());
}

TEST_CASE("Regions take a file's cells by their centres, and widen the box around the sensors") {
  const std::string file = "domain.mesh = '" SOURCEFIT_SOURCE_DIR "/tests/support/meshes/pair-2.2.msh'";
  const Mesh mesh = with_regions(file, "name,x0,x1,y0,y1\nstrip,-1,0.51,-1,2\n");
  CHECK(measure_of(mesh, "strip") == Approx(0.5));
  CHECK(measure_of(mesh, "copper") == Approx(1));
  CHECK_REFUSED(with_regions(file, "name,x0,x1,y0,y1\ncopper,0,1,0,1\n"), "r.csv:2: the mesh already has");

  const Mesh around =
      with_regions(measured, "name,x0,x1,y0,y1\nfar,2,3,0,1\n", {{"d.csv", "x,y,u\n0,0,1\n1,1,2\n"}});
  CHECK(measure_of(around, "far") == Approx(1));
}

TEST_CASE("Faulty regions are refused by line") {
  const std::string square = "domain.box = [[0, 1], [0, 1]]";
  CHECK_REFUSED(with_regions(square, "name,x0,x1,y0,y1\na,0,1,0,1\nb,10,20,0,1\n"),
                "r.csv:3: the box \"b\" holds");
  CHECK_REFUSED(with_regions(square, "name,x0,x1,y0,y1\na,0,1,1,0\n"), "lower end first");
  CHECK_REFUSED(with_regions(square, "name,x0,x1,y0,y1\na,0,1,0,1\n,0,1,0,1\n"),
                "r.csv:3: this box has no name");
  CHECK_REFUSED(with_regions(square, "name,x0,x1\na,0,1\n"), "y0");
  CHECK_REFUSED(with_regions("domain.box = [[0, 1]]", "name,x0,x1,y0,y1\na,0,1,0,1\n"), "the domain is 1D");
}

TEST_CASE("An axisymmetric domain is a half plane or a half line") {
  const std::string key = "domain.axisymmetric = true\n";
  CHECK(load(key + "domain.box = [[0, 1], [-1, 1]]", {}).mesh.axisymmetric);
  CHECK_FALSE(load("domain.box = [[0, 1]]", {}).mesh.axisymmetric);
  CHECK(load(key + measured, {{"d.csv", "x,u\n0.01,1\n1,2\n"}}).mesh.nodes.minCoeff() == 0);
  CHECK_REFUSED(load(key + "domain.box = [[-0.1, 1]]", {}), "reaches x = -0.1");
  CHECK_REFUSED(load(key + "domain.box = [[0, 1], [0, 1], [0, 1]]", {}), "1D or 2D");
}

TEST_CASE("A box in degrees follows the meridians and the parallels") {
  const auto [west, east, south, north] = GENERATE(table<double, double, double, double>(
      {{-10, 30, 40, 60}, {-180, 180, 70, 90}, {0, 360, -80, -60}, {170, 200, -20, 10}, {0, 90, 60, 90}}));
  CAPTURE(west, east, south, north);
  const auto [mesh, data, notes] = load(
      measured + fmt::format("domain.box = [[{}, {}], [{}, {}]]\ndomain.regions = 'r.csv'", west, east, south,
                             north),
      {{"d.csv", grid_in(west, east, south, north)},
       {"r.csv", fmt::format("name,x0,x1,y0,y1\nsea,{},{},{},{}\n", west, west + 11, south + 1, south + 7)}});
  CHECK(cell_measures(mesh).sum() == Approx(area_on_earth(west, east, south, north)).epsilon(5e-4));
  CHECK(measure_of(mesh, "sea") ==
        Approx(area_on_earth(west, west + 11, south + 1, south + 7)).epsilon(1e-3));
  CHECK_FALSE(find_flaw(mesh));
  const Located located = locate(mesh, find_boundary(mesh), data->positions);
  CHECK(std::ranges::min(located.locations.cells) >= 0);
  CHECK(located.snapped.empty());
}

TEST_CASE("An outline in degrees does so too") {
  const Mesh mesh = with_regions(
      measured + "domain.outline = 'o.csv'", "name,x0,x1,y0,y1\nsea,175,185,45,50\n",
      {{"d.csv", grid_in(160, 200, 40, 60)}, {"o.csv", "lon,lat\n160,40\n-160,40\n-160,60\n160,60\n"}});
  CHECK(cell_measures(mesh).sum() == Approx(area_on_earth(160, 200, 40, 60)).epsilon(5e-4));
  CHECK(measure_of(mesh, "sea") == Approx(area_on_earth(175, 185, 45, 50)).epsilon(1e-3));

  const Mesh around =
      with_regions(measured, "name,x0,x1,y0,y1\nsea,175,185,45,50\n", {{"d.csv", grid_in(160, 200, 40, 60)}});
  CHECK(measure_of(around, "sea") == Approx(area_on_earth(175, 185, 45, 50)).epsilon(1e-3));
}

TEST_CASE("Longitude and latitude with a depth are metres throughout") {
  const Files files{{"d.csv", grid_in(8, 8.01, 50, 50.01)}};
  const Inputs named =
      load("measurements = { file = 'd.csv', coordinates = ['lat', 'lon', 'depth'] }\ndomain.cell_size = 100",
           files);
  const Points& positions = named.measurements->positions;
  CHECK(positions(1, 80) - positions(1, 0) == Approx(0.00996 * metres_per_degree).epsilon(1e-4));
  CHECK(positions(2, 4) == 40);

  const Inputs boxed = load(measured + "domain.box = [[8, 8.01], [50, 50.01], [0, 50]]", files);
  CHECK(boxed.measurements->positions == positions);
  CHECK(cell_measures(boxed.mesh).sum() == Approx(50 * area_on_earth(8, 8.01, 50, 50.01)));
}

TEST_CASE("A side is selected by its coordinate although the mesh is in single precision") {
  const auto [left, condition] =
      GENERATE(table<double, std::string>({{0, "x == 0 || x == 0.3"},
                                           {0, "x == 0 || x == width"},
                                           {100.1, "x <= 100.1 || 100.4 <= x"},
                                           {-0.15, "abs(x) == 0.15"},
                                           {1.0 / 3, "x == 1 / 3 || x >= 1 / 3 + 0.3"}}));
  CAPTURE(condition);
  Mesh mesh = box_mesh(Vector{{left, 0}}, Vector{{left + 0.3, 1}}, 0.1);
  mesh.nodes = mesh.nodes.cast<float>().cast<double>();
  const Pde pde =
      bind_equation(parse_problem("parameters.width = 0.3\nboundary = [{ type = 'value', value = 0, on = '" +
                                  condition + "' }]"),
                    std::make_shared<const Mesh>(mesh));
  CHECK(std::ranges::count(pde.condition_of_facet, 0) == 20);
}
