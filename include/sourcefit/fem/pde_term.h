#pragma once

#include <memory>
#include <vector>

#include "sourcefit/fem/geometry.h"

namespace sourcefit {

struct TermTraits {
  bool is_symmetric = true;  ///< of the Jacobian
};

/// One summand R of the discrete equation Σ R(∂u/∂t) + Σ R(u) = load. Dirichlet conditions are constraints,
/// not terms. With several MPI ranks every call is collective, vectors are global, and matrices are this
/// rank's local part.
class PdeTerm {
 public:
  virtual ~PdeTerm() = default;

  virtual TermTraits get_traits() const { return {}; }

  /// Adds R(u), with an entry for each test function.
  virtual void add_residual(const Vector& u, Vector& residual) const = 0;

  /// Adds ∂R/∂u at `u`.
  virtual void add_state_jacobian(const Vector& u, SparseMatrix& jacobian) const = 0;

  /// Adds (∂R/∂u)·1, without the cancellation error of summing the matrix. These sums determine the mean of u
  /// on a floating subdomain, and may be smaller than the rounding error of the diffusion matrix.
  virtual void add_jacobian_row_sums(const Vector& u, Vector& row_sums) const = 0;

  /// Adds −∂R/∂g, where g are the values on the unknown boundary.
  virtual void add_unknown_boundary_mass(SparseMatrix& /*mass*/) const {}
};

using PdeTerms = std::vector<std::unique_ptr<const PdeTerm>>;

/// The inputs of a term. `geometry` and `pde` must outlive the term.
struct TermContext {
  const Geometry& geometry;
  const Pde& pde;
  std::shared_ptr<const Space> space;
};

/// Whether a term is a function of u or of ∂u/∂t.
enum class TermArgument { state, time_derivative };

/// Creates the terms of `context.pde` that take `argument`, in the order of the registry.
PdeTerms make_pde_terms(const TermContext& context, TermArgument argument);

/// Returns this rank's local part of the sum of the terms' Jacobians at `u`.
SparseMatrix assemble_state_jacobian(const PdeTerms& terms, const Vector& u);

}  // namespace sourcefit
