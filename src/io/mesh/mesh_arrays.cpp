#include "sourcefit/io/mesh/mesh_arrays.h"

#include "raw_mesh.h"
#include "sourcefit/base/error.h"
#include "sourcefit/base/text.h"

namespace sourcefit {
namespace {

Shape shape_of(const MeshArrays::Block& block, const std::string& name) {
  for (int kind = 0; kind <= static_cast<int>(Shape::hexahedron); ++kind) {
    const auto shape = static_cast<Shape>(kind);
    if (dimension_of(shape) == block.dimension && corner_count(shape) == block.corners.rows()) return shape;
  }
  refuse_cells(name, fmt::format("cells of {} corners in {}D", block.corners.rows(), block.dimension));
}

void add_block(const MeshArrays::Block& block, RawMesh& raw) {
  check_mesh_size(raw.file, std::ssize(raw.shapes) + block.corners.cols());
  raw.shapes.insert(raw.shapes.end(), block.corners.cols(), shape_of(block, raw.file));
  for (const Index node : block.corners.reshaped()) {
    if (node < 0 || node >= std::ssize(raw.nodes)) {
      throw InputError("{}: a cell has the node {}, but there are {} nodes. Number them from 0.", raw.file,
                       node, raw.nodes.size());
    }
    raw.corners.push_back(static_cast<int>(node));
  }
}

void add_set(const MeshArrays::Set& set, RawMesh& raw) {
  for (const Index cell : set.cells) {
    if (cell < 0 || cell >= std::ssize(raw.shapes))
      throw InputError("{}: the set {} has a cell that does not exist. Number them from 0.", raw.file,
                       quote(set.name));
    RawMesh::Group& group = raw.groups[{dimension_of(raw.shapes[cell]), set.number}];
    group.name = set.name;
    group.elements.push_back(static_cast<int>(cell));
  }
}

std::map<std::string, Matrix> checked(std::map<std::string, Matrix> fields, std::size_t count,
                                      const std::string& file) {
  for (const auto& [name, values] : fields) {
    if (values.cols() != static_cast<Index>(count))
      throw InputError("{}: the field {} has {} values, and needs {}.", file, quote(name), values.cols(),
                       count);
  }
  return fields;
}

}  // namespace

Mesh make_mesh(const MeshArrays& arrays, const std::string& name, std::vector<std::string>& notes) {
  if (arrays.nodes.rows() < 1 || arrays.nodes.rows() > 3)
    throw InputError("{}: a node has {} coordinates. Give each a row of 1, 2 or 3.", name,
                     arrays.nodes.rows());
  check_mesh_size(name, arrays.nodes.cols());
  RawMesh raw;
  raw.file = name;
  for (const auto node : arrays.nodes.colwise()) std::ranges::copy(node, raw.nodes.emplace_back().begin());
  for (const MeshArrays::Block& block : arrays.blocks) add_block(block, raw);
  for (const MeshArrays::Set& set : arrays.sets) add_set(set, raw);
  raw.element_fields = checked(arrays.cell_fields, raw.shapes.size(), name);
  raw.node_fields = checked(arrays.point_fields, raw.nodes.size(), name);
  return make_mesh(std::move(raw), notes);
}

}  // namespace sourcefit
