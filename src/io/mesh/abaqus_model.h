#pragma once

#include <Eigen/Geometry>

#include "raw_mesh.h"
#include "tags.h"

namespace sourcefit {

/// Some nodes or elements, as one keyword lists them. Names are looked up once the whole file is read, and
/// stand for the members that their sets had at this keyword.
struct AbaqusMembers {
  struct Range {
    int first, last, step;
  };

  std::string place;     ///< file and line
  std::string instance;  ///< that holds them, if it is not the scope of the set
  std::vector<Range> labels = {};
  std::vector<std::string> names = {};  ///< of sets, or INSTANCE.SET, or INSTANCE.LABEL
  std::string side = {};  ///< as in "s2" in a surface; in a set of nodes, "all" if these are elements
  int sequence = 0;       ///< among all lists of the file
};

enum class SetKind { elements, element_surface, node_surface, nodes };

struct AbaqusSet {
  std::string name;  ///< as first written
  bool is_internal = false;
  std::vector<AbaqusMembers> members;
};

/// A part, an instance of one, or what stands outside both. Each has labels and names of its own.
struct AbaqusScope {
  std::string name;
  RawMesh mesh;  ///< its corners are labels
  Tags node_labels;
  Tags element_labels;
  std::vector<bool> is_shell;
  std::map<std::pair<SetKind, std::string>, AbaqusSet> sets;  ///< by name in lower case
  Eigen::Isometry3d placement = Eigen::Isometry3d::Identity();
  int first_node = 0;  ///< in the whole mesh
  int first_element = 0;
};

/// Adds the sets of the scopes, the outermost first, to the mesh that they make together. Sets of elements
/// become groups of these, and surfaces and sets of nodes become groups of new elements, on the sides.
void add_abaqus_groups(std::vector<AbaqusScope>& scopes, RawMesh& whole);

}  // namespace sourcefit
