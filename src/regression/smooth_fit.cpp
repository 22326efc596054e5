#include "smooth_fit.h"

#include "sourcefit/base/error.h"
#include "sourcefit/network/statistics.h"
#include "spline.h"

namespace sourcefit {
namespace {

constexpr double squared_range = 4;      // of a scaled input; the user's λ is for a range of 1
constexpr Index fewest_deep_rows = 100;  // on fewer, held-out rows cannot tell how to weigh deep members
constexpr Index most_spline_rows = 12'000;

/// Steps grow as the square root of the rows, and large tables get wider networks.
int steps_for(const Sample& sample, double factor) {
  return static_cast<int>(factor * std::clamp(std::sqrt(static_cast<double>(sample.count())), 12.0, 250.0));
}

int width_for(const Sample& sample) { return sample.count() > 4000 ? 48 : 24; }

EnsembleOptions screen_options(const Sample& sample, std::uint64_t seed) {
  return {.shape = {.depth = 2, .width = width_for(sample), .members = 4, .steps = steps_for(sample, 20)},
          .decay = 0.5,
          .sparsity = 1.5,
          .seed = seed};
}

EnsembleOptions refit_options(const Sample& sample, const RegressionOptions& options) {
  const EnsembleOptions refit{.shape = {.depth = options.depth.value_or(2),
                                        .width = options.width.value_or(width_for(sample)),
                                        .members = options.members.value_or(6),
                                        .steps = steps_for(sample, options.lambda ? 40 : 25)},
                              .lambda = squared_range * options.lambda.value_or(0),
                              .decay = options.lambda ? 0.0 : 1.0,
                              .seed = options.seed};
  check_shape(refit.shape.depth, refit.shape.width, refit.shape.members);
  return refit;
}

/// The weight of the second of two predictions that minimises the held-out error, less two standard errors.
double weight_of_second(const Vector& values, const Vector& first, const Vector& second) {
  const Vector difference = second - first;
  const Vector miss = values - first;
  const double square = difference.squaredNorm() + 1e-30;
  const double weight = difference.dot(miss) / square;
  return std::clamp(weight - 2 * difference.cwiseProduct(miss - weight * difference).norm() / square, 0.0,
                    1.0);
}

/// The convex combination of a spline and deep members, or with a given λ of deep members alone.
void refit(const Sample& sample, const RegressionOptions& options, const Progress& progress,
           SmoothFit& result) {
  EnsembleOptions deep = refit_options(sample, options);
  std::optional<SplineFit> spline;
  if (!options.lambda && sample.dimension() <= spline_input_limit) {
    spline = fit_rich_spline(sample.first_rows(most_spline_rows));
    deep.lambda = spline->lambda;
    result.curve = spline->curve;
    for (double& lambda : result.curve.lambda) lambda /= squared_range;
  }
  result.lambda = deep.lambda / squared_range;
  if (spline && sample.count() < fewest_deep_rows) {
    result.spline_weight = 1;
    result.networks = spline->networks;
    result.held_out = spline->held_out;
    return;
  }
  const Ensemble ensemble(sample, deep, "fitting", progress);
  result.networks = ensemble.mean();
  Vector held_out = ensemble.held_out(sample.labelled);
  if (!held_out.allFinite())
    throw InputError("networks of depth {} overflow here; lower fit.depth", deep.shape.depth);
  if (spline) {
    const Index unseen = sample.count() - spline->held_out.size();
    Vector by_spline(sample.count());
    by_spline << spline->held_out, evaluate_sum(spline->networks, sample.labelled.rightCols(unseen), 0).value;
    result.spline_weight = 1 - weight_of_second(sample.values, by_spline, held_out);
    held_out += result.spline_weight * (by_spline - held_out);
    result.networks = blend(result.networks, spline->networks, result.spline_weight);
  }
  result.refit = deep.shape;
  result.held_out = held_out;
}

}  // namespace

Selection choose_inputs(const Sample& sample, const RegressionOptions& options, const Progress& progress) {
  refit_options(sample, options);  // refuses a bad shape before any training
  Selection all{.inputs = {}, .importance = Vector::Zero(sample.dimension())};
  if (sample.dimension() == 0 || sample.values.isZero(0)) return all;
  all.inputs = first_indices(sample.dimension());
  if (!options.select) return all;
  const EnsembleOptions screening = screen_options(sample, options.seed);
  Selection selection = select_inputs(sample, Ensemble(sample, screening, "screening", progress));
  selection.screen = screening.shape;
  return selection;
}

SmoothFit fit_smooth(const Sample& whole, const Selection& selection, const RegressionOptions& options,
                     const Progress& progress) {
  SmoothFit fit;
  fit.selection = selection;
  const Sample sample = whole.with_inputs(selection.inputs);
  // With no input, a row's held-out prediction is the mean of the others.
  fit.held_out = sample.values / static_cast<double>(1 - sample.count());
  if (sample.dimension() > 0) refit(sample, options, progress, fit);
  fit.fitted = evaluate_sum(fit.networks, sample.labelled, 0).value;
  return fit;
}

}  // namespace sourcefit
