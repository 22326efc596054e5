#include "forward/data_projection.h"

#include <algorithm>
#include <cmath>

#include "probing_sources.h"
#include "sourcefit/base/error.h"
#include "sourcefit/base/extent.h"
#include "sourcefit/base/parallel.h"
#include "sourcefit/inference/sparse_blocks.h"

namespace sourcefit {
namespace {

void append_rows(Matrix& rows, Matrix more) {
  rows = rows.rows() > 0 ? stacked(rows, more) : std::move(more);
}

/// The indicator function of each connected component that has sensors.
Matrix make_subdomain_indicators(const ForwardMap& forward, const Vector& node_weights) {
  const std::vector<int>& subdomain_indices = forward.get_subdomain_indices();
  std::vector<int> row_of_subdomain(forward.get_discretisation().get_geometry().pieces.count, -1);
  int count = 0;
  for (Index node = 0; node < node_weights.size(); ++node) {
    if (node_weights[node] > 0 && row_of_subdomain[subdomain_indices[node]] < 0)
      row_of_subdomain[subdomain_indices[node]] = count++;
  }
  Matrix constants = Matrix::Zero(count, node_weights.size());
  for (Index node = 0; node < node_weights.size(); ++node) {
    if (const int row = row_of_subdomain[subdomain_indices[node]]; row >= 0) constants(row, node) = 1;
  }
  return constants;
}

/// Subtracts from each row its weighted mean over the sensors of each component. A constant row becomes
/// exactly 0, so that its rounding errors are not normalised.
void remove_means(const Matrix& constants, const Vector& node_weights, Matrix& fields) {
  const Matrix weights =
      (constants * node_weights).cwiseInverse().asDiagonal() * constants * node_weights.asDiagonal();
  const Matrix means = product(fields, weights, Transposed::right);
  fields -= product(means, constants);
  const Vector variances = fields.cwiseAbs2() * node_weights.cwiseAbs() / node_weights.sum();
  for (Index row = 0; row < fields.rows(); ++row) {
    if (variances[row] <= 1e-16 * means.row(row).squaredNorm()) fields.row(row).setZero();
  }
}

}  // namespace

DataProjection::DataProjection(std::shared_ptr<const ForwardMap> forward, Precision precision, BasisPlan plan)
    : forward_(std::move(forward)), precision_(std::move(precision)), plan_(std::move(plan)) {
  basis_.fields.resize(0, forward_->get_nodes().count());
  map_.resize(0, forward_->get_unknowns().size());
  extend({});
}

DataProjection::DataProjection(DataProjection smaller, BasisPlan plan) : DataProjection(std::move(smaller)) {
  extend(std::exchange(plan_, std::move(plan)));
}

void DataProjection::extend(const BasisPlan& spanned) {
  const ParameterMesh& nodes = forward_->get_nodes();
  const Vector node_weights = forward_->apply_observation_transpose(precision_.diagonal);
  const Matrix constants = make_subdomain_indicators(*forward_, node_weights);
  mean_count_ = constants.rows();
  const Index old_size = size();
  Matrix sources = plan_.extra_sources.bottomRows(plan_.extra_sources.rows() - spanned.extra_sources.rows());
  if (old_size == 0 || plan_.size > spanned.size) {
    const Index count = (precision_.diagonal.array() > 0).count();
    const Vector sensor_counts = node_weights * (static_cast<double>(count) / node_weights.sum());
    const ProbingSources probes =
        make_probing_sources(*forward_, (sensor_counts.array() > 1e-6).select(sensor_counts, 0),
                             plan_.size > 0 ? plan_.size : count / 8);
    if (nodes.dimension == nodes.positions.rows())
      concentration_ =
          extent_of(nodes.positions).prod() / nodes.measure * nodes.volumes.sum() / probes.occupied_volume;
    // Those for a smaller size come first.
    const auto others =
        probes.unknowns.bottomRows(probes.unknowns.rows() - std::min(spanned.size, probes.cluster_count));
    sources = sources.rows() > 0 ? stacked(others, sources) : Matrix(others);
  }

  Matrix fields = constants.topRows(old_size == 0 ? mean_count_ : 0);
  std::vector<int> singles = plan_.suspects;
  if (plan_.size == 0) {
    singles = make_index_range(precision_.diagonal.size());
  } else if (sources.rows() > 0) {
    Matrix responses = forward_->solve_on_parameter_mesh(std::exchange(sources, {}));
    remove_means(constants, node_weights, responses);
    append_rows(fields, std::move(responses));
  }
  std::erase_if(singles, [&](int observation) { return precision_.diagonal[observation] == 0; });
  std::vector<int> new_indices;
  Matrix coefficients = Matrix::Zero(old_size, std::ssize(singles));
  for (int index = 0, old = 0; index < std::ssize(singles); ++index) {
    if (std::ranges::binary_search(basis_.singles, singles[index])) {
      coefficients.col(index) = basis_.coefficients.col(old++);
    } else {
      new_indices.push_back(index);
    }
  }
  basis_.singles = std::move(singles);
  basis_.coefficients = std::move(coefficients);
  ProjectionBasis added = orthonormalize_candidates(std::exchange(fields, {}), new_indices);
  map_.conservativeResize(old_size, Eigen::NoChange);
  append_rows(map_, forward_->compute_sensitivities(added, precision_, plan_.fidelity));
  append_rows(basis_.fields, std::move(added.fields));
  append_rows(basis_.coefficients, std::move(added.coefficients));

  const CompatibilityConstraint& constraint = forward_->get_constraint();
  const double max_row_norm = map_.leftCols(nodes.count()).rowwise().norm().maxCoeff();
  if (max_row_norm < 1e-14 * forward_->compute_response_scale() *
                         std::sqrt(precision_.diagonal.sum() / double(nodes.count()))) {
    throw InputError(
        "every sensor lies on a boundary whose value is stated, so the readings say nothing about the "
        "source. "
        "Add sensors inside, or give that boundary another type.");
  }
  constraint_weights_ =
      30 * max_row_norm * constraint.rows.leftCols(nodes.count()).rowwise().norm().cwiseInverse();
  if (constraint_weights_.size() > 0)
    map_ = stacked(map_, constraint_weights_.asDiagonal() * constraint.rows);
}

// The candidates are `fields` and the singles at `new_indices`.
ProjectionBasis DataProjection::orthonormalize_candidates(const Matrix& fields,
                                                          const std::vector<int>& new_indices) const {
  std::vector<int> singles;
  for (const int index : new_indices) singles.push_back(basis_.singles[index]);
  const Index field_count = fields.rows();
  const Index single_count = std::ssize(singles);
  const SparseMatrix weights = precision_.extract_columns(singles);
  Matrix overlaps = Matrix::Zero(field_count + single_count, field_count + single_count);
  Matrix weighted = forward_->apply_observation_gram(fields, precision_);
  overlaps.topLeftCorner(field_count, field_count) = lower_product(weighted, fields);
  overlaps.bottomLeftCorner(single_count, field_count) =
      sparse_product(fields, forward_->apply_observation_transpose(weights)).transpose();
  for (Index column = 0; column < single_count; ++column) {
    for (Index row = column; row < single_count; ++row)
      overlaps(field_count + row, field_count + column) = weights.coeff(singles[row], column);
  }
  // Slightly different norms keep rounding from deciding the order of the pivots, and the means come first.
  Vector norms = Vector::LinSpaced(overlaps.rows(), 1, 0.9);
  if (size() == 0) norms.head(mean_count_) *= 2;
  const Vector scales =
      (overlaps.diagonal().array() > 0).select(norms.cwiseQuotient(overlaps.diagonal().cwiseSqrt()), 0);

  // Gram–Schmidt against the present basis.
  Matrix spanned_parts(0, overlaps.rows());
  if (size() > 0) {
    const Matrix at_singles = sparse_product(
        fields, forward_->apply_observation_transpose(precision_.extract_columns(basis_.singles)));
    spanned_parts = joined(product(basis_.fields, weighted, Transposed::right) +
                               product(basis_.coefficients, at_singles, Transposed::right),
                           project(make_selection(precision_.diagonal.size(), singles)).topRows(size()));
    overlaps -= compute_column_gram(spanned_parts);
  }
  weighted.resize(0, 0);
  const PivotedCholesky independent =
      pivoted_cholesky(scales.asDiagonal() * overlaps * scales.asDiagonal(), 1e-8);
  const Index count = independent.factor.rows();
  Matrix coefficients = Matrix::Zero(count, overlaps.rows());
  coefficients(Eigen::all, independent.rows) =
      solve_lower(independent.factor, Matrix::Identity(count, count)) * scales(independent.rows).asDiagonal();
  const Matrix of_present = product(coefficients, spanned_parts, Transposed::right);
  ProjectionBasis basis{product(coefficients.leftCols(field_count), fields), basis_.singles,
                        -product(of_present, basis_.coefficients)};
  if (size() > 0) basis.fields -= product(of_present, basis_.fields);
  basis.coefficients(Eigen::all, new_indices) += coefficients.rightCols(single_count);
  return basis;
}

Vector DataProjection::project(const Vector& values) const {
  const Vector weighted = precision_ * values;
  Vector projected = Vector::Zero(map_.rows());
  projected.head(size()) = basis_.fields * forward_->apply_observation_transpose(weighted) +
                           basis_.coefficients * weighted(basis_.singles);
  return projected;
}

Matrix DataProjection::project(const SparseMatrix& values) const {
  const SparseMatrix weights = precision_.full.size() > 0
                                   ? SparseMatrix(precision_.full * values)
                                   : SparseMatrix(precision_.diagonal.asDiagonal() * values);
  std::vector<int> single_of_reading(basis_.singles.empty() ? 0 : weights.rows(), -1);
  for (int index = 0; const int observation : basis_.singles) single_of_reading[observation] = index++;
  Matrix projected = Matrix::Zero(map_.rows(), weights.cols());
  projected.topRows(size()) = sparse_product(basis_.fields, forward_->apply_observation_transpose(weights));
  for (Index column = 0; column < weights.cols() && !basis_.singles.empty(); ++column) {
    for (SparseMatrix::InnerIterator entry(weights, column); entry; ++entry) {
      if (const int single = single_of_reading[entry.row()]; single >= 0)
        projected.col(column).head(size()) += entry.value() * basis_.coefficients.col(single);
    }
  }
  return projected;
}

double DataProjection::compute_residual_squares(const Vector& values, const Vector& projected) const {
  // Not |values|² − |projected|², which cancels when the signal is strong.
  Vector residual = values - forward_->observe_field(basis_.fields.transpose() * projected.head(size()));
  residual(basis_.singles) -= basis_.coefficients.transpose() * projected.head(size());
  return residual.dot(precision_ * residual);
}

}  // namespace sourcefit
