#include "sourcefit/io/mesh/mesh_file.h"

#include <fmt/format.h>

#include <numeric>
#include <random>

#include "sourcefit/io/table/table.h"
#include "support/scratch.h"

using namespace sourcefit;

namespace {

const std::filesystem::path meshes = SOURCEFIT_SOURCE_DIR "/tests/support/meshes";
const std::vector<std::string> pair_files{
    "pair-2.2.msh", "pair-2.2-binary.msh", "pair-4.1.msh", "pair-4.1-binary.msh", "pair.vtk", "pair.vtu"};

Mesh mesh_in(const std::filesystem::path& file) {
  std::vector<std::string> notes;
  return read_mesh(file, notes);
}

/// From the node lines and element lines of a Gmsh 2.2 file.
Mesh mesh_of(const std::string& nodes, const std::string& elements) {
  return mesh_in(Scratch().write(
      "m.msh",
      fmt::format(
          "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n{}\n{}$EndNodes\n$Elements\n{}\n{}$EndElements\n",
          std::ranges::count(nodes, '\n'), nodes, std::ranges::count(elements, '\n'), elements)));
}

/// Cut short, or with a few bytes replaced, removed or repeated.
std::string mutated(std::string bytes, std::mt19937& random) {
  const std::string likely = "0123456789-. \n\",;e";
  if (random() % 5 == 0) return bytes.substr(0, random() % bytes.size());
  for (auto edits = 1 + random() % 3; edits > 0; --edits) {
    const std::size_t at = random() % bytes.size();
    const auto kind = random() % 5;
    if (kind == 0) bytes[at] = static_cast<char>(random());
    if (kind == 1 || kind == 2) bytes[at] = likely[random() % likely.size()];
    if (kind == 3) bytes.erase(at, 1 + random() % 8);
    if (kind == 4) bytes.insert(at, bytes.substr(at, 1 + random() % 8));
  }
  return bytes;
}

}  // namespace

TEST_CASE("Every format gives the same mesh") {
  const std::string file = GENERATE(from_range(pair_files));
  CAPTURE(file);
  const Mesh mesh = mesh_in(meshes / file);
  CHECK(mesh.node_count() == 15);
  CHECK(mesh.cell_count() == 16);
  CHECK(cell_measures(mesh).sum() == Approx(2));
  CHECK(find_boundary(mesh).facets.cols() == 12);
  REQUIRE(mesh.regions.size() >= 2);
  CHECK(mesh.regions[1].cells.size() == 8);
  CHECK(mesh.regions[1].name == (file.ends_with(".msh") ? "copper" : ""));
  REQUIRE(mesh.facet_groups.size() == 2);
  CHECK(mesh.facet_groups[0].number == 4);
  CHECK(mesh.nodes(0, mesh.facet_groups[0].facets.reshaped()).isZero());
}

TEST_CASE("Hexahedra are split conformingly, however their nodes are numbered") {
  std::mt19937 random(GENERATE(range(0, 10)));
  std::vector<int> tags(27);
  std::iota(tags.begin(), tags.end(), 0);
  std::ranges::shuffle(tags, random);
  std::string nodes;
  std::string elements;
  for (const int k : tags) nodes += fmt::format("{} {} {} {}\n", k + 1, k % 3, k / 3 % 3, k / 9);
  for (const int k : {1, 2, 4, 5, 10, 11, 13, 14}) {
    elements += fmt::format("{0} 5 0 {0} {1}\n", k,
                            fmt::join(std::array{k + 1, k + 4, k + 3, k + 9, k + 10, k + 13, k + 12}, " "));
  }
  const Mesh mesh = mesh_of(nodes, elements + "99 3 1 7 1 2 5 4\n");
  CHECK(cell_measures(mesh).sum() == Approx(8));
  CHECK(find_boundary(mesh).facets.cols() == 48);
  CHECK(mesh.facet_groups.at(0).facets.cols() == 2);
}

TEST_CASE("A concave quadrilateral at a height keeps its area") {
  const Mesh mesh = mesh_of("1 4 0 5\n2 1 1 5\n3 0 4 5\n4 0 0 5\n9 7 7 7\n", "1 3 0 1 2 3 4\n");
  CHECK(cell_measures(mesh).sum() == Approx(4));
  CHECK(mesh.unused_coordinates[2] == 5);
  CHECK(mesh.node_count() == 4);
}

TEST_CASE("Unusable meshes are refused by name") {
  const std::string nodes = "1 0 0 0\n2 1 0 0\n3 0 1 0\n4 0 0 1\n5 2 0 0\n";
  CHECK_REFUSED(mesh_of(nodes, "1 2 0 1 2 5\n"), "degenerate");
  CHECK_REFUSED(mesh_of(nodes, "1 1 0 1 2\n2 1 0 2 3\n"), "a curve that does not run along x");
  CHECK_REFUSED(mesh_of(nodes, "1 34 0 1 2 3 4 5\n"), "Gmsh type 34");
  CHECK_REFUSED(mesh_of(nodes, "1 2 0 1 2 8\n"), "m.msh:14: an element refers to a node");
  CHECK_REFUSED(mesh_in(Scratch().write("m.msh", "Printf(\"ran\");\nPoint(1) = {0, 0, 0};\n")),
                "no Gmsh mesh");
  CHECK_REFUSED(
      mesh_in(Scratch().write("m.msh", "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n9000000000\n")),
      "limit");
}

TEST_CASE("Damaged meshes and tables are read or refused, and never crash") {
  const Scratch scratch;
  const int rounds =
      std::getenv("SOURCEFIT_MUTATIONS") != nullptr ? std::stoi(std::getenv("SOURCEFIT_MUTATIONS")) : 200;
  const auto survives = [&](const std::string& name, const std::string& original, const auto& read) {
    std::mt19937 random(1);
    int refused = 0;
    for (int round = 0; round < rounds; ++round) {
      CAPTURE(name, round);
      const auto file = scratch.write(name, mutated(original, random));
      refused += refusal([&] { read(file); }).empty() ? 0 : 1;
    }
    CHECK(refused > 0);
    CHECK(refused < rounds);
  };
  for (const std::string& file : pair_files) {
    survives(file, content_of(meshes / file), [](const auto& path) { find_boundary(refine(mesh_in(path))); });
  }
  survives("deck.inp",
           "*Part, name=P\n*Node, nset=N\n1,0,0,0\n2,1,0,0\n3,0,1,0\n4,0,0,1\n5,1,0,1\n6,0,1,1\n"
           "*Element, type=C3D6, elset=E\n1,1,2,3,\n4,5,6\n*Nset, nset=M, generate\n1,3,1\n*End Part\n"
           "*Instance, name=A, part=P\n1,2,3\n0,0,0,0,0,1,30\n*End Instance\n*Surface, name=S\nA.E, S2\n",
           [](const auto& path) { find_boundary(refine(mesh_in(path))); });
  for (const char* table : {"Title\nx;y;u;note\n0,5;1;2;\"a\nb\"\n# c\n1;2;NA;d\n3;4;1.234,5;e\n",
                            "# x y u\n0.5 1 2\n1e3 2 -3\n4 5 6\n7 8 9\n"}) {
    survives("t.csv", table, [](const auto& path) { read_table(path, TextCells::keep); });
  }
}
