#include "inflow.h"

#include <Eigen/QR>
#include <numeric>

namespace sourcefit {
namespace {

/// Of the speed there, and of the typical speed in the domain: less is no inflow.
constexpr double least_share = 0.05;

/// The sine of 37°. Facets that meet at more form a corner, and no curve.
constexpr double corner = 0.6;

/// Within the facet's cell, so that on a surface it is tangent to that.
Vector outward_normal(const Mesh& mesh, const Boundary& boundary, Index facet) {
  const Points corners = mesh.nodes(Eigen::all, boundary.facets.col(facet));
  Vector away = corners.col(0) - mesh.nodes.col(mesh.cells(boundary.opposite[facet], boundary.cells[facet]));
  const Matrix edges = corners.rightCols(corners.cols() - 1).colwise() - corners.col(0);
  if (edges.cols() > 0) away -= edges * edges.householderQr().solve(away);
  return away.normalized();
}

/// For each facet, the sine of the largest angle to a neighbour on the same smooth wall.
Vector facet_kinks(const Mesh& mesh, const Boundary& boundary, const Matrix& normals) {
  std::vector<std::vector<Index>> at_node(mesh.node_count());
  for (Index facet = 0; facet < normals.cols(); ++facet)
    for (const int node : boundary.facets.col(facet)) at_node[node].push_back(facet);
  Vector kinks = Vector::Zero(normals.cols());
  for (const std::vector<Index>& facets : at_node) {
    for (const Index facet : facets) {
      for (const Index other : facets) {
        const double cosine = normals.col(facet).dot(normals.col(other));
        const double sine = std::sqrt(std::max(0.0, 1 - cosine * cosine));
        if (cosine > 0 && sine < corner) kinks[facet] = std::max(kinks[facet], sine);
      }
    }
  }
  return kinks;
}

double mean_speed(const Mesh& mesh, const Field& velocity) {
  std::vector<int> cells(mesh.cell_count());
  std::iota(cells.begin(), cells.end(), 0);
  const Vector measures = cell_measures(mesh);
  return velocity(cell_centres(mesh), cells).colwise().norm().dot(measures) / measures.sum();
}

}  // namespace

std::vector<int> inflow_facets(const Mesh& mesh, const Boundary& boundary, const Field& velocity) {
  const Index count = boundary.facets.cols();
  if (count == 0) return {};
  Matrix centres(mesh.space_dimension(), count), normals(mesh.space_dimension(), count);
  for (Index facet = 0; facet < count; ++facet) {
    centres.col(facet) = mesh.nodes(Eigen::all, boundary.facets.col(facet)).rowwise().mean();
    normals.col(facet) = outward_normal(mesh, boundary, facet);
  }
  const Matrix flow = velocity(centres, boundary.cells);
  const Vector kinks = facet_kinks(mesh, boundary, normals);
  const double typical = mean_speed(mesh, velocity);
  std::vector<int> entering;
  for (int facet = 0; facet < count; ++facet) {
    const double speed = flow.col(facet).norm();
    const double doubt = std::max(kinks[facet] * speed, least_share * std::max(speed, typical));
    if (-flow.col(facet).dot(normals.col(facet)) > doubt) entering.push_back(facet);
  }
  return entering;
}

}  // namespace sourcefit
