#include "sourcefit/io/problem/inputs.h"

#include "support/scratch.h"

using namespace sourcefit;

namespace {

const std::string pair_mesh = "domain.mesh = '" SOURCEFIT_SOURCE_DIR "/tests/support/meshes/pair-2.2.msh'\n";
const std::string square = "domain.box = [[0, 0.3], [0, 1]]\ndomain.cell_size = 0.1\n";

Inputs inputs_of(const std::string& table, const std::string& problem = "") {
  const Scratch scratch;
  scratch.write("d.csv", table);
  return load_inputs(read_problem(scratch.write("p.toml", "measurements.file = 'd.csv'\n" + problem)));
}

struct Bound {
  explicit Bound(const std::string& text, const std::vector<std::string>& settings = {})
      : problem(parse_problem(text, settings)),
        mesh(std::make_shared<Mesh>(load_inputs(problem).mesh)),
        pde(bind_equation(problem, mesh)) {}

  Vector centre(int cell) const { return mesh->nodes(Eigen::all, mesh->cells.col(cell)).rowwise().mean(); }
  Vector diffusion(int cell) const { return pde.diffusion(centre(cell), std::array{cell}); }

  Index facets_of(BoundaryType type) const {
    return std::ranges::count(pde.condition_of_facet, type, [&](int k) { return pde.conditions[k].type; });
  }

  Problem problem;
  std::shared_ptr<const Mesh> mesh;
  Pde pde;
};

}  // namespace

TEST_CASE("Columns are found by name") {
  const std::string table =
      GENERATE("x,y,u\n1,2,3\n4,6,5\n", "1 2 3\n4 6 5\n",
               "reading_no,x,y,well_head,head_std\n1,1,2,3,9\n2,4,6,5,9\n", "X,Y,Z\n1,2,3\n4,6,5\n",
               "id,Temp (C),Y [m],x_m,note\n7,3,2,1,a\n8,5,6,4,b\n", "x,y,z,u,w\n1,2,9,3,0\n4,6,9,5,0\n");
  CAPTURE(table);
  const Data measurements = inputs_of(table).measurements.value();
  CHECK(measurements.positions == Points{{1, 4}, {2, 6}});
  CHECK(measurements.values == Vector{{3, 5}});
}

TEST_CASE("Doubt about the columns stops the run") {
  CHECK_REFUSED(inputs_of("x,y,head,measured_depth\n1,2,3,4\n"), "which column holds the readings");
  CHECK_REFUSED(inputs_of("a,b,c\n1,2,3\n"), "which columns hold the coordinates");
  CHECK_REFUSED(inputs_of("x,u\n1,2\n", square), "which columns hold the coordinates");
  CHECK_REFUSED(inputs_of("x,u,s\n1,2,1\n2,3,0\n", "measurements.sigma = 's'"), ":3: sigma is 0");
}

TEST_CASE("Frames share their sensors, and empty rows are listed") {
  const Data measurements =
      inputs_of("x,Frame1,frame2\n0,1,\n1,,\n,2,3\n2,4,5\n", "measurements.value = 'frame*'")
          .measurements.value();
  CHECK(measurements.frame_names == std::vector<std::string>{"Frame1", "frame2"});
  CHECK(measurements.lines == std::vector{2, 5});
  CHECK(measurements.skipped_lines == std::vector{3, 4});
  CHECK(std::isnan(measurements.values(0, 1)));
}

TEST_CASE("Longitude and latitude become metres, across the date line") {
  const Points positions =
      inputs_of("lat,lon,u\n60,179.5,1\n60,-179.5,2\n61,179.5,3\n").measurements.value().positions;
  CHECK(positions(0, 1) - positions(0, 0) == Approx(55'597).epsilon(1e-3));
  CHECK(positions(1, 2) - positions(1, 0) == Approx(111'195).epsilon(1e-3));
}

TEST_CASE("An outline is meshed without its holes") {
  const Scratch scratch;
  scratch.write("shore.csv", "x,y\n500000,0\n500004,0\n500004,4\n500000,4\n500000,0\n");
  scratch.write("island.csv", "500001 1\n500001 2\n500002 1\n");
  const auto file =
      scratch.write("p.toml", "[domain]\noutline = 'shore.csv'\nholes = ['island.csv']\ncell_size = 0.5\n");
  const Mesh mesh = load_inputs(read_problem(file)).mesh;
  CHECK(cell_measures(mesh).sum() == Approx(15.5));
  CHECK(mesh.facet_groups.at(1).name == "hole1");
  CHECK(mesh.facet_groups[0].facets.cols() + mesh.facet_groups[1].facets.cols() ==
        find_boundary(mesh).facets.cols());

  scratch.write("island.csv", "1 1\n1 2\n2 1\n");
  CHECK_REFUSED(load_inputs(read_problem(file)), "must lie inside");
  scratch.write("shore.csv", "x,y\n0,0\n4,4\n4,0\n0,4\n");
  CHECK_REFUSED(load_inputs(read_problem(file)), "meets the edge");
}

TEST_CASE("The default boundary follows the domain and the reaction") {
  CHECK(Bound(square).facets_of(BoundaryType::unknown) == 26);
  CHECK(Bound(square + "equation.reaction = 1").facets_of(BoundaryType::insulated) == 26);
  const Bound cold(square + "[[boundary]]\non = 'x == 0.3'\ntype = 'value'\nvalue = 20");
  CHECK(cold.facets_of(BoundaryType::value) == 10);
  CHECK(cold.facets_of(BoundaryType::insulated) == 16);
  CHECK(cold.pde.conditions[0].description == "x == 0.3: u = 20");
}

TEST_CASE("Boundary entries select groups") {
  const auto with = [](const std::string& on) {
    return Bound(pair_mesh + "boundary = [{on = " + on +
                 ", type = 'unknown'}, {on = 'all', type = 'flux', value = 1}]");
  };
  CHECK(with("'Cold'").facets_of(BoundaryType::unknown) == 2);
  CHECK(with("4").facets_of(BoundaryType::flux) == 10);
  CHECK_REFUSED(with("'joint'"), "selects no part of the boundary");
  CHECK_REFUSED(with("'hot'"), "It has \"cold\", \"joint\"");
}

TEST_CASE("Coefficients come from regions, matrices and fields") {
  const Bound by_region(pair_mesh + "equation.diffusion = { 3 = 45, copper = [[4, 1], [1, 'x']] }");
  CHECK(by_region.diffusion(0) == Vector{{45, 0, 0, 45}});
  CHECK(by_region.diffusion(15) == Vector{{4, 1, 1, by_region.centre(15)[0]}});

  const std::string vtu = "domain.mesh = '" SOURCEFIT_SOURCE_DIR "/tests/support/meshes/pair.vtu'";
  for (const std::string field : {"k", "ramp"}) {
    const Bound from_file(vtu, {"equation.diffusion.field=" + field});
    CHECK(from_file.diffusion(3)[0] == Approx(1 + from_file.centre(3)[0]).epsilon(1e-3));
  }

  Mesh stepped = *by_region.mesh;
  stepped.cell_fields = {{"k@0", Matrix::Ones(1, 16)}, {"k@1", Matrix::Ones(1, 16)}};
  CHECK_REFUSED(
      bind_equation(parse_problem("equation.diffusion.field = 'k'"), std::make_shared<Mesh>(stepped)),
      "Say which: \"k@0\", \"k@1\"");
  CHECK_REFUSED(Bound(pair_mesh + "equation.diffusion = { steel = 1 }"), "List every region");
  CHECK_REFUSED(Bound(square + "equation.diffusion = 0").diffusion(0), "must be positive");
  CHECK_REFUSED(Bound(square + "equation.diffusion = [[1, 2], [2, 1]]").diffusion(0), "positive definite");
  CHECK_REFUSED(Bound(square + "equation.reaction = '-x'").pde.reaction(Points{{0.1}, {0.1}}, std::array{0}),
                "zero or positive");
}
