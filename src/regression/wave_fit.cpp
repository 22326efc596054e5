#include "wave_fit.h"

#include <Eigen/SparseCholesky>
#include <boost/math/tools/minima.hpp>
#include <cmath>

#include "sourcefit/base/dense.h"
#include "sourcefit/base/parallel.h"
#include "spline.h"

namespace sourcefit {
namespace {

constexpr Index margin = 24;  // knots past each end of the rows, over which the wave dies away
constexpr Index most_intervals = 1 << 18;
constexpr Index folds = 10;

using BandedCholesky = Eigen::SimplicialLDLT<SparseMatrix, Eigen::Lower, Eigen::NaturalOrdering<int>>;

/// The lower triangle of the symmetric matrix whose k-th diagonal is row k of the bands.
SparseMatrix from_bands(const Matrix& bands) {
  SparseMatrix lower(bands.cols(), bands.cols());
  lower.reserve(IndexVector::Constant(bands.cols(), static_cast<int>(bands.rows())));
  for (Index column = 0; column < bands.cols(); ++column) {
    for (Index k = 0; k < std::min(bands.rows(), bands.cols() - column); ++k)
      lower.insert(column + k, column) = bands(k, column);
  }
  lower.makeCompressed();
  return lower;
}

/// 1 + (2δ)⁸, with δ the central difference: a flat spectrum down to waves of twelve knots, and little
/// beyond.
SparseMatrix unit_precision(Index size) {
  const Vector stencil = Vector::Unit(5, 0) + 256 * Vector{{70, -56, 28, -8, 1}};
  return from_bands(stencil.replicate(1, size));
}

/// The normal equations of the rows in a wave's B-splines.
struct Normal {
  SparseMatrix gram;
  Vector moments;
};

Normal normal_equations(const Wave& wave, const Vector& x, const Vector& values, Index without_fold = -1) {
  Matrix bands = Matrix::Zero(4, wave.coefficients.size());
  Vector moments = Vector::Zero(bands.cols());
  for (Index row = 0; row < x.size(); ++row) {
    if (row % folds == without_fold) continue;
    const Wave::Span span = wave.span(x[row]);
    moments.segment<4>(span.first) += values[row] * span.values;
    for (Index k = 0; k < 4; ++k) {
      for (Index other = k; other < 4; ++other)
        bands(other - k, span.first + k) += span.values[k] * span.values[other];
    }
  }
  return {from_bands(bands), moments};
}

/// Knots, and the factor of the prior's precision that suits them best.
struct Resolution {
  Wave wave;
  double strength = 0;
  double score = 0;
};

Resolution try_knots(const Vector& x, const Vector& values, Index intervals) {
  const double step = (x.maxCoeff() - x.minCoeff()) / static_cast<double>(intervals);
  const Wave wave{x.minCoeff() - (margin + 3) * step, step, Vector::Zero(intervals + 3 + 2 * margin)};
  const Normal normal = normal_equations(wave, x, values);
  const SparseMatrix prior = unit_precision(normal.moments.size());
  BandedCholesky factor(prior);
  const double prior_log_determinant = factor.vectorD().array().log().sum();
  const auto score = [&](double log_strength) {
    factor.factorize(normal.gram + std::exp(log_strength) * prior);
    const double misfit = values.squaredNorm() - normal.moments.dot(factor.solve(normal.moments));
    return evidence_score(static_cast<double>(x.size()), misfit, values.squaredNorm(),
                          factor.vectorD().array().log().sum() - prior_log_determinant -
                              static_cast<double>(prior.rows()) * log_strength);
  };
  const auto [log_strength, best] = boost::math::tools::brent_find_minima(score, -22.0, 10.0, 7);
  return {wave, std::exp(log_strength), best};
}

}  // namespace

WaveFit fit_wave(const Vector& x, const Vector& values) {
  std::vector<Resolution> tried;
  for (Index intervals = 16; intervals <= std::clamp<Index>(2 * x.size(), 16, most_intervals);
       intervals += intervals / 3)
    tried.push_back({{.coefficients = Vector(intervals)}});
  parallel_for(std::ssize(tried),
               [&](Index k) { tried[k] = try_knots(x, values, tried[k].wave.coefficients.size()); });
  const Resolution& best = *std::ranges::min_element(tried, {}, &Resolution::score);

  const SparseMatrix prior = best.strength * unit_precision(best.wave.coefficients.size());
  const auto posterior_mean = [&](Index without_fold) {
    const Normal normal = normal_equations(best.wave, x, values, without_fold);
    return Wave{best.wave.start, best.wave.step, BandedCholesky(normal.gram + prior).solve(normal.moments)};
  };
  WaveFit fit{posterior_mean(-1), {}, Vector(x.size()), best.score};
  fit.fitted = x.unaryExpr([&](double at) { return fit.wave(at)[0]; });
  parallel_for(folds, [&](Index fold) {
    const Wave wave = posterior_mean(fold);
    for (Index row = fold; row < x.size(); row += folds) fit.held_out[row] = wave(x[row])[0];
  });
  return fit;
}

}  // namespace sourcefit
