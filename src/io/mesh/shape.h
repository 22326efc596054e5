#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace sourcefit {

/// In order of dimension. Gmsh, VTK and Abaqus list the corners alike, but for orientation.
enum class Shape : std::uint8_t {
  point,
  line,
  triangle,
  quadrilateral,
  tetrahedron,
  pyramid,
  prism,
  hexahedron
};

constexpr int dimension_of(Shape shape) {
  return std::array{0, 1, 2, 2, 3, 3, 3, 3}[static_cast<int>(shape)];
}
constexpr int corner_count(Shape shape) {
  return std::array{1, 2, 3, 4, 4, 5, 6, 8}[static_cast<int>(shape)];
}
constexpr bool is_simplex(Shape shape) { return corner_count(shape) == dimension_of(shape) + 1; }

/// The corners of each side, all in one sense of rotation, and in the order in which Abaqus numbers them.
inline const std::vector<std::vector<int>>& sides_of(Shape shape) {
  static const std::array<std::vector<std::vector<int>>, 8> sides{{
      {},
      {{0}, {1}},
      {{0, 1}, {1, 2}, {2, 0}},
      {{0, 1}, {1, 2}, {2, 3}, {3, 0}},
      {{0, 1, 2}, {0, 3, 1}, {1, 3, 2}, {2, 3, 0}},
      {{0, 1, 2, 3}, {0, 4, 1}, {1, 4, 2}, {2, 4, 3}, {3, 4, 0}},
      {{0, 1, 2}, {3, 5, 4}, {0, 3, 4, 1}, {1, 4, 5, 2}, {2, 5, 3, 0}},
      {{0, 1, 2, 3}, {4, 7, 6, 5}, {0, 4, 5, 1}, {1, 5, 6, 2}, {2, 6, 7, 3}, {3, 7, 4, 0}},
  }};
  return sides[static_cast<int>(shape)];
}

}  // namespace sourcefit
