#include "spline.h"

#include <array>
#include <cmath>

#include "sourcefit/base/dense.h"
#include "sourcefit/base/parallel.h"
#include "spline_basis.h"

namespace sourcefit {
namespace {

/// y = constant + w·φ + noise of variance σ², where w has the prior precision P/σ².
class LinearModel {
 public:
  LinearModel(Matrix features, const Vector& values)
      : means_(features.rowwise().mean()),
        features_(std::move(features.colwise() -= means_)),
        gram_(gram(features_)),
        mean_value_(values.mean()),
        values_(values.array() - mean_value_),
        moments_(features_ * values_) {}

  struct Posterior {
    Matrix factor;  ///< of ΦΦᵀ + P
    Vector mean;
    double variance;  ///< σ²
  };

  Posterior solve(const Matrix& precision) const {
    Matrix factor = cholesky(gram_ + precision).value();
    Vector mean = solve_upper(factor, solve_lower(factor, moments_));
    // The floor keeps the precisions finite when the table has no noise.
    const double variance = std::max(values_.squaredNorm() - mean.dot(moments_), 0.0) / (count() - 1) + 1e-9;
    return {std::move(factor), std::move(mean), variance};
  }

  double score(const Matrix& precision) const {
    const Posterior posterior = solve(precision);
    return evidence_score(count() - 1, values_.squaredNorm() - posterior.mean.dot(moments_),
                          values_.squaredNorm(),
                          log_determinant(posterior.factor) - log_determinant(cholesky(precision).value()));
  }

  /// Leaving a row out divides its residual by 1 − its leverage.
  Vector held_out(const Posterior& posterior) const {
    const Eigen::ArrayXd leverages =
        solve_lower(posterior.factor, features_).colwise().squaredNorm().array() + 1 / count();
    const Eigen::ArrayXd residuals = values_ - features_.transpose() * posterior.mean;
    return mean_value_ + values_.array() - residuals / (1 - leverages).max(1e-9);
  }

  double constant(const Posterior& posterior) const { return mean_value_ - means_.dot(posterior.mean); }
  double count() const { return static_cast<double>(values_.size()); }

 private:
  Vector means_;
  Matrix features_, gram_;
  double mean_value_;
  Vector values_, moments_;
};

/// The prior precision of each part, as its family's level times a deviation of its own. Both have priors on
/// their logarithms, so a small table pools the parts of a family and a large one tells them apart.
class PartPrecisions {
 public:
  /// Starts from the given noise variance. A small one finds ripples, but takes more steps to settle.
  PartPrecisions(const SplineBasis& basis, Style style, double variance)
      : basis_(basis), deviations_(basis.parts().size(), 0) {
    // The share of the response's variance that each family is expected to hold, to a factor of ten or so.
    expected_ = style == Style::level ? ByFamily{0, 0, 1, 0.03}
                                      : ByFamily{0.5, 0.03, 0.01, 0.001, 0.05, 0.003, 0.003};
    for (int f = 0; f < family_count; ++f) {
      expected_[f] /= static_cast<double>(std::ranges::count(basis.parts(), BasisKind{f}, &Part::family));
      levels_[f] = variance / expected_[f];
    }
  }

  Matrix matrix() const {
    Vector diagonal(basis_.size());
    for (Index row = 0, k = 0; const Part& part : basis_.parts()) {
      diagonal.segment(row, part.combination.cols()).setConstant(precision(k++));
      row += part.combination.cols();
    }
    return diagonal.asDiagonal();
  }

  /// MacKay's step: but for its prior, a precision α is right when α|w|²/σ², the weights that are in use,
  /// equals the number that the data determine.
  void improve(const LinearModel::Posterior& posterior) {
    constexpr double pooling = 4;
    const Vector variances =
        solve_lower(posterior.factor, Matrix::Identity(basis_.size(), basis_.size())).colwise().squaredNorm();
    ByFamily all_determined{}, all_used{};
    for (Index row = 0, k = 0; const Part& part : basis_.parts()) {
      const Index size = part.combination.cols();
      const double determined =
          std::max(static_cast<double>(size) - precision(k) * variances.segment(row, size).sum(), 1e-12);
      const double used = precision(k) * posterior.mean.segment(row, size).squaredNorm() / posterior.variance;
      deviations_[k] += (determined - used - pooling * std::clamp(deviations_[k], -1.0, 1.0)) /
                        (std::max(determined, used) + pooling);
      all_determined[family(k)] += determined;
      all_used[family(k++)] += used;
      row += size;
    }
    price_ = 0;
    for (int f = 0; f < family_count; ++f) {
      if (all_determined[f] == 0) continue;
      const double surprise = std::log(levels_[f] * expected_[f] / posterior.variance);
      const double excess = std::clamp(surprise, -2.0, 2.0);
      price_ += excess * (surprise - excess / 2) + std::log1p(all_determined[f]);
      levels_[f] *=
          (1 + all_determined[f] + std::max(-excess, 0.0)) / (1 + all_used[f] + std::max(excess, 0.0));
    }
  }

  /// What the score rises by if the levels are integrated out, by Laplace's method, instead of fitted.
  double price() const { return price_; }

 private:
  using ByFamily = std::array<double, family_count>;

  int family(Index k) const { return static_cast<int>(basis_.parts()[k].family); }
  double precision(Index k) const {
    return std::clamp(levels_[family(k)] * std::exp(deviations_[k]), 1e-6, 1e10);
  }

  const SplineBasis& basis_;
  ByFamily expected_{}, levels_{};
  std::vector<double> deviations_;
  double price_ = 0;
};

/// The lower triangle of the mean of ∇φ∇φᵀ over unlabelled points.
Matrix gradient_gram(const SplineBasis& basis, const Sample& sample) {
  const Eigen::MatrixXf sites = sample.unlabelled.leftCols(std::min<Index>(sample.unlabelled.cols(), 400));
  Matrix sum = Matrix::Zero(basis.size(), basis.size());
  for (Index input = 0; input < sample.dimension(); ++input) sum += gram(basis.slopes(sites, input));
  return sum / sites.cols();
}

/// Adds the gradient penalty with the best λ of a grid. The last halves a slope; the first does nothing.
void add_gradient_penalty(const LinearModel& model, const Matrix& penalty, Matrix& precision,
                          SplineFit& fit) {
  fit.curve = {"−2 log marginal likelihood", {1e-9, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 0.3}, {}};
  fit.curve.score.resize(fit.curve.lambda.size());
  parallel_for(std::ssize(fit.curve.lambda), [&](Index k) {
    fit.curve.score[k] = model.score(precision + model.count() * fit.curve.lambda[k] * penalty);
  });
  fit.lambda = fit.curve.lambda[std::ranges::min_element(fit.curve.score) - fit.curve.score.begin()];
  precision += model.count() * fit.lambda * penalty;
}

SplineFit fit_spline(const Sample& sample, Style style, Index long_waves = 2) {
  const bool rich = style != Style::plain;
  const SplineBasis basis(sample.dimension(), style, long_waves);
  const LinearModel model(basis.features(sample.labelled), sample.values);
  PartPrecisions parts(basis, style, rich ? 0.002 : 0.05);
  for (int step = 0; step < (rich ? 16 : 10); ++step) parts.improve(model.solve(parts.matrix()));

  SplineFit fit;
  Matrix precision = parts.matrix();
  if (rich) add_gradient_penalty(model, gradient_gram(basis, sample), precision, fit);
  const auto posterior = model.solve(precision);
  fit.networks = {basis.network(posterior.mean, model.constant(posterior))};
  fit.score = model.score(precision) + (rich ? parts.price() : 0);
  if (rich) fit.held_out = model.held_out(posterior);
  return fit;
}

}  // namespace

SplineFit fit_plain_spline(const Sample& sample) { return fit_spline(sample, Style::plain); }

SplineFit fit_rich_spline(const Sample& sample) {
  SplineFit fit = fit_spline(sample, Style::rich);
  if (sample.dimension() > 1) return fit;

  // A curve's slope is least sure at its ends, and depends there on the prior. So several are averaged by
  // their posterior chances: that one, waves that are level at the ends, and waves that run on past them.
  double score = fit.score;
  for (const int stretch : {1, 2}) {
    const float shrink = 1 / static_cast<float>(stretch);
    const Sample inner{shrink * sample.labelled, sample.values, shrink * sample.unlabelled};
    for (const Index long_waves : {2, 4, 8}) {
      SplineFit waves = fit_spline(inner, Style::level, stretch * long_waves);
      waves.networks.front().layers.front().row(0) *= shrink;
      const double chance = 1 / (1 + std::exp((waves.score - score) / 2));
      fit.networks = blend(fit.networks, waves.networks, chance);
      fit.held_out += chance * (waves.held_out - fit.held_out);
      score = std::min(score, waves.score) + 2 * std::log(std::max(chance, 1 - chance));
    }
  }
  return fit;
}

}  // namespace sourcefit
