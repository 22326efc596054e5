#pragma once

#include "sourcefit/base/random.h"
#include "sourcefit/matrix_free/pixel_grid.h"

namespace sourcefit {

/// Noise of covariance σ²(W⁻¹ + Z·Λ·Zᵀ) = σ²P⁻¹: independent in each observation, plus an offset in each
/// column and in each row of an image.
class FixedPatternNoise {
 public:
  /// `relative_variances` are those of the column and the row offsets, over σ². Unless 0, they need `grid`.
  FixedPatternNoise(Vector reading_weights, const PixelGrid* grid, const Eigen::Array2d& relative_variances);

  /// The posterior mean of the offsets given `residuals`, at each observation.
  Vector estimate_offsets(const Vector& residuals) const;
  /// P·values.
  Vector apply_precision(const Vector& values) const;
  /// A draw for σ = 1; 0 at an observation of no weight.
  Vector draw(WhiteNoise& white) const;

  const Vector weights;  ///< W; 0 for an observation that is left out
  const Eigen::Array2d offset_variances;
  SparseMatrix lines;  ///< Z·√Λ

 private:
  Matrix factor_;  ///< of I + linesᵀ·W·lines
};

}  // namespace sourcefit
