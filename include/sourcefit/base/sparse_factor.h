#pragma once

#include <span>
#include <vector>

#include "sourcefit/base/dense.h"

namespace sourcefit {

/// Substitution with a sparse Cholesky factor, L·Lᵀ = P·A·Pᵀ, for many loads at once. The loads run side by
/// side in vector registers. CHOLMOD calls BLAS for each supernode instead, most of which are tiny, and takes
/// three times as long.
class SparseFactor {
 public:
  /// Successive columns of L that share their rows, of which the first are their own.
  struct Supernode {
    Index columns;
    std::span<const int> rows;
    const double* values;  ///< column by column
  };
  enum class Sweep { down, up, both };

  /// Views a factor, which must outlive it. Row k of L belongs to the unknown order[k].
  SparseFactor(const std::vector<Supernode>& supernodes, std::vector<int> order);

  /// L⁻¹·P·b, Pᵀ·L⁻ᵀ·b or A⁻¹·b for each row b.
  Matrix solve(const MatrixView& loads, Sweep sweep) const;

 private:
  /// A part of a supernode that is narrow enough to stay in the cache.
  struct Panel : Supernode {
    Index stride;

    double at(Index row, Index column) const { return values[column * stride + row]; }
    Eigen::Map<const Matrix, 0, Eigen::OuterStride<>> below() const {
      return {values + columns, std::ssize(rows) - columns, columns, Eigen::OuterStride<>(stride)};
    }
  };
  template <int width>
  using Block = Eigen::Matrix<double, width, Eigen::Dynamic>;

  template <int width>
  void sweep_down(Block<width>& block, Matrix& scratch) const;
  template <int width>
  void sweep_up(Block<width>& block, Matrix& scratch) const;
  template <int width>
  void solve_block(const MatrixView& loads, Eigen::Ref<Matrix> solutions, Sweep sweep) const;

  std::vector<Panel> panels_;
  std::vector<int> order_;
  Index tallest_ = 0;
};

}  // namespace sourcefit
