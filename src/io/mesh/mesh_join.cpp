#include <fmt/format.h>

#include "raw_mesh.h"
#include "sourcefit/base/error.h"
#include "sourcefit/base/text.h"
#include "sourcefit/mesh/conformity.h"

namespace sourcefit {
namespace {

/// The distance from each node to the nearest other corner of its cells; infinite if it has no cell.
Vector node_spacing(const RawMesh& raw, int dimension) {
  const auto positions = raw.positions();
  Eigen::ArrayXd squares = Eigen::ArrayXd::Constant(positions.cols(), HUGE_VAL);
  raw.for_each_element([&](Shape shape, std::span<const int> corners) {
    if (dimension_of(shape) < std::max(dimension - 1, 1)) return;
    double size = 0;
    for (const int node : corners)
      size = std::max(size, (positions.col(node) - positions.col(corners[0])).squaredNorm());
    for (std::size_t k = 1; k < corners.size(); ++k) {
      for (const int other : corners.first(k)) {
        const double square = (positions.col(corners[k]) - positions.col(other)).squaredNorm();
        if (square <= 1e-22 * size)
          continue;  // an edge that has collapsed, as on the axis of a revolved mesh
        for (const int node : {corners[k], other}) squares[node] = std::min(squares[node], square);
      }
    }
  });
  return squares.sqrt();
}

}  // namespace

void join_nodes(RawMesh& raw) {
  const int dimension = raw.dimension();
  const std::vector<int> used = used_nodes(raw, dimension - 1);
  const std::vector<int> first =
      coincident_points(raw.positions()(Eigen::all, used), node_spacing(raw, dimension)(used));
  std::vector<int> joined_to(raw.nodes.size(), -1);
  std::vector<int> joined;
  for (int k = 0; k < std::ssize(used); ++k) {
    if (first[k] == k) continue;
    joined_to[used[k]] = used[first[k]];
    joined.push_back(used[k]);
  }
  if (joined.empty()) return;
  for (int& corner : raw.corners) corner = joined_to[corner] < 0 ? corner : joined_to[corner];
  raw.notes.push_back(fmt::format("{}: joined {} node{} to others at the same place, the first at {}.",
                                  raw.file, joined.size(), joined.size() == 1 ? "" : "s",
                                  point_text(raw.positions().col(joined.front()))));
}

void check_conforming(const Mesh& mesh, const std::string& file) {
  const std::optional<Flaw> flaw = find_flaw(mesh);
  if (!flaw) return;
  constexpr const char* one_body =
      "Mesh the parts as one body; in Gmsh, apply BooleanFragments or Coherence to them first.";
  const std::string place = point_text(flaw->place);
  switch (flaw->kind) {
    case Flaw::Kind::overlap:
      throw InputError("{}: cells overlap at {}. {}", file, place, one_body);
    case Flaw::Kind::seam:
      throw InputError(
          "{}: cells touch at {} without sharing a side, so nothing would flow there: it is a hanging node, "
          "or "
          "a seam between meshes that do not match. {}",
          file, place, one_body);
    case Flaw::Kind::junction:
      throw InputError(
          "{}: three sheets of the surface meet at {}. Remove the rib or wall there, or mesh the part as a "
          "solid. If it is one, save its volume: Gmsh saves only the cells of physical groups.",
          file, place);
    case Flaw::Kind::one_sided:
      throw InputError(
          "{}: the surface has only one side, as a Moebius strip has; see {}. Cut it open there.", file,
          place);
  }
}

}  // namespace sourcefit
