#pragma once

#include <memory>

#include "sourcefit/fem/geometry.h"
#include "sourcefit/fem/inverse.h"
#include "sourcefit/fem/pde_term.h"
#include "sourcefit/fem/system.h"

namespace sourcefit {

/// The steady equation with its boundary conditions on one space: K·u = load + known_load. K may be
/// nonsymmetric.
///
/// An unknown boundary is a penalised Robin condition a∂u/∂n = κ(g − u), so its values g enter as a load.
class StateEquation {
 public:
  /// Assembles on linear elements.
  StateEquation(const Geometry& geometry, const Pde& pde);
  /// Assembles on quadratic elements. `linear` is the same equation on linear elements.
  StateEquation(const Geometry& geometry, const Pde& pde, const StateEquation& linear);

  /// Solves under the boundary conditions of the PDE. On a subdomain where K is singular, the solution has
  /// mean 0.
  Vector solve(const Vector& load) const;
  /// Solves with the mean of u on each floating subdomain taken from `means`, instead of from the
  /// compatibility constraint.
  Vector solve(const Vector& load, const Vector& means) const;

  /// Whether `u` solves the equation for `load`, up to rounding.
  bool is_solution(const Vector& u, const Vector& load) const;

  bool is_direct() const { return forward_->is_direct(); }

  std::shared_ptr<const Space> space;
  bool symmetric = true;
  SparseMatrix matrix;                 ///< K, with the Robin terms; Dirichlet unknowns are not eliminated
  SparseMatrix unknown_boundary_mass;  ///< κ(g, v): maps the unknown boundary values to a load
  Vector known_load;                   ///< from the Neumann and Robin conditions and the ambient value
  Vector dirichlet_values;
  std::vector<int> dirichlet_unknowns;  ///< sorted indices
  InverseOperator inverse;              ///< under homogeneous boundary conditions
  double mean_diffusion = 1;
  double mean_reaction = 0;

  /// Returns the load of each column of values on the unknown boundary.
  SparseMatrix assemble_boundary_loads(const SparseMatrix& values) const {
    return sum_matrix_over_ranks(unknown_boundary_mass * values, space->ranks);
  }

 private:
  StateEquation(const Geometry& geometry, const Pde& pde, const StateEquation* linear);
  void interpolate_dirichlet_values(const Pde& pde);
  /// Sums the terms, which are affine in u: K = Σ ∂R/∂u and the known load is −Σ R(0).
  void assemble_terms(const PdeTerms& terms);
  std::vector<bool> find_floating_subdomains(const Geometry& geometry) const;
  std::vector<FloatingSubdomain> build_floating_subdomains(const Geometry& geometry,
                                                           const PdeTerms& terms) const;

  std::vector<bool> is_floating_;  ///< for each connected component
  Vector lifted_load_;
  std::shared_ptr<const LinearSystem> forward_;
  std::shared_ptr<const LinearSystem> adjoint_;
};

/// Returns the support points and the indices of the unknowns on the facets of `pde.conditions[condition]`.
/// An unknown appears once per facet.
std::pair<Locations, std::vector<int>> find_boundary_unknowns(const Space& space, const Pde& pde,
                                                              int condition);

}  // namespace sourcefit
