#include "sourcefit/recovery/capabilities.h"

#include <algorithm>
#include <array>

#include "sourcefit/base/error.h"

namespace sourcefit {
namespace {

/// In the order of Method.
constexpr std::array<std::string_view, 5> refusals{
    "does not work with the finite-element estimator",
    "does not work with the finite-element estimator in a transient, which equation.capacity makes this "
    "problem",
    "does not work with the baselines \"l2\" and \"gradient\", which have no posterior",
    "is for steady problems, and equation.capacity makes this one transient",
    "has no effect on the network, which has no posterior and whose penalty is on the gradient"};

template <PriorKind... priors>
bool names_prior(const FeatureRequest& request) {
  return ((request.options.prior == priors) || ...);
}

}  // namespace

std::span<const Capability> get_capabilities() {
  using enum Method;
  using enum PriorKind;
  constexpr std::string_view use_defaults = "Remove it, or use the default estimator and prior.";
  constexpr std::string_view use_other_prior = "Choose another prior.";
  static const std::vector<Method> posteriors{steady_posterior, transient_posterior};
  static const std::vector<Capability> table{
      {"fit.prior = \"l2\"", names_prior<l2>, {steady_baseline}, use_other_prior},
      {"fit.prior = \"gradient\"", names_prior<gradient>, {steady_baseline, network}, use_other_prior},
      {"fit.prior = \"sharp\"", names_prior<sharp>, {steady_posterior}, use_other_prior},
      {"fit.prior", names_prior<smooth, compact, points, regions, none>, posteriors,
       "Remove it, or use fit.estimator = \"fem\"."},
      {"fit.sign", [](const FeatureRequest& request) { return request.options.positive; }, posteriors,
       use_defaults},
      {"fit.order", [](const FeatureRequest& request) { return request.options.order.has_value(); },
       posteriors, use_defaults},
      {"fit.length", [](const FeatureRequest& request) { return request.options.length.has_value(); },
       posteriors, use_defaults},
      {"fit.lambda = 0 or \"theory\"",
       [](const FeatureRequest& request) {
         return request.options.theory_lambda || request.options.lambda.value_or(1) <= 0;
       },
       {network},
       "Give \"auto\" or a positive number, or use fit.estimator = \"network\"."},
      {"[[source]]", [](const FeatureRequest& request) { return request.has_stated_sources; }, posteriors,
       use_defaults},
      {"An uncertain entry of [parameters]",
       [](const FeatureRequest& request) { return request.has_uncertain_parameters; }, posteriors,
       use_defaults},
      {"A run on several ranks",
       [](const FeatureRequest& request) { return request.is_distributed; },
       {steady_posterior, transient_posterior, network},
       "Run it without mpirun, or choose another prior."},
  };
  return table;
}

Method select_method(const Options& options, bool is_transient) {
  if (options.estimator == Estimator::network) return Method::network;
  if (is_baseline(options.prior)) return is_transient ? Method::transient_baseline : Method::steady_baseline;
  return is_transient ? Method::transient_posterior : Method::steady_posterior;
}

void check_capabilities(const FeatureRequest& request) {
  const Method method = select_method(request.options, request.is_transient);
  for (const Capability& capability : get_capabilities()) {
    if (capability.is_requested(request) && std::ranges::count(capability.methods, method) == 0)
      throw InputError("{} {}. {}", capability.feature, refusals[static_cast<std::size_t>(method)],
                       capability.remedy);
  }
}

}  // namespace sourcefit
