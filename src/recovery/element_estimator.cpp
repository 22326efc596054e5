#include <fmt/format.h>

#include <fmt/core.h>

#include "estimators.h"
#include "sourcefit/base/error.h"
#include "sourcefit/base/text.h"
#include "sourcefit/fem/weak_form.h"
#include "sourcefit/recovery/recover.h"

namespace sourcefit {
namespace {

void check_sign(const ForwardMap& forward) {
  const std::vector<FloatingSubdomain>& floating =
      forward.get_discretisation().get_highest_order_equation().inverse.get_floating_subdomains();
  for (Index subdomain = 0; subdomain < std::ssize(floating); ++subdomain) {
    if (floating[subdomain].loss_coefficient > 0 || forward.get_constraint().targets[subdomain] > 0) continue;
    throw InputError(
        "fit.sign = \"positive\" is impossible here: with no reaction and no boundary that lets anything "
        "out, the source must add up to 0. Remove fit.sign, or state where the boundary is open.");
  }
}

}  // namespace

bool has_posterior(const Options& options) {
  return options.estimator == Estimator::fem && !is_baseline(options.prior);
}

void check_options(const ForwardMap& forward, const Options& options) {
  const bool has_stated_sources = !forward.get_discretisation().pde.sources.empty();
  const bool is_transient = static_cast<bool>(forward.get_discretisation().pde.capacity);
  check_capabilities({options, is_transient, has_stated_sources, forward.get_unknowns().parameters.size > 0,
                      forward.get_discretisation().linear.space->ranks.count > 1});
  if (options.lambda && (options.prior == PriorKind::points || options.prior == PriorKind::none)) {
    throw InputError("fit.lambda has no meaning for the prior \"{}\", which has no penalty. Remove it.",
                     get_name(options.prior));
  }
  if (options.prior == PriorKind::none && !has_stated_sources)
    throw InputError(
        "fit.prior = \"none\" leaves only the stated sources, and there are none. Add a [[source]].");
  if (options.prior == PriorKind::regions && forward.get_patches().region_count == 0)
    throw InputError("fit.prior = \"regions\" needs regions. Name some in the mesh, or give domain.regions.");
  if (options.positive && !is_transient) check_sign(forward);
}

Estimate make_estimate(const Discretisation& discretisation, Vector solution) {
  Estimate estimate;
  estimate.fields = {{"u", solution.head(discretisation.get_mesh().node_count())}};
  estimate.u =
      make_value_and_gradient_field(discretisation.get_highest_order_equation().space, std::move(solution));
  auto [gradient, flux] = compute_nodal_gradients(discretisation, estimate.u);
  estimate.fields.push_back({"grad_u", std::move(gradient)});
  estimate.fields.push_back({"flux", std::move(flux)});
  return estimate;
}

Estimate make_estimate(Inference inference, const Observations& observations, const Options& options) {
  const ForwardMap& forward = *inference.forward;
  const double excess = inference.residual_sigma / inference.summary.sigma;
  const bool is_contradicted =
      excess > 1.3 + 6 / std::sqrt(static_cast<double>((observations.weights.array() > 0).count()));
  if (is_contradicted && !options.positive) {
    throw std::runtime_error(
        fmt::format("the fit did not converge: its residuals are {:.2g} times the noise that it assumes. Try "
                    "domain.degree = 1 "
                    "or another domain.refine.",
                    excess));
  }

  Estimate estimate;
  inference.solve({}, [&](Index /*index*/, const Vector& u) {
    estimate = make_estimate(forward.get_discretisation(), u);
  });
  if (is_contradicted) {
    estimate.warnings.push_back(
        fmt::format("The readings ask for a sink: without one, the residuals are {:.2g} times the noise. "
                    "Check fit.sign and the "
                    "ambient value.",
                    excess));
  }
  // û solves the equation for this source, so its weak form and projection are known already.
  if (const auto& fine = inference.fine) {
    estimate.source = fine->on_mesh.transpose() * fine->posterior->compute_mean();
    estimate.fields.push_back({"source_std", fine->deviations});
  } else {
    estimate.source =
        forward.evaluate_source_on_mesh(inference.posterior->compute_mean().transpose()).transpose();
    estimate.fields.push_back(
        {"source_std", forward.prolong_to_mesh(
                           inference.posterior->estimate_variances(forward.get_readout()).cwiseSqrt())});
  }
  if (inference.blindness.size() > 0)
    estimate.fields.push_back({"blindness", forward.prolong_to_mesh(inference.blindness)});
  estimate.fitted = inference.fitted;
  for (const auto& [observation, probability] : inference.bad_sensor_probabilities) {
    if (probability > 0.5) estimate.outliers.push_back(observation);
  }
  estimate.residual_sigma = inference.residual_sigma;
  estimate.correlation = inference.residual_correlation;
  estimate.summary = inference.summary;
  estimate.summary.estimator = "fem";
  estimate.inference = std::move(inference);
  return estimate;
}

}  // namespace sourcefit
