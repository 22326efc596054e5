#include "noise_model.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

#include "correlation.h"
#include "rounding.h"
#include "sourcefit/base/order_statistics.h"
#include "sourcefit/inference/search_options.h"
#include "sourcefit/inference/sparse_blocks.h"
#include "sourcefit/inference/subsets.h"

namespace sourcefit {
namespace {

/// Beyond this, assembling the precision matrix of correlated noise takes too long.
constexpr Index max_correlated_count = 200'000;

/// log σ² as a piecewise linear function of the logit of an observation's rank among the fitted values.
class VarianceCurve {
 public:
  VarianceCurve(Vector fitted, Index knots) : logarithms(Vector::Zero(knots)), sorted_(std::move(fitted)) {
    std::ranges::sort(sorted_);
  }

  /// The hat functions of the knots.
  Vector evaluate_basis(double fitted) const {
    constexpr double last_logit = 4.5;
    const Index last = logarithms.size() - 1;
    if (last == 0) return Vector::Ones(1);
    const auto below = static_cast<double>(std::ranges::lower_bound(sorted_, fitted) - sorted_.begin());
    const double logit = std::log((below + 0.5) / (static_cast<double>(sorted_.size()) - below + 0.5));
    const double position = std::clamp(logit / last_logit / 2 + 0.5, 0.0, 1.0) * static_cast<double>(last);
    return (1 - (Vector::LinSpaced(last + 1, 0, static_cast<double>(last)).array() - position).abs()).max(0);
  }

  Vector logarithms;

 private:
  Vector sorted_;
};

/// Some residuals, whose variance is floor + exp(curve)/weight.
struct VarianceSample {
  Eigen::ArrayXd squares;  ///< over 1 − leverage
  Eigen::ArrayXd one_minus_leverage;
  Eigen::ArrayXd weights;
  Eigen::ArrayXd floor;
  Vector fitted;

  /// Fisher scoring under Student's t, which is robust to bad sensors. Returns −log likelihood.
  double fit_curve(VarianceCurve& curve) const {
    constexpr double degrees = 8;
    constexpr double t_scale = 0.835;         // the scale² at which it fits normal numbers of variance 1
    constexpr double smoothing_weight = 0.3;  // of the steps between knots
    const Index knots = curve.logarithms.size();
    Matrix basis(fitted.size(), knots);
    for (Index row = 0; row < basis.rows(); ++row) basis.row(row) = curve.evaluate_basis(fitted[row]);
    const Matrix steps = Matrix::Identity(knots, knots).topRows(knots - 1) -
                         Matrix::Identity(knots, knots).bottomRows(knots - 1);
    const Matrix penalty = smoothing_weight * steps.transpose() * steps;
    curve.logarithms.setConstant(std::log(median(squares * weights) / 0.455 + 1e-200));
    for (int iteration = 0;; ++iteration) {
      const Eigen::ArrayXd own = (basis * curve.logarithms).array().exp() / weights;
      const Eigen::ArrayXd scores = squares / (t_scale * (own + floor));
      const Eigen::ArrayXd slopes = own / (own + floor);
      // The constant is a prior that is flat in σ.
      const Vector gradient =
          basis.transpose() *
              (one_minus_leverage * slopes * (1 - (degrees + 1) * scores / (degrees + scores)) / 2).matrix() +
          penalty * curve.logarithms - Vector::Constant(knots, 0.5 / static_cast<double>(knots));
      Matrix information =
          basis.transpose() * (0.36 * one_minus_leverage * slopes.square()).matrix().asDiagonal() * basis +
          penalty;
      information.diagonal().array() += 0.3;
      const Vector step = information.llt().solve(gradient).cwiseMax(-1.5).cwiseMin(1.5);
      if (step.dot(gradient) < 0.01 || iteration == 40)
        return (one_minus_leverage * ((own + floor).log() + (degrees + 1) * (scores / degrees).log1p()))
                   .sum() /
               2;
      curve.logarithms -= step;
    }
  }
};

/// The variance of every observation.
Vector fit_variances(const Observations& observations, const Residuals& residuals, NoiseSummary& summary) {
  constexpr Index knots = 7;
  const Index count = observations.values.size();
  const Vector floor = residuals.position_error_variances.size() > 0 ? residuals.position_error_variances
                                                                     : Vector::Zero(count);
  const Vector weights = (observations.weights.array() > 0).select(observations.weights, 1);
  if (observations.stated_sigma)
    return floor + std::pow(*observations.stated_sigma, 2) * weights.cwiseInverse();

  const std::vector<int> indices = subsample(where(observations.weights.array() > 0), 10'000);
  const Eigen::ArrayXd one_minus_leverage = residuals.one_minus_leverage(indices);
  const VarianceSample sample{
      (observations.values(indices) - residuals.fitted(indices)).array().square() / one_minus_leverage,
      one_minus_leverage, weights(indices), floor(indices), residuals.fitted(indices)};
  VarianceCurve constant(sample.fitted, 1);
  VarianceCurve varying(sample.fitted, knots);
  const double min_variance = std::pow(summary.rounding, 2) / 12;
  summary.growth = 1;
  const double constant_score = sample.fit_curve(constant);
  // With few residual degrees of freedom, the residuals show mostly model error. Rounding error is
  // homoscedastic.
  if (one_minus_leverage.sum() < 8 * knots || std::exp(constant.logarithms[0]) < 2 * min_variance ||
      constant_score - sample.fit_curve(varying) < search_options.heteroscedasticity_penalty)
    return floor + std::max(std::exp(constant.logarithms[0]), min_variance) * weights.cwiseInverse();
  // σ is at most this fraction of the signal above the level of least noise; more than that is a missing
  // source.
  constexpr double max_signal_fraction = 0.35;
  const auto evaluate_curve = [&](double fitted) {
    return std::max(std::exp(varying.evaluate_basis(fitted).dot(varying.logarithms)), min_variance);
  };
  Index min_index = 0;
  const double min_deviation = std::sqrt(sample.fitted.unaryExpr(evaluate_curve).minCoeff(&min_index));
  const auto evaluate_variance = [&](double fitted) {
    return std::min(
        evaluate_curve(fitted),
        std::pow(2 * min_deviation + max_signal_fraction * std::abs(fitted - sample.fitted[min_index]), 2));
  };
  summary.growth =
      std::sqrt(evaluate_variance(sample.fitted.maxCoeff()) / evaluate_variance(sample.fitted.minCoeff()));
  return floor + residuals.fitted.unaryExpr(evaluate_variance).cwiseQuotient(weights);
}

/// From the observations nearest to the centre, since subsampling would hide a short correlation length.
Correlation fit_correlation(const Points& positions, const StandardizedResiduals& scores) {
  constexpr std::size_t max_count = 1500;
  if (positions.cols() > max_correlated_count) return {};
  std::vector<int> sample =
      where(scores.values.array() != 0 && scores.values.array().abs() < 5 * scores.deviation);
  if (sample.size() > max_count) {
    const Vector middle = positions.rowwise().mean();
    const Vector distances = (positions.colwise() - middle).colwise().squaredNorm();
    std::ranges::partial_sort(sample, sample.begin() + max_count, {}, [&](int observation) {
      return std::pair{distances[observation], observation};
    });
    sample.resize(max_count);
  }
  const Points sample_positions = positions(Eigen::all, sample);
  const StandardizedResiduals sampled{scores.values(sample), scores.deviation};
  return estimate_neighbour_correlation(sample_positions, sampled) > 0
             ? estimate_correlation(sample_positions, sampled.values)
             : Correlation();
}

}  // namespace

NoiseModel::NoiseModel(const Observations& observations)
    : values(observations.values), weights(observations.weights), known_sigma(observations.stated_sigma) {
  summary.rounding =
      estimate_rounding_step(observations.values(subsample(where(weights.array() > 0), 100'000)));
}

Precision NoiseModel::make_precision(const Points& positions, const std::vector<int>& removed) const {
  Precision precision{weights};
  precision.diagonal(removed).setZero();
  precision.log_determinant =
      (precision.diagonal.array() > 0).select(precision.diagonal, 1).array().log().sum();
  if (summary.correlation == 0) return precision;
  const auto [white, log_determinant] = make_whitener(positions, removed);
  precision.full = SparseMatrix(white.transpose()) * white;
  precision.log_determinant = log_determinant;
  return precision;
}

std::pair<SparseMatrix, double> NoiseModel::make_whitener(const Points& positions,
                                                          const std::vector<int>& removed) const {
  Vector used_weights = weights;
  used_weights(removed).setZero();
  const std::vector<int> present = where(used_weights.array() > 0);
  const SparseMatrix scaling = SparseMatrix(make_selection(weights.size(), present).transpose()) *
                               used_weights.cwiseSqrt().asDiagonal();
  const double log_determinant = used_weights(present).array().log().sum();
  if (summary.correlation == 0) return {scaling, log_determinant};
  const SparseMatrix factor =
      make_vecchia_whitener(positions(Eigen::all, present), {summary.correlation, summary.length});
  return {factor * scaling, log_determinant + 2 * factor.diagonal().array().log().sum()};
}

std::optional<NoiseModel> propose_noise_model(const NoiseModel& present, const Observations& observations,
                                              const Points& positions, const Residuals& residuals) {
  const bool has_position_error = residuals.position_error_variances.size() > 0;
  if (present.has_intervals) return update_interval_model(present, observations, residuals);
  const StandardizedResiduals standardized = standardize_residuals(
      {observations.values, observations.weights}, residuals.fitted, residuals.one_minus_leverage);
  const std::vector<int> present_indices = where(observations.weights.array() > 0);
  // Residuals below the discretisation error say nothing about the noise.
  if (!has_position_error &&
      robust_deviation(standardized.values(present_indices)) < standardized.deviation &&
      present.summary.rounding == 0)
    return std::nullopt;

  NoiseModel next = present;
  const Vector variances = fit_variances(observations, residuals, next.summary);
  const double reference = 1 / variances(present_indices).cwiseInverse().mean();
  next.weights = (observations.weights.array() > 0).select(reference * variances.cwiseInverse(), 0);
  if (has_position_error) next.known_sigma = std::sqrt(reference);
  const Correlation correlation =
      fit_correlation(positions, standardize_residuals({observations.values, next.weights}, residuals.fitted,
                                                       residuals.one_minus_leverage));
  const double rounding_variance = std::pow(present.summary.rounding, 2) / 12;
  const bool is_all_rounding =
      !has_position_error && reference < 1.5 * rounding_variance && residuals.is_exact;
  if (is_all_rounding &&
      (correlation.fraction > 0 || standardized.values.squaredNorm() <
                                       0.7 * rounding_variance * static_cast<double>(present_indices.size())))
    return update_interval_model(present, observations, residuals);
  next.summary.correlation = correlation.fraction;
  next.summary.length = correlation.length;

  // Weights that are off by a factor e^δ cost about δ² in efficiency.
  const double weight_change =
      (next.weights(present_indices).array() / present.weights(present_indices).array())
          .log()
          .square()
          .mean();
  const bool is_other_level =
      has_position_error &&
      std::abs(std::log(reference / std::pow(present.known_sigma.value_or(0), 2))) > 0.2;
  const bool is_other_correlation =
      (correlation.fraction > 0) != (present.summary.correlation > 0) ||
      std::abs(correlation.fraction - present.summary.correlation) > 0.1 ||
      std::abs(correlation.length - present.summary.length) > 0.3 * correlation.length;
  if (weight_change < 0.04 && !is_other_level && !is_other_correlation) return std::nullopt;
  return next;
}

}  // namespace sourcefit
