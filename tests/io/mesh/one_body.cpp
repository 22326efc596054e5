#include <Eigen/Geometry>
#include <numbers>

#include "mesh_text.h"
#include "support/surfaces.h"

using namespace sourcefit;
using namespace sourcefit::testing;

namespace {

/// A box of side 1 across, from one x to another.
Mesh slab(int dimension, double from, double to, double cell_size) {
  Vector lower = Vector::Zero(dimension);
  Vector upper = Vector::Ones(dimension);
  lower[0] = from;
  upper[0] = to;
  return box_mesh(lower, upper, cell_size);
}

Mesh read_together(const std::vector<Mesh>& parts) {
  MeshText text;
  for (const Mesh& part : parts) text.add_mesh(part, std::array{1, 2, 4}[part.dimension() - 1]);
  return read_text("m.msh", text.gmsh());
}

}  // namespace

TEST_CASE("Parts that meet node to node are one body, to within rounding") {
  const int dimension = GENERATE(1, 2, 3);
  Mesh right = slab(dimension, 0.3, 1, 0.1);
  right.nodes = right.nodes.cast<float>().cast<double>();
  const Mesh mesh = read_together({slab(dimension, 0, 0.3, 0.1), right});
  CHECK(find_pieces(mesh).count == 1);
  CHECK(mesh.node_count() == std::lround(std::pow(11, dimension)));
  CHECK(cell_measures(mesh).sum() == Approx(1));
}

TEST_CASE("A narrow gap and a thin layer stay") {
  const int dimension = GENERATE(1, 2, 3);
  CHECK(find_pieces(read_together({slab(dimension, 0, 0.5, 0.25), slab(dimension, 0.5001, 1, 0.25)})).count ==
        2);
  const Mesh layered = read_together({slab(dimension, 0, 1e-7, 0.25), slab(dimension, 1e-7, 1, 0.25)});
  CHECK(layered.node_count() == 6 * std::lround(std::pow(5, dimension - 1)));
}

TEST_CASE("Overlaps, hanging nodes and unmatched seams are refused with their place") {
  const int dimension = GENERATE(2, 3);
  const Mesh left = slab(dimension, 0, 0.5, 0.25);
  CHECK_REFUSED(read_together({left, slab(dimension, 0.5, 1, 0.125)}), "m.msh: cells touch at (0.5, ");
  CHECK_REFUSED(read_together({left, slab(dimension, 0.5, 1, 0.2)}), "cells touch at (0.5, ");
  CHECK_REFUSED(read_together({left, slab(dimension, 0.4, 1, 0.2)}), "cells overlap at");
  CHECK_REFUSED(read_together({slab(1, 0, 0.5, 0.25), slab(1, 0.4, 1, 0.2)}), "cells overlap at");

  Mesh inside = left;
  inside.nodes = 0.1 * inside.nodes.array() + 0.11;
  CHECK_REFUSED(read_together({left, inside}), "cells overlap at");
  Mesh mirrored = left;  // the same nodes, with other diagonals
  mirrored.nodes.row(1) = 1 - left.nodes.row(1).array();
  CHECK_REFUSED(read_together({left, mirrored}), "cells overlap at");
}

TEST_CASE("A cell that is turned inside out is refused") {
  Mesh mesh = slab(2, 0, 1, 0.25);
  mesh.nodes(0, 12) += 0.4;
  CHECK_REFUSED(read_together({mesh}), "cells overlap at");
}

TEST_CASE("Ghost cells are dropped") {
  MeshText text;
  text.add_mesh(slab(2, 0, 0.5, 0.25), 5);
  text.add_mesh(slab(2, 0.5, 0.75, 0.125), 5, 1);
  text.add_mesh(slab(2, 0.5, 1, 0.25), 5);
  const Mesh mesh = read_text("m.vtu", text.vtu("type='UInt8' Name='vtkGhostType'"));
  CHECK(mesh.cell_count() == 32);
  CHECK(find_pieces(mesh).count == 1);
}

TEST_CASE("Loose cells of higher order are joined") {
  MeshText text;
  for (const double x : {0, 1}) {
    text.add_element(28, {{x, 0, 0},
                          {x + 1, 0, 0},
                          {x + 1, 1, 0},
                          {x, 1, 0},
                          {x + 0.5, 0, 0},
                          {x + 1, 0.5, 0},
                          {x + 0.5, 1, 0},
                          {x, 0.5, 0},
                          {x + 0.5, 0.5, 0}});
  }
  CHECK(read_text("m.vtu", text.vtu()).node_count() == 6);
}

TEST_CASE("Surfaces load in any plane and with any turn of their cells") {
  Mesh sheet = folded_sheet();
  for (Index cell = 0; cell < sheet.cell_count(); cell += 3)
    std::swap(sheet.cells(0, cell), sheet.cells(1, cell));
  const Mesh folded = read_together({sheet});
  CHECK(folded.dimension() == 2);
  CHECK(folded.space_dimension() == 3);
  CHECK(cell_measures(folded).sum() == Approx(0.0164));

  MeshText wall;
  wall.add_element(3, {{4, 7, 0}, {1, 7, 1}, {0, 7, 4}, {0, 7, 0}});
  CHECK(cell_measures(read_text("m.msh", wall.gmsh())).sum() == Approx(4));

  std::vector<std::string> notes;
  MeshText ball;
  ball.add_mesh(sphere(2), 2);
  read_mesh(Scratch().write("m.msh", ball.gmsh()), notes);
  CHECK_THAT(notes.at(0), Catch::Contains("closed surface"));
}

TEST_CASE("Tubes that meet with different nodes are refused, and a gap between them is not") {
  const auto tube = [](int sides, double from) {
    Mesh mesh = box_mesh(Vector{{0, from}}, Vector{{6, from + 1}}, 6.0 / sides);
    mesh.nodes.conservativeResize(3, Eigen::NoChange);
    for (auto node : mesh.nodes.colwise()) {
      const double angle = node[0] * std::numbers::pi / 3;
      node = Eigen::Vector3d(std::cos(angle), node[1], std::sin(angle));
    }
    return mesh;
  };
  CHECK(find_pieces(read_together({tube(12, 0), tube(12, 1)})).count == 1);
  CHECK(find_pieces(read_together({tube(12, 0), tube(12, 1.01)})).count == 2);
  for (const int sides : {13, 24})
    CHECK_REFUSED(read_together({tube(12, 0), tube(sides, 1)}), "cells touch at");
}

TEST_CASE("Surfaces that branch or have one side are refused") {
  MeshText rib;
  for (const Eigen::Vector3d& tip : {Eigen::Vector3d(0, 1, 0), {0, -1, 0}, {0, 0, 1}})
    rib.add_element(2, {{0, 0, 0}, {1, 0, 0}, tip});
  CHECK_REFUSED(read_text("m.msh", rib.gmsh()), "three sheets of the surface meet at (0.5, 0, 0)");

  const auto on_strip = [](int step, double across) -> Eigen::Vector3d {
    const double angle = step * std::numbers::pi / 10;
    return Eigen::AngleAxisd(angle, Eigen::Vector3d::UnitZ()) *
           Eigen::Vector3d(3 + across * std::cos(angle / 2), 0, across * std::sin(angle / 2));
  };
  MeshText strip;
  for (int k = 0; k < 20; ++k)
    strip.add_element(3, {on_strip(k, -1), on_strip(k + 1, -1), on_strip(k + 1, 1), on_strip(k, 1)});
  CHECK_REFUSED(read_text("m.msh", strip.gmsh()), "only one side");
}
