#include "findings.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "entries.h"
#include "sourcefit/base/text.h"
#include "sourcefit/priors/peak_regions.h"
#include "suggestion.h"

namespace sourcefit {
namespace {

void add_totals(Recovery& recovery, const ForwardMap& forward, const Posterior& posterior,
                const Vector& times) {
  constexpr Index regions_per_batch = 128;
  const SourcePatches& patches = forward.get_patches();
  // The first row of the first batch is the total.
  for (Index first = -1; first < patches.region_count; first += regions_per_batch) {
    const Index begin = std::max<Index>(first, 0);
    Matrix rows = forward.make_region_functionals(
        {begin, std::min(first + regions_per_batch, patches.region_count) - begin});
    if (first < 0) rows = stacked(make_total_functional(forward), rows);
    const Posterior::Moments moments = posterior.compute_moments(rows);
    const Posterior::Histories histories =
        times.size() > 0 ? posterior.estimate_histories([&](const Role&) { return rows; }, times)
                         : Posterior::Histories();
    for (Index row = 0; row < rows.rows(); ++row) {
      History history{first + row < 0 ? "total" : patches.names[first + row], {}, {}};
      if (times.size() > 0) {
        history.values = histories.means.row(row);
        history.std = histories.deviations.row(row);
      }
      if (first + row < 0) {
        recovery.total_source = get_estimate(moments, row);
        if (recovery.evolution) recovery.evolution->total = std::move(history);
      } else {
        recovery.region_sources.emplace_back(history.name, get_estimate(moments, row));
        if (recovery.evolution) recovery.evolution->regions.push_back(std::move(history));
      }
    }
  }
}

/// Replaces the totals and the samples by those at the image's resolution.
void add_fine_figures(Recovery& recovery, const SourcePatches& patches,
                      const std::shared_ptr<const FineSource>& fine) {
  constexpr Index rows_per_batch = 16;
  for (Index first = 0; first <= patches.region_count; first += rows_per_batch) {
    const Matrix rows =
        fine->integrals.middleCols(first, std::min(rows_per_batch, patches.region_count + 1 - first))
            .transpose();
    const Posterior::Moments moments = fine->posterior->compute_moments(rows);
    for (Index row = 0; row < rows.rows(); ++row)
      (first + row == 0 ? recovery.total_source : recovery.region_sources[first + row - 1].second) =
          get_estimate(moments, row);
  }
  for (Source& source : recovery.sources) {
    const auto region = std::ranges::find(patches.names, source.name) - patches.names.begin();
    if (region < patches.region_count && !patches.has_matching_source(region))
      source.strength = recovery.region_sources[region].second;
  }
  recovery.sample = [fine](Index count, std::uint64_t seed) {
    return sparse_product(fine->posterior->sample(count, seed), fine->on_mesh);
  };
}

void add_point_estimates(Recovery& recovery, const ForwardMap& forward, const Vector& source) {
  const Vector integrals = integrate_source(forward, source);
  recovery.total_source = {integrals[0], {}};
  for (Index row = 1; row < integrals.size(); ++row)
    recovery.region_sources.emplace_back(forward.get_patches().names[row - 1], Uncertain{integrals[row], {}});
  for (const PeakRegion& peak : find_highest_peaks(forward, forward.assemble_coarse_load(source)))
    recovery.sources.push_back({peak.centre, {peak.strength, {}}});
}

void warn_of_correlation(Recovery& recovery, const Estimate& estimate) {
  const double modelled = recovery.noise ? recovery.noise->correlation : 0;
  if (estimate.correlation == 0 && modelled == 0) return;
  recovery.warnings.push_back(fmt::format(
      "The residuals of neighbouring sensors are correlated ({:.2f}). {}",
      modelled > 0 ? modelled : estimate.correlation,
      modelled > 0
          ? "Every ± allows for that as noise. If the sensors share none, the equation or its boundary "
            "conditions are wrong, or the mesh is too coarse for readings so precise."
          : "The equation or its boundary conditions are probably wrong, or the noise is not independent."));
}

/// Their changes are the posterior's last unknowns.
void add_parameters(Recovery& recovery, const Model& model, const Vector& standardized,
                    const Posterior& posterior) {
  constexpr double max_informed_ratio = 0.9;
  const Block block{posterior.size() - standardized.size(), standardized.size()};
  if (block.size == 0) return;
  Matrix rows = Matrix::Zero(block.size, block.end());
  rows.rightCols(block.size).setIdentity();
  const Posterior::Moments moments = posterior.compute_moments(rows);
  for (Index index = 0; const Parameter& parameter : model.parameters) {
    const double value = parameter.at(standardized[index] + moments.mean[index]);
    const double narrowing = std::min(get_estimate(moments, index++).std.value_or(1), 1.0);
    recovery.parameters.push_back(
        {parameter.name,
         {value, narrowing * parameter.spread * (parameter.logarithmic ? value : 1)},
         narrowing});
    if (narrowing > max_informed_ratio)
      recovery.notes.push_back(
          fmt::format("The readings add next to nothing to what was stated of {}.", quote(parameter.name)));
  }
}

}  // namespace

void warn_of_uncertain_sensors(Recovery& recovery, const SensorPlacement& placement,
                               const Inference& inference) {
  constexpr double min_probability = 0.1;
  constexpr int max_named_count = 5;
  const Data& data = *recovery.measurements;
  for (int named = 0; const auto& [observation, probability] : inference.bad_sensor_probabilities) {
    if (probability < min_probability || probability > 1 - min_probability || named++ >= max_named_count)
      continue;
    const int row = placement.rows[observation];
    recovery.warnings.push_back(
        fmt::format("Check the sensor {}on line {}: it is bad with a probability of {:.0f}%, and otherwise "
                    "it shows something real. "
                    "Every ± covers both.",
                    data.labels.empty() ? "" : quote(data.labels[row]) + " ", data.line(row, recovery.frame),
                    100 * probability));
  }
}

void warn_of_sigma(Recovery& recovery, double ratio, Index count) {
  if (recovery.measurements->position_std > 0) return;
  if (std::abs(std::log(ratio)) < std::max(0.1, 3 / std::sqrt(count))) return;
  recovery.warnings.push_back(fmt::format(
      "The residuals are {:.2g} times the given sigma. {}", ratio,
      ratio > 1
          ? "The equation or its boundary conditions are probably wrong, or sigma is too small; the fit uses "
            "the larger noise level."
          : "Sigma is probably too large, so the source is smoother and less certain than it need be."));
}

Matrix integrate_source(const ForwardMap& forward, const Matrix& sources) {
  const SourcePatches& patches = forward.get_patches();
  const Discretisation& discretisation = forward.get_discretisation();
  const Matrix means =
      patches.loads.transpose() *
      (assemble_linear_embedding(*discretisation.get_highest_order_equation().space).transpose() * sources);
  return stacked(discretisation.get_geometry().volumes.transpose() * sources,
                 patches.measures.asDiagonal() * means.topRows(patches.region_count));
}

std::vector<PeakRegion> find_highest_peaks(const ForwardMap& forward, const Vector& load) {
  constexpr double saddle = 0.7;
  // Local means, since the weak form of a fitted u is rough from node to node.
  const Vector field = load.cwiseQuotient(forward.get_nodes().volumes);
  std::vector<PeakRegion> peaks = find_peak_regions(forward.get_nodes(), field, saddle);
  std::erase_if(
      peaks, [&](const PeakRegion& peak) { return 3 * std::abs(peak.peak) < field.cwiseAbs().maxCoeff(); });
  return peaks;
}

void add_posterior_figures(Recovery& recovery, const Model& model, const Options& options,
                           const Inference& inference, const Vector& times) {
  const ForwardMap& forward = *inference.forward;
  recovery.fit = inference.summary;
  recovery.fit.estimator = "fem";
  recovery.regions_explain = inference.regions_weight > 0.5;
  recovery.noise = inference.noise;
  if (inference.summary.termination != TerminationReason::converged)
    recovery.warnings.emplace_back(
        "The model search reached its limit of iterations while the model, the noise or the parameters were "
        "still "
        "changing. The result is the best model found by then, and its ± may be too narrow. Naming fit.prior "
        "or "
        "stating measurements.sigma shortens the search.");
  add_totals(recovery, forward, *inference.posterior, times);
  add_entries(recovery, forward, *inference.posterior, options, times);
  add_parameters(recovery, model, inference.parameters, *inference.posterior);
  recovery.sample = [map = inference.forward, posterior = inference.posterior](Index count,
                                                                               std::uint64_t seed) {
    return map->evaluate_source_on_mesh(posterior->sample(count, seed));
  };
  if (inference.fine) add_fine_figures(recovery, forward.get_patches(), inference.fine);
  recovery.suggest = make_suggestion_function(inference);
}

void add_figures(Recovery& recovery, const Model& model, const Options& options, const ForwardMap& forward,
                 const Estimate& estimate) {
  if (!estimate.inference) return add_point_estimates(recovery, forward, estimate.source);
  add_posterior_figures(recovery, model, options, *estimate.inference, {});
}

void add_sensors(Recovery& recovery, const SensorPlacement& placement, const Observations& observations,
                 const Estimate& estimate) {
  recovery.status = placement.status;
  recovery.fitted.setConstant(std::ssize(placement.status), std::nan(""));
  recovery.fitted(placement.rows) = estimate.fitted;
  for (Index sensor = 0; sensor < observations.weights.size(); ++sensor) {
    if (observations.weights[sensor] == 0) recovery.status[placement.rows[sensor]] = SensorStatus::missing;
  }
  for (const int sensor : estimate.outliers) recovery.status[placement.rows[sensor]] = SensorStatus::outlier;
  warn_of_correlation(recovery, estimate);
  if (observations.stated_sigma)
    warn_of_sigma(recovery, estimate.residual_sigma / *observations.stated_sigma,
                  (observations.weights.array() > 0).count());
  if (estimate.inference) warn_of_uncertain_sensors(recovery, placement, *estimate.inference);
}

}  // namespace sourcefit
