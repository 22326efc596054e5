#pragma once

#include <memory>

#include "sourcefit/priors/parameter_mesh.h"

namespace sourcefit {

/// Eigenfunctions of the Laplacian, of mean square 1, by increasing wavenumber. They are tabulated at sites,
/// from which they are interpolated to the nodes. Fields are rows.
class Modes {
 public:
  virtual ~Modes() = default;

  Index size() const { return squared_wavenumbers.size(); }

  /// Σ coefficient·mode: rows × sites.
  virtual Matrix synthesise(const Matrix& coefficients) const = 0;
  /// Applies the transpose of `synthesise`.
  virtual Matrix analyse(const Matrix& loads) const = 0;
  /// Returns the column sums of the squares of synthesise(coefficients).
  virtual Vector compute_sum_of_squares(const Matrix& coefficients) const {
    return synthesise(coefficients).colwise().squaredNorm();
  }

  /// The mean of a nodal field around each site.
  Vector average_at_sites(const Vector& field) const;

  Vector squared_wavenumbers;
  int dimension = 1;
  double volume = 1;  ///< over which the modes are orthogonal
  Points sites;
  Vector site_volumes;          ///< 0 outside the domain
  SparseMatrix sites_to_nodes;  ///< sites × nodes
  SparseMatrix nodes_to_sites;  ///< its transpose
};

/// Returns tensor-product cosines on a padded bounding box, tabulated at about `site_count` grid points.
/// Their field is nearly stationary, and is correlated across gaps in the domain.
std::shared_ptr<const Modes> make_cosine_modes(const ParameterMesh& nodes, Index site_count);

/// Returns the Rayleigh–Ritz approximation of the mesh's Laplacian eigenfunctions in the row space of
/// `trial_functions`. Their field is correlated only through the mesh. `stiffness` is (∇u, ∇v).
std::shared_ptr<const Modes> make_mesh_modes(const ParameterMesh& nodes, const SparseMatrix& stiffness,
                                             const Matrix& trial_functions);

}  // namespace sourcefit
