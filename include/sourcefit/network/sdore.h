#pragma once

#include <cstdint>
#include <functional>

#include "sourcefit/base/progress.h"
#include "sourcefit/base/ranks.h"
#include "sourcefit/model/options.h"
#include "sourcefit/model/recovery.h"
#include "sourcefit/network/network.h"

namespace sourcefit {

/// What is known of u at points spread evenly over the boundary:
/// value_factor·u + gradient_factor·∇u = target. The rows carry the equation's units.
struct BoundaryRows {
  Points points;
  Vector value_factor;
  Matrix gradient_factor;  ///< dimension × points: a·n, or zero where the value is known
  Vector target;
};

struct SdoreData {
  Points labelled;
  Vector values;
  Vector weights;     ///< of each squared misfit, with mean about 1; empty means all 1
  Points unlabelled;  ///< uniform in the domain
  BoundaryRows boundary;
  bool downweight_outliers = true;
};

struct SdoreFit {
  /// Derivatives up to the given order (0, 1 or 2), in the data's units. Safe to call from several threads.
  std::function<Jet(const Points& points, int order)> evaluate;
  FitSummary summary;
  std::vector<Index> outliers;  ///< the labelled points that were down-weighted
};

/// Fits a convex combination of ReQU networks to mean squared misfit + λ·mean |∇û|². When the data choose
/// λ, the penalty also holds (Δû)², times the square of a length of the domain. Members are divided among the
/// ranks, which all pass the same data and all get the whole fit.
SdoreFit fit_sdore(const SdoreData& data, const Options& options, std::uint64_t seed,
                   const Progress& progress = no_progress, const Ranks& ranks = {});

}  // namespace sourcefit
