#pragma once

#include <array>
#include <memory>

#include "sourcefit/base/dense.h"
#include "sourcefit/fem/element.h"
#include "sourcefit/model/pde.h"

namespace sourcefit {

/// Lagrange elements of degree 1 or 2. The first unknowns are the values at the mesh nodes. Every rank holds
/// global vectors, but only the local part of a matrix: the contributions of its own cells.
struct Space {
  std::shared_ptr<const Mesh> mesh;
  int degree = 1;
  Element element;
  Index size = 0;
  IndexMatrix edge_unknowns;  ///< edges × cells; no rows for degree 1
  Ranks ranks;
  std::shared_ptr<const std::vector<int>> owner_of_cell;  ///< null with one rank
  std::vector<int> distributed_index = {};                ///< of each unknown; each rank owns one range
  std::array<Index, 2> owned_range{};

  int get_unknown_index(Index local, Index cell) const {
    const Index corners = mesh->cells.rows();
    return local < corners ? mesh->cells(local, cell) : edge_unknowns(local - corners, cell);
  }
  bool owns_cell(Index cell) const { return !owner_of_cell || (*owner_of_cell)[cell] == ranks.rank; }
  /// Returns the sum of `local_part` over all ranks.
  Matrix sum_over_ranks(Matrix local_part) const;
  /// Returns Aᵀ·vector, where `matrix` is this rank's local part of A.
  Vector apply_transpose(const SparseMatrix& matrix, const Vector& vector) const;
};

/// Returns the sum of `local_part` over all ranks, on every rank.
SparseMatrix sum_matrix_over_ranks(const SparseMatrix& local_part, const Ranks& ranks);

/// Returns a matrix with an explicit zero for each pair of unknowns that have a locally owned cell in common.
SparseMatrix make_sparsity_pattern(const Space& rows, const Space& columns);

/// Returns B·coefficients, where B evaluates a finite-element function at `locations`.
Vector evaluate_at_points(const Space& space, const Locations& locations, const Vector& coefficients);

/// Bᵀ·values.
Vector assemble_point_loads(const Space& space, const Locations& locations, const Vector& values);

/// Bᵀ·values, for sparse `values`.
SparseMatrix assemble_point_loads(const Space& space, const Locations& locations, const SparseMatrix& values);

/// Returns this rank's local part of Bᵀ·diag(weights)·B.
SparseMatrix assemble_point_gram(const Space& space, const Locations& locations, const Vector& weights);

/// Returns the support point of each unknown.
Locations find_support_points(const Space& space);

/// The embedding of the linear elements: nodes × unknowns.
SparseMatrix assemble_linear_embedding(const Space& space);

/// Returns the finite-element function with `coefficients` as a field whose components are its value and its
/// gradient.
Field make_value_and_gradient_field(std::shared_ptr<const Space> space, Vector coefficients);

Field make_constant_field(double value);

}  // namespace sourcefit
