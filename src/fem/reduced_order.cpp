// Step responses by rational Krylov model reduction. Each functional has a space of its own, so the cost is
// linear in their number.
#include <Eigen/LU>
#include <utility>

#include "sourcefit/base/parallel.h"
#include "sourcefit/fem/transient.h"

namespace sourcefit {
namespace {

/// Of the relative change of a response with the last cycle of shifts. Its error is about a tenth of that.
constexpr double krylov_tolerance = 2e-3;
constexpr Index max_krylov_dimension = 160;
/// Of the relative root mean square error of the temporal basis.
constexpr double temporal_tolerance = 1e-5;

/// Equal steps up to about 8·min_step, and from there `steps_per_octave` for each doubling of the lag.
std::vector<double> make_lags(double min_step, double duration, int steps_per_octave) {
  std::vector<double> lags{0};
  for (double step = 4 * min_step / steps_per_octave;
       lags.size() < 4 || lags[lags.size() - 2] < 1.001 * duration;) {
    lags.push_back(lags.back() + step);
    if (lags.back() > (2 * steps_per_octave - 0.5) * step) step *= 2;
  }
  return lags;
}

/// The same column of each matrix, side by side.
Matrix gather_column(const std::vector<Matrix>& matrices, Index column) {
  Matrix result(matrices.front().rows(), matrices.size());
  for (Index index = 0; index < result.cols(); ++index) result.col(index) = matrices[index].col(column);
  return result;
}

/// The Galerkin projection of M·p′ + A·p = b on an orthonormal basis V.
class ReducedModel {
 public:
  /// Orthonormalises the columns of `vectors`, and appends them. One that the basis spans becomes 0.
  void append(Matrix& vectors) {
    const Vector initial_norms = vectors.colwise().norm();
    basis.conservativeResize(vectors.rows(), Eigen::NoChange);
    for (int pass = 0; pass < 2; ++pass) {
      vectors -= product(basis, product(basis, vectors, Transposed::left));
      for (Index index = 0; index < vectors.cols(); ++index) {
        auto vector = vectors.col(index);
        for (const auto& earlier : vectors.leftCols(index).colwise()) vector -= earlier.dot(vector) * earlier;
        const double norm = vector.norm();
        vector *= norm > (pass == 0 ? 1e-12 * initial_norms[index] : 0.1) ? 1 / norm : 0;
      }
    }
    basis.conservativeResize(Eigen::NoChange, basis.cols() + vectors.cols());
    basis.rightCols(vectors.cols()) = vectors;
  }

  /// Extends the projections to the last basis vectors, given their `loads` vᵀ·b and the columns M·v, A·v
  /// and, unless A is symmetric, Aᵀ·v.
  void project(const Vector& loads, const Matrix& images) {
    const Index count = loads.size();
    const Matrix products = product(basis, images, Transposed::left);
    mass_.conservativeResize(basis.cols(), basis.cols());
    stiffness_.conservativeResize(basis.cols(), basis.cols());
    mass_.bottomRows(count) = products.leftCols(count).transpose();
    mass_.rightCols(count) = products.leftCols(count);
    stiffness_.bottomRows(count) = products.rightCols(count).transpose();
    stiffness_.rightCols(count) = products.middleCols(count, count);
    for (Index index = basis.cols() - count; index < basis.cols(); ++index)
      mass_(index, index) += basis.col(index).isZero(0) ? 1 : 0;
    load_ = stacked(load_, loads);
  }

  /// Sets `states`, and returns their largest change relative to their norm, or to that at `first_index`.
  double integrate(const std::vector<double>& lags, Index first_index) {
    // A step is y ← y + D·y + g. One tiny implicit Euler step is doubled repeatedly, and D = propagator − I
    // loses no digits.
    double step = std::ldexp(lags[1], -20);
    const Eigen::PartialPivLU<Matrix> factor(mass_ + step * stiffness_);
    Matrix increment = -factor.solve(step * stiffness_);
    Vector forcing = factor.solve(step * load_);
    Matrix previous = std::exchange(states, Matrix::Zero(load_.size(), std::ssize(lags)));
    for (Index index = 1; index < states.cols(); ++index) {
      while (step < 0.75 * (lags[index] - lags[index - 1])) {
        step *= 2;
        forcing = (2 * forcing + increment * forcing).eval();
        increment = 2 * increment + product(increment, increment);
      }
      states.col(index) = states.col(index - 1) + increment * states.col(index - 1) + forcing;
    }
    norms = states.colwise().norm();
    norms = norms.cwiseMax(std::max(norms[first_index], 1e-150));
    previous.conservativeResizeLike(Matrix::Zero(states.rows(), states.cols()));
    const Vector changes = (states - previous).colwise().norm().transpose().cwiseQuotient(norms);
    return changes.allFinite() ? changes.maxCoeff() : HUGE_VAL;
  }

  Matrix basis;   ///< V
  Matrix states;  ///< Vᵀ·p at each lag
  Vector norms;   ///< to which the error at each lag is relative

 private:
  Matrix mass_;
  Matrix stiffness_;
  Vector load_;
};

/// Sets the leading principal components of the responses as functions of the lag.
void compute_temporal_basis(const std::vector<ReducedModel>& models, StepResponses& responses) {
  Vector scales = Vector::Zero(std::ssize(responses.lags));
  for (const ReducedModel& model : models) scales += model.norms / model.norms.maxCoeff();
  Matrix products = Matrix::Zero(scales.size(), scales.size());
  for (const ReducedModel& model : models)
    products +=
        compute_column_gram(model.states * (model.norms.maxCoeff() * scales).cwiseInverse().asDiagonal());
  const Vector variances = diagonalise(products);
  const Index count =
      std::max<Index>(1, (variances.array() > std::pow(temporal_tolerance, 2) * variances.sum()).count());
  const Matrix components = products.rightCols(count).transpose();
  responses.temporal_basis = components * scales.asDiagonal();
  responses.temporal_projection = components * scales.cwiseInverse().asDiagonal();
}

}  // namespace

StepResponses TransientEquation::compute_step_responses(const SparseMatrix& functionals, double duration,
                                                        double min_step,
                                                        const std::function<Matrix(const Matrix&)>& restrict,
                                                        const StepResponses* base) const {
  const Space& space = *steady_.space;
  // Advected fronts need a finer grid of lags.
  StepResponses responses{make_lags(min_step, duration, steady_.symmetric ? 8 : 24), {}, {}, {}, {}};
  // 16·min_step is a lag, and the duration may be, so both bounds are offset to be insensitive to rounding.
  const Index first_index =
      std::min(std::ranges::lower_bound(responses.lags, 15.9 * min_step) - responses.lags.begin(),
               std::ssize(responses.lags) - 1);
  // The shifts are a factor of 16 apart, and are those of time steps, whose factorisations they share.
  std::vector<double> weights{4 * gamma * min_step};
  while (weights.back() < duration / 20) weights.push_back(16 * weights.back());
  const Index load_count = 4 * functionals.cols();

  const SparseMatrix transposed =
      steady_.symmetric ? SparseMatrix() : SparseMatrix(steady_.matrix.transpose());
  std::vector<ReducedModel> models(functionals.cols());
  const Index batch_size = std::clamp<Index>(1'000'000 / space.size, 4, 16);
  for (Index first = 0; first < functionals.cols(); first += batch_size) {
    const std::span batch =
        std::span(models).subspan(first, std::min(batch_size, functionals.cols() - first));
    // By shift, a row for each functional.
    std::vector<Matrix> loads(weights.size(), functionals.middleCols(first, std::ssize(batch)).transpose());
    Vector changes = Vector::Constant(std::ssize(batch), HUGE_VAL);
    int cycle = 0;
    for (; base != nullptr
               ? cycle < base->cycle_counts[first / batch_size]
               : changes.maxCoeff() > krylov_tolerance && batch[0].basis.cols() < max_krylov_dimension;
         ++cycle) {
      for (std::size_t shift = 0; shift < loads.size(); ++shift)
        loads[shift] = solve_shifted(weights[shift], true, std::move(loads[shift]), load_count).transpose();
      std::vector<Matrix> vectors(batch.size());
      parallel_for(changes.size(), [&](Index index) {
        vectors[index] = gather_column(loads, index);
        batch[index].append(vectors[index]);
      });
      std::vector<Matrix> images(loads.size() * (steady_.symmetric ? 2 : 3));
      for (std::size_t shift = 0; shift < loads.size(); ++shift) {
        const Matrix rows = gather_column(vectors, Index(shift)).transpose();
        loads[shift] = space.sum_over_ranks(sparse_product(rows, mass_));
        images[shift] = loads[shift].transpose();
        images[loads.size() + shift] = space.sum_over_ranks(sparse_product(rows, steady_.matrix)).transpose();
        if (!steady_.symmetric)
          images[2 * loads.size() + shift] =
              space.sum_over_ranks(sparse_product(rows, transposed)).transpose();
      }
      parallel_for(changes.size(), [&](Index index) {
        batch[index].project(vectors[index].transpose() * functionals.col(first + index),
                             gather_column(images, index));
        changes[index] = batch[index].integrate(responses.lags, first_index);
      });
    }
    responses.cycle_counts.push_back(cycle);
    for (ReducedModel& model : batch) model.basis = restrict(model.basis.transpose());
  }

  if (base == nullptr) compute_temporal_basis(models, responses);
  const StepResponses& with_basis = base != nullptr ? *base : responses;
  responses.temporal_basis = with_basis.temporal_basis;
  for (ReducedModel& model : models)
    responses.coefficients.push_back(
        product(product(with_basis.temporal_projection, model.states, Transposed::right),
                std::exchange(model.basis, {})));
  return responses;
}

}  // namespace sourcefit
