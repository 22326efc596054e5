#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sourcefit/base/progress.h"
#include "sourcefit/model/recovery.h"
#include "sourcefit/regression/model.h"

namespace sourcefit {

inline constexpr Index input_limit = 500;
inline constexpr Index fewest_rows = 8;

/// A table of finite numbers, one row of it a column here.
struct RegressionData {
  std::vector<std::string> names;  ///< of the inputs
  Points labelled;
  Vector values;
  Points unlabelled;  ///< where the gradient is penalised and measured; if few, more are made from the rows
  /// Inputs × labelled rows, or empty: the cells in which a stand-in fills a gap.
  Eigen::Array<bool, Eigen::Dynamic, Eigen::Dynamic> is_filled = {};
};

struct RegressionOptions {
  /// With a number, the loss is exactly mean misfit + λ·mean |∇û|², for inputs scaled to a range of 1.
  /// Without, the data choose λ and the priors on the weights.
  std::optional<double> lambda;
  bool select = true;    ///< refit on the relevant inputs alone
  bool validate = true;  ///< on a small table, repeat the whole method to find its held-out error
  std::optional<int> depth, width, members;
  std::uint64_t seed = 0;
};

struct EnsembleShape {
  int depth = 0, width = 0, members = 0, steps = 0;
};

/// How the fit changes with one input, over the labelled rows.
struct Effect {
  double mean_slope = 0;  ///< in the table's units; for an input of two values, that of the line between them
  double rising = 0;      ///< the share of the slope's size that is upward: 1 if the fit only ever rises
};

/// A way in which the residuals are more alike than noise, and the share of their variance that shows it.
struct Pattern {
  enum class Among { values_of_input, neighbours, successive_rows };
  Among among;
  Index input = 0;
  double share = 0;
};

struct Regression {
  Predictor model;
  std::vector<Index> selected;                 ///< most important first
  std::vector<std::vector<Index>> duplicates;  ///< groups of inputs that are nearly the same
  std::vector<Index> constant;                 ///< inputs that have one value

  /// By input, the mean of (∂ₖû)² over the unlabelled points, with that input and the response each in
  /// standard deviations. For an input that was left out, it is that of the last fit that held it.
  Vector importance;
  double threshold = 0;  ///< the least importance, before the refit, that was selected

  std::vector<Effect> effects;     ///< of the selected inputs, in their order
  std::vector<Index> incomplete;   ///< labelled rows that were left out, as they lack a selected input
  std::optional<Pattern> pattern;  ///< the strongest that is left in the residuals

  Vector held_out;  ///< each labelled row's prediction by a fit that did not see it; NaN if it is incomplete
  double held_out_rms = 0;
  double held_out_r2 = 0;
  double lambda = 0;
  LambdaCurve curve;
  double spline_weight = 0;     ///< in the convex combination; the deep members share the rest
  EnsembleShape screen, refit;  ///< zeros for a stage that was not needed
};

/// Ranks the inputs by the norms of their partial derivatives, selects, and fits SDORE on those selected.
/// The result depends neither on the order of the inputs nor on their units.
Regression fit_regression(const RegressionData& data, const RegressionOptions& options,
                          const Progress& progress = no_progress);

}  // namespace sourcefit
