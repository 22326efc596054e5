#include "mesh_text.h"

using namespace sourcefit;
using namespace sourcefit::testing;

namespace {

/// A brick of 1 by 2 by 3 at the origin.
const std::string brick = R"(*Node, nset=All
1, 0., 0., 0.
2, +1.D0, , 0
3, 1, 2
4, 0, 2, 0,
** a comment
11, 0, 0, 3
12, 1, 0, 3
13, 1, 2, 3
14, 0, 2, 3
*ELEMENT, TYPE=DC3D8,
  ELSET="Steel, cast"
7, 1, 2, 3, 4,
11, 12, 13, 14
)";

const std::string part =
    "*Part, name=Block\n" + brick + "*Nset, nset=Foot, generate\n1, 10\n*End Part\n*Assembly, name=A\n";

Mesh deck(const std::string& text) { return read_text("m.inp", text); }

std::vector<std::string> region_names(const Mesh& mesh) {
  std::vector<std::string> names;
  for (const Region& region : mesh.regions) names.push_back(region.name);
  return names;
}

}  // namespace

TEST_CASE("Element sets are regions, and surfaces and node sets are boundary groups") {
  const Mesh mesh = deck("*Heading\nA brick, as a test\n" + brick + R"(*Surface, name=Two, type=ELEMENT
_Picked, S1
7, S4
*Surface, name=Skin
Whole,
*Surface, name=Lid, type=NODE
Top, 1.
*Elset, elset=_Picked, internal, generate
1, 999999999, 3
*Elset, elset=Whole,
"steel, CAST", whole
*Nset, nset=Top
11, 12, 13, 14,
*Nset, nset=Edge
1, 2, 3
*Nset, nset=Its, elset=Whole
*Element, type=SPRINGA, elset=Springs
8, 1, 2
*Step
*Node print, nset=Top
NT
)");
  CHECK(cell_measures(mesh).sum() == Approx(6));
  CHECK(region_names(mesh) == std::vector<std::string>{"Steel, cast", "Whole"});
  CHECK(size_of_group(mesh, "Two") == Approx(2 + 6));
  for (const char* name : {"Skin", "All", "Its"}) CHECK(size_of_group(mesh, name) == Approx(22));
  for (const char* name : {"Lid", "Top"}) CHECK(size_of_group(mesh, name) == Approx(2));
  CHECK(size_of_group(mesh, "Edge") == 0);
}

TEST_CASE("Instances are moved, then turned, and joined where they meet") {
  const Mesh mesh = deck(part + R"(*Instance, name=One, part=Block
*End Instance
*Instance, name=Two, part=block
0, 0, 3
0.5, 1, 0, 0.5, 1, 1, 180
*End Instance
*Instance, name=Far, part=Block
10, 0, 0
0, 0, 0, 0, 0, 1, 90
*End Instance
*Elset, elset=Upper, instance=Two
7
*Nset, nset=Feet
One.Foot, Far.1, Far.2, Far.3, Far.4
*End Assembly
)");
  CHECK(cell_measures(mesh).sum() == Approx(18));
  CHECK(find_pieces(mesh).count == 2);
  CHECK(mesh.nodes.rowwise().minCoeff().isApprox(Vector{{-2, 0, 0}}));
  CHECK(mesh.nodes.rowwise().maxCoeff().isApprox(Vector{{1, 11, 6}}));
  CHECK(cell_centres(mesh)(2, mesh.regions.at(0).cells).minCoeff() > 3);
  CHECK_THAT(region_names(mesh),
             Catch::Contains(std::vector<std::string>{"Upper", "Far", "One.Steel, cast"}));
  CHECK(size_of_group(mesh, "Feet") == Approx(4));
  CHECK(size_of_group(deck(part + "*Instance, name=One, part=Block\n*End Instance\n"), "Foot") == Approx(2));
}

TEST_CASE("Nodes follow a local system of coordinates") {
  const Mesh mesh = deck("*System\n5, 0, 0, 5, 1, 0\n5, 0, 1\n" + brick);
  CHECK(mesh.nodes.rowwise().maxCoeff().isApprox(Vector{{8, 1, 2}}));
}

TEST_CASE("Plane, axisymmetric and shell elements have edges") {
  const auto plate = [](const std::string& type, const std::string& side) {
    return deck("*Node\n1,0,0\n2,3,0\n3,3,1\n4,0,1\n*Element, type=" + type +
                ", elset=E\n1,1,2,3,4,5,6,7,8\n" + "*Surface, name=S\nE, " + side +
                "\n*Element, type=T3D3, elset=Base\n2,1,5,2\n");
  };
  CHECK(size_of_group(plate("CPS8R", "S2"), "S") == 1);
  CHECK(size_of_group(plate("DS8", "E3"), "S") == 3);
  CHECK(size_of_group(plate("S8R", "S4"), "S") == 1);
  CHECK(size_of_group(plate("S8R", "S4"), "Base") == 3);
  CHECK(region_names(plate("S8R", "SPOS")).back() == "S");
  CHECK(plate("DCAX8", "S1").axisymmetric);
  CHECK_FALSE(plate("DC2D8", "S1").axisymmetric);
}

TEST_CASE("Files are included only from the mesh's own folder") {
  const Scratch scratch;
  std::filesystem::create_directory(scratch / "job");
  const auto outside = scratch.write("outside.inp", brick);
  std::filesystem::create_symlink(outside, scratch / "job/link.inp");
  scratch.write("job/brick.inp", brick);
  scratch.write("job/bad.inp", "*Node\n1, zero\n");
  const auto including = [&](const std::string& name) {
    std::vector<std::string> notes;
    return read_mesh(scratch.write("job/m.inp", "** the job\n*Include, input=" + name + "\n"), notes);
  };
  CHECK(including("brick.inp").cell_count() == 6);
  for (const std::string name : {"../outside.inp", "link.inp", outside.c_str()})
    CHECK_REFUSED(including(name), "lies outside the folder");
  CHECK_REFUSED(including("absent.inp"), "m.inp:2: \"absent.inp\" is missing");
  CHECK_REFUSED(including("m.inp"), "without end");
  CHECK_REFUSED(including("bad.inp"), "bad.inp:2: \"zero\" is no number");
}

TEST_CASE("What cannot be followed in a deck is refused with its line") {
  CHECK_REFUSED(deck(brick + "*Ngen\n1, 4\n"), "m.inp:15: *ngen generates");
  CHECK_REFUSED(deck(brick + "*Element, type=U1\n"), "m.inp:15: the mesh holds elements of type \"U1\"");
  CHECK_REFUSED(deck(brick + "*Elset, elset=A\nB\n"), "m.inp:15: the file defines no set \"B\"");
  CHECK_REFUSED(deck(brick + "8, 1, 2\n"), "m.inp:15: this element lacks some nodes");
  CHECK_REFUSED(deck(brick + "*Element, type=C3D4\n8, 1, 2, 3, 99\n"), "the node 99");
  CHECK_REFUSED(deck("*Instance, name=A, part=B\n"), "no part \"B\"");
  CHECK_REFUSED(deck("*Heading\n"), "holds no cells");
}

namespace {

/// Four lines along x, with the labels 1 to 4.
const std::string rod = "*NODE\n1,0\n2,1\n3,2\n4,3\n5,4\n*ELEMENT,TYPE=DC1D2\n1,1,2\n2,2,3\n3,3,4\n4,4,5\n";

std::vector<int> get_region_cells(const Mesh& mesh, const std::string& name) {
  const auto region = std::ranges::find(mesh.regions, name, &Region::name);
  REQUIRE(region != mesh.regions.end());
  return region->cells;
}

}  // namespace

TEST_CASE("A parameter's name may be abbreviated") {
  CHECK(get_region_cells(deck(rod + "*ELSET, ELS=A, GEN\n1, 3, 1\n"), "A") == std::vector{0, 1, 2});
}

TEST_CASE("A nested set is copied as it is when its line is read") {
  const Mesh mesh =
      deck(rod + "*ELSET,ELSET=A\n1\n*ELSET,ELSET=B\nA\n*ELSET,ELSET=A\n2,3\n*ELSET,ELSET=B\nB,4\n");
  CHECK(get_region_cells(mesh, "A") == std::vector{0, 1, 2});
  CHECK(get_region_cells(mesh, "B") == std::vector{0, 3});
}

TEST_CASE("meshio's quadrilaterals are not axisymmetric, whatever their type says") {
  const std::string square = "*NODE\n1,0,0\n2,1,0\n3,1,1\n4,0,1\n*ELEMENT, TYPE=CAX4P\n1,1,2,3,4\n";
  CHECK(deck(square).axisymmetric);
  CHECK_FALSE(
      deck("*HEADING\nAbaqus DataFile Version 6.14\nwritten by meshio v5.3.5\n" + square).axisymmetric);
}

TEST_CASE("An Ansys archive is named as such") {
  CHECK_REFUSED(deck("/batch\n/prep7\nnblock,3,,1\n(1i9,3e20.9e3)\n1 0 0 0\n"),
                "APDL archive (NBLOCK, EBLOCK)");
}
