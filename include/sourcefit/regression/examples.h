#pragma once

#include <functional>
#include <string>
#include <vector>

#include "sourcefit/regression/regression.h"

namespace sourcefit {

/// One of the examples of Ding, Duan, Jiao and Yang, IEEE Trans. Inf. Theory 71(4), 2025.
struct Example {
  std::string name;
  std::string title;
  std::function<double(const Vector&)> function;
  Vector lower, upper;  ///< the box of the inputs
  Index relevant;       ///< the function depends on the first so many
  Index labelled, unlabelled;
  double signal_to_noise;  ///< E[u²]/σ²
  double lambda;           ///< for inputs scaled to a range of 1
  double strip = 0;        ///< if positive, labels have |x₂| below it, and errors are measured beyond it

  /// The function, and its gradient by differences.
  Jet truth(const Points& points) const;

  RegressionData draw(std::uint64_t seed) const;
};

const std::vector<Example>& paper_examples();

/// How one method does on an example, as means over the repeats.
struct ExampleResult {
  std::string method;
  double rms = 0;        ///< against the clean function, at new points
  double gradient = 0;   ///< the gradient's relative error there
  double exact = 0;      ///< the share of runs that select exactly the relevant inputs; NaN with no selection
  Predictor model = {};  ///< of the first repeat
};

/// Least squares, SDORE with the paper's λ, and the default method, on data drawn with seed, seed + 1, ...
/// Where the labels lie on a strip, SDORE without the unlabelled points comes last.
std::vector<ExampleResult> compare_methods(const Example& example, std::uint64_t seed, int repeats);

}  // namespace sourcefit
