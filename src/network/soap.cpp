#include "sourcefit/network/soap.h"

#include <cmath>

#include "product.h"

namespace sourcefit {
namespace {

constexpr float momentum_memory = 0.95F;
constexpr float variance_memory = 0.99F;
constexpr int refresh_period = 20;
constexpr Index largest_side = 160;  // beyond it a rotation costs more than the gradient, and is left out

}  // namespace

Soap::Side::Side(Index size) {
  if (size > largest_side) return;
  covariance = image = Eigen::MatrixXf::Zero(size, size);
  basis = Eigen::MatrixXf::Identity(size, size);
  overlaps.resize(size);
}

// One step of subspace iteration keeps the order of the vectors, so each keeps its variance.
void Soap::Side::refresh_basis() {
  const float trace = covariance.trace();
  if (!(trace > 1e-30F)) return;
  multiply(covariance, basis, image, Transpose::neither, 1 / trace);
  basis = image + 1e-6F * basis;  // the shift keeps full rank
  for (Index k = 0; k < basis.cols(); ++k) {
    for (int pass = 0; pass < 2; ++pass) {  // Gram–Schmidt needs two passes in single precision
      overlaps.head(k).noalias() = basis.leftCols(k).transpose() * basis.col(k);
      basis.col(k).noalias() -= basis.leftCols(k) * overlaps.head(k);
    }
    basis.col(k).normalize();
  }
}

Soap::State::State(const Eigen::MatrixXf& shape) : rows(shape.rows()), columns(shape.cols()) {
  momentum = variance = rotated = plain = halfway = Eigen::MatrixXf::Zero(shape.rows(), shape.cols());
}

void Soap::State::rotate(const Eigen::MatrixXf& from, Eigen::MatrixXf& to) {
  rows.basis.size() ? multiply(rows.basis, from, halfway, Transpose::left) : void(halfway = from);
  columns.basis.size() ? multiply(halfway, columns.basis, to) : void(to = halfway);
}

void Soap::State::rotate_back(const Eigen::MatrixXf& from, Eigen::MatrixXf& to) {
  rows.basis.size() ? multiply(rows.basis, from, halfway) : void(halfway = from);
  columns.basis.size() ? multiply(halfway, columns.basis, to, Transpose::right) : void(to = halfway);
}

Soap::Soap(const Layers& shape) : states_(shape.begin(), shape.end()) {}

void Soap::step(const Layers& gradient, float rate, Layers& weights) {
  ++steps_;
  const auto age = static_cast<float>(steps_);
  const float unbiased_rate =
      rate * std::sqrt(1 - std::pow(variance_memory, age)) / (1 - std::pow(momentum_memory, age));
  for (std::size_t layer = 0; layer < states_.size(); ++layer) {
    State& state = states_[layer];
    const auto& slope = gradient[layer];
    state.rotate(slope, state.rotated);
    state.momentum += (1 - momentum_memory) * (state.rotated - state.momentum);
    state.variance += (1 - variance_memory) * (state.rotated.cwiseAbs2() - state.variance);
    state.rotated = state.momentum.array() * (state.variance.array() + 1e-24F).rsqrt();
    state.rotate_back(state.rotated, state.plain);
    weights[layer] -= unbiased_rate * state.plain;

    if (state.rows.basis.size())
      multiply(slope, slope, state.rows.covariance, Transpose::right, 1, variance_memory);
    if (state.columns.basis.size())
      multiply(slope, slope, state.columns.covariance, Transpose::left, 1, variance_memory);
    if (steps_ < refresh_period || steps_ % refresh_period == 0) {
      state.rotate_back(state.momentum, state.plain);
      state.rows.refresh_basis();
      state.columns.refresh_basis();
      state.rotate(state.plain, state.momentum);
    }
  }
}

}  // namespace sourcefit
