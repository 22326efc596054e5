#include "gmsh_elements.h"

namespace sourcefit {
namespace {

struct GmshFamily {
  Shape shape;
  int edges;
  std::vector<int> complete;  ///< the codes by order, from 1
  std::vector<int> on_edges;  ///< of those with nodes on their edges only, from order 2; 0 if it is complete
};

int complete_node_count(Shape shape, int order) {
  const int n = order + 1;
  const int triangular = n * (n + 1) / 2;
  return std::array{
      1,        n, triangular, n * n, triangular * (n + 2) / 3, triangular * (2 * n + 1) / 3, triangular * n,
      n * n * n}[static_cast<int>(shape)];
}

std::vector<std::optional<GmshElement>> elements_by_code() {
  using enum Shape;
  const std::vector<GmshFamily> families{
      {point, 0, {15}, {}},
      {line, 1, {1, 8, 26, 27, 28, 62, 63, 64, 65, 66}, {}},
      {triangle, 3, {2, 9, 21, 23, 25, 42, 43, 44, 45, 46}, {0, 20, 22, 24, 52, 53, 54, 55, 56}},
      {quadrilateral, 4, {3, 10, 36, 37, 38, 47, 48, 49, 50, 51}, {16, 39, 40, 41, 57, 58, 59, 60, 61}},
      {tetrahedron, 6, {4, 11, 29, 30, 31, 71, 72, 73, 74, 75}, {0, 137, 32, 33, 79, 80, 81, 82, 83}},
      {pyramid, 8, {7, 14, 118, 119, 120, 121, 122, 123, 124}, {19, 125, 126, 127, 128, 129, 130, 131}},
      {prism, 9, {6, 13, 90, 91, 106, 107, 108, 109, 110}, {18, 111, 112, 113, 114, 115, 116, 117}},
      {hexahedron, 12, {5, 12, 92, 93, 94, 95, 96, 97, 98}, {17, 99, 100, 101, 102, 103, 104, 105}}};
  std::vector<std::optional<GmshElement>> elements(138);
  for (const auto& [shape, edges, complete, on_edges] : families) {
    for (int order = 1; const int code : complete)
      elements[code] = {shape, complete_node_count(shape, order++)};
    for (int per_edge = 1; const int code : on_edges)
      elements[code] = {shape, corner_count(shape) + edges * per_edge++};
  }
  elements[0].reset();
  return elements;
}

}  // namespace

std::optional<GmshElement> gmsh_element(int code) {
  static const auto elements = elements_by_code();
  return code >= 0 && code < std::ssize(elements) ? elements[code] : std::nullopt;
}

}  // namespace sourcefit
