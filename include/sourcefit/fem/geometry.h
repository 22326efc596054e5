#pragma once

#include <memory>

#include "sourcefit/fem/assembler.h"

namespace sourcefit {

/// A mesh with its linear elements and their mass matrix.
struct Geometry {
  explicit Geometry(std::shared_ptr<const Mesh> global_mesh, const Ranks& ranks = {});

  /// Returns the L2 projection M⁻¹·load on the linear elements.
  Vector project(const Vector& load) const;

  /// Returns the quadrature points on the facets of `pde.conditions[condition]`.
  BoundaryPoints make_boundary_quadrature(const Pde& pde, int condition) const;

  std::shared_ptr<const Mesh> mesh;
  std::unique_ptr<Assembler> assembler;
  std::shared_ptr<const Space> linear;
  SparseMatrix mass;
  Vector volumes;  ///< the row sums of the mass matrix
  Pieces pieces;
  double diameter;
};

/// Returns a·v at each point, for a scalar or tensor diffusion coefficient a.
Matrix apply_diffusion(const Matrix& diffusion, const Matrix& vectors);

}  // namespace sourcefit
