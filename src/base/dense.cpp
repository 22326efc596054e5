#include "sourcefit/base/dense.h"

#include <cblas.h>

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "sourcefit/base/parallel.h"

// NOLINTBEGIN(readability-identifier-naming): LAPACK's names
extern "C" {
void dpotrf_(const char* triangle, const int* size, double* matrix, const int* stride, int* info);
void dtrtri_(const char* triangle, const char* diagonal, const int* size, double* matrix, const int* stride,
             int* info);
void dpstrf_(const char* triangle, const int* size, double* matrix, const int* stride, int* pivots, int* rank,
             const double* tolerance, double* work, int* info, std::size_t triangle_length);
void dsyevd_(const char* job, const char* triangle, const int* size, double* matrix, const int* stride,
             double* values, double* work, const int* work_size, int* integers, const int* integer_count,
             int* info, std::size_t job_length, std::size_t triangle_length);
}
// NOLINTEND(readability-identifier-naming)

namespace sourcefit {
namespace {

int narrow(Index value) { return static_cast<int>(value); }

int stride(const MatrixView& matrix) { return narrow(std::max<Index>(1, matrix.outerStride())); }

/// The share of `count` items that one thread takes, when each costs so many operations.
Index share(Index count, Index operations_each) {
  constexpr Index least_operations = 200'000;
  const Index threads = thread_count();
  return std::max({Index{1}, (count + threads - 1) / threads, least_operations / (operations_each + 1)});
}

Matrix solve_triangular(const Matrix& factor, Matrix columns, CBLAS_TRANSPOSE transposed) {
  const int size = narrow(factor.rows());
  if (size == 0) return columns;
  if (columns.cols() == 1) {
    cblas_dtrsv(CblasColMajor, CblasLower, transposed, CblasNonUnit, size, factor.data(), size,
                columns.data(), 1);
    return columns;
  }
  // OpenBLAS multiplies by a triangle several times faster than it solves with a small one.
  const bool inverts = size <= 500 && columns.cols() >= size;
  const Matrix inverse = inverts ? invert_lower(factor) : Matrix();
  parallel_blocks(columns.cols(), share(columns.cols(), factor.size() / 2), [&](Index begin, Index count) {
    (inverts ? cblas_dtrmm : cblas_dtrsm)(CblasColMajor, CblasLeft, CblasLower, transposed, CblasNonUnit,
                                          size, narrow(count), 1, (inverts ? inverse : factor).data(), size,
                                          columns.col(begin).data(), size);
  });
  return columns;
}

/// The rows from `row` on of one column of left·right, for as long as `height` more fit. Their sums stay in
/// registers.
template <int height>
void sparse_rows(const MatrixView& left, const SparseMatrix& right, Index column, Index& row,
                 Matrix& result) {
  using Rows = Eigen::Matrix<double, height, 1>;
  for (; row + height <= left.rows(); row += height) {
    Rows sum = Rows::Zero();
    for (SparseMatrix::InnerIterator entry(right, column); entry; ++entry)
      sum += entry.value() * Rows::Map(left.data() + entry.row() * left.outerStride() + row);
    result.block<height, 1>(row, column) = sum;
  }
}

/// Adds matrix(:, chosen)·weightsᵀ to the rows of `total` from `row` on, for as long as `height` more fit.
template <int results, int height>
void sum_rows(const Matrix& matrix, std::span<const int> chosen, const double* weights, Index& row,
              Matrix& total) {
  for (; row + height <= matrix.rows(); row += height) {
    Eigen::Matrix<double, height, results> sums = total.block<height, results>(row, 0);
    for (Index index = 0; index < std::ssize(chosen); ++index) {
      const Eigen::Matrix<double, height, 1> values = matrix.block<height, 1>(row, chosen[index]);
#pragma GCC unroll 16
      for (int result = 0; result < results; ++result)
        sums.col(result) += weights[index * results + result] * values;
    }
    total.block<height, results>(row, 0) = sums;
  }
}

/// With as many rows of weights as `results`, or fewer.
template <int results>
Matrix sum_columns(const Matrix& matrix, std::span<const int> chosen, const MatrixView& given) {
  constexpr Index streams = 16;  // columns that are read side by side
  // The sums fit in the registers: AVX-512 has 32 of 8 numbers, and AVX2 16 of 4.
  constexpr int lanes = std::max(4, EIGEN_MAX_STATIC_ALIGN_BYTES / 8);
  constexpr int height = lanes * std::min(3, (4 * lanes - 2) / results);
  Matrix weights = Matrix::Zero(results, given.cols());
  weights.topRows(given.rows()) = given;
  Matrix total = Matrix::Zero(matrix.rows(), results);
  for (Index begin = 0; begin < std::ssize(chosen); begin += streams) {
    const auto some = chosen.subspan(begin, std::min(streams, std::ssize(chosen) - begin));
    Index row = 0;
    sum_rows<results, height>(matrix, some, &weights(0, begin), row, total);
    sum_rows<results, lanes>(matrix, some, &weights(0, begin), row, total);
    sum_rows<results, 2>(matrix, some, &weights(0, begin), row, total);
    sum_rows<results, 1>(matrix, some, &weights(0, begin), row, total);
  }
  return total.leftCols(given.rows());
}

/// The lower triangle of A·Aᵀ or, if `transposed`, of Aᵀ·A. The threads divide the sum over the inner index.
Matrix accumulate_gram(const MatrixView& matrix, CBLAS_TRANSPOSE transposed) {
  const Index size = transposed == CblasTrans ? matrix.cols() : matrix.rows();
  const Index length = transposed == CblasTrans ? matrix.rows() : matrix.cols();
  const Index block = share(length, size * size / 2);
  std::vector<Matrix> parts(std::max<Index>(1, (length + block - 1) / block));
  parallel_for(std::ssize(parts), [&](Index part) {
    parts[part].setZero(size, size);
    if (matrix.size() == 0) return;
    const double* const first =
        matrix.data() + part * block * (transposed == CblasTrans ? 1 : matrix.outerStride());
    cblas_dsyrk(CblasColMajor, CblasLower, transposed, narrow(size),
                narrow(std::min(block, length - part * block)), 1, first, stride(matrix), 1,
                parts[part].data(), narrow(size));
  });
  for (std::size_t part = 1; part < parts.size(); ++part) parts[0] += parts[part];
  return std::move(parts[0]);
}

}  // namespace

void multiply(const MatrixView& left, const MatrixView& right, Eigen::Ref<Matrix> result,
              Transposed transposed) {
  const bool flip_left = transposed == Transposed::left;
  cblas_dgemm(CblasColMajor, flip_left ? CblasTrans : CblasNoTrans,
              transposed == Transposed::right ? CblasTrans : CblasNoTrans, narrow(result.rows()),
              narrow(result.cols()), narrow(flip_left ? left.rows() : left.cols()), 1, left.data(),
              stride(left), right.data(), stride(right), 0, result.data(), stride(result));
}

Matrix product(const MatrixView& left, const MatrixView& right, Transposed transposed) {
  const bool flip_left = transposed == Transposed::left;
  const bool flip_right = transposed == Transposed::right;
  Matrix result(flip_left ? left.cols() : left.rows(), flip_right ? right.rows() : right.cols());
  if (left.size() == 0 || right.size() == 0) return result.setZero();
  if (result.cols() >= result.rows()) {
    parallel_blocks(result.cols(), share(result.cols(), left.size()), [&](Index begin, Index count) {
      multiply(left, flip_right ? MatrixView(right.middleRows(begin, count)) : right.middleCols(begin, count),
               result.middleCols(begin, count), transposed);
    });
  } else {
    parallel_blocks(result.rows(), share(result.rows(), right.size()), [&](Index begin, Index count) {
      multiply(flip_left ? MatrixView(left.middleCols(begin, count)) : left.middleRows(begin, count), right,
               result.middleRows(begin, count), transposed);
    });
  }
  return result;
}

Matrix product_of_columns(const Matrix& matrix, std::span<const int> chosen, const Matrix& weights) {
  const Index results = weights.rows();
  const auto sum = results <= 1   ? sum_columns<1>
                   : results <= 4 ? sum_columns<4>
                   : results <= 7 ? sum_columns<7>
                                  : sum_columns<few_results>;
  const Index block = std::max<Index>(64, 150'000 / (matrix.rows() + 1));
  std::vector<Matrix> parts((std::ssize(chosen) + block - 1) / block);
  parallel_blocks(std::ssize(chosen), block, [&](Index begin, Index size) {
    parts[begin / block] = sum(matrix, chosen.subspan(begin, size), weights.middleCols(begin, size));
  });
  return std::accumulate(parts.begin(), parts.end(), Matrix(Matrix::Zero(matrix.rows(), results)));
}

Matrix sparse_product(const MatrixView& left, const SparseMatrix& right) {
  Matrix result(left.rows(), right.cols());
  parallel_blocks(right.cols(), std::max<Index>(64, 20'000 / (left.rows() + 1)),
                  [&](Index begin, Index count) {
                    for (Index column = begin; column < begin + count; ++column) {
                      Index row = 0;
                      sparse_rows<32>(left, right, column, row, result);
                      sparse_rows<8>(left, right, column, row, result);
                      sparse_rows<4>(left, right, column, row, result);
                      sparse_rows<1>(left, right, column, row, result);
                    }
                  });
  return result;
}

Matrix multiply_by_transpose(const Matrix& rows, const SparseMatrix& matrix) {
  Matrix result = Matrix::Zero(rows.rows(), matrix.rows());
  parallel_blocks(rows.rows(), std::max<Index>(16, rows.rows() / thread_count() + 1),
                  [&](Index begin, Index count) {
                    for (Index column = 0; column < matrix.cols(); ++column) {
                      const auto values = rows.col(column).segment(begin, count);
                      if (values.isZero(0)) continue;
                      for (SparseMatrix::InnerIterator entry(matrix, column); entry; ++entry) {
                        if (count == 1) {
                          result(begin, entry.row()) += entry.value() * values[0];
                        } else {
                          result.col(entry.row()).segment(begin, count) += entry.value() * values;
                        }
                      }
                    }
                  });
  return result;
}

Matrix gram(const MatrixView& rows) { return accumulate_gram(rows, CblasNoTrans); }

Matrix compute_column_gram(const MatrixView& columns) { return accumulate_gram(columns, CblasTrans); }

Matrix lower_product(const MatrixView& left, const MatrixView& right) {
  const Index size = left.rows();
  Matrix result = Matrix::Zero(size, size);
  parallel_blocks(size, std::max<Index>(48, size / 48 * 8), [&](Index begin, Index count) {
    multiply(left.bottomRows(size - begin), right.middleRows(begin, count),
             result.block(begin, begin, size - begin, count), Transposed::right);
  });
  return result;
}

std::optional<Matrix> cholesky(Matrix lower) {
  const int size = narrow(lower.rows());
  int info = 0;
  if (size > 0) dpotrf_("L", &size, lower.data(), &size, &info);
  if (info != 0 || !lower.diagonal().allFinite()) return std::nullopt;
  lower.triangularView<Eigen::StrictlyUpper>().setZero();
  return lower;
}

PivotedCholesky pivoted_cholesky(Matrix lower, double tolerance) {
  const int size = narrow(lower.rows());
  std::vector<int> pivots(size);
  Vector work(2 * size);
  int rank = 0;
  int info = 0;
  if (size > 0 && lower.diagonal().maxCoeff() > tolerance)  // LAPACK would take the first pivot in any case
    dpstrf_("L", &size, lower.data(), &size, pivots.data(), &rank, &tolerance, work.data(), &info, 1);
  pivots.resize(rank);
  for (int& pivot : pivots) --pivot;
  return {lower.topLeftCorner(rank, rank).triangularView<Eigen::Lower>(), pivots};
}

Vector diagonalise(Matrix& lower) {
  const int size = narrow(lower.rows());
  const int work_size = 1 + 6 * size + 2 * size * size;
  const int integer_count = 3 + 5 * size;
  Vector values(size);
  Vector work(work_size);
  IndexVector integers(integer_count);
  int info = 0;
  dsyevd_("V", "L", &size, lower.data(), &size, values.data(), work.data(), &work_size, integers.data(),
          &integer_count, &info, 1, 1);
  if (info != 0) throw std::runtime_error("an eigenproblem did not converge");
  return values;
}

Matrix joined(const Matrix& left, const Matrix& right) {
  Matrix both(left.rows(), left.cols() + right.cols());
  both.leftCols(left.cols()) = left;
  both.rightCols(right.cols()) = right;
  return both;
}

Matrix stacked(const Matrix& top, const Matrix& bottom) {
  Matrix both(top.rows() + bottom.rows(), top.cols());
  both.topRows(top.rows()) = top;
  both.bottomRows(bottom.rows()) = bottom;
  return both;
}

Matrix invert_lower(Matrix factor) {
  const int size = narrow(factor.rows());
  if (int info = 0; size > 0) dtrtri_("L", "N", &size, factor.data(), &size, &info);
  return factor;
}

Matrix solve_lower(const Matrix& factor, Matrix columns) {
  return solve_triangular(factor, std::move(columns), CblasNoTrans);
}

Matrix solve_upper(const Matrix& factor, Matrix columns) {
  return solve_triangular(factor, std::move(columns), CblasTrans);
}

}  // namespace sourcefit
