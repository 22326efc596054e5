#pragma once

#include <numeric>

#include "sourcefit/base/dense.h"
#include "sourcefit/base/order_statistics.h"

namespace sourcefit {

/// The nodes on which f is represented: the mesh's own, or a coarser set when the mesh is large.
struct ParameterMesh {
  Points positions;
  Vector volumes;      ///< the integral of each node's shape function
  Vector spacing;      ///< the local distance between nodes
  SparseMatrix mass;   ///< its sparsity pattern is the node adjacency
  int dimension = 1;   ///< of the cells; the positions on a surface have one more coordinate
  double measure = 1;  ///< of the mesh, without the axisymmetric weight
  double diameter = 1;

  Index count() const { return positions.cols(); }
  Vector compute_local_means(const Vector& field) const { return (mass * field).cwiseQuotient(volumes); }
  /// Returns the median of `field` weighted by volume, since a mesh is finest near the sources.
  double compute_weighted_median(const Vector& field) const {
    Vector cumulative = volumes;
    std::partial_sum(cumulative.begin(), cumulative.end(), cumulative.begin());
    return median(Vector::LinSpaced(2000, 0, 0.9999 * volumes.sum()).unaryExpr([&](double volume) {
      return field[std::ranges::upper_bound(cumulative, volume) - cumulative.begin()];
    }));
  }
};

/// Estimates the squared error of linear interpolation around each node. That error and the difference
/// between a nodal value and its local mean are both about h²Δf/12. The second mean fills in the zeros at
/// inflection points.
inline Vector estimate_interpolation_variance(const ParameterMesh& nodes, const Vector& field) {
  return nodes.compute_local_means((field - nodes.compute_local_means(field)).cwiseAbs2());
}

}  // namespace sourcefit
