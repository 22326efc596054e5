#include "evidence.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace sourcefit {
namespace {

/// The likelihood's own λ suits û. The source needs its gradient, which is best when smoothed more.
constexpr double caution = 3;

}  // namespace

Evidence::Evidence(const Eigen::MatrixXf& unlabelled, Index readings)
    : readings_(static_cast<double>(readings)) {
  // n readings see at most n eigenfunctions; the first, the constant, is free.
  const Bands lower = Bands::LinSpaced(0, std::log(readings_) * (1 - 1.0 / band_count)).exp();
  counts_ = lower * (std::pow(readings_, 1.0 / band_count) - 1);

  // The domain counts as the box with the same spreads. Below its thickness a box has fewer dimensions.
  Vector sides = (unlabelled.colwise() - unlabelled.rowwise().mean()).rowwise().norm().cast<double>() *
                 std::sqrt(12.0 / static_cast<double>(unlabelled.cols()));
  std::ranges::sort(sides, std::greater{});
  Bands squares = Bands::Constant(1e12);
  for (Index used = 1; used <= sides.size(); ++used) {
    const double half = static_cast<double>(used) / 2;
    const double ball = std::pow(std::numbers::pi, half) / std::tgamma(half + 1);
    const double volume = ball * sides.head(used).prod();
    squares = squares.min(4 * std::numbers::pi * std::numbers::pi * (lower / volume).pow(1 / half));
  }
  roughness_ = squares + squares.square();
}

double Evidence::freedom(double lambda) const { return 1 + (counts_ / (1 + lambda * roughness_)).sum(); }

/// n·penalty/σ², the derivative by λ of the exponent of the likelihood.
double Evidence::slope(const Terms& terms) const {
  return readings_ * (terms.gradient + terms.curvature) / (terms.noise + 1e-30) / caution;
}

// At the maximum, λ·slope equals the number of parameters that the data determine: MacKay's condition.
double Evidence::improve(double lambda, const Terms& terms) const {
  return std::clamp(std::sqrt(lambda * (freedom(lambda) - 1) / (slope(terms) + 1e-30)), 1e-12, 1e3);
}

LambdaCurve Evidence::curve(double lambda, const Terms& terms) const {
  LambdaCurve curve{.criterion = "bound on −2 log marginal likelihood", .lambda = {}, .score = {}};
  for (int step = -8; step <= 8; ++step) {
    const double trial = lambda * std::pow(10, step / 8.0);
    curve.lambda.push_back(trial);
    curve.score.push_back(trial * slope(terms) + (counts_ * (trial * roughness_).inverse().log1p()).sum());
  }
  return curve;
}

}  // namespace sourcefit
