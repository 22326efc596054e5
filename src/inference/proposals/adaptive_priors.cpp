// The registry of adaptive priors. A new one is a file in priors/ and a row here.
#include <array>

#include "field_size.h"
#include "radial_basis_prior.h"
#include "solver/adaptation.h"

namespace sourcefit {
namespace {

using Kind = ModelComponent::Kind;

ComponentPtr make_adaptive_field(SharedPrior prior, double variance) {
  return make_linear_component(
      Kind::adaptive_field, "adaptive",
      [prior = std::move(prior)](const LinearizedProblem& problem) {
        return make_term(problem, {prior}, {Role::field}, prior);
      },
      [variance](const LinearizedProblem& problem, GaussianTerm& term) {
        problem.set_amplitude(term, variance);
      });
}

/// A uniform source of a given density. A free one would drift against the adaptation.
ComponentPtr make_held_level(double level) {
  return make_linear_component(
      Kind::uniform, "held",
      [level](const LinearizedProblem& problem) {
        return make_term(problem, {make_single_shape(Vector::Constant(problem.get_nodes().count(), level))},
                         {Role::background});
      },
      [](const LinearizedProblem&, GaussianTerm& term) {
        set_fixed_deviation(term, 1e-20);
        term.offset = Vector::Ones(1);
      });
}

template <AdaptivePrior (*make_prior)(const ReferenceFit&)>
std::optional<AdaptiveModel> initialize_spatial_prior(PriorKind prior, const DenseFit& reference) {
  const ReferenceFit& summary = reference.get_spatial_summary();
  const AdaptivePrior initial = make_prior(summary);
  CandidateModel model = make_base_model(reference, prior);
  if (std::abs(summary.background_level) > 0.02 * summary.mean.cwiseAbs().maxCoeff())
    model.components.push_back({make_held_level(summary.background_level)});
  model.components.push_back({make_adaptive_field(initial.prior, initial.variance),
                              initial.prior->get_shape_hyperparameters().empty()
                                  ? Vector()
                                  : reference.model.find(Kind::field)->hyperparameters});
  const auto adapt = [variance = initial.variance](const DenseFit& fit, WhiteNoise& white) {
    constexpr Index draw_count = 64;
    const std::size_t index = fit.model.components.size() - 1;
    const auto draw_errors = [&] { return fit.gaussian.draw_errors(draw_count, white)[index]; };
    return make_adaptive_field(
        fit.terms[index].prior->adapt_to_fit(fit.gaussian.coefficients[index], draw_errors), variance);
  };
  return AdaptiveModel{std::move(model), initial.iteration_count, adapt};
}

constexpr std::array<AdaptivePriorRule, 3> adaptive_priors{{
    {PriorKind::compact, true, initialize_spatial_prior<make_compact_prior>},
    {PriorKind::sharp, true, initialize_spatial_prior<make_sharp_prior>},
    {PriorKind::compact, false, initialize_radial_basis_prior},
}};

}  // namespace

DenseProposals propose_adaptive_priors(const DensePool& pool) {
  const LinearizedProblem& problem = *pool.get_problem();
  const bool is_automatic = problem.options.prior == PriorKind::automatic;
  if (is_automatic && !pool.get_best().model.has(Kind::adaptive_field) &&
      (problem.skips_adaptation ||
       (problem.is_steady() ? is_best_parsimonious(pool)
                            : !needs_finer_field(pool) || (pool.get_best().model.prior != PriorKind::smooth &&
                                                           has_white_residuals(pool.get_best())))))
    return {};
  DenseProposals proposals;
  for (const AdaptivePriorRule& rule : adaptive_priors) {
    if (rule.is_steady != problem.is_steady() || !problem.admits(rule.prior)) continue;
    const DensePool::Entry* const earlier =
        pool.find_best([&](const DenseFit& fit) { return fit.model.prior == rule.prior; });
    FitRequest request{.model = earlier != nullptr ? earlier->fit->model : CandidateModel{rule.prior, {}},
                       .adaptive_prior = &rule,
                       .reference = get_reference(pool).fit};
    proposals.push_back(
        {.key = fmt::format("{}, epoch {}", get_name(rule.prior), pool.get_epoch()),
         .build = [request] { return request; },
         .target_score = is_automatic ? pool.get_best().score + search_options.pruning_log_odds : HUGE_VAL});
  }
  return proposals;
}

}  // namespace sourcefit
