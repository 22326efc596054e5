#pragma once

#include <fmt/format.h>

#include "sourcefit/io/mesh/mesh_file.h"
#include "support/scratch.h"

namespace sourcefit::testing {

inline Mesh read_text(const std::string& name, const std::string& text) {
  std::vector<std::string> notes;
  return read_mesh(Scratch().write(name, text), notes);
}

/// Nodes and elements that a test collects, and then writes in either format.
struct MeshText {
  struct Element {
    int type;  ///< in the codes of the format
    std::vector<int> nodes;
    int group = 0;
  };

  int add_node(const Eigen::Vector3d& position) {
    nodes.push_back(position);
    return static_cast<int>(nodes.size()) - 1;
  }

  /// With nodes of its own.
  void add_element(int type, const std::vector<Eigen::Vector3d>& positions, int group = 0) {
    Element& element = elements.emplace_back(Element{type, {}, group});
    for (const Eigen::Vector3d& position : positions) element.nodes.push_back(add_node(position));
  }

  void add_mesh(const Mesh& mesh, int type, int group = 0) {
    const int first = static_cast<int>(nodes.size());
    for (const auto& node : mesh.nodes.colwise()) nodes.emplace_back(0, 0, 0).head(node.size()) = node;
    for (const auto& cell : mesh.cells.colwise()) {
      Element& element = elements.emplace_back(Element{type, {}, group});
      for (const int node : cell) element.nodes.push_back(first + node);
    }
  }

  std::string gmsh() const {
    std::string text = fmt::format("$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n{}\n", nodes.size());
    for (int tag = 0; const auto& node : nodes)
      text += fmt::format("{} {} {} {}\n", ++tag, node[0], node[1], node[2]);
    text += fmt::format("$EndNodes\n$Elements\n{}\n", elements.size());
    for (int tag = 0; const Element& element : elements) {
      text += fmt::format("{} {} 1 {}", ++tag, element.type, element.group);
      for (const int node : element.nodes) text += fmt::format(" {}", node + 1);
      text += '\n';
    }
    return text + "$EndElements\n";
  }

  /// The groups go into a cell array with the given attributes, each followed by the other components.
  std::string vtu(const std::string& attributes = "Name='none'", const std::string& others = "") const {
    std::string points, connectivity, offsets, types, groups;
    for (const auto& node : nodes) points += fmt::format("{} {} {} ", node[0], node[1], node[2]);
    for (std::size_t offset = 0; const Element& element : elements) {
      connectivity += fmt::format("{} ", fmt::join(element.nodes, " "));
      offsets += fmt::format("{} ", offset += element.nodes.size());
      types += fmt::format("{} ", element.type);
      groups += fmt::format("{} {} ", element.group, others);
    }
    const auto array = [](const std::string& head, const std::string& values) {
      return fmt::format("<DataArray format='ascii' {}>{}</DataArray>", head, values);
    };
    return fmt::format(
        "<VTKFile type='UnstructuredGrid'><UnstructuredGrid><Piece NumberOfPoints='{}' NumberOfCells='{}'>"
        "<Points>{}</Points><Cells>{}{}{}</Cells><CellData>{}</CellData></Piece></UnstructuredGrid></"
        "VTKFile>",
        nodes.size(), elements.size(), array("type='Float64' NumberOfComponents='3'", points),
        array("type='Int32' Name='connectivity'", connectivity),
        array("type='Int32' Name='offsets'", offsets), array("type='UInt8' Name='types'", types),
        array((attributes.find("type=") == std::string::npos ? "type='Int32' " : "") + attributes, groups));
  }

  std::vector<Eigen::Vector3d> nodes;
  std::vector<Element> elements;
};

/// The total length or area of a group of facets.
inline double size_of_group(const Mesh& mesh, const std::string& name) {
  for (const FacetGroup& group : mesh.facet_groups) {
    if (group.name != name && std::to_string(group.number) != name) continue;
    double size = 0;
    for (const auto& facet : group.facets.colwise()) {
      const Matrix edges =
          mesh.nodes(Eigen::all, facet.tail(facet.size() - 1)).colwise() - mesh.nodes.col(facet[0]);
      const Matrix metric = edges.transpose() * edges;
      size += edges.cols() == 1 ? edges.norm()
                                : std::sqrt(metric(0, 0) * metric(1, 1) - metric(0, 1) * metric(0, 1)) / 2;
    }
    return size;
  }
  return 0;
}

}  // namespace sourcefit::testing
