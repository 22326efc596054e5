#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

namespace sourcefit {

enum class Estimator { fem, network };

enum class PriorKind { automatic, smooth, compact, sharp, points, regions, none, l2, gradient };

/// The values of fit.prior, in the order of PriorKind.
inline constexpr std::array<std::string_view, 9> prior_names{
    "auto", "smooth", "compact", "sharp", "points", "regions", "none", "l2", "gradient"};

inline std::string_view get_name(PriorKind prior) { return prior_names[static_cast<std::size_t>(prior)]; }

/// Receives one line for each decision of the model search, possibly from several threads.
using IterationLog = std::function<void(std::string_view line)>;

/// How a source is recovered. What is absent is chosen from the data.
struct Options {
  Estimator estimator = Estimator::fem;
  PriorKind prior = PriorKind::automatic;
  std::optional<double> lambda;
  bool theory_lambda = false;    ///< the network's λ follows the theory's schedule
  double smoothness = 2;         ///< the s of the theory's schedule and rates
  bool positive = false;         ///< f ≥ 0 is known
  std::optional<double> order;   ///< of the smooth prior: the Matérn ν
  std::optional<double> length;  ///< of the smooth prior, in the mesh's unit
  std::optional<int> depth;      ///< hidden layers of a network
  std::optional<int> width;
  std::optional<int> members;
  std::optional<int> unlabelled;  ///< m, the number of points that carry the gradient penalty

  std::optional<int> refine;  ///< how many times every edge of the mesh is halved
  std::optional<int> degree;  ///< of the finite elements
  bool keep_outliers = false;
  std::uint64_t seed = 0;  ///< of the network's training
  IterationLog log = {};
};

}  // namespace sourcefit
