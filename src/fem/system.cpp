#include "sourcefit/fem/system.h"

#include <algorithm>

namespace sourcefit {
namespace {

/// Beyond this, an affordable factorisation costs less than multigrid for each load.
constexpr Index break_even_load_count = 40;

/// Whether one factorisation and a few solves cost less than multigrid. With MPI, each rank would store the
/// complete factor.
bool is_factorisation_cheaper(const Space& space) {
  if (space.mesh->dimension() == 3) return space.size <= 40'000 / space.degree / space.degree;
  return space.size <= (space.ranks.count == 1 ? 3'000'000 : 20'000);
}

/// Whether the factor needs at most a few gigabytes.
bool is_factorisation_affordable(const Space& space) {
  return space.size <= (space.mesh->dimension() == 3 ? 300'000 : 3'000'000);
}

}  // namespace

LinearSystem::LinearSystem(std::shared_ptr<const Space> space, SparseMatrix rows, bool symmetric,
                           std::vector<int> dirichlet_unknowns, std::shared_ptr<const LinearSystem> linear,
                           std::shared_ptr<const LinearSystem> transpose, Index expected_load_count)
    : space_(std::move(space)),
      symmetric_(symmetric),
      dirichlet_unknowns_(std::move(dirichlet_unknowns)),
      linear_(std::move(linear)),
      transpose_(std::move(transpose)) {
  rows_.swap(rows);
  if (is_factorisation_cheaper(*space_) ||
      (expected_load_count > break_even_load_count && is_factorisation_affordable(*space_))) {
    get_factorisation();
    rows_ = SparseMatrix();
    return;
  }
  iteration_ =
      IterativeSystem{.matrix = [this](const Vector& field) { return space_->apply_transpose(rows_, field); },
                      .preconditioner = {},
                      .diagonal = space_->sum_over_ranks(rows_.diagonal()),
                      .symmetric = symmetric,
                      .max_iterations = is_factorisation_affordable(*space_) ? 200 : 20'000};
  if (!linear_) {
    multigrid_ = make_multigrid(*space_, rows_, symmetric);
    iteration_->preconditioner = multigrid_.cycle;
    return;
  }
  embedding_ = assemble_linear_embedding(*space_);
  restriction_ = embedding_.transpose();
  iteration_->preconditioner = [this](const Vector& residual) -> Vector {
    return apply_coarse_preconditioner(residual) + residual.cwiseQuotient(iteration_->diagonal);
  };
  // Relative to the residual of the solution on linear elements, if that is solved directly.
  if (linear_->is_direct()) iteration_->tolerance = space_->mesh->dimension() == 3 ? 1e-4 : 1e-8;
}

const SolverPair& LinearSystem::get_factorisation() const {
  std::call_once(factorisation_flag_, [&] {
    factorisation_ = transpose_
                         ? transpose_->get_factorisation()
                         : make_direct_solvers(sum_matrix_over_ranks(rows_, space_->ranks), symmetric_);
    std::swap(factorisation_.forward, factorisation_.adjoint);
  });
  return factorisation_;
}

Vector LinearSystem::precondition(const Vector& load) const {
  return iteration_ ? iteration_->preconditioner(load)
                    : get_factorisation().forward(load.transpose()).transpose();
}

Vector LinearSystem::apply_coarse_preconditioner(const Vector& load) const {
  Vector coarse = sparse_product(load.reshaped(1, load.size()), restriction_).transpose();
  coarse(linear_->dirichlet_unknowns_).setZero();
  coarse = linear_->precondition(coarse);
  Vector result = sparse_product(coarse.reshaped(1, coarse.size()), embedding_).transpose();
  result(dirichlet_unknowns_).setZero();
  return result;
}

Vector LinearSystem::solve_iteratively(const Vector& load) const {
  if (!has_stalled_) {
    const IterativeSystem& system = iteration_.value();
    const Vector initial_guess = linear_ ? apply_coarse_preconditioner(load) : Vector::Zero(load.size());
    // On one rank, the threaded matrix-vector product of `system` is used instead of Trilinos's.
    const std::optional<Vector> correction = linear_ ? system.solve(load - system.matrix(initial_guess))
                                             : space_->ranks.count > 1 ? multigrid_.solve(system, load)
                                                                       : system.solve(load);
    if (correction) return initial_guess + *correction;
    has_stalled_ = true;
  }
  return get_factorisation().forward(load.transpose()).transpose();
}

Matrix LinearSystem::solve(const Matrix& loads) const {
  if (loads.rows() > break_even_load_count && is_factorisation_affordable(*space_)) has_factor_ = true;
  if (!iteration_ || has_stalled_ || (has_factor_ && loads.rows() > 1))
    return get_factorisation().forward(loads);
  return make_rowwise_solver([this](const Vector& load) { return solve_iteratively(load); })(loads);
}

void decouple_unknowns(SparseMatrix& matrix, const std::vector<int>& unknowns) {
  if (unknowns.empty()) return;
  std::vector<bool> is_decoupled(matrix.rows(), false);
  for (const int unknown : unknowns) is_decoupled[unknown] = true;
  matrix.prune([&](Index row, Index column, double) {
    return row == column || !(is_decoupled[row] || is_decoupled[column]);
  });
}

}  // namespace sourcefit
