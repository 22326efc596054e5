#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "sourcefit/base/types.h"

namespace sourcefit {

/// The most cells that a mesh may have, as read, generated or refined.
inline constexpr Index cell_limit = 50'000'000;

/// A set of cells. The name is empty where the file gives only a number. Regions may overlap.
struct Region {
  std::string name;
  int number = 0;
  std::vector<int> cells;
};

/// A set of facets, on the boundary or inside.
struct FacetGroup {
  std::string name;
  int number = 0;
  IndexMatrix facets;  ///< dimension × count node indices
};

/// Positively oriented lines, triangles or tetrahedra, with no unused node and no repeated cell.
struct Mesh {
  Points nodes;
  IndexMatrix cells;  ///< (dimension + 1) × count node indices
  std::vector<Region> regions;
  std::vector<FacetGroup> facet_groups;
  std::map<std::string, Matrix> cell_fields;   ///< components × cells
  std::map<std::string, Matrix> point_fields;  ///< components × nodes
  /// The constant values of the coordinates beyond the dimension, such as the z of a flat mesh.
  std::array<double, 3> unused_coordinates{};
  /// x is the radius, and integrals are over the full revolution about the y axis.
  bool axisymmetric = false;

  /// Of the cells.
  int dimension() const { return static_cast<int>(cells.rows()) - 1; }
  /// Of the nodes' positions: 3 for a surface in space, and otherwise that of the cells.
  int space_dimension() const { return static_cast<int>(nodes.rows()); }
  Index node_count() const { return nodes.cols(); }
  Index cell_count() const { return cells.cols(); }
};

/// The facets that belong to one cell only. Facet k is the side of cells[k] opposite its corner opposite[k].
struct Boundary {
  IndexMatrix facets;  ///< dimension × count node indices
  std::vector<int> cells;
  std::vector<int> opposite;
};

/// The connected pieces of a mesh, numbered from 0.
struct Pieces {
  int count = 0;
  std::vector<int> of_node;
};

/// Whether the cells are triangles in space.
inline bool is_surface(const Mesh& mesh) { return mesh.space_dimension() > mesh.dimension(); }

/// space dimension × cells.
Points cell_centres(const Mesh& mesh);

/// Length, area or volume of each cell.
Vector cell_measures(const Mesh& mesh);

/// Swaps two corners of each negatively oriented cell. On a surface, each cell is turned as its neighbours
/// are.
void orient_cells(Mesh& mesh);

/// Part k of simplex s consists of its corners parts.col(k), and has the index s·parts.cols() + k.
/// Returns, for every part, the lowest index of a part with the same set of nodes.
std::vector<int> first_occurrences(const IndexMatrix& simplices, const IndexMatrix& parts);

/// The same for whole simplices.
std::vector<int> first_occurrences(const IndexMatrix& simplices);

Boundary find_boundary(const Mesh& mesh);

Pieces find_pieces(const Mesh& mesh);

/// Splits each cell into 2^dimension at the midpoints of its edges, carrying groups and fields along.
/// Old nodes keep their indices; the children of cell k are k·2^dimension onwards.
Mesh refine(const Mesh& mesh);

/// A box in cells of about the given size, with facet groups left, right (x), bottom, top (y), front, back
/// (z).
Mesh box_mesh(const Vector& lower, const Vector& upper, double cell_size);

}  // namespace sourcefit
