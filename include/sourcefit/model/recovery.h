#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sourcefit/mesh/mesh.h"
#include "sourcefit/model/data.h"

namespace sourcefit {

/// A number, with its standard deviation where the estimator gives one.
struct Uncertain {
  double value = 0;
  std::optional<double> std;
};

/// One source or sink that stands out from the uncertainty.
struct Source {
  Vector position;
  Uncertain strength;        ///< the signed integral of f over it, without the background
  Vector position_std = {};  ///< along each axis; empty where the estimator gives none
  std::string name = {};     ///< of a region or a stated source
};

struct ParameterEstimate {
  std::string name;
  Uncertain estimate;
  double narrowing = 1;  ///< its standard deviation as a share of the stated one
};

/// What was found of the noise.
struct NoiseSummary {
  double sigma = 0;
  double growth = 1;       ///< σ at the highest readings over σ at the lowest
  double correlation = 0;  ///< the share of the variance that sensors at one place have in common
  double length = 0;       ///< over which that falls to a half; in a transient, a time
  double rounding = 0;     ///< the step of the readings; 0 if there is none
  double offsets = 0;      ///< the standard deviation of the constant error of a sensor, a column or a row
};

/// The score that chose λ, against λ. Lower is better.
struct LambdaCurve {
  std::string criterion;
  std::vector<double> lambda;
  std::vector<double> score;
};

/// Why a model search ended.
enum class TerminationReason {
  converged,
  budget_exhausted,
  iteration_limit,
  needs_finer_mesh,
  needs_other_solver
};

inline std::string_view get_name(TerminationReason reason) {
  constexpr std::array<std::string_view, 5> names{"converged", "budget_exhausted", "iteration_limit",
                                                  "needs_finer_mesh", "needs_other_solver"};
  return names[static_cast<std::size_t>(reason)];
}

struct FitSummary {
  std::string estimator;
  std::string prior;        ///< the prior with the largest weight
  std::string explanation;  ///< what was chosen, in plain words
  double lambda = 0;
  double sigma = 0;                                     ///< the noise level, in the unit of u
  std::vector<std::pair<std::string, double>> weights;  ///< of the priors in a blend
  std::vector<std::pair<std::string, double>> details;  ///< order, length, degrees of freedom, ...
  LambdaCurve curve;
  std::optional<TerminationReason> termination;  ///< absent for an estimator without a model search
};

struct Errors {
  double source_dual_h1 = 0;
  double source_dual_h1_relative = 0;
  double source_l2 = 0;
  double u_l2 = 0;
  double u_h1 = 0;
  double gradient_l2 = 0;
};

enum class SensorStatus : std::uint8_t { used, snapped, outlier, outside, missing };

/// Values at the nodes of the written mesh: nodes × 1, or nodes × dimension for a vector.
struct NodalField {
  std::string name;
  Matrix values;
};

/// An integral of f at each time of an Evolution.
struct History {
  std::string name;
  Vector values;
  Vector std;  ///< empty where the estimator gives none
};

/// The fields at one time of the readings.
struct Snapshot {
  Index frame = 0;
  std::vector<NodalField> fields;
};

/// How a transient changes with time.
struct Evolution {
  Vector times;  ///< those of the readings; past 2,000, an even choice of them
  History total;
  std::vector<History> regions;
  std::vector<History> sources;     ///< in the order of Recovery::sources
  std::vector<Snapshot> snapshots;  ///< at each time of the readings; past 200, an even choice of them
  Matrix fitted;                    ///< û, as Data::values; NaN outside the mesh
  std::vector<std::pair<Index, Index>> outliers;  ///< sensor and frame of each single reading left out
};

/// Where to put more sensors, best first.
struct Suggestion {
  Points positions;
  std::vector<int> chosen;         ///< their indices among the candidates
  std::vector<double> source_std;  ///< its root mean square over the domain: now, and expected after each
  std::vector<double> total_std;   ///< likewise of ∫f
  std::vector<int> outside;        ///< the candidates that lie outside the mesh
};

// The time and the memory of a suggestion grow with the square of the number of candidates.
inline constexpr Index most_suggestions = 1000;
inline constexpr Index most_candidates = 5000;

/// Everything that is known about one frame after its fit, or about a whole transient. In a transient the
/// fields, totals and strengths are means over the time from the start to the last reading, `fitted` is
/// empty, and `status` is that of each sensor as a whole.
struct Recovery {
  std::shared_ptr<const Mesh> mesh;  ///< the written mesh; under MPI, this rank's part of it
  std::shared_ptr<const Data> measurements;
  Index frame = 0;

  Index input_cells = 0;  ///< of the mesh before it was refined
  Index input_nodes = 0;
  int pieces = 1;
  double measure = 0;
  int refinements = 0;
  int degree = 1;

  std::vector<NodalField> fields;
  Vector fitted;  ///< û at each sensor; NaN outside the mesh
  std::vector<SensorStatus> status;

  FitSummary fit;
  Uncertain total_source;
  std::vector<std::pair<std::string, Uncertain>> region_sources;
  std::vector<Source> sources;          ///< strongest first
  std::optional<Uncertain> background;  ///< the integral of what no entry of `sources` holds
  bool regions_explain = false;         ///< a level in each region is the likeliest explanation
  std::vector<ParameterEstimate> parameters;
  std::optional<NoiseSummary> noise;
  /// Draws of f from the posterior: count × nodes. Empty for an estimator that has none.
  std::function<Matrix(Index count, std::uint64_t seed)> sample;
  /// Chooses so many sensors, among some candidates or anywhere. Empty without a posterior.
  std::function<Suggestion(Index count, const std::optional<Points>& candidates)> suggest;
  std::optional<Evolution> evolution;  ///< of a transient
  std::optional<Errors> errors;
  std::vector<std::string> boundary;  ///< the conditions that were assumed
  std::vector<std::string> notes;     ///< what was done to the input, such as a map projection
  std::vector<std::string> warnings;
  std::vector<std::pair<std::string, double>> seconds;  ///< by stage
};

}  // namespace sourcefit
