#pragma once

#include "sourcefit/fem/space.h"

namespace sourcefit {

/// The multilinear basis functions of a Cartesian grid, interpolated on a mesh. A function whose support is
/// disconnected in the mesh, as across a slit, is split into one function per connected component.
struct CoarseSpace {
  SparseMatrix prolongation;  ///< coarse functions × mesh nodes
  SparseMatrix restriction;   ///< its transpose
  Points positions;
  Index split_count = 0;  ///< the number of functions added by splitting

  // These return global results. `local_part` is this rank's part of a matrix A that was assembled on
  // `space`.

  /// P·A·Pᵀ.
  SparseMatrix compute_galerkin_product(const SparseMatrix& local_part, const Space& space) const;
  /// rows·P·A.
  Matrix multiply_prolonged(const MatrixView& rows, const SparseMatrix& local_part, const Space& space) const;
  /// rows·P·Aᵀ, and the transpose of that map, rows·A·Pᵀ.
  Matrix assemble_loads(const MatrixView& rows, const SparseMatrix& local_part, const Space& space) const;
  Matrix apply_load_transpose(const Matrix& rows, const SparseMatrix& local_part, const Space& space) const;

  bool is_identity() const { return prolongation.rows() == prolongation.cols(); }
};

/// Returns a space of about `count` functions, denser where `nodes` are dense. Each column of `simplices`
/// lists connected nodes.
CoarseSpace build_coarse_space(const Points& nodes, const IndexMatrix& simplices, Index count);

/// Returns the space with one function per node.
CoarseSpace build_identity_space(const Points& nodes);

}  // namespace sourcefit
