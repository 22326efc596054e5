#include <Eigen/Geometry>
#include <random>

#include "mesh_text.h"

using namespace sourcefit;
using namespace sourcefit::testing;

namespace {

const std::vector<Eigen::Vector3d> square{{0, 0, 0}, {1, 0, 0}, {1, 1, 0}, {0, 1, 0}};

/// Three layers, 2 thick, of cells 100 wide under rough ground. The cells come in a random order.
MeshText terrain(const Eigen::Matrix3d& turn, unsigned seed) {
  const auto at = [&](int i, int j, int k) -> Eigen::Vector3d {
    return turn * Eigen::Vector3d(100 * i, 100 * j, 2 * k + 30 * std::sin(0.7 * i * j));
  };
  std::vector<std::vector<Eigen::Vector3d>> cells;
  for (int cell = 0; cell < 300; ++cell) {
    std::vector<Eigen::Vector3d>& corners = cells.emplace_back();
    for (int corner = 0; corner < 8; ++corner)
      corners.push_back(
          at(cell % 10 + (corner + 1) / 2 % 2, cell / 10 % 10 + corner / 2 % 2, cell / 100 + corner / 4));
  }
  std::ranges::shuffle(cells, std::mt19937(seed));
  MeshText text;
  for (const auto& corners : cells) text.add_element(5, corners);
  return text;
}

}  // namespace

TEST_CASE("The sign of a Gmsh group is only its orientation, and Salome's families keep theirs") {
  const auto with = [](int line, int quadrilateral) {
    MeshText text;
    text.add_element(line, {square[0], square[1]}, 5);
    text.add_element(line, {square[1], square[2]}, -5);
    text.add_element(quadrilateral, square, -6);
    return text;
  };
  CHECK(size_of_group(read_text("m.msh", with(1, 3).gmsh()), "5") == 2);
  CHECK(size_of_group(read_text("m.vtu", with(3, 9).vtu("Name='CellEntityIds'")), "5") == 2);
  const Mesh salome = read_text("m.vtu", with(3, 9).vtu("Name='cell_tags'"));
  CHECK(size_of_group(salome, "-5") == 1);
  CHECK(salome.regions.at(0).number == -6);
}

TEST_CASE("A partitioned mesh keeps its groups, and gains none between its partitions") {
  const Mesh mesh = read_text("m.msh", R"($MeshFormat
4.1 0 8
$EndMeshFormat
$PhysicalNames
2
1 1 "rim"
2 1 "plate"
$EndPhysicalNames
$PartitionedEntities
2
1
9 2
0 2 2 0
5 1 1 1 1 0 0 0 1 0 0 1 1 0
6 2 1 2 1 2 0 0 0 1 1 0 1 1 0
2 2 1 1 1 0 0 0 1 1 0 1 1 0
3 2 1 1 2 0 0 0 1 1 0 1 1 0
$EndPartitionedEntities
$Nodes
1 4 1 4
2 2 0 4
1 2 3 4
0 0 0 1 0 0 1 1 0 0 1 0
$EndNodes
$Elements
4 4 1 4
1 5 1 1
1 1 2
1 6 1 1
2 1 3
2 2 2 1
3 1 2 3
2 3 2 1
4 1 3 4
$EndElements
)");
  CHECK(size_of_group(mesh, "rim") == 1);
  CHECK(mesh.regions.at(0).name == "plate");
  CHECK(mesh.regions[0].cells.size() == 2);
}

TEST_CASE("Elements of any order are read by their corners") {
  const auto [type, corners, nodes] =
      GENERATE(table<int, int, int>({{23, 3, 15}, {46, 3, 66}, {22, 3, 12}, {37, 4, 25}}));
  std::vector<Eigen::Vector3d> positions(square.begin(), square.begin() + corners);
  positions.resize(nodes, {0.5, 0.2, 0});
  MeshText text;
  text.add_element(type, positions);
  text.add_element(27, {square[0], square[1], {0.25, 0, 0}, {0.5, 0, 0}, {0.75, 0, 0}}, 3);
  const Mesh mesh = read_text("m.msh", text.gmsh());
  CHECK(cell_measures(mesh).sum() == Approx(corners == 3 ? 0.5 : 1));
  CHECK(size_of_group(mesh, "3") == 1);
}

TEST_CASE("Polylines and strips are read piece by piece") {
  MeshText text;
  text.add_element(4, square, 7);
  text.add_element(6, {square[0], square[1], square[3], square[2]}, 1);
  const Mesh mesh = read_text("m.vtu", text.vtu("Name='region'"));
  CHECK(size_of_group(mesh, "7") == 3);
  CHECK(mesh.cell_fields.at("region") == Matrix{{1, 1}});
}

TEST_CASE("The steps of a field are kept apart") {
  MeshText text;
  text.add_element(3, square);
  const auto step = [](const char* name, int number, int value) {
    return fmt::format("$ElementData\n1\n\"{}\"\n1\n0.5\n3\n{}\n1\n1\n1 {}\n$EndElementData\n", name, number,
                       value);
  };
  const Mesh mesh = read_text("m.msh", text.gmsh() + step("k", 0, 1) + step("k", 1, 10) + step("c", 4, 3));
  CHECK_FALSE(mesh.cell_fields.contains("k"));
  CHECK(mesh.cell_fields.at("k@0")(0) == 1);
  CHECK(mesh.cell_fields.at("k@1")(0) == 10);
  CHECK(mesh.cell_fields.at("c")(0) == 3);
}

TEST_CASE("A tensor's components are placed by their names") {
  MeshText text;
  text.add_element(9, square, 2);
  const auto [names, wanted] = GENERATE(table<std::string, Matrix>(
      {{"ComponentName0='XX' ComponentName1='YY' ComponentName2='XY'",
        Matrix{{2, 1, 0}, {1, 3, 0}, {0, 0, 0}}},
       {"ComponentName0='k11' ComponentName1='k21' ComponentName2='k22'",
        Matrix{{2, 3, 0}, {3, 1, 0}, {0, 0, 0}}},
       {"ComponentName0='X' ComponentName1='Y' ComponentName2='Z'", Matrix{{2, 3, 1}}}}));
  const Mesh mesh = read_text("m.vtu", text.vtu("Name='k' NumberOfComponents='3' " + names, "3 1"));
  CHECK(mesh.cell_fields.at("k").col(0) == wanted.reshaped());
}

TEST_CASE("Thin warped layers are split however they are numbered and turned") {
  const Eigen::Matrix3d upright = Eigen::Matrix3d::Identity();
  const auto sorted_volumes = [](const MeshText& text) {
    Vector volumes = cell_measures(read_text("m.msh", text.gmsh()));
    std::sort(volumes.begin(), volumes.end());
    return volumes;
  };
  CHECK(sorted_volumes(terrain(upright, 1)).isApprox(sorted_volumes(terrain(upright, 2))));
  for (const double angle : {0.0, 0.3, 1.5, 2.0}) {
    const Eigen::AngleAxisd turn(angle, Eigen::Vector3d(0.1, 1, 0.2).normalized());
    CHECK(sorted_volumes(terrain(turn.matrix(), 3)).sum() == Approx(6e6));
  }
}

TEST_CASE("Prisms, pyramids and collapsed bricks fit their neighbours") {
  const bool is_vtk = GENERATE(false, true);
  std::srand(GENERATE(range(1, 9)));
  const Eigen::Matrix3d turn = Eigen::Quaterniond(Eigen::Vector4d::Random()).normalized().matrix();
  MeshText text;
  const auto add = [&](int gmsh, int vtk, std::vector<Eigen::Vector3d> corners, int group = 1) {
    for (Eigen::Vector3d& corner : corners) corner = turn * corner;
    text.add_element(is_vtk ? vtk : gmsh, corners, group);
  };
  add(5, 12, {{0, 0, 0}, {1, 0, 0}, {1, 1, 0}, {0, 1, 0}, {0, 0, 1}, {1, 0, 1}, {1, 1, 1}, {0, 1, 1}});
  add(6, 13, {{1, 0, 0}, {2, 0, 0}, {1, 1, 0}, {1, 0, 1}, {2, 0, 1}, {1, 1, 1}});
  add(5, 12, {{2, 0, 0}, {2, 1, 0}, {1, 1, 0}, {1, 1, 0}, {2, 0, 1}, {2, 1, 1}, {1, 1, 1}, {1, 1, 1}});
  add(7, 14, {{0, 0, 1}, {1, 0, 1}, {1, 1, 1}, {0, 1, 1}, {0.5, 0.5, 4}});
  add(3, 9, {{1, 0, 0}, {2, 0, 0}, {2, 0, 1}, {1, 0, 1}}, 9);
  const Mesh mesh = is_vtk ? read_text("m.vtu", text.vtu("Name='region'")) : read_text("m.msh", text.gmsh());
  CHECK(cell_measures(mesh).sum() == Approx(3));
  const IndexMatrix boundary = find_boundary(mesh).facets;
  REQUIRE(boundary.cols() == 22);
  IndexMatrix both(3, 24);
  both << boundary, mesh.facet_groups.at(0).facets;
  CHECK(std::ranges::max(first_occurrences(both)) == 21);
}

TEST_CASE("Gmsh 2.2's parametric nodes are read") {
  const Mesh mesh =
      read_text("m.msh",
                "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$ParametricNodes\n3\n1 0 0 0 0 1\n2 2 0 0 1 1 0.5\n"
                "3 0 3 0 2 1 0.25 0.75\n$EndParametricNodes\n$Elements\n1\n1 2 0 1 2 3\n$EndElements\n");
  CHECK(cell_measures(mesh).sum() == Approx(3));
}

TEST_CASE("A field may be keyed to any copy of a cell that is in two groups") {
  MeshText text;
  text.add_element(2, {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}}, 1);
  text.elements.push_back({2, text.elements[0].nodes, 2});
  const Mesh mesh = read_text(
      "m.msh",
      text.gmsh() +
          fmt::format("$ElementData\n1\n\"c\"\n1\n0\n3\n0\n1\n1\n{} 7.5\n$EndElementData\n", GENERATE(1, 2)));
  CHECK(mesh.cell_fields.at("c") == Matrix{{7.5}});
}

TEST_CASE("A legacy VTK file with an unfilled array is refused") {
  const auto format_file = [](const std::string& kind, const std::string& points, const std::string& cells,
                              const std::string& types, const std::string& values) {
    return fmt::format(
        "# vtk DataFile Version 3.0\nt\n{}\nDATASET UNSTRUCTURED_GRID\nPOINTS 3 char\n{}\nCELLS 2 "
        "6\n{}\nCELL_TYPES 2\n{}\n"
        "CELL_DATA 2\nSCALARS c char 1\nLOOKUP_TABLE default\n{}",
        kind, points, cells, types, values);
  };
  const auto as_text = [&](const std::string& values) {
    return format_file("ASCII", "0 0 0 1 0 0 2 0 0", "2 0 1 2 1 2", "3 3", values);
  };
  const auto as_binary = [&](const std::string& values) {
    const auto pack = [](std::initializer_list<char> numbers, std::size_t width) {
      std::string bytes;
      for (const char number : numbers) bytes += std::string(width - 1, '\0') + number;
      return bytes;
    };
    return format_file("BINARY", pack({0, 0, 0, 1, 0, 0, 2, 0, 0}, 1), pack({2, 0, 1, 2, 1, 2}, 4),
                       pack({3, 3}, 4), values);
  };
  CHECK(read_text("m.vtk", as_text("4 5\n")).cell_fields.at("c") == Matrix{{4, 5}});
  CHECK(read_text("m.vtk", as_binary("\4\5\n")).cell_fields.at("c") == Matrix{{4, 5}});
  for (const std::string& text : {as_text("4"), as_text("nan 5\n"), as_binary("\4")})
    CHECK_REFUSED(read_text("m.vtk", text), "no complete VTK unstructured grid");
}
