#include "sourcefit/model/snapped.h"

#include <fmt/format.h>

namespace sourcefit {
namespace {

/// At each node of the boundary, the inverse of the distance beyond it at which the condition would have u
/// reach the stated value: transfer / a for an exchange, and without bound for a value.
Vector inverse_extrapolation_lengths(const Mesh& mesh, const Pde& pde) {
  Vector inverse = Vector::Zero(mesh.node_count());
  for (Index facet = 0; facet < pde.boundary.facets.cols(); ++facet) {
    const BoundaryCondition& condition = pde.conditions[pde.condition_of_facet[facet]];
    const auto nodes = pde.boundary.facets.col(facet);
    double here = condition.type == BoundaryType::value ? 1e100 : 0;
    if (condition.type == BoundaryType::robin) {
      const Points centre = mesh.nodes(Eigen::all, nodes).rowwise().mean();
      const std::span cell(&pde.boundary.cells[facet], 1);
      here = condition.transfer(centre, cell)(0, 0) / pde.diffusion(centre, cell).maxCoeff();
    }
    for (const int node : nodes) inverse[node] = std::max(inverse[node], here);
  }
  return inverse;
}

}  // namespace

Locations reach_beyond_boundary(const Mesh& mesh, const Pde& pde, Locations locations,
                                const SnappedSensors& snapped) {
  if (snapped.sensors.empty()) return locations;
  const Vector inverse_lengths = inverse_extrapolation_lengths(mesh, pde);
  for (Index k = 0; k < std::ssize(snapped.sensors); ++k) {
    const int cell = locations.cells[snapped.sensors[k]];
    auto weights = locations.weights.col(snapped.sensors[k]);
    double inverse_length = 0;
    Vector step = snapped.positions.col(k);
    for (Index corner = 0; corner < weights.size(); ++corner) {
      const int node = mesh.cells(corner, cell);
      step -= weights[corner] * mesh.nodes.col(node);
      if (weights[corner] > 1e-6) inverse_length = std::max(inverse_length, inverse_lengths[node]);
    }
    // Of a distance d they go d / (1 + d / length), which never passes the extrapolation length.
    const Barycentric there = CellMap(mesh, cell).barycentric(snapped.positions.col(k));
    weights += (there.head(weights.size()) - weights) / (1 + step.norm() * inverse_length);
  }
  return locations;
}

std::string describe_snapping(const Located& located, const std::vector<int>& lines) {
  Index farthest = 0;
  const double most = located.distances.maxCoeff(&farthest);
  if (located.snapped.size() == 1)
    return fmt::format("The sensor of line {} lies {:.2g} off the mesh.", lines[located.snapped[0]], most);
  return fmt::format("{} sensors lie off the mesh, by {:.2g} on average and at most {:.2g} (line {}).",
                     located.snapped.size(), located.distances.mean(), most,
                     lines[located.snapped[farthest]]);
}

}  // namespace sourcefit
