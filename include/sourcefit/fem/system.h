#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "sourcefit/fem/solvers.h"

namespace sourcefit {

/// A nonsingular finite-element matrix A with its solver: a sparse factorisation for small systems, and
/// otherwise a multigrid-preconditioned Krylov method that falls back to the factorisation.
class LinearSystem {
 public:
  /// `rows` is this rank's local part of Aᵀ, with `dirichlet_unknowns` decoupled. For degree 2, `linear` is
  /// the same system on linear elements. If `transpose`, the system of Aᵀ, is given, its factorisation is
  /// reused.
  LinearSystem(std::shared_ptr<const Space> space, SparseMatrix rows, bool symmetric,
               std::vector<int> dirichlet_unknowns, std::shared_ptr<const LinearSystem> linear = {},
               std::shared_ptr<const LinearSystem> transpose = {}, Index expected_load_count = 1);

  /// Solves for each row of `loads`, which must be 0 at the Dirichlet unknowns.
  Matrix solve(const Matrix& loads) const;

  /// Whether the solver is a factorisation, for which further right-hand sides are cheap.
  bool is_direct() const { return !iteration_; }

 private:
  const SolverPair& get_factorisation() const;
  /// Applies an approximation of A⁻¹.
  Vector precondition(const Vector& load) const;
  /// Restricts `load` to the linear elements, applies their preconditioner, and prolongs the result.
  Vector apply_coarse_preconditioner(const Vector& load) const;
  Vector solve_iteratively(const Vector& load) const;

  std::shared_ptr<const Space> space_;
  SparseMatrix rows_;
  bool symmetric_;
  std::vector<int> dirichlet_unknowns_;
  std::shared_ptr<const LinearSystem> linear_;
  std::shared_ptr<const LinearSystem> transpose_;
  SparseMatrix embedding_;
  SparseMatrix restriction_;
  std::optional<IterativeSystem> iteration_;
  Multigrid multigrid_;  ///< of linear elements
  mutable std::once_flag factorisation_flag_;
  mutable SolverPair factorisation_;
  mutable std::atomic<bool> has_stalled_ = false;
  mutable std::atomic<bool> has_factor_ = false;  ///< an earlier block of loads triggered the factorisation
};

/// Zeroes the off-diagonal entries in the rows and columns of `unknowns`.
void decouple_unknowns(SparseMatrix& matrix, const std::vector<int>& unknowns);

}  // namespace sourcefit
