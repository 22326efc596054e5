#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sourcefit/base/progress.h"
#include "sourcefit/base/ranks.h"
#include "sourcefit/io/problem/problem.h"

namespace sourcefit {

/// What a study records of each run. The first three have a rate in the theory.
inline constexpr std::array<const char*, 9> study_columns{
    "u_l2",  "gradient_l2", "source_dual_h1", "source_dual_h1_relative", "source_l2", "chosen_lambda",
    "sigma", "seconds",     "dimension"};
inline constexpr int rated_columns = 3;

struct Trial {
  std::string series;  ///< the settings that vary, other than n and the seed
  Problem problem;
  std::optional<Vector> result;  ///< by study_columns
};

/// Runs the trials that have no result yet, divided among the ranks and their threads. Every rank gets every
/// result, and calls `checkpoint` whenever there are new ones.
void run_trials(std::vector<Trial>& trials, const std::function<void()>& checkpoint,
                const Progress& progress = no_progress, const Ranks& ranks = {});

/// error ∝ n^slope, by least squares on the logarithms.
struct Rate {
  double slope = 0;
  double margin = 0;  ///< half the 95% interval; NaN with only two points
};
Rate fit_rate(const Vector& counts, const Vector& errors);

/// Whether an error falls faster than a bound, as far as the rate's interval tells.
enum class Verdict : std::uint8_t { faster, slower, cannot_tell };
Verdict judge_rate(const Rate& rate, double bound);

/// The theory's exponents for the first three study_columns, for u of smoothness s in d dimensions.
std::array<double, rated_columns> theory_slopes(double smoothness, double dimension);

}  // namespace sourcefit
