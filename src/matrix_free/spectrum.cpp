// Whittle's likelihood over narrow rings of wavenumbers, maximised by Fisher scoring.
#include "spectrum.h"

#include <Eigen/Cholesky>

#include "sourcefit/inference/search_options.h"
#include "sourcefit/priors/fields.h"

namespace sourcefit {
namespace {

struct Rings {
  explicit Rings(const Periodogram& all) {
    constexpr double width = 0.04;  // in log k²
    const Eigen::ArrayXd coordinates =
        (1 + all.squared_wavenumbers.array() / all.squared_wavenumbers[1]).log() / width;
    Eigen::Array4Xd sums = Eigen::Array4Xd::Zero(4, Index(coordinates.maxCoeff()) + 1);
    for (Index mode = 0; mode < coordinates.size(); ++mode) {
      if (all.squared_gains[mode] == 0) continue;
      sums.col(Index(coordinates[mode])) +=
          Eigen::Array4d(1, all.squared_wavenumbers[mode], all.squared_gains[mode], all.squares[mode]);
    }
    counts = sums.row(0);
    sums.rowwise() /= counts.max(1).transpose();
    squared_wavenumbers = sums.row(1);
    squared_gains = sums.row(2);
    squares = sums.row(3);
  }

  Eigen::ArrayXd compute_signal(const Vector& parameters) const {
    return squared_gains *
           (parameters[1] +
            compute_matern_log_spectrum(squared_wavenumbers, 2, parameters.segment(2, 3)).array())
               .exp();
  }

  /// The last two parameters, if present, are the logarithms of a Gaussian filter's width and of the
  /// unfiltered fraction.
  Eigen::ArrayXd compute_noise(const Vector& parameters) const {
    if (parameters.size() == 5) return Eigen::ArrayXd::Constant(counts.size(), std::exp(parameters[0]));
    const double white_fraction = std::exp(parameters[6]);
    return std::exp(parameters[0]) *
           (white_fraction +
            (1 - white_fraction) * (-std::exp(2 * parameters[5]) * squared_wavenumbers).max(-100).exp());
  }

  Eigen::ArrayXd compute_log_variances(const Vector& parameters) const {
    return (compute_signal(parameters) + compute_noise(parameters)).log();
  }

  Eigen::ArrayXd counts, squared_wavenumbers, squared_gains, squares;
};

MaternFit maximize_likelihood(const Rings& rings, std::vector<Hyperparameter> parameters) {
  const Index count = std::ssize(parameters);

  const auto compute_score = [&](const Vector& values) {
    const Eigen::ArrayXd logarithms = rings.compute_log_variances(values);
    double score = (rings.counts * (logarithms + rings.squares * (-logarithms).exp())).sum() / 2;
    for (Index index = 0; Hyperparameter each : parameters) {
      each.value = values[index++];
      score += each.compute_negative_log_density()[0];
    }
    return score;
  };
  Vector values = get_hyperparameter_values(parameters);
  double damping = 1;
  for (int trials = 0; trials < 200 && damping < 1e9; ++trials) {
    constexpr double perturbation = 1e-6;
    const Eigen::ArrayXd logarithms = rings.compute_log_variances(values);
    Matrix slopes(logarithms.size(), count);
    for (Index index = 0; index < count; ++index)
      slopes.col(index) =
          (rings.compute_log_variances(values + perturbation * Vector::Unit(count, index)) - logarithms) /
          perturbation;
    Vector gradient =
        slopes.transpose() * Vector(rings.counts * (1 - rings.squares * (-logarithms).exp()) / 2);
    Matrix curvature = slopes.transpose() * rings.counts.matrix().asDiagonal() * slopes / 2;
    for (Index index = 0; Hyperparameter & each : parameters) {
      each.value = values[index];
      gradient[index] += each.compute_negative_log_density()[1];
      const bool is_at_bound = gradient[index] > 0 ? each.value <= each.lower : each.value >= each.upper;
      curvature(index, index) += is_at_bound ? 1e30 : each.compute_negative_log_density()[2] + damping;
      ++index;
    }
    Vector step = curvature.ldlt().solve(gradient);
    step /= std::max(1.0, step.cwiseAbs().maxCoeff());
    const Vector trial = Vector::NullaryExpr(count, [&](Index index) {
      return std::clamp(values[index] - step[index], parameters[index].lower, parameters[index].upper);
    });
    const double gain = compute_score(values) - compute_score(trial);
    if (gain > 0) values = trial;
    if (gain > 0 && gain < 1e-4) break;
    damping = gain > 0 ? std::max(damping / 4, 1e-3) : 8 * damping;
  }
  return {values, {}, compute_score(values)};
}

}  // namespace

MaternFit fit_matern_spectrum(const Periodogram& periodogram, double diameter, double min_variance) {
  const Rings rings(periodogram);
  const Index upper = rings.counts.size() / 8;
  const double noise = (rings.counts * rings.squares).tail(upper).sum() / rings.counts.tail(upper).sum();
  const double signal = (rings.squares / rings.squared_gains.max(1e-300)).head(2 * upper).maxCoeff();
  // Broad priors, which keep the parameters finite where the data have no signal or no noise.
  const auto make_broad_prior = [](double guess, double lower = 0, double highest = HUGE_VAL) {
    const double value = std::log(std::max({guess, lower, 1e-200}));
    return Hyperparameter{
        value, std::log(lower), std::log(highest), Hyperparameter::Distribution::normal, value, 10};
  };
  std::vector<Hyperparameter> parameters{make_broad_prior(noise, min_variance), make_broad_prior(signal)};
  for (const Hyperparameter& each : make_matern_hyperparameters({diameter})) parameters.push_back(each);
  parameters[2].value -= 1;
  parameters[3].value = std::log(0.5);
  MaternFit white = maximize_likelihood(rings, parameters);

  // The spectrum of filtered noise still decays in the last octave.
  const auto compute_mean_power = [&](double from, double to) {
    const Eigen::ArrayXd angles = rings.squared_wavenumbers.sqrt() * periodogram.pitch;
    const Eigen::ArrayXd counts = (angles > from && angles < to).select(rings.counts, 0);
    return (counts * rings.squares).sum() / counts.sum();
  };
  if (!(compute_mean_power(1.5, 2) > 1.3 * compute_mean_power(2.5, 5))) return white;

  // A real filter is not exactly Gaussian, so the many finest cosines get a bounded weight.
  constexpr double max_ring_count = 200;
  Rings tempered = rings;
  tempered.counts = rings.counts.min(max_ring_count);
  const double white_score = maximize_likelihood(tempered, parameters).score;
  const Index middle = (rings.squared_wavenumbers < std::pow(periodogram.pitch, -2)).count();
  parameters[0] = make_broad_prior(rings.squares[std::min(middle, rings.squares.size() - 1)], min_variance);
  parameters.push_back(
      make_broad_prior(0.6 * periodogram.pitch, 0.1 * periodogram.pitch, 1.3 * periodogram.pitch));
  parameters.push_back(make_broad_prior(0.01, 1e-6, 0.3));
  MaternFit smoothed = maximize_likelihood(tempered, parameters);
  const double width = std::exp(smoothed.parameters[5]);
  const Eigen::ArrayXd levels = rings.compute_noise(smoothed.parameters);
  const double degrees_of_freedom =
      (rings.compute_signal(smoothed.parameters) > levels).select(rings.squared_wavenumbers, 0).maxCoeff();
  // The white level must be observable, between the signal's band and the filter's cut-off.
  if (smoothed.score + search_options.heteroscedasticity_penalty > white_score ||
      degrees_of_freedom * width * width > 0.6)
    return white;
  smoothed.correlation = {
      std::exp(smoothed.parameters[0]) * rings.counts.sum() / (rings.counts * levels).sum(),
      2 * std::sqrt(std::log(2)) * width};
  return smoothed;
}

}  // namespace sourcefit
