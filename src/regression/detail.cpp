#include "detail.h"

#include <algorithm>
#include <cmath>

#include "sourcefit/base/parallel.h"
#include "sourcefit/network/statistics.h"
#include "structure.h"

namespace sourcefit {
namespace {

constexpr Index max_detail_rows = 200'000;  // that are searched for structure
constexpr double worth_a_try = 4;           // standard errors
/// Of a wave in the score: for its length and its variance, and so that noise passes once in thousands.
constexpr double price = 20;

/// The inputs along which the residuals are alike, surest first.
std::vector<Index> suspects(const Sample& sample, const Vector& residuals) {
  const Index rows = std::min(sample.count(), max_detail_rows);
  Vector z(sample.dimension());
  parallel_for(sample.dimension(), [&](Index input) {
    z[input] = likeness_along(sample.labelled.row(input).head(rows).cast<double>(), residuals.head(rows)).z;
  });
  std::vector<Index> inputs = ranking(z);
  inputs.resize((z.array() > worth_a_try).count());
  return inputs;
}

/// With few values a wave could only tell them apart, and its slope between them would be invented.
bool has_many_values(Vector x) {
  constexpr Index fewest_values = 20;
  std::ranges::sort(x);
  return std::unique(x.begin(), x.end()) - x.begin() >= fewest_values;
}

}  // namespace

Waves find_waves(const Sample& sample, Vector residuals) {
  // The least that a wave must explain. A millionth is the error of the networks on a table with no noise.
  const double floor = 2 * sample.rounding + 1e-6;
  const auto along = [&](Index input) -> Vector { return sample.labelled.row(input).cast<double>(); };
  Waves waves;
  std::vector<bool> is_tried(sample.dimension());
  // A strong wave hides weak ones, so the search starts again after each.
  for (bool found = true; found && residuals.squaredNorm() > floor * static_cast<double>(sample.count());) {
    found = false;
    for (const Index input : suspects(sample, residuals)) {
      if (is_tried[input]) continue;
      is_tried[input] = true;
      if (!has_many_values(along(input))) continue;
      WaveFit fit = fit_wave(along(input), residuals);
      const double gain = residuals.squaredNorm() - (residuals - fit.held_out).squaredNorm();
      found = fit.score < -price - 2 * std::log(sample.dimension()) &&
              gain > floor * static_cast<double>(sample.count());
      if (!found) continue;
      residuals -= fit.fitted;
      waves[input] = std::move(fit);
      break;
    }
  }
  // Each wave took the others for noise, and is fitted again without them.
  for (int sweep = 0; sweep < 2 && waves.size() > 1; ++sweep) {
    for (auto& [input, fit] : waves) {
      residuals += fit.fitted;
      fit = fit_wave(along(input), residuals);
      residuals -= fit.fitted;
    }
  }
  return waves;
}

Vector sum_of(const Waves& waves, Vector WaveFit::*part, Index rows) {
  Vector sum = Vector::Zero(rows);
  for (const auto& [input, fit] : waves) sum += fit.*part;
  return sum;
}

double rounding_variance(Vector values) {
  std::ranges::sort(values);
  const Index distinct = std::unique(values.begin(), values.end()) - values.begin();
  if (distinct < 2) return 0;
  // The lower quartile, since steps of 0.0625 that are printed to two places are not all alike.
  const Vector gaps = values.segment(1, distinct - 1) - values.head(distinct - 1);
  return std::pow(2 * distinct > values.size() ? gaps.minCoeff() : quantile(gaps, 0.25), 2) / 12;
}

}  // namespace sourcefit
