#include "pixel_noise.h"

#include <numbers>

#include "sourcefit/matrix_free/cosine_transform.h"
#include "spectrum.h"

namespace sourcefit {

Eigen::Array2d estimate_offset_variances(const PixelGrid& grid, const Vector& weights,
                                         const Vector& residuals, double sigma, double min_deviation) {
  constexpr double deviations = 4;
  constexpr Index parts = 6;
  constexpr double max_chi_squared = 20;  // χ² of five degrees of freedom exceeds it once in a thousand times
  Eigen::Array2d variances = Eigen::Array2d::Zero();
  for (int axis = 0; axis < 2; ++axis) {
    const Index lines = axis == 0 ? grid.image.columns : grid.image.rows;
    Eigen::ArrayXXd sums = Eigen::ArrayXXd::Zero(parts, lines);
    Eigen::ArrayXXd totals = sums + 1e-100;
    for (Index observation = 0; observation < weights.size(); ++observation) {
      const Index part = grid.get_line(observation, 1 - axis) * parts * lines / grid.size();
      sums(part, grid.get_line(observation, axis)) += weights[observation] * residuals[observation] / sigma;
      totals(part, grid.get_line(observation, axis)) += weights[observation];
    }
    // The second differences of the lines' means, each weighted by the inverse of its variance without
    // offsets.
    double excess = 0;
    double weight = 0;
    double count = 0;
    for (Index line = 0; line + 2 < lines; ++line) {
      const auto near = totals.middleCols<3>(line);
      const Eigen::ArrayXd differences =
          (sums.middleCols<3>(line) / near).matrix() * Eigen::Vector3d(1, -2, 1);
      const Eigen::ArrayXd precisions = (near.inverse().matrix() * Eigen::Vector3d(1, 4, 1)).cwiseInverse();
      const double mean = (precisions * differences).sum() / precisions.sum();
      // An offset is the same all along its line, and the edge of a source is not.
      if (precisions.sum() < 1e-50 || (precisions * (differences - mean).square()).sum() > max_chi_squared)
        continue;
      excess += mean * mean * precisions.sum() - 1;
      weight += 6 * precisions.sum();
      ++count;
    }
    // Successive differences overlap, so the variance of their sum of squares is nearly 4 for each.
    if (excess > deviations * std::sqrt(4 * count) && excess / weight > std::pow(min_deviation / sigma, 2))
      variances[axis] = excess / weight;
  }
  return variances;
}

NoiseCorrelation estimate_noise_correlation(const PixelGrid& grid, const Vector& weights,
                                            const Vector& values, double min_variance) {
  constexpr Index side = 40;
  constexpr Index max_tile_count = 40;
  constexpr Index leakage_count = 4;  // cosines along each axis that trends and offsets leak into
  const Eigen::ArrayXd steps = Eigen::ArrayXd::LinSpaced(side, 0, side - 1) * std::numbers::pi / side;
  const Vector taper = (steps + std::numbers::pi / 2 / side).sin().square() * std::sqrt(8.0 / 3);
  const Eigen::Array2d pitch = pitch_of(grid.image);
  const Eigen::ArrayXXd squared =
      (steps / pitch[0]).square().replicate(1, side).rowwise() + (steps / pitch[1]).square().transpose();
  Eigen::ArrayXXd gains = squared.square().inverse();
  gains.topLeftCorner(side, leakage_count / 2).setZero();
  gains.topLeftCorner(leakage_count / 2, side).setZero();
  gains.topLeftCorner(leakage_count, leakage_count).setZero();

  Matrix image = Matrix::Constant(grid.image.columns, grid.image.rows, std::nan(""));
  image.reshaped()(grid.pixel_indices) = (weights.array() > 0).select(values, std::nan(""));
  const CosineTransform transform(side, side);
  Matrix squares(side * side, 0);
  for (Index row = 0; row + side <= image.cols(); row += side / 2) {
    for (Index column = 0; column + side <= image.rows() && squares.cols() < max_tile_count;
         column += side / 2) {
      Matrix square = image.block(column, row, side, side);
      // An isolated missing pixel is interpolated.
      for (Index pixel = side; pixel + side < square.size(); ++pixel) {
        if (std::isnan(square(pixel))) square(pixel) = (square(pixel - side) + square(pixel + side)) / 2;
      }
      if (square.hasNaN()) continue;
      square = taper.asDiagonal() * (square.array() - square.mean()).matrix() * taper.asDiagonal();
      squares = joined(squares, transform.apply(square.reshaped()).cwiseAbs2());
    }
  }
  const Index count = squares.cols();
  if (count == 0) return {};
  return fit_matern_spectrum({squared.reshaped().replicate(count, 1), gains.reshaped().replicate(count, 1),
                              squares.reshaped(), std::sqrt(pitch.prod())},
                             (grid.image.upper - grid.image.lower).norm(), min_variance)
      .correlation;
}

}  // namespace sourcefit
