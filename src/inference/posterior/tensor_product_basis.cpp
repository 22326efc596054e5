#include "sourcefit/inference/tensor_product_basis.h"

#include <algorithm>
#include <numbers>
#include <numeric>

namespace sourcefit {
namespace {

class DiagonalPrior : public Prior {
 public:
  explicit DiagonalPrior(Vector log_variances) : log_variances_(std::move(log_variances)) {}

  Index size() const override { return log_variances_.size(); }
  Index get_field_size() const override { return size(); }
  Matrix synthesise(const Matrix& coefficients) const override { return coefficients; }
  Matrix analyse(const MatrixView& loads) const override { return loads; }
  Vector compute_log_variances(const Vector& /*shape*/) const override { return log_variances_; }

 private:
  Vector log_variances_;
};

}  // namespace

SharedPrior make_diagonal_prior(Vector log_variances) {
  return std::make_shared<const DiagonalPrior>(std::move(log_variances));
}

double TemporalFunction::evaluate(double now) const {
  if (kind == Kind::cosine) return height * std::cos(frequency * (now - time));
  if (kind == Kind::hat) return height * std::max(1 - frequency * std::abs(now - time), 0.0);
  if (kind == Kind::past || kind == Kind::impulse) return 0;
  if (time_std == 0) return kind == Kind::step && now >= time ? height : 0;
  // A step that has occurred with probability p has the variance p(1 − p). The derivative is scaled to that.
  const double probability = std::erfc((time - now) / time_std / std::numbers::sqrt2) / 2;
  return height * (kind == Kind::step ? probability : -std::sqrt(probability * (1 - probability)) / time_std);
}

double TemporalFunction::compute_mean(double end) const {
  if (kind == Kind::step) return height * (end - time) / end;
  if (kind == Kind::time_derivative) return -height / end;
  // A hat peaks at an end of the interval, or lies within it.
  if (kind == Kind::hat) return (2 * height - evaluate(0) - evaluate(end)) / (2 * frequency * end);
  if (kind != Kind::cosine || frequency == 0) return evaluate(0);
  return height * (std::sin(frequency * (end - time)) + std::sin(frequency * time)) / (frequency * end);
}

Index TensorProductBasis::size() const {
  return history_counts.empty() ? space->size() * count_histories()
                                : std::reduce(history_counts.begin(), history_counts.end(), Index{0});
}

Vector TensorProductBasis::evaluate_histories(const TimeFunctional& functional) const {
  const Vector values =
      Vector::NullaryExpr(std::ssize(functions), [&](Index index) { return functional(functions[index]); });
  return is_summed ? Vector::Constant(1, values.sum()) : values;
}

Matrix TensorProductBasis::compute_amplitudes(const MatrixView& coefficients,
                                              const TimeFunctional& functional) const {
  const Vector histories = evaluate_histories(functional);
  if (histories.size() == 1) return histories[0] * coefficients;
  Matrix amplitudes(coefficients.rows(), count_shapes());
  for (Index shape = 0, first = 0; shape < amplitudes.cols(); first += count_histories(shape++))
    amplitudes.col(shape).noalias() =
        coefficients.middleCols(first, count_histories(shape)) * histories.head(count_histories(shape));
  return amplitudes;
}

Matrix TensorProductBasis::reshape_coefficients(const Vector& coefficients) const {
  Matrix table = Matrix::Zero(count_shapes(), count_histories());
  for (Index shape = 0, first = 0; shape < table.rows(); first += count_histories(shape++))
    table.row(shape).head(count_histories(shape)) = coefficients.segment(first, count_histories(shape));
  return table;
}

Matrix TensorProductBasis::synthesize(const MatrixView& coefficients,
                                      const TimeFunctional& functional) const {
  Matrix amplitudes = compute_amplitudes(coefficients, functional);
  amplitudes.conservativeResizeLike(Matrix::Zero(amplitudes.rows(), space->size()));
  return space->synthesise(amplitudes);
}

Matrix TensorProductBasis::analyze(const MatrixView& loads,
                                   std::span<const TimeFunctional> functionals) const {
  const Matrix by_shape = space->analyse(loads.leftCols(space->get_field_size()));
  Matrix histories(loads.rows(), count_histories());
  for (Index row = 0; row < histories.rows(); ++row) {
    histories.row(row) =
        row < std::ssize(functionals) ? evaluate_histories(functionals[row]) : Vector(histories.row(0));
  }
  if (histories.cols() == 1) return histories.col(0).asDiagonal() * by_shape.leftCols(count_shapes());
  Matrix result(loads.rows(), size());
  for (Index shape = 0, first = 0; shape < count_shapes(); first += count_histories(shape++))
    result.middleCols(first, count_histories(shape)) =
        by_shape.col(shape).asDiagonal() * histories.leftCols(count_histories(shape));
  return result;
}

void BasisExpansion::add(Part part) {
  const auto same = std::ranges::find_if(
      parts, [&](const Part& other) { return other.basis == part.basis && other.role == part.role; });
  if (same == parts.end()) {
    parts.push_back(std::move(part));
  } else {
    same->coefficients += part.coefficients;
  }
}

void BasisExpansion::add(const BasisExpansion& other, double factor) {
  for (const Part& part : other.parts) add({part.basis, part.role, factor * part.coefficients});
}

void BasisExpansion::add_constant(const Role& role, Matrix unknowns) {
  auto identity =
      std::make_shared<const TensorProductBasis>(TensorProductBasis{make_white_prior(unknowns.cols())});
  parts.push_back({std::move(identity), role, std::move(unknowns)});
}

Matrix BasisExpansion::evaluate(const TimeFunctional& functional, Index row_count, Index width,
                                const RoleFilter& filter) const {
  Matrix unknowns = Matrix::Zero(row_count, width);
  for (const auto& [basis, role, coefficients] : parts) {
    if (!filter || filter(role))
      unknowns.leftCols(basis->space->get_field_size()) += basis->synthesize(coefficients, functional);
  }
  return unknowns;
}

}  // namespace sourcefit
