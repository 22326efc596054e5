// Spots at the peaks of the smooth field, and one more where the residual suggests it.
#include "proposals.h"
#include "source_dictionary.h"
#include "sourcefit/priors/peak_regions.h"

namespace sourcefit {
namespace {

using Kind = ModelComponent::Kind;

Index get_max_spot_count(const LinearizedProblem& problem) {
  const Index limit = search_options.max_spots * (problem.options.prior == PriorKind::points ? 2 : 1);
  return std::clamp<Index>(
      problem.data.z.size() / ParametricSource::count_parameters(problem.get_nodes().positions.rows()), 2,
      limit);
}

bool leads_reference(const DensePool& pool, PriorKind prior) {
  const DensePool::Entry* const head =
      pool.find_best([&](const DenseFit& fit) { return fit.model.prior == prior; });
  return head != nullptr &&
         (head->fit->score < get_reference(pool).fit->score || !get_reference(pool).fit->is_admissible);
}

/// Whether a field, less its median, may be the blurred image of spots. Wide spots would only approximate any
/// other, and be far too certain of what the sensors do not see.
bool may_hold_spots(const LinearizedProblem& problem, const Vector& field) {
  return problem.options.prior == PriorKind::points ||
         problem.forward->get_sensors().count() <= search_options.sparse_sensor_count ||
         is_localized(field, problem.get_nodes().volumes);
}

/// The same of what the smooth field has beyond a steady fit's regions.
bool may_leave_spots(const DensePool& pool, const DenseFit& fit) {
  const LinearizedProblem& problem = *fit.problem;
  const auto is_region = [](const Role& role) { return role.kind == Role::regions; };
  const Matrix regions = fit.make_mean().evaluate([](const TemporalFunction&) { return 1.0; }, 1,
                                                  problem.count_unknowns(), is_region);
  const Vector excess = get_reference(pool).fit->get_spatial_summary().mean -
                        sparse_product(regions, problem.forward->get_readout()).transpose();
  return may_hold_spots(problem, excess.array() - problem.get_nodes().compute_weighted_median(excess));
}

/// The parent's model under a prior, with the spot that best matches its residual.
std::optional<DenseProposal> add_best_spot(const DensePool& pool, const DensePool::Entry& parent,
                                           PriorKind prior) {
  const LinearizedProblem& problem = *pool.get_problem();
  const DenseFit& fit = *parent.fit;
  if (std::ssize(fit.model.get_spots()) >= get_max_spot_count(problem) || is_field_saturated(fit))
    return std::nullopt;
  const auto& [spot, gain] = fit.best_new_spot.get([&] {
    const ComponentState* const other = fit.model.find(Kind::spot);
    const std::optional<double> strength_std =
        other != nullptr ? other->get_source()->definition.strength_std : std::nullopt;
    return problem.jacobian_identity->dictionary.get([&] { return SourceDictionary(problem); })
        .find_best_match(fit, strength_std.value_or(problem.source_scale));
  });
  if (!spot) return std::nullopt;
  DenseProposal proposal = make_proposal(pool, parent, make_serial_key(parent), [&, &spot = spot, prior] {
    CandidateModel model = fit.model;
    model.prior = prior;
    model.components.push_back(make_spot_state(pool, model, *spot));
    return FitRequest{std::move(model), true};
  });
  proposal.predicted_gain = gain;
  proposal.is_greedy_step = true;
  return proposal;
}

}  // namespace

DenseProposals propose_seeded_spots(const DensePool& pool) {
  constexpr double saddle_fraction = 0.85;
  constexpr double min_peak_fraction = 0.3;
  const LinearizedProblem& problem = *pool.get_problem();
  if (!problem.admits(PriorKind::points) || leads_reference(pool, PriorKind::points)) return {};
  // In a log, spots that lost to named sources would lose again after each update.
  if (!problem.is_steady() && pool.get_best().model.is_parametric() && has_white_residuals(pool.get_best()) &&
      pool.find_best([](const DenseFit& fit) { return fit.model.prior == PriorKind::points; }) != nullptr)
    return {};
  const auto build = [&]() -> std::optional<FitRequest> {
    const DenseFit& reference = *get_reference(pool).fit;
    const Vector& field = reference.get_spatial_summary().mean;
    if (!may_hold_spots(problem, field)) return std::nullopt;
    CandidateModel model = make_base_model(reference, PriorKind::points);
    if (problem.is_steady()) model.components.push_back({make_source({Kind::uniform})});
    // Where named sources explain the data better than a field does, a few spots show whether more could
    // compete.
    constexpr Index trial_seed_count = 3;
    constexpr Index transient_seed_count = 4;  // the weaker peaks of a saturated field are artefacts
    const Index max_count =
        std::min(get_max_spot_count(problem),
                 pool.get_best().model.is_parametric()
                     ? trial_seed_count
                     : (problem.is_steady() ? 2 * Index{search_options.max_spots} : transient_seed_count));
    for (Index count = 0;
         const PeakRegion& peak : find_peak_regions(problem.get_nodes(), field, saddle_fraction)) {
      if (std::abs(peak.peak) < min_peak_fraction * field.cwiseAbs().maxCoeff() ||
          (problem.options.positive && peak.peak < 0))
        continue;
      if (count++ == max_count) break;
      const double width = std::max(0.8 * peak.width, 1e-3 * problem.get_nodes().diameter);
      model.components.push_back(make_spot_state(pool, model, {peak.strength, peak.centre, width}));
    }
    if (!model.has(Kind::spot) && problem.options.prior != PriorKind::points) return std::nullopt;
    return FitRequest{std::move(model), true};
  };
  return {{fmt::format("epoch {}", pool.get_epoch()), build}};
}

DenseProposals propose_added_spot(const DensePool& pool) {
  DenseProposals proposals;
  if (!pool.get_problem()->admits(PriorKind::points)) return proposals;
  for (const DensePool::Entry& head : get_active_heads(pool)) {
    const CandidateModel& model = head.fit->model;
    const bool is_regions =
        model.prior == PriorKind::regions && !model.has(Kind::uniform) && !model.has(Kind::field);
    if (model.prior != PriorKind::points && model.prior != PriorKind::none && !is_regions) continue;
    // Regions that explain less than spots alone do are no start for more spots.
    const DensePool::Entry* const spots = pool.find_best([](const DenseFit& fit) {
      return fit.model.prior == PriorKind::points && fit.model.is_parametric();
    });
    if (is_regions && !head.fit->problem->is_steady() && spots != nullptr &&
        spots->fit->score < head.fit->score)
      continue;
    if (head.fit->problem->is_steady() && !model.has(Kind::spot) && !may_leave_spots(pool, *head.fit))
      continue;
    if (auto proposal = add_best_spot(pool, head, is_regions ? PriorKind::regions : PriorKind::points))
      proposals.push_back(std::move(*proposal));
  }
  return proposals;
}

DenseProposals propose_spot_on_field(const DensePool& pool) {
  if (pool.get_problem()->options.prior != PriorKind::automatic || is_reference_high_rank(pool) ||
      !is_near_best(pool, *get_reference(pool).fit) || leads_reference(pool, PriorKind::points))
    return {};
  std::optional<DenseProposal> proposal = add_best_spot(pool, get_reference(pool), PriorKind::points);
  return proposal ? DenseProposals{std::move(*proposal)} : DenseProposals();
}

}  // namespace sourcefit
