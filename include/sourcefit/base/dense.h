#pragma once

#include <Eigen/SparseCore>
#include <optional>
#include <span>
#include <vector>

#include "sourcefit/base/types.h"

// Threaded BLAS and LAPACK kernels. A block of fields is stored one field a row, so that the values at
// one node are contiguous.
namespace sourcefit {

using SparseMatrix = Eigen::SparseMatrix<double>;
using MatrixView = Eigen::Ref<const Matrix>;

enum class Transposed { neither, left, right };

/// result = left·right on the calling thread.
void multiply(const MatrixView& left, const MatrixView& right, Eigen::Ref<Matrix> result,
              Transposed transposed = Transposed::neither);

Matrix product(const MatrixView& left, const MatrixView& right, Transposed transposed = Transposed::neither);

/// matrix(:, chosen)·weightsᵀ, for at most `few_results` rows of weights. BLAS would spend longer copying the
/// columns than multiplying them.
Matrix product_of_columns(const Matrix& matrix, std::span<const int> chosen, const Matrix& weights);
inline constexpr int few_results = 11;

Matrix sparse_product(const MatrixView& left, const SparseMatrix& right);

/// rows·matrixᵀ. It skips the columns of `rows` that are 0.
Matrix multiply_by_transpose(const Matrix& rows, const SparseMatrix& matrix);

/// The lower triangle of A·Aᵀ.
Matrix gram(const MatrixView& rows);

/// The lower triangle of Aᵀ·A.
Matrix compute_column_gram(const MatrixView& columns);

/// The lower triangle of left·rightᵀ.
Matrix lower_product(const MatrixView& left, const MatrixView& right);

/// L with L·Lᵀ = A, from the lower triangle of A; nothing when A is not positive definite.
std::optional<Matrix> cholesky(Matrix lower);

/// The factor of the largest well-conditioned principal submatrix, and the rows that make it up.
struct PivotedCholesky {
  Matrix factor;
  std::vector<int> rows;
};
PivotedCholesky pivoted_cholesky(Matrix lower, double tolerance);

/// L⁻¹.
Matrix invert_lower(Matrix factor);

/// L⁻¹·B.
Matrix solve_lower(const Matrix& factor, Matrix columns);

/// L⁻ᵀ·B.
Matrix solve_upper(const Matrix& factor, Matrix columns);

/// (L·Lᵀ)⁻¹·B.
inline Matrix solve_factorised(const Matrix& factor, Matrix columns) {
  return solve_upper(factor, solve_lower(factor, std::move(columns)));
}

/// The rising eigenvalues of a symmetric matrix, given by its lower triangle, which the eigenvectors replace.
Vector diagonalise(Matrix& lower);

/// The columns of two matrices side by side.
Matrix joined(const Matrix& left, const Matrix& right);

/// The rows of one matrix above those of another.
Matrix stacked(const Matrix& top, const Matrix& bottom);

/// log det(L·Lᵀ).
inline double log_determinant(const Matrix& factor) { return 2 * factor.diagonal().array().log().sum(); }

}  // namespace sourcefit
