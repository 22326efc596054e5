#include "abaqus_elements.h"

#include <algorithm>
#include <charconv>
#include <map>

#include "sourcefit/base/text.h"

namespace sourcefit {
namespace {

using Words = std::vector<std::string_view>;

/// A type's name is a family's prefix, a number, and letters that do not concern its shape.
struct Family {
  Words prefixes;
  std::map<int, std::pair<Shape, int>> by_number;  ///< the shape and its nodes
  bool is_shell = false;
  bool is_axisymmetric = false;
};

std::vector<Family> families() {
  using enum Shape;
  const auto by_nodes = [](std::initializer_list<std::pair<Shape, int>> kinds) {
    std::map<int, std::pair<Shape, int>> by_number;
    for (const auto& kind : kinds) by_number[kind.second] = kind;
    return by_number;
  };
  const auto solids = by_nodes({{tetrahedron, 4},
                                {tetrahedron, 10},
                                {pyramid, 5},
                                {pyramid, 13},
                                {prism, 6},
                                {prism, 15},
                                {hexahedron, 8},
                                {hexahedron, 20},
                                {hexahedron, 27}});
  const auto sheets =
      by_nodes({{triangle, 3}, {triangle, 6}, {quadrilateral, 4}, {quadrilateral, 8}, {quadrilateral, 9}});
  return {
      {{"c3d", "dc3d", "dcc3d", "ac3d", "f3d", "q3d", "ec3d", "emc3d", "coh3d", "gk3d", "sc", "css"}, solids},
      {{"cps", "cpe", "cpeg", "dc2d", "dcc2d", "ac2d", "emc2d", "coh2d", "warp2d"}, sheets},
      {{"cax", "cgax", "dcax", "dccax", "acax", "cohax"}, sheets, false, true},
      {{"s", "ds", "us", "m3d", "sfm3d", "r3d"}, sheets, true},
      {{"stri"}, {{3, {triangle, 3}}, {35, {triangle, 3}}, {65, {triangle, 6}}}, true},
      {{"t2d", "t3d", "dc1d", "dcc1d", "ac1d", "r2d", "rb2d", "rb3d", "rax"},
       by_nodes({{line, 2}, {line, 3}})},
      // These are numbered by their order.
      {{"b2", "b3", "pipe2", "pipe3", "sax", "dsax", "max"},
       {{1, {line, 2}}, {2, {line, 3}}, {3, {line, 2}}}}};
}

}  // namespace

std::optional<AbaqusElement> abaqus_element(const std::string& type) {
  const std::string name = lower_case(type);
  for (const Family& family : families()) {
    for (const std::string_view prefix : family.prefixes) {
      if (!name.starts_with(prefix)) continue;
      int number = 0;
      std::from_chars(name.data() + prefix.size(), name.data() + name.size(), number);
      if (const auto kind = family.by_number.find(number); kind != family.by_number.end())
        return AbaqusElement{kind->second.first, kind->second.second, family.is_shell,
                             family.is_axisymmetric};
    }
  }
  const Words roomless{"mass", "rotaryi", "heatcap", "spring", "dashpot",
                       "gap",  "dgap",    "conn",    "dcoup",  "joint"};
  const auto begins_name = [&](std::string_view prefix) { return name.starts_with(prefix); };
  if (name == "d" || std::ranges::any_of(roomless, begins_name)) return AbaqusElement();
  return std::nullopt;
}

}  // namespace sourcefit
