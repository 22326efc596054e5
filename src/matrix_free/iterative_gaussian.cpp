#include "sourcefit/matrix_free/iterative_gaussian.h"

#include <fmt/core.h>

#include <mutex>

#include "sourcefit/base/parallel.h"

namespace sourcefit {

void MatrixFreeOperator::complete_graph() {
  graph.size = sites.cols();
  graph.find_parallel_edges(sites);
  squared_lengths = Vector::Zero(std::ssize(graph.edges));
  for (const auto& axis : sites.rowwise()) squared_lengths += graph.compute_jumps(axis).cwiseAbs2();
}

IterativeGaussian::IterativeGaussian(std::shared_ptr<const MatrixFreeOperator> system,
                                     std::shared_ptr<const FixedPatternNoise> noise, Penalty penalty,
                                     MatrixFreeOperator::Preconditioner preconditioner)
    : system_(std::move(system)),
      noise_(std::move(noise)),
      penalty_(std::move(penalty)),
      preconditioner_(preconditioner ? std::move(preconditioner)
                                     : system_->make_preconditioner(noise_, penalty_)) {
  if (penalty_.jump_weights.size() == 0) return;
  jump_precisions_ = penalty_.strength * penalty_.jump_weights.cwiseProduct(system_->conductances);
  ridge_precisions_ = penalty_.ridge / system_->get_volume() * system_->volumes;
}

Vector IterativeGaussian::apply_penalty(const Vector& x) const {
  if (jump_precisions_.size() == 0) return system_->apply_smooth_precision(penalty_, x);
  const Vector field = system_->evaluate_field(x);
  Vector loads = system_->graph.apply_laplacian(jump_precisions_, field);
  loads += ridge_precisions_.cwiseProduct(field);
  return system_->apply_field_transpose(loads);
}

Vector IterativeGaussian::apply_precision(const Vector& x) const {
  Vector product = apply_penalty(x);
  product += system_->apply_data_precision(*noise_, x);
  if (const Index levels = system_->count_levels(); levels > 0)
    product.tail(levels) += system_->compute_level_precision(penalty_) * x.tail(levels);
  system_->add_boundary_precision(penalty_, x, product);
  return product;
}

Vector IterativeGaussian::draw_load(WhiteNoise& white) const {
  Vector load = assemble_load(noise_->draw(white));
  if (jump_precisions_.size() == 0) {
    load += system_->draw_smooth_load(penalty_, white);
  } else {
    const Vector ridge_draw = ridge_precisions_.cwiseSqrt().cwiseProduct(white(ridge_precisions_.size(), 1));
    load += system_->apply_field_transpose(
        ridge_draw + system_->graph.apply_jump_transpose(
                         jump_precisions_.cwiseSqrt().cwiseProduct(white(jump_precisions_.size(), 1))));
  }
  load.tail(system_->count_levels()) +=
      std::sqrt(system_->compute_level_precision(penalty_)) * white(system_->count_levels(), 1);
  system_->add_boundary_draw(penalty_, white, load);
  return load;
}

Matrix IterativeGaussian::SolveResult::take_converged() && {
  if (has_converged) return std::move(solutions);
  throw std::runtime_error(
      fmt::format("conjugate gradients did not converge in {} iterations. Try fit.prior = \"smooth\", or "
                  "another domain.refine.",
                  iteration_count));
}

IterativeGaussian::SolveResult IterativeGaussian::iterate(Matrix residuals, Tolerance tolerance) const {
  const Index count = residuals.cols();
  Matrix solutions = Matrix::Zero(residuals.rows(), count);
  Matrix directions = preconditioner_(residuals);
  Vector energies = residuals.cwiseProduct(directions).colwise().sum();
  const Vector targets = (tolerance.relative * energies).cwiseMax(tolerance.absolute);
  int step = 0;
  for (; step < tolerance.max_iterations && (energies.array() > targets.array()).any(); ++step) {
    for (Index column = 0; column < count; ++column) {
      if (energies[column] <= targets[column]) continue;
      const Vector product = apply_precision(directions.col(column));
      const double length = energies[column] / product.dot(directions.col(column));
      solutions.col(column) += length * directions.col(column);
      residuals.col(column) -= length * product;
    }
    const Matrix corrections = preconditioner_(residuals);
    for (Index column = 0; column < count; ++column) {
      if (energies[column] <= targets[column]) continue;
      const double energy = residuals.col(column).dot(corrections.col(column));
      directions.col(column) = corrections.col(column) + energy / energies[column] * directions.col(column);
      energies[column] = energy;
    }
  }
  return {std::move(solutions), step, (energies.array() <= targets.array()).all()};
}

IterativeGaussian::SolveResult IterativeGaussian::solve(const Matrix& loads, Tolerance tolerance,
                                                        const Matrix& start) const {
  SolveResult result{start.size() > 0 ? start : Matrix::Zero(loads.rows(), loads.cols())};
  std::mutex mutex;
  parallel_blocks(loads.cols(), system_->batch_size, [&](Index first, Index count) {
    Matrix residuals = loads.middleCols(first, count);
    for (Index column = 0; column < count && start.size() > 0; ++column)
      residuals.col(column) -= apply_precision(start.col(first + column));
    const SolveResult block = iterate(std::move(residuals), tolerance);
    result.solutions.middleCols(first, count) += block.solutions;
    const std::scoped_lock lock(mutex);
    result.iteration_count = std::max(result.iteration_count, block.iteration_count);
    result.has_converged = result.has_converged && block.has_converged;
  });
  return result;
}

Matrix IterativeGaussian::draw(Index count, WhiteNoise& white) const {
  Matrix loads(system_->size, count);
  for (Index column = 0; column < count; ++column) loads.col(column) = draw_load(white);
  return solve(loads, {.relative = 2e-4}).take_converged();
}

}  // namespace sourcefit
