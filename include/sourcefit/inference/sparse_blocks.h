#pragma once

#include <vector>

#include "sourcefit/inference/forward_map.h"
#include "sourcefit/inference/subsets.h"

namespace sourcefit {

/// The columns `chosen` of the identity matrix of that size.
inline SparseMatrix make_selection(Index size, const std::vector<int>& selected) {
  SparseMatrix matrix(size, std::ssize(selected));
  if (selected.empty()) return matrix;  // Eigen 3.4 reads past the index of a matrix with no column
  matrix.reserve(IndexVector::Ones(matrix.cols()));
  for (Index column = 0; column < matrix.cols(); ++column) matrix.insert(selected[column], column) = 1;
  matrix.makeCompressed();
  return matrix;
}

inline SparseMatrix make_selection(Index size, Block block) {
  return make_selection(size, make_index_range(block.size, block.first));
}

inline SparseMatrix join_columns(const SparseMatrix& left, const SparseMatrix& right) {
  SparseMatrix both(left.rows(), left.cols() + right.cols());
  both.leftCols(left.cols()) = left;
  both.rightCols(right.cols()) = right;
  return both;
}

}  // namespace sourcefit
