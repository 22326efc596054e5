#include "sourcefit/matrix_free/fixed_pattern_noise.h"

namespace sourcefit {

FixedPatternNoise::FixedPatternNoise(Vector reading_weights, const PixelGrid* grid,
                                     const Eigen::Array2d& relative_variances)
    : weights(std::move(reading_weights)), offset_variances(relative_variances) {
  std::vector<Eigen::Triplet<double>> entries;
  Index count = 0;
  for (int axis = 0; axis < 2; ++axis) {
    if (offset_variances[axis] == 0) continue;
    for (Index observation = 0; observation < weights.size(); ++observation)
      entries.emplace_back(observation, count + grid->get_line(observation, axis),
                           std::sqrt(offset_variances[axis]));
    count += axis == 0 ? grid->image.columns : grid->image.rows;
  }
  lines.resize(weights.size(), count);
  if (count == 0) return;
  lines.setFromTriplets(entries.begin(), entries.end());
  const SparseMatrix overlaps = SparseMatrix(lines.transpose()) * SparseMatrix(weights.asDiagonal() * lines);
  factor_ = cholesky(Matrix(overlaps) + Matrix::Identity(count, count)).value();
}

Vector FixedPatternNoise::estimate_offsets(const Vector& residuals) const {
  if (lines.cols() == 0) return Vector::Zero(residuals.size());
  return lines * Vector(solve_factorised(factor_, lines.transpose() * weights.cwiseProduct(residuals)));
}

Vector FixedPatternNoise::apply_precision(const Vector& values) const {
  if (lines.cols() == 0) return weights.cwiseProduct(values);
  return weights.cwiseProduct(values - estimate_offsets(values));
}

Vector FixedPatternNoise::draw(WhiteNoise& white) const {
  Vector values = white(weights.size(), 1).col(0).cwiseQuotient(weights.cwiseSqrt());
  values += lines * white(lines.cols(), 1);
  return (weights.array() > 0).select(values, 0);
}

}  // namespace sourcefit
