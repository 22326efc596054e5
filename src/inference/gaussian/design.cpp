// Design matrices, alone and side by side.
#include "joint_design.h"
#include "sourcefit/inference/subsets.h"

namespace sourcefit {

Design::Design(Matrix all_columns, bool has_equal_variances)
    : columns(std::move(all_columns)), squared_norms(columns.colwise().squaredNorm()) {
  if (has_equal_variances && columns.cols() > columns.rows()) root = factorize_gram(gram(columns), 1e-300);
  // The first column is a cheap test.
  const auto is_sparse = [](const auto& block) { return 12 * (block.array() != 0).count() < block.size(); };
  if (columns.cols() >= 12 && is_sparse(columns.col(0)) && is_sparse(columns)) sparse = columns.sparseView();
}

Matrix Design::apply(const MatrixView& coefficients) const {
  if (sparse.size() > 0) return sparse * coefficients;
  return coefficients.cols() == 1 ? Matrix(columns * coefficients.col(0)) : product(columns, coefficients);
}

Matrix Design::apply_transpose(const MatrixView& values) const {
  if (sparse.size() > 0) return sparse.transpose() * values;
  return values.cols() == 1 ? Matrix(columns.transpose() * values.col(0))
                            : product(columns, values, Transposed::left);
}

const Matrix& Design::get_cross_gram(const DesignPtr& other) const {
  std::unique_lock lock(mutex_);
  std::erase_if(cross_grams_, [](const auto& entry) { return entry.first.expired(); });
  if (const auto found = cross_grams_.find(other); found != cross_grams_.end()) return found->second;
  lock.unlock();
  Matrix result = sparse.size() > 0     ? apply_transpose(other->columns)
                  : other.get() == this ? Matrix(compute_column_gram(columns).selfadjointView<Eigen::Lower>())
                                        : Matrix(other->apply_transpose(columns).transpose());
  lock.lock();
  return cross_grams_.try_emplace(other, std::move(result)).first->second;
}

JointDesign::JointDesign(std::span<const GaussianTerm> terms, Index row_count) {
  constexpr Index min_separate_size = 100;
  std::vector<const Design*> small_designs;
  std::vector<int> small_indices;
  for (const GaussianTerm& term : terms) {
    const std::vector<int> indices = make_index_range(term.size(), size_);
    size_ += term.size();
    if (term.size() >= min_separate_size || term.design->sparse.size() > 0) {
      blocks_.emplace_back(term.design, indices);
    } else {
      small_designs.push_back(term.design.get());
      small_indices.insert(small_indices.end(), indices.begin(), indices.end());
    }
  }
  Matrix columns(row_count, std::ssize(small_indices));
  for (Index first = 0; const Design* design : small_designs) {
    columns.middleCols(first, design->columns.cols()) = design->columns;
    first += design->columns.cols();
  }
  blocks_.emplace_back(std::make_shared<const Design>(std::move(columns)), std::move(small_indices));
}

Matrix JointDesign::apply(const Matrix& coefficients) const {
  Matrix values = blocks_.back().first->apply(coefficients(blocks_.back().second, Eigen::all));
  for (const auto& [design, indices] : std::span(blocks_).first(blocks_.size() - 1))
    values += design->apply(coefficients(indices, Eigen::all));
  return values;
}

Matrix JointDesign::apply_transpose(const MatrixView& values) const {
  Matrix result(size_, values.cols());
  for (const auto& [design, indices] : blocks_) result(indices, Eigen::all) = design->apply_transpose(values);
  return result;
}

Matrix JointDesign::assemble_gram() const {
  Matrix result(size_, size_);
  for (auto row = blocks_.begin(); row != blocks_.end(); ++row) {
    for (auto column = blocks_.begin(); column <= row; ++column) {
      const Matrix& block = row->first->get_cross_gram(column->first);
      result(row->second, column->second) = block;
      if (column != row) result(column->second, row->second) = block.transpose();
    }
  }
  return result;
}

}  // namespace sourcefit
