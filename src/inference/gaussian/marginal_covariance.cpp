// In the primal form, R = I − B·(L + I)⁻ᵀ·L⁻¹·Bᵀ (Andrews, AIAA Journal 6, 1968).
#include "marginal_covariance.h"

#include "sourcefit/base/parallel.h"
#include "sourcefit/inference/subsets.h"

namespace sourcefit {
namespace {

/// The omitted columns have at most `max_signal` in all, in units of σ².
std::vector<int> find_visible_columns(const Design& design, const Vector& weights, double max_signal) {
  const Eigen::ArrayXd signals = weights.cwiseProduct(design.squared_norms);
  const double negligible = std::min(max_signal, 0.03 * signals.sum());
  double threshold = signals.size() > 64 && max_signal > 0 ? 0.04 : 0;
  while ((signals < threshold).select(signals, 0).sum() > negligible) threshold /= 1.5;
  return where((signals >= threshold).eval());
}

}  // namespace

NormalEquations::NormalEquations(std::span<const GaussianTerm> terms, Index row_count) {
  Index column_count = 0;
  for (const GaussianTerm& term : terms) column_count += term.size();
  if (column_count > row_count) return;
  design = std::make_shared<const JointDesign>(terms, row_count);
  gram = design->assemble_gram();
}

MarginalCovariance::MarginalCovariance(std::span<const GaussianTerm> terms, double log_noise_variance,
                                       Index row_count, const NormalEquations& normal)
    : design_(normal.design) {
  // The dual form accounts for the omitted columns in the posterior covariance, so it may omit more.
  const double max_omitted_signal =
      is_primal() ? normal.max_omitted_signal : 0.01 * static_cast<double>(row_count);
  std::vector<double> scales;
  for (Index offset = 0; const GaussianTerm& term : terms) {
    const Design& design = *term.design;
    weights.emplace_back(
        (term.compute_log_variances().array() - (term.scales_with_noise ? 0 : log_noise_variance)).exp());
    visible.push_back(design.root.size() > 0
                          ? std::vector<int>()
                          : find_visible_columns(design, weights.back(), max_omitted_signal));
    first_.push_back(first_.back() + design.root.cols() + std::ssize(visible.back()));
    for (const int index : visible.back()) {
      joint_indices_.push_back(static_cast<int>(offset + index));
      scales.push_back(std::sqrt(weights.back()[index]));
    }
    offset += term.size();
  }
  if (is_primal()) {
    scales_ = Vector::Map(scales.data(), std::ssize(scales));
    factor = factorize_gram(
        scales_.asDiagonal() * normal.gram(joint_indices_, joint_indices_) * scales_.asDiagonal(), 1);
    return;
  }
  scaled_columns.resize(row_count, first_.back());
  for (std::size_t term = 0; term < terms.size(); ++term) {
    const Design& design = *terms[term].design;
    if (design.root.size() > 0)
      scaled_columns(Eigen::all, get_columns(term)) = std::sqrt(weights[term][0]) * design.root;
    parallel_blocks(std::ssize(visible[term]), 512, [&](Index begin, Index count) {
      for (Index index = begin; index < begin + count; ++index) {
        const int column = visible[term][index];
        scaled_columns.col(first_[term] + index) =
            std::sqrt(weights[term][column]) * design.columns.col(column);
      }
    });
  }
  factor = factorize_gram(gram(scaled_columns), 1);
}

Matrix MarginalCovariance::apply(const Matrix& scores) const {
  Matrix coefficients = Matrix::Zero(design_->size(), scores.cols());
  coefficients(joint_indices_, Eigen::all) = scales_.asDiagonal() * scores;
  return design_->apply(coefficients);
}

Matrix MarginalCovariance::apply_transpose(const MatrixView& values) const {
  return scales_.asDiagonal() * design_->apply_transpose(values)(joint_indices_, Eigen::all);
}

void MarginalCovariance::transform_visible(std::vector<Matrix>& rows,
                                           const std::function<Matrix(Matrix)>& transform) const {
  if (rows.empty()) return;
  Matrix columns(factor.rows(), rows.front().rows());
  for (std::size_t term = 0; term < rows.size(); ++term)
    columns(get_columns(term), Eigen::all) = rows[term](Eigen::all, visible[term]).transpose();
  columns = transform(std::move(columns));
  for (std::size_t term = 0; term < rows.size(); ++term)
    rows[term](Eigen::all, visible[term]) = columns(get_columns(term), Eigen::all).transpose();
}

Matrix MarginalCovariance::whiten(Matrix columns) const {
  if (!is_primal()) return solve_lower(factor, std::move(columns));
  if (factor.size() == 0) return columns;
  columns -= apply(solve_upper(factor + Matrix::Identity(factor.rows(), factor.rows()),
                               solve_lower(factor, apply_transpose(columns))));
  return columns;
}

Matrix MarginalCovariance::whiten_transposed(Matrix columns) const {
  if (!is_primal()) return solve_upper(factor, std::move(columns));
  if (factor.size() == 0) return columns;
  columns -= apply(solve_upper(factor, solve_lower(factor + Matrix::Identity(factor.rows(), factor.rows()),
                                                   apply_transpose(columns))));
  return columns;
}

}  // namespace sourcefit
