#pragma once

#include <array>
#include <vector>

#include "sourcefit/base/sparse_factor.h"

namespace sourcefit {

/// A Gaussian Markov random field on a graph, with precision Q = Σ κₑ(fᵢ − fⱼ)² + diagonal_precision·Σfᵢ².
/// With Q = L·Lᵀ, f = L⁻ᵀx for white noise x. Fields are rows.
class GraphField {
 public:
  using Edge = std::array<int, 2>;

  GraphField(Index size, const std::vector<Edge>& edges, const Vector& stiffness, double diagonal_precision);
  GraphField(const GraphField&) = delete;
  GraphField& operator=(const GraphField&) = delete;
  ~GraphField() = default;

  /// rows·L⁻ᵀ: the loads of the coefficients x.
  Matrix analyse(const Matrix& loads) const { return factor_.solve(loads, SparseFactor::Sweep::down); }
  /// rows·L⁻¹: the fields with those coefficients.
  Matrix synthesise(const Matrix& coefficients) const {
    return factor_.solve(coefficients, SparseFactor::Sweep::up);
  }

 private:
  SparseMatrix lower_;
  SparseFactor factor_;  ///< a view of `lower_`
};

}  // namespace sourcefit
