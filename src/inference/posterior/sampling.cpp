// Samples of the posterior, and the variances that are estimated from them.
#include <cmath>

#include "sourcefit/base/parallel.h"
#include "sourcefit/inference/posterior.h"
#include "sourcefit/inference/subsets.h"

namespace sourcefit {
namespace {

/// An expansion under some functionals of space, as a function of time.
class TabulatedExpansion {
 public:
  template <typename Tabulator>
  TabulatedExpansion(BasisExpansion expansion, const Tabulator& tabulate, Index functional_count)
      : table_(0, functional_count) {
    for (BasisExpansion::Part& part : expansion.parts) {
      const Matrix values = tabulate(part);
      if (values.isZero(0)) continue;
      table_ = stacked(table_, values);
      parts_.push_back(std::move(part));
    }
  }

  /// rows × functionals.
  Matrix evaluate(const TimeFunctional& time, Index row_count) const {
    Matrix amplitudes(row_count, table_.rows());
    for (Index first = 0; const auto& [basis, role, coefficients] : parts_) {
      amplitudes.middleCols(first, basis->count_shapes()) = basis->compute_amplitudes(coefficients, time);
      first += basis->count_shapes();
    }
    return product(amplitudes, table_);
  }

 private:
  std::vector<BasisExpansion::Part> parts_;
  Matrix table_;  ///< the shapes of all parts × functionals
};

}  // namespace

BasisExpansion Posterior::draw_errors(const Component& component, Index count, WhiteNoise& white) const {
  BasisExpansion errors;
  if (component.implicit_errors) errors.add_constant({}, component.implicit_errors->draw(count, white));
  for (const GaussianFit& fit : component.errors) {
    const std::vector<Matrix>& factors = fit.hyperparameter_covariance_factor;
    std::vector<Matrix> draws = fit.draw_errors(count, white);
    const Matrix hyperparameter_draws = white(count, factors.empty() ? 0 : factors.front().rows());
    for (std::size_t term = 0; term < factors.size(); ++term)
      draws[term] += product(hyperparameter_draws, factors[term]);
    errors.add(expand_coefficients(fit.terms, std::move(draws), component.mean),
               std::sqrt(component.variance_inflation));
  }
  enforce_constraint(errors, count, {});
  return errors;
}

Matrix Posterior::sample(Index count, std::uint64_t seed) const {
  std::vector<double> weights;
  for (const Component& component : components_) weights.push_back(component.weight);
  std::mt19937_64 random(seed);
  std::discrete_distribution<std::size_t> choose_component(weights.begin(), weights.end());
  std::vector<std::vector<Index>> rows(weights.size());
  for (Index row = 0; row < count; ++row) rows[choose_component(random)].push_back(row);
  WhiteNoise white(random(), WhiteNoise::Kind::normal);
  Matrix draws(count, size());
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const Index row_count = std::ssize(rows[index]);
    if (row_count == 0) continue;
    draws(rows[index], Eigen::all) =
        evaluate(draw_errors(components_[index], row_count, white), row_count).rowwise() +
        (evaluate(components_[index].mean, 1) + known_.average.transpose()).row(0);
  }
  return draws;
}

Vector Posterior::estimate_variances(const SparseMatrix& readout) const {
  constexpr Index draws_per_task = 32;
  constexpr double task_count = 10;
  const Matrix mean = evaluate(mean_, 1);
  Vector total = Vector::Zero(readout.cols());
  for (const Component& component : components_) {
    Matrix sums(readout.cols(), static_cast<Index>(std::ceil(task_count * component.weight - 1e-3)));
    parallel_for(sums.cols(), [&](Index task) {
      WhiteNoise white(task);
      const Matrix errors = evaluate(draw_errors(component, draws_per_task, white), draws_per_task);
      sums.col(task) = sparse_product(errors, readout).colwise().squaredNorm();
    });
    const Vector offset = sparse_product(evaluate(component.mean, 1) - mean, readout).transpose();
    total += component.weight * (sums.rowwise().mean() / draws_per_task + offset.cwiseAbs2());
  }
  return total;
}

Posterior::Histories Posterior::estimate_from_draws(const Tabulator& tabulate, Index functional_count,
                                                    const std::vector<OptionalTime>& times,
                                                    Index draw_count) const {
  Matrix means = Matrix::Zero(functional_count, std::ssize(times));
  Matrix variances = means;
  double total_weight = 0;
  WhiteNoise white(0);
  for (const Component& component : components_) {
    const auto count = static_cast<Index>(std::ceil(component.weight * static_cast<double>(draw_count)));
    const TabulatedExpansion mean(component.mean, tabulate, functional_count);
    const TabulatedExpansion errors(draw_errors(component, count, white), tabulate, functional_count);
    total_weight += component.weight;
    parallel_for(means.cols(), [&](Index index) {
      // West's update of a weighted mean and variance.
      const TimeFunctional time = make_time_functional(times[index]);
      const Vector offset = mean.evaluate(time, 1).transpose() - means.col(index);
      means.col(index) += component.weight / total_weight * offset;
      variances.col(index) +=
          component.weight * ((1 - component.weight / total_weight) * offset.cwiseAbs2() +
                              errors.evaluate(time, count).colwise().squaredNorm().transpose() / count);
    });
  }
  return {std::move(means), variances.cwiseSqrt()};
}

Matrix Posterior::estimate_variances(const SparseMatrix& readout,
                                     const std::vector<OptionalTime>& times) const {
  constexpr Index draw_count = 192;
  const auto tabulate = [&](const BasisExpansion::Part& part) {
    const Prior& space = *part.basis->space;
    const Matrix shapes = space.synthesise(Matrix::Identity(part.basis->count_shapes(), space.size()));
    return sparse_product(shapes, readout.topRows(space.get_field_size()));
  };
  return estimate_from_draws(tabulate, readout.cols(), times, draw_count).deviations.cwiseAbs2();
}

Posterior::Histories Posterior::estimate_histories(const Functionals& functionals,
                                                   const Vector& times) const {
  constexpr Index draw_count = 512;
  const auto tabulate = [&](const BasisExpansion::Part& part) -> Matrix {
    const Prior& space = *part.basis->space;
    return space.analyse(functionals(part.role).leftCols(space.get_field_size()))
        .leftCols(part.basis->count_shapes())
        .transpose();
  };
  const SparseMatrix of_known = functionals({Role::stated}).sparseView();
  Histories histories =
      estimate_from_draws(tabulate, of_known.rows(), {times.begin(), times.end()}, draw_count);
  for (Index index = 0; index < times.size(); ++index)
    histories.means.col(index) += of_known * evaluate_known(times[index]);
  return histories;
}

}  // namespace sourcefit
