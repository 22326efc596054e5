#pragma once

#include "sourcefit/fem/space.h"

// Stabilisation of advection-dominated problems. Both methods switch on continuously with the cell Péclet
// number, so that the solution can be differentiated with respect to any parameter.
namespace sourcefit {

/// Returns this rank's local part of Σ γh²|b·n|·([∂u/∂n], [∂v/∂n]) over the interior facets: the continuous
/// interior penalty of Burman and Hansbo. It vanishes for a smooth u, so neither the loads nor the mass
/// matrix change.
SparseMatrix assemble_interior_penalty(const Space& space, const Pde& pde);

/// Replaces Dirichlet conditions by Robin conditions on outflow facets whose boundary layer, of thickness
/// a/(b·n), the cells cannot resolve. A Dirichlet condition there would cause oscillations far upstream.
Pde relax_outflow_conditions(const Mesh& mesh, Pde pde);

}  // namespace sourcefit
