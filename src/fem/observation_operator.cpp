#include "sourcefit/fem/observation_operator.h"

namespace sourcefit {

SparseMatrix Precision::extract_columns(const std::vector<int>& indices) const {
  SparseMatrix result(diagonal.size(), std::ssize(indices));
  for (Index column = 0; const int observation : indices) {
    result.startVec(column);
    if (full.size() == 0) {
      result.insertBack(observation, column) = diagonal[observation];
    } else {
      for (SparseMatrix::InnerIterator entry(full, observation); entry; ++entry)
        result.insertBack(entry.row(), column) = entry.value();
    }
    ++column;
  }
  result.finalize();
  return result;
}

Vector ObservationOperator::apply(const Space& space, const Vector& u) const {
  Vector values = evaluate_at_points(space, points_, u);
  if (is_pointwise()) return values;
  return values.reshaped(weights_.size(), count()).transpose() * weights_;
}

Vector ObservationOperator::compute_sampling_variance(const Space& space, const Vector& u) const {
  const Matrix values = evaluate_at_points(space, points_, u).reshaped(weights_.size(), count());
  const Eigen::RowVectorXd means = weights_.transpose() * values;
  return (values.rowwise() - means).cwiseAbs2().transpose() * weights_;
}

// Where u is poorly resolved, each degree reduces the error by a factor of about ten. The error of the linear
// elements is estimated by the hierarchical surplus at the edge midpoints.
Vector ObservationOperator::estimate_discretisation_errors(const Space& space, const Vector& u,
                                                           const std::vector<int>& indices) const {
  constexpr double error_reduction_per_degree = 10;
  Vector errors = Vector::Zero(std::ssize(indices));
  const Index corners = space.mesh->cells.rows();
  const Matrix& support = space.element.get_support_points();
  for (Index index = 0; index < errors.size(); ++index) {
    const int cell = points_.cells[indices[index] * weights_.size()];
    for (Index edge = corners; edge < support.cols(); ++edge) {
      double surplus = u[space.get_unknown_index(edge, cell)];
      for (Index corner = 0; corner < corners; ++corner)
        surplus -= support(corner, edge) * u[space.get_unknown_index(corner, cell)];
      errors[index] = std::max(errors[index], std::abs(surplus) / error_reduction_per_degree);
    }
  }
  return errors;
}

Vector ObservationOperator::apply_transpose(const Space& space, const Vector& values) const {
  if (is_pointwise()) return assemble_point_loads(space, points_, values);
  return assemble_point_loads(space, points_, Vector((weights_ * values.transpose()).reshaped()));
}

SparseMatrix ObservationOperator::apply_transpose(const Space& space, const SparseMatrix& values) const {
  SparseMatrix point_values(points_.count(), values.cols());
  for (Index column = 0; column < values.cols(); ++column) {
    point_values.startVec(column);
    for (SparseMatrix::InnerIterator observation(values, column); observation; ++observation) {
      for (Index point = 0; point < weights_.size(); ++point)
        point_values.insertBack(observation.row() * weights_.size() + point, column) =
            weights_[point] * observation.value();
    }
  }
  point_values.finalize();
  return assemble_point_loads(space, points_, point_values);
}

SparseMatrix ObservationOperator::assemble_transpose(const Space& space) const {
  SparseMatrix identity(count(), count());
  identity.setIdentity();
  return apply_transpose(space, identity);
}

SparseMatrix ObservationOperator::assemble_gram(const Space& space, const Vector& weights) const {
  if (is_pointwise()) return assemble_point_gram(space, points_, weights);
  if (space.ranks.rank > 0) return {space.size, space.size};
  const SparseMatrix columns = assemble_transpose(space);
  return SparseMatrix(columns * weights.asDiagonal()) * SparseMatrix(columns.transpose());
}

}  // namespace sourcefit
