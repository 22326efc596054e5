#pragma once

#include <vector>

#include "sourcefit/fem/solvers.h"

namespace sourcefit {

/// A connected component of the mesh on which K is singular or nearly so, because it has no Dirichlet
/// condition and little reaction or Robin transfer. Constants are its near-null space.
struct FloatingSubdomain {
  std::vector<int> unknowns;
  Vector volumes;                ///< m: the integral of each shape function
  Vector row_sums;               ///< s = K·1, from reaction and Robin transfer
  Vector compatibility_weights;  ///< a compatible load is orthogonal to these
  Vector constraint_weights;     ///< w, which is 1 if K is symmetric and s = 0
  double loss_coefficient = 0;   ///< κ
  Vector constant_mode;          ///< the response to a uniform load, scaled to mean 1
};

/// The inverse of a matrix K, in a form that stays well conditioned as K becomes singular.
///
/// On a floating subdomain, Ku = b is split into u = V·b + γ·constant_mode and the compatibility constraint
/// wᵀb = κγ. V subtracts a uniform load to make b compatible, and returns the solution of mean 0, so γ is the
/// mean of u. Elsewhere V = K⁻¹.
class InverseOperator {
 public:
  InverseOperator() = default;
  /// `forward` and `adjoint` solve with K and Kᵀ after `pin_floating_subdomains`. `column_sums` is Kᵀ·1, or
  /// empty if K is symmetric.
  InverseOperator(Solver forward, Solver adjoint, std::vector<int> dirichlet_unknowns,
                  std::vector<FloatingSubdomain> floating_subdomains, const Vector& column_sums, Index size);

  /// Makes `matrix`, or a rank's local part of it, nonsingular by doubling one diagonal entry per floating
  /// subdomain.
  static void pin_floating_subdomains(SparseMatrix& matrix,
                                      const std::vector<FloatingSubdomain>& floating_subdomains);

  /// Returns V·b for each row b of `loads`. The solutions are 0 at the Dirichlet unknowns.
  Matrix apply(Matrix loads) const;
  /// Returns Vᵀ·b for each row b of `loads`.
  Matrix apply_transpose(Matrix loads) const;

  const std::vector<FloatingSubdomain>& get_floating_subdomains() const { return floating_subdomains_; }

 private:
  Solver forward_;
  Solver adjoint_;
  std::vector<int> dirichlet_unknowns_;
  std::vector<FloatingSubdomain> floating_subdomains_;
};

}  // namespace sourcefit
