#pragma once

#include <memory>
#include <numbers>

#include "sourcefit/fem/space.h"

namespace sourcefit {

/// (a∇u, ∇v) + (b·∇u, v) + (cu, v).
struct Form {
  Field diffusion;
  Field reaction;
  Field velocity = {};  ///< empty for 0
};

/// Quadrature points on some facets of the boundary.
struct BoundaryPoints {
  Locations locations;
  Points positions;
  Matrix normals;  ///< outward, of unit length
  Vector weights;

  Matrix evaluate(const Field& field) const { return field(positions, locations.cells); }
};

/// Returns the integration weight at radius `x`: 2πx on an axisymmetric mesh, and 1 otherwise.
inline double compute_revolution_weight(const Mesh& mesh, double x) {
  return mesh.axisymmetric ? 2 * std::numbers::pi * x : 1;
}

/// Returns the quadrature rule for matrices on `space`.
inline Quadrature select_quadrature(const Space& space) {
  return space.degree == 1 ? Quadrature::cubic : Quadrature::quintic;
}

/// Integrates over the cells and faces of a mesh with deal.II. With several MPI ranks, the triangulation is
/// distributed.
class Assembler {
 public:
  virtual ~Assembler() = default;

  virtual std::shared_ptr<const Space> make_space(int degree) const = 0;

  /// Returns this rank's local part of the matrix of `form`, with a row for each test function v and a column
  /// for each trial function u.
  virtual SparseMatrix assemble_matrix(const Space& space, const Form& form) const = 0;

  /// Returns this rank's local part of the mass matrix (u, v).
  virtual SparseMatrix assemble_mass(const Space& rows, const Space& columns) const = 0;

  /// (gₖ, v), a row for each component k.
  virtual Matrix assemble_moments(const Space& space, const Field& field,
                                  Quadrature quadrature = Quadrature::quintic) const = 0;

  /// (g₀, v) + ((g₁, g₂, ...), ∇v).
  virtual Vector assemble_weak_load(const Space& space, const Field& field) const = 0;

  /// Returns a quadrature rule of degree 5 on `facets` of `boundary`.
  virtual BoundaryPoints make_boundary_quadrature(const Boundary& boundary,
                                                  const std::vector<int>& facets) const = 0;
};

std::unique_ptr<Assembler> make_assembler(std::shared_ptr<const Mesh> mesh, const Ranks& ranks = {});

}  // namespace sourcefit
