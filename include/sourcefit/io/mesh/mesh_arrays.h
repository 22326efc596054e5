#pragma once

#include <map>
#include <string>
#include <vector>

#include "sourcefit/mesh/mesh.h"

namespace sourcefit {

/// A mesh that a program holds in memory. Each node, cell or value of a field is a column.
struct MeshArrays {
  /// Cells of one shape, which their dimension and their number of corners tell. The corners are in VTK's
  /// order.
  struct Block {
    int dimension = 0;
    Eigen::Matrix<Index, Eigen::Dynamic, Eigen::Dynamic> corners;
  };
  /// Cells of any dimension, counted through all blocks: a region, a boundary group, or both.
  struct Set {
    std::string name;
    int number = 0;
    std::vector<Index> cells;
  };

  Points nodes;
  std::vector<Block> blocks;
  std::vector<Set> sets = {};
  std::map<std::string, Matrix> cell_fields = {};
  std::map<std::string, Matrix> point_fields = {};
};

/// Checks and finishes the mesh as read_mesh does a file's. Messages call it by the name.
Mesh make_mesh(const MeshArrays& arrays, const std::string& name, std::vector<std::string>& notes);

}  // namespace sourcefit
