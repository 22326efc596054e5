#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>

#include "shape.h"
#include "sourcefit/mesh/mesh.h"

namespace sourcefit {

/// A mesh as a file holds it: elements of any shape and dimension, in either orientation.
struct RawMesh {
  struct Group {
    std::string name;
    std::vector<int> elements;
  };

  std::string file;
  std::vector<std::array<double, 3>> nodes;
  std::vector<Shape> shapes;
  std::vector<int> corners;                     ///< of one element after another; valid node indices
  std::map<std::pair<int, int>, Group> groups;  ///< by dimension and number
  std::map<std::string, Matrix> element_fields;
  std::map<std::string, Matrix> node_fields;
  bool axisymmetric = false;
  std::vector<std::string> notes;  ///< what was done to it

  /// The highest of its elements.
  int dimension() const { return shapes.empty() ? 0 : dimension_of(std::ranges::max(shapes)); }

  Eigen::Map<const Eigen::Matrix3Xd> positions() const {
    return {nodes.front().data(), 3, std::ssize(nodes)};
  }

  /// Takes the corners from the front of the element's nodes.
  void add_element(Shape shape, std::span<const int> listed) {
    shapes.push_back(shape);
    corners.insert(corners.end(), listed.begin(), listed.begin() + corner_count(shape));
  }

  /// Calls visit(shape, corners) for each in turn.
  template <typename Visit>
  void for_each_element(const Visit& visit) const {
    for (std::span<const int> rest = corners; const Shape shape : shapes) {
      visit(shape, rest.first(corner_count(shape)));
      rest = rest.subspan(corner_count(shape));
    }
  }
};

RawMesh read_abaqus(const std::filesystem::path& file);
RawMesh read_gmsh(const std::filesystem::path& file);
RawMesh read_vtu(const std::filesystem::path& file);
RawMesh read_legacy_vtk(const std::filesystem::path& file);

/// Calls a reader or a mesher in a child process, and returns its nodes, elements, groups and fields; nothing
/// if it crashes or exceeds the timeout, of which 0 means none. VTK's readers write past their buffers on
/// some damaged files, and Gmsh changes the environment, the locale and the stack limit of its process.
std::optional<RawMesh> run_in_isolation(const std::string& file, unsigned timeout_seconds,
                                        const std::function<RawMesh()>& read);

/// Throws InputError if a file announces more nodes or elements than the limit allows.
void check_mesh_size(const std::string& file, std::int64_t count);

/// Throws InputError that names a kind of cell that cannot be used.
[[noreturn]] void refuse_cells(const std::string& file, const std::string& kind);

/// The elements of one dimension, as simplices.
struct Simplices {
  IndexMatrix corners;
  std::vector<int> starts;  ///< element k became the simplices from starts[k] up to starts[k + 1]
};

/// The place of each node in an order that decides how solids are split; empty if none is. It follows from
/// the positions alone, and keeps together the nodes that lie across thin layers. The top and the bottom of a
/// thin cell then get parallel diagonals, without which they would cut through each other if it is warped.
std::vector<int> splitting_ranks(const RawMesh& raw);

/// Splits elements so that neighbours agree on the faces they share. Throws InputError at a degenerate or
/// twisted cell, if `dimension` is that of the mesh.
Simplices split_elements(const RawMesh& raw, int dimension, const std::vector<int>& ranks);

/// The nodes of the elements of at least that dimension, in the file's order.
std::vector<int> used_nodes(const RawMesh& raw, int dimension);

/// Makes one node of those that lie at one place, as where parts or partitions meet.
void join_nodes(RawMesh& raw);

/// The cells of the highest dimension as simplices, with their groups and fields.
Mesh finish_mesh(const RawMesh& raw);

/// The same, once the content is checked and the nodes are joined. Adds to `notes` what was done.
Mesh make_mesh(RawMesh raw, std::vector<std::string>& notes);

/// Throws InputError, with the place and the remedy, unless the cells meet side to side.
void check_conforming(const Mesh& mesh, const std::string& file);

}  // namespace sourcefit
