#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "sourcefit/model/options.h"

namespace sourcefit {

/// An estimator on a kind of problem.
enum class Method {
  steady_posterior,     ///< finite elements under a prior, for sensors and images
  transient_posterior,  ///< the same for a log or a film
  steady_baseline,      ///< the priors `l2` and `gradient`
  transient_baseline,
  network,
};

/// What a run asks for.
struct FeatureRequest {
  const Options& options;
  bool is_transient = false;
  bool has_stated_sources = false;
  bool has_uncertain_parameters = false;
  bool is_distributed = false;  ///< over several ranks
};

/// A row of the capability table.
struct Capability {
  std::string_view feature;  ///< as the user writes it
  bool (*is_requested)(const FeatureRequest&);
  std::vector<Method> methods;  ///< those that support it
  std::string_view remedy;
};

std::span<const Capability> get_capabilities();

Method select_method(const Options& options, bool is_transient);

/// Throws InputError for the first requested feature that the method lacks.
void check_capabilities(const FeatureRequest& request);

/// Whether a prior is one of the classical penalties, `l2` and `gradient`.
inline bool is_baseline(PriorKind prior) { return prior == PriorKind::l2 || prior == PriorKind::gradient; }

}  // namespace sourcefit
