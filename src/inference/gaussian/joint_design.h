#pragma once

#include "sourcefit/inference/gaussian.h"

namespace sourcefit {

/// The designs of some terms side by side, P. Large and sparse ones stay separate, so that their products
/// with each other are computed once for all candidates that have them.
class JointDesign {
 public:
  JointDesign(std::span<const GaussianTerm> terms, Index row_count);

  Index size() const { return size_; }
  /// P·coefficients, Pᵀ·values and PᵀP.
  Matrix apply(const Matrix& coefficients) const;
  Matrix apply_transpose(const MatrixView& values) const;
  Matrix assemble_gram() const;

 private:
  Index size_ = 0;
  std::vector<std::pair<DesignPtr, std::vector<int>>> blocks_;  ///< each with the indices of its columns
};

}  // namespace sourcefit
