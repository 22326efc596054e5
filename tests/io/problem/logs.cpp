#include "log_support.h"

using namespace sourcefit;
using namespace sourcefit::testing;
using Catch::Contains;

namespace {

Pde bound(const std::string& text) {
  const Problem problem = parse_problem(text);
  return bind_equation(problem, std::make_shared<const Mesh>(load_inputs(problem).mesh));
}

Vector at_origin(const Field& field, int dimension = 1) {
  return field(Points::Zero(dimension, 1), std::array{0});
}

}  // namespace

TEST_CASE("A log reads the same in every shape, with uneven times and gaps") {
  const auto [table, keys] = GENERATE(Catch::Generators::table<std::string, std::string>({
      {"x,t,u\n0.25,0,1\n0.75,0,4\n0.25,7,3\n0.25,0.5,2\n0.75,7,6\n", ""},
      {"time,A,B\n0,1,4\n0.5,2,\n7,3,6\n", listed},
      {"Scan;Time (s);b (°C);a (°C)\n1;0;4;1\n3;7;6;3\n2;0,5;-9999;2\n", listed},
      {"time,sensor,value\n0,A,1\n0,B,4\n0.5,a,2\n7,B,6\n7,A,3\n7,C,9\n", listed},
      {"Date,Time,A,B\n2024-02-29,23:59:58,1,4\n2024-02-29,23:59:58.5,2,\n2024-03-01,00:00:05,3,6\n", listed},
      {"Time,A,B\n23:59:58,1,4\n23:59:58.5,2,\n00:00:05,3,6\n", listed},
      {"x,u @ t=0,u @ t=0.5,u @ t=7\n0.25,1,2,3\n0.75,4,,6\n", ""},
  }));
  CAPTURE(table);
  const Log log(table, transient + keys);
  CHECK(log.positions == Points{{0.25, 0.75}});
  CHECK(log.times == Vector{{0, 0.5, 7}});
  CHECK(log.filled() == Matrix{{1, 2, 3}, {4, -1, 6}});
  CHECK(log.frame_names.size() == 3);
}

TEST_CASE("Dates count from the start, and earlier readings are left out") {
  const std::string table =
      "when,A,B\n2024-03-01 09:59:00,0,0\n2024-03-01 10:00:30,1,4\n2024-03-01 10:02:00,2,5\n";
  const Log log(table,
                transient + listed + "equation.start = " +
                    GENERATE(as<std::string>(), "2024-03-01T10:00:00", "'2024-03-01 10:00'", "10:00:00"));
  CHECK(log.times == Vector{{30, 120}});
  CHECK(log.line(1, 0) == 3);
  CHECK_THAT(log.notes, Contains("at 1 of the 3 times"));
  CHECK_REFUSED(Log(table, transient + listed + "equation.start = 2025-01-01"),
                "no reading is later than the start");
  CHECK_REFUSED(Log("t,A,B\n1,2,3\n2,3,4\n", transient + listed + "equation.start = 2025-01-01"),
                "plain numbers");
}

TEST_CASE("What a logger's table holds besides readings is named") {
  const Log log("t,A,B,Battery\n0,1,4,12\n1,2,5,11\n1,4,,11\n2,,,10\n", transient + listed,
                "name,x\nA,0\nB,1\nC,0.5\n");
  CHECK(log.filled() == Matrix{{1, 3}, {4, 5}});
  CHECK(log.skipped_lines == std::vector{5});
  CHECK_THAT(log.notes, Contains("no readings of \"C\"") && Contains("left out \"Battery\"") &&
                            Contains("averaged line 4"));
}

TEST_CASE("A sensor stays one, whether it is named by a number or its sigma varies") {
  CHECK(Log("time,101,102\n0,1,4\n1,2,5\n", transient + listed, "name,x\n102,0\n101,1\n").filled() ==
        Matrix{{4, 5}, {1, 2}});
  const Log log("x,t,u,s\n0,0,1,1\n0,1,2,7\n1,0,3,2\n1,1,4,2\n", transient + "measurements.sigma = 's'");
  CHECK(log.sigma == Vector{{5, 2}});
  CHECK_THAT(log.notes, Contains("root mean square"));
}

TEST_CASE("A log that cannot be used is refused with the cause") {
  CHECK_REFUSED(Log("t,P,Q\n0,1,2\n1,2,3\n", transient + listed), "Give them the same names");
  CHECK_REFUSED(Log("t,A,B\n0,1,2\n1,2,3\n", transient), "measurements.sensors");
  CHECK_REFUSED(Log("t,A\n0,1\n1,2\n", transient + listed, "name,x\nA,0\nA,1\n"),
                "s.csv:3: this sensor has the name");
  CHECK_REFUSED(Log("x,u\n0,1\n1,2\n", transient), "no column tells the time");
  CHECK_REFUSED(Log("time,A,B\nnoon,1,2\nlater,2,3\n", transient + listed), "measurements.time_format");
  std::string walk = "x,t,u\n";
  for (int row = 0; row < 2500; ++row) walk += fmt::format("{},{},{}\n", row / 2500.0, row, std::sin(row));
  CHECK_REFUSED(Log(walk, transient), "at most 2000 places");
}

TEST_CASE("A steady problem takes a logger's rows as frames, and is told if they are a warm-up") {
  const std::string sensors = "name,x\nA,0\nB,0.2\nC,0.4\nD,0.6\nE,0.8\n";
  std::string warming = "t,A,B,C,D,E\n", settled = warming;
  for (int row = 0; row < 20; ++row) {
    warming += fmt::format("{0},{1},{1},{1},{1},{1}\n", row, 1 - std::exp(-row / 5.0));
    settled += fmt::format("{0},{1},{1},{1},{1},{1}\n", row, 1 + 0.01 * std::sin(row * row));
  }
  CHECK_THAT(Log(warming, listed, sensors).notes, Contains("equation.capacity"));
  CHECK_THAT(Log(settled, listed, sensors).notes, !Contains("equation.capacity"));
  CHECK(Log(settled, listed, sensors).values.cols() == 20);
  const Log pooled(settled, listed + "measurements.time = 'none'", sensors);
  CHECK(pooled.values.rows() == 100);
  CHECK(pooled.positions(0, 6) == 0.2);
  CHECK(pooled.line(6, 0) == 3);
}

TEST_CASE("What drives a transient may use t") {
  const Pde pde = bound(
      "parameters.T = { about = 3, std = 1 }\ndomain.box = [[0, 1]]\n"
      "equation = { capacity = 2, ambient = 'T*t', initial = 'x + 5', start = 2 }\n"
      "boundary = [{ on = 'left', type = 'value', value = 't^2' }]\nsource = [{ at = [0.5], strength = 'T + "
      "t' }]");
  CHECK(at_origin(pde.ambient)[0] == 6);
  CHECK(at_origin(pde.ambient_in_time(10))[0] == 30);
  CHECK(at_origin(pde.conditions[0].value_in_time(10))[0] == 100);
  CHECK_FALSE(pde.conditions[1].value_in_time);
  CHECK(pde.sources[0].strength == 5);
  CHECK(pde.sources[0].strength_in_time(10) == 13);
  CHECK(at_origin(pde.initial.value)[0] == 5);
  CHECK(bound("domain.box = [[0, 1]]\n" + transient).conditions[0].type == BoundaryType::insulated);
  CHECK(bound("domain.box = [[0, 1]]\nequation.initial = 'Steady'\n" + transient).initial.kind ==
        InitialState::Kind::steady);
}

TEST_CASE("The time is refused elsewhere, and a steady problem's parameter may take its letter") {
  CHECK_REFUSED(parse_problem(transient + "equation.diffusion = '1 + t'"),
                ":2: equation.diffusion cannot depend on the time");
  CHECK_REFUSED(parse_problem("equation.ambient = 't'"), "the problem is steady");
  CHECK_REFUSED(parse_problem("equation.initial = 3"), "Set equation.capacity");
  CHECK_REFUSED(parse_problem("equation.capacity = 0"), "0 everywhere");
  CHECK_REFUSED(parse_problem(transient + "equation.ambient = 'T'"), "cannot be read");
  CHECK_REFUSED(parse_problem(transient + "parameters.t = 1"), "Rename");
  const std::string name = GENERATE("t", "T");
  CHECK(at_origin(bound("domain.box = [[0, 1]]\nequation.diffusion = '2*t'\nparameters." + name + " = 3")
                      .diffusion)[0] == 6);
}

TEST_CASE("The boundary is unknown where a flow enters, and not along a faceted wall") {
  const Scratch scratch;
  std::string ring = "x,y\n";
  for (int corner = 0; corner < 14; ++corner) {
    const double angle = (corner + 0.3 * std::sin(corner * corner)) * 2 * 3.14159265 / 14;
    ring += fmt::format("{},{}\n", std::cos(angle), std::sin(angle));
  }
  const std::string disc =
      fmt::format("domain = {{ outline = '{}', cell_size = 0.5 }}\nequation.reaction = 1\n",
                  scratch.write("ring.csv", ring).string());
  CHECK(bound(disc + "equation.velocity = ['-y', 'x']").conditions.size() == 1);
  CHECK(bound(disc + "equation.velocity = [1, 0]").conditions.size() == 2);

  const Problem channel = parse_problem("domain.box = [[0, 2], [0, 1]]\nequation.velocity = ['1 + y', 0]");
  const auto mesh = std::make_shared<const Mesh>(load_inputs(channel).mesh);
  const Pde pde = bind_equation(channel, mesh);
  CHECK(at_origin(pde.velocity, 2) == Vector{{1, 0}});
  for (Index facet = 0; facet < pde.boundary.facets.cols(); ++facet) {
    const bool is_inlet = mesh->nodes(0, pde.boundary.facets.col(facet)).maxCoeff() == 0;
    REQUIRE(pde.conditions[pde.condition_of_facet[facet]].type ==
            (is_inlet ? BoundaryType::unknown : BoundaryType::insulated));
  }
  CHECK_REFUSED(bound("domain.box = [[0, 2], [0, 1]]\nequation.velocity = 1"),
                "one for each of the domain's 2 axes");
}

TEST_CASE("A generated mesh is graded around a small site, and left alone around a large one") {
  const Scratch scratch;
  scratch.write("d.csv", "x,y,u\n12,0,1\n50,0,2\n0,120,3\n");
  const auto mesh_of = [&](const std::string& domain) {
    return load_inputs(read_problem(scratch.write(
                           "p.toml", "measurements.file = 'd.csv'\nsource = [{ at = [0, 0] }]\n" + domain)))
        .mesh;
  };
  const auto contrast = [](const Mesh& mesh) {
    return cell_measures(mesh).maxCoeff() / cell_measures(mesh).minCoeff();
  };
  const Mesh wide = mesh_of("domain.box = [[-8000, 8000], [-8000, 8000]]");
  CHECK(cell_measures(wide).minCoeff() < 12 * 12 / 25.0);
  CHECK(wide.node_count() < 4000);
  CHECK(contrast(mesh_of("domain.box = [[-100, 100], [-100, 200]]")) == Approx(1));
  CHECK(contrast(mesh_of("domain = { box = [[-8000, 8000], [-8000, 8000]], cell_size = 1000 }")) ==
        Approx(1));
}
