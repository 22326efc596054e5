#include "sourcefit/fem/inverse.h"

namespace sourcefit {
namespace {

/// rows −= (rows·functional)·direction / (direction·functional) on `columns`: an oblique projection.
void project_out(Matrix& rows, const std::vector<int>& columns, const Vector& functional,
                 const Vector& direction) {
  Vector sums = Vector::Zero(rows.rows());
  for (Index index = 0; index < functional.size(); ++index)
    sums += functional[index] * rows.col(columns[index]);
  sums /= direction.dot(functional);
  for (Index index = 0; index < direction.size(); ++index)
    rows.col(columns[index]) -= direction[index] * sums;
}

}  // namespace

InverseOperator::InverseOperator(Solver forward, Solver adjoint, std::vector<int> dirichlet_unknowns,
                                 std::vector<FloatingSubdomain> floating_subdomains,
                                 const Vector& column_sums, Index size)
    : forward_(std::move(forward)),
      adjoint_(std::move(adjoint)),
      dirichlet_unknowns_(std::move(dirichlet_unknowns)),
      floating_subdomains_(std::move(floating_subdomains)) {
  if (floating_subdomains_.empty()) return;
  Matrix row_sums = Matrix::Zero(1, size);
  for (const FloatingSubdomain& subdomain : floating_subdomains_)
    row_sums(0, subdomain.unknowns) = subdomain.row_sums.transpose();
  Matrix sums = row_sums;
  if (column_sums.size() > 0) {
    for (const FloatingSubdomain& subdomain : floating_subdomains_)
      sums(0, subdomain.unknowns) = column_sums(subdomain.unknowns).transpose();
  }
  // With T the inverse of the pinned matrix on compatible loads, u = T·b + t·(1 − T·s), where weights·b =
  // t·weights·s.
  const Vector weights = 1 - adjoint_(sums).transpose().array();
  Matrix volumes = Matrix::Zero(1, size);
  for (FloatingSubdomain& subdomain : floating_subdomains_) {
    subdomain.compatibility_weights = weights(subdomain.unknowns);
    project_out(row_sums, subdomain.unknowns, subdomain.compatibility_weights, subdomain.volumes);
    volumes(0, subdomain.unknowns) = subdomain.volumes.transpose() / subdomain.volumes.sum();
  }
  const Vector constant_modes = 1 - forward_(row_sums).transpose().array();
  Matrix means = adjoint_(volumes);
  for (FloatingSubdomain& subdomain : floating_subdomains_) {
    project_out(means, subdomain.unknowns, subdomain.volumes, subdomain.compatibility_weights);
    const double mode_mean =
        constant_modes(subdomain.unknowns).dot(subdomain.volumes) / subdomain.volumes.sum();
    subdomain.constant_mode = constant_modes(subdomain.unknowns) / mode_mean;
    subdomain.loss_coefficient = subdomain.compatibility_weights.dot(subdomain.row_sums) / mode_mean;
    subdomain.constraint_weights = subdomain.compatibility_weights +
                                   subdomain.loss_coefficient * means(0, subdomain.unknowns).transpose();
  }
}

void InverseOperator::pin_floating_subdomains(SparseMatrix& matrix,
                                              const std::vector<FloatingSubdomain>& floating_subdomains) {
  for (const FloatingSubdomain& subdomain : floating_subdomains) {
    const int pinned_unknown = subdomain.unknowns.front();
    if (matrix.coeff(pinned_unknown, pinned_unknown) != 0)
      matrix.coeffRef(pinned_unknown, pinned_unknown) *= 2;
  }
}

Matrix InverseOperator::apply(Matrix loads) const {
  loads(Eigen::all, dirichlet_unknowns_).setZero();
  for (const FloatingSubdomain& subdomain : floating_subdomains_)
    project_out(loads, subdomain.unknowns, subdomain.compatibility_weights, subdomain.volumes);
  Matrix solutions = forward_(loads);
  for (const FloatingSubdomain& subdomain : floating_subdomains_)
    project_out(solutions, subdomain.unknowns, subdomain.volumes, subdomain.constant_mode);
  return solutions;
}

Matrix InverseOperator::apply_transpose(Matrix loads) const {
  loads(Eigen::all, dirichlet_unknowns_).setZero();
  for (const FloatingSubdomain& subdomain : floating_subdomains_)
    project_out(loads, subdomain.unknowns, subdomain.constant_mode, subdomain.volumes);
  Matrix solutions = adjoint_(loads);
  for (const FloatingSubdomain& subdomain : floating_subdomains_)
    project_out(solutions, subdomain.unknowns, subdomain.volumes, subdomain.compatibility_weights);
  return solutions;
}

}  // namespace sourcefit
