#pragma once

#include <functional>
#include <optional>
#include <stdexcept>

#include "sourcefit/fem/space.h"

namespace sourcefit {

/// Solves a linear system for several right-hand sides, one per row.
using Solver = std::function<Matrix(const Matrix& loads)>;

using LinearMap = std::function<Vector(const Vector&)>;

/// Thrown by the first solve with a numerically singular matrix.
class SingularMatrix : public std::runtime_error {
 public:
  SingularMatrix() : std::runtime_error("a finite-element matrix is singular") {}
};

/// Solvers for a matrix and for its transpose.
struct SolverPair {
  Solver forward;
  Solver adjoint;
};

/// Returns solvers that use one factorisation: CHOLMOD's supernodal Cholesky if `symmetric`, otherwise
/// UMFPACK's LU. The solvers are thread-safe.
SolverPair make_direct_solvers(const SparseMatrix& matrix, bool symmetric);

inline Solver make_direct_solver(const SparseMatrix& matrix, bool symmetric = true) {
  return make_direct_solvers(matrix, symmetric).forward;
}

/// Returns CHOLMOD's fill-reducing ordering of a symmetric matrix. It takes as long as a factorisation, and
/// can be reused for matrices of a similar sparsity pattern.
std::vector<int> compute_elimination_order(const SparseMatrix& matrix);
Solver make_ordered_solver(const SparseMatrix& matrix, std::vector<int> order);

/// A system for deal.II's conjugate gradients or, if it is not symmetric, GMRES.
struct IterativeSystem {
  LinearMap matrix;
  LinearMap preconditioner;
  Vector diagonal;  ///< D: the residual norm is rᵀD⁻¹r, which weights all materials equally
  bool symmetric = true;
  double tolerance = 1e-10;  ///< of the residual, relative to the load
  int max_iterations = 20'000;

  /// Returns std::nullopt if the iteration does not converge.
  std::optional<Vector> solve(const Vector& load) const;
};

/// Trilinos's algebraic multigrid. The arguments and results are global vectors.
struct Multigrid {
  LinearMap cycle;
  /// Solves a system with this matrix on distributed vectors, so that an iteration exchanges only ghost
  /// entries.
  std::function<std::optional<Vector>(const IterativeSystem& system, const Vector& load)> solve;
};

/// Builds the multigrid hierarchy of A. `local_part` is this rank's part of Aᵀ.
Multigrid make_multigrid(const Space& space, const SparseMatrix& local_part, bool symmetric = true);

/// Returns a solver that applies `map` to each row.
Solver make_rowwise_solver(LinearMap map);

}  // namespace sourcefit
