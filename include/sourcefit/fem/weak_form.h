#pragma once

#include "sourcefit/fem/discretisation.h"

// `u` is a field whose components are a function's value and its gradient.
namespace sourcefit {

/// Returns the load vector of v ↦ (a∇u, ∇v) + (b·∇u + c(u − ambient), v) − ∮qv on linear elements. The flux q
/// is that of the Neumann or Robin condition; on Dirichlet and unknown boundaries it is a∂u/∂n.
Vector assemble_weak_source_load(const Discretisation& discretisation, const Field& u);

/// Also adds (capacity·∂u/∂t, v), and uses the boundary conditions at `time`. The last component of `u` is
/// ∂u/∂t.
Vector assemble_weak_source_load(const Discretisation& discretisation, const Field& u, double time);

/// Returns the strong form of the operator applied to `u_with_hessian`, whose components are value, gradient
/// and Hessian. ∇a is a finite difference within each cell, so jumps of a do not contribute.
Field make_strong_source_field(const Discretisation& discretisation, Field u_with_hessian);

/// Evaluates `field` at each node, in one of the adjacent cells: nodes × components.
Matrix evaluate_at_nodes(const Mesh& mesh, const Field& field);

/// ∇u and −a∇u averaged around each node: nodes × dimension.
struct NodalGradients {
  Matrix gradient;
  Matrix flux;
};
NodalGradients compute_nodal_gradients(const Discretisation& discretisation, const Field& u);

}  // namespace sourcefit
