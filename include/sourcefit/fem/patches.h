#pragma once

#include <string>
#include <vector>

#include "sourcefit/fem/discretisation.h"

namespace sourcefit {

/// Sources of known shape and unit integral: one for each region of the mesh, then those of `Pde::sources`.
struct SourcePatches {
  explicit SourcePatches(const Discretisation& discretisation);

  Index count() const { return std::ssize(names); }
  /// Whether one of `Pde::sources` is uniform on exactly `region`.
  bool has_matching_source(Index region) const;

  std::vector<std::string> names;
  Index region_count = 0;
  SparseMatrix loads;  ///< unknowns of the highest-order space × patches
  Vector measures;     ///< of the regions
  Points centres;
  SparseMatrix overlaps;  ///< patches × regions: the fraction of each patch in each region
};

}  // namespace sourcefit
