#pragma once

#include <mutex>
#include <optional>

#include "sourcefit/priors/parametric_source.h"

namespace sourcefit {

/// Multiplies a map by the footprints of spots, which is most of the work of a search. The nodes are
/// partitioned into tiles. With Π the projection on the cubics of a tile, map·g − map·Π·g = map·(I − Π)·(I −
/// Π)·g. Both factors are small where a spot is smooth, and there a few moments replace the nodal values.
class SpotResponses {
 public:
  /// The first columns of the map are those of the nodes. Both must outlive this.
  SpotResponses(const ParameterMesh& nodes, const Matrix& map) : nodes_(nodes), map_(map) {}

  /// map·derivatives. The error of each tile in the first column is at most `tolerance`.
  Matrix operator()(const DiscretisedSource& footprint, double tolerance = 0) const;

 private:
  struct Tiles {
    Tiles(const ParameterMesh& nodes, const Matrix& map);

    IndexVector of_node;
    Matrix moments;  ///< cubics × nodes: the cubics are orthonormal by volume, and these are times the volume
    Matrix responses;   ///< to each cubic of each tile
    Vector remainders;  ///< |map·(I − Π)|² of each tile
  };

  template <int dimension>
  Matrix multiply(const DiscretisedSource& footprint, double tolerance) const;

  const ParameterMesh& nodes_;
  const Matrix& map_;
  mutable std::once_flag once_;
  mutable std::optional<Tiles> tiles_;
};

}  // namespace sourcefit
