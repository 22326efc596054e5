#include "sourcefit/io/mesh/mesh_file.h"

#include <fmt/format.h>

#include <algorithm>

#include "raw_mesh.h"
#include "sourcefit/base/error.h"
#include "sourcefit/base/extent.h"
#include "sourcefit/base/text.h"

namespace sourcefit {
namespace {

struct Format {
  const char* extension;
  RawMesh (*read)(const std::filesystem::path&);
};

constexpr std::array<Format, 4> formats{
    {{".inp", read_abaqus}, {".msh", read_gmsh}, {".vtu", read_vtu}, {".vtk", read_legacy_vtk}}};

/// Coordinates that never vary are dropped, from the last one on, down to the dimension of the cells.
void place_nodes(const RawMesh& raw, const std::vector<int>& used, int dimension, Mesh& mesh) {
  const Eigen::Matrix3Xd nodes = raw.positions()(Eigen::all, used);
  const Eigen::Vector3d extent = extent_of(nodes);
  int kept = 3;
  for (; kept > dimension && extent[kept - 1] <= 1e-6 * extent.maxCoeff(); --kept)
    mesh.unused_coordinates[kept - 1] = nodes(kept - 1, 0);
  if (dimension == 1 && kept > 1) {
    throw InputError(
        "{}: the mesh is a curve that does not run along x. Turn it, or save the cells of the surface: Gmsh "
        "saves only those in physical groups.",
        raw.file);
  }
  mesh.nodes = nodes.topRows(kept);
}

/// The simplices that a group's elements became.
std::vector<int> simplices_of(const RawMesh::Group& group, const Simplices& simplices) {
  std::vector<int> found;
  for (const int element : group.elements) {
    for (int k = simplices.starts[element]; k < simplices.starts[element + 1]; ++k) found.push_back(k);
  }
  return found;
}

void add_cells(const RawMesh& raw, const Simplices& simplices, const std::vector<int>& node_index,
               Mesh& mesh) {
  // Gmsh 2.2 repeats an element for each group that holds it.
  std::vector<int> cell_of = first_occurrences(simplices.corners);
  std::vector<int> kept;
  std::vector<int> element_of_cell;
  std::vector<std::pair<int, int>> copies;  // a cell, and a later element that repeats it
  for (int element = 0; element < std::ssize(raw.shapes); ++element) {
    for (int k = simplices.starts[element]; k < simplices.starts[element + 1]; ++k) {
      const bool is_first = cell_of[k] == k;
      cell_of[k] = is_first ? static_cast<int>(kept.size()) : cell_of[cell_of[k]];
      if (!is_first) copies.emplace_back(cell_of[k], element);
      if (!is_first) continue;
      kept.push_back(k);
      element_of_cell.push_back(element);
    }
  }
  mesh.cells = simplices.corners(Eigen::all, kept);
  for (int& node : mesh.cells.reshaped()) node = node_index[node];
  orient_cells(mesh);

  for (const auto& [name, values] : raw.element_fields) {
    Matrix& field = mesh.cell_fields[name] = values(Eigen::all, element_of_cell);
    // A field may be keyed to any one of the copies.
    for (const auto& [cell, element] : copies)
      if (field.col(cell).hasNaN()) field.col(cell) = values.col(element);
  }
  for (const auto& [key, group] : raw.groups) {
    std::vector<int> cells = simplices_of(group, simplices);
    if (cells.empty()) continue;
    for (int& cell : cells) cell = cell_of[cell];
    if (!std::ranges::is_sorted(cells)) std::ranges::sort(cells);
    cells.erase(std::unique(cells.begin(), cells.end()), cells.end());
    mesh.regions.push_back({group.name, key.second, std::move(cells)});
  }
}

void add_facet_groups(const RawMesh& raw, Simplices facets, const std::vector<int>& node_index, Mesh& mesh) {
  for (int& node : facets.corners.reshaped()) node = node_index[node];
  for (const auto& [key, group] : raw.groups) {
    std::vector<int> members = simplices_of(group, facets);
    std::erase_if(members, [&](int facet) { return facets.corners.col(facet).minCoeff() < 0; });
    if (!members.empty())
      mesh.facet_groups.push_back({group.name, key.second, facets.corners(Eigen::all, members)});
  }
}

void check_content(const RawMesh& raw) {
  if (raw.dimension() == 0)
    throw InputError(
        "{}: the file holds no cells with a length, an area or a volume. It may be cut short; save it again.",
        raw.file);
  check_mesh_size(raw.file, std::ssize(raw.nodes));
  if (!(raw.positions().array().abs() < 1e50).all())
    throw InputError("{}: a node's coordinate is not a finite number. Save the mesh again.", raw.file);
}

void note_splitting(const RawMesh& raw, std::vector<std::string>& notes) {
  const int dimension = raw.dimension();
  std::vector<std::string> kinds;
  for (const auto& [shape, name] : {std::pair{Shape::quadrilateral, "quadrilaterals"},
                                    {Shape::hexahedron, "hexahedra"},
                                    {Shape::prism, "prisms"},
                                    {Shape::pyramid, "pyramids"}}) {
    if (dimension_of(shape) == dimension && std::ranges::count(raw.shapes, shape) > 0)
      kinds.emplace_back(name);
  }
  if (kinds.empty()) return;
  notes.push_back(fmt::format("{}: split the {} into {}.", raw.file, fmt::join(kinds, " and "),
                              dimension == 2 ? "triangles" : "tetrahedra"));
}

}  // namespace

std::vector<int> used_nodes(const RawMesh& raw, int dimension) {
  std::vector<bool> is_used(raw.nodes.size());
  raw.for_each_element([&](Shape shape, std::span<const int> corners) {
    if (dimension_of(shape) < dimension) return;
    for (const int node : corners) is_used[node] = true;
  });
  std::vector<int> used;
  for (int node = 0; node < std::ssize(is_used); ++node) {
    if (is_used[node]) used.push_back(node);
  }
  return used;
}

void check_mesh_size(const std::string& file, std::int64_t count) {
  if (count > cell_limit) {
    throw InputError("{}: the mesh has {} cells or nodes, and the limit is {}. Use a coarser one.", file,
                     count, cell_limit);
  }
}

void refuse_cells(const std::string& file, const std::string& kind) {
  throw InputError(
      "{}: the mesh holds {}, which are not supported. Mesh it with lines, triangles, quadrilaterals, "
      "tetrahedra, pyramids, prisms or hexahedra.",
      file, kind);
}

Mesh finish_mesh(const RawMesh& raw) {
  const int dimension = raw.dimension();
  const std::vector<int> used = used_nodes(raw, dimension);
  std::vector<int> node_index(raw.nodes.size(), -1);
  for (int node = 0; node < std::ssize(used); ++node) node_index[used[node]] = node;
  Mesh mesh;
  place_nodes(raw, used, dimension, mesh);
  for (const auto& [name, values] : raw.node_fields) mesh.point_fields[name] = values(Eigen::all, used);
  const std::vector<int> ranks = splitting_ranks(raw);
  add_cells(raw, split_elements(raw, dimension, ranks), node_index, mesh);
  add_facet_groups(raw, split_elements(raw, dimension - 1, ranks), node_index, mesh);
  mesh.axisymmetric = raw.axisymmetric;
  return mesh;
}

Mesh make_mesh(RawMesh raw, std::vector<std::string>& notes) {
  check_content(raw);
  join_nodes(raw);
  notes.insert(notes.end(), raw.notes.begin(), raw.notes.end());
  note_splitting(raw, notes);
  const std::string file = raw.file;
  Mesh mesh = finish_mesh(std::exchange(raw, {}));
  check_conforming(mesh, file);
  if (is_surface(mesh) && find_boundary(mesh).cells.empty()) {
    notes.push_back(
        file +
        ": the mesh is a closed surface, and is taken as a thin shell. If you meant the solid, save "
        "the cells of its volume too.");
  }
  return mesh;
}

Mesh read_mesh(const std::filesystem::path& file, std::vector<std::string>& notes) {
  for (const Format& format : formats) {
    if (lower_case(file.extension().string()) == format.extension) return make_mesh(format.read(file), notes);
  }
  throw InputError(
      "{}: a mesh file ends in .msh, .inp, .vtu or .vtk. Mesh or convert it with Gmsh or meshio.",
      file.string());
}

}  // namespace sourcefit
