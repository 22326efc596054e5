// What a candidate's sources stand on: nothing, a uniform level, a field, or offsets of the sensors.
#include "components/nuisance.h"
#include "proposals.h"

namespace sourcefit {

using Kind = ModelComponent::Kind;

DenseProposals propose_backgrounds(const DensePool& pool) {
  const LinearizedProblem& problem = *pool.get_problem();
  DenseProposals proposals;
  for (const DensePool::Entry& head : pool.get_heads()) {
    const CandidateModel& model = head.fit->model;
    const bool is_adaptive = model.has(Kind::adaptive_field);
    const bool is_regions =
        model.prior == PriorKind::regions && problem.options.prior == PriorKind::automatic;
    if (!head.fit->is_admissible ||
        !(is_regions || model.prior == PriorKind::points || (is_adaptive && problem.is_steady())) ||
        pool.find_best([&](const DenseFit& fit) { return fit.model.prior == model.prior; })->fit != head.fit)
      continue;
    // A background makes up for a field, and not for another parametric model.
    if (!is_near_best(pool, *head.fit) && pool.get_best().model.is_parametric()) continue;
    // Wide spots with histories of their own can imitate a travelling wave, but not its uncertainty.
    if (!problem.is_steady() && approximates_field(pool, *head.fit)) continue;
    const auto propose = [&](bool has_level, bool has_field) {
      if (has_level == model.has(Kind::uniform) && has_field == model.has(Kind::field)) return;
      const std::string key = fmt::format("{} with {} spots, level {}, field {}", head.fit->lineage,
                                          model.get_spots().size(), has_level, has_field);
      proposals.push_back(make_proposal(pool, head, key, [&, has_level, has_field] {
        CandidateModel changed = model;
        if (!has_level) changed.remove(Kind::uniform);
        if (!has_level) changed.remove(Kind::outlying_region);
        if (!has_field) changed.remove(Kind::field);
        if (has_level && !model.has(Kind::uniform))
          changed.components.push_back(
              {make_source({.kind = Kind::uniform, .history = make_initial_history(problem)})});
        if (has_field && !model.has(Kind::field)) add_background_field(pool, changed);
        return FitRequest{.model = std::move(changed), .is_screened = true};
      }));
    };
    propose(false, false);
    if (!problem.options.lambda && !model.has(Kind::region)) propose(true, false);
    if (!is_adaptive &&
        (is_regions || !is_reference_high_rank(pool) || head.fit->score < get_reference(pool).fit->score))
      propose(!is_regions && problem.is_steady(), true);
  }
  return proposals;
}

// Regions that are all much the same, like the cells of a battery, but for the few that the data single out.
// Several of those mask each other, so a step that loses does not end the sequence.
DenseProposals propose_outlying_regions(const DensePool& pool) {
  constexpr Index max_count = 4;
  const Index region_count = pool.get_problem()->forward->get_patches().region_count;
  DenseProposals proposals;
  for (const DensePool::Entry& head : pool.get_heads()) {
    CandidateModel model = head.fit->model;
    const std::vector<std::size_t> outlying = model.find_all(Kind::outlying_region);
    if (!pool.get_problem()->is_steady() || !model.has(Kind::pooled_regions) || !model.has(Kind::uniform) ||
        std::ssize(outlying) == max_count || 3 * std::ssize(outlying) + 3 > region_count)
      continue;
    Vector departures = model.find(Kind::pooled_regions)->coefficients.cwiseAbs();
    for (const std::size_t index : outlying)
      departures[model.components[index].get_source()->definition.patch] = -1;
    SeparableSource::Definition definition{
        .kind = Kind::outlying_region,
        .extra_penalty = search_options.component_penalty + std::log(region_count)};
    departures.maxCoeff(&definition.patch);
    model.components.push_back({make_source(std::move(definition))});
    proposals.push_back(make_proposal(pool, head, head.fit->lineage, {std::move(model)}));
  }
  return proposals;
}

// Offsets that have reached their bound may be all that there is, and others may not be needed.
DenseProposals propose_sensor_offsets(const DensePool& pool) {
  DenseProposals proposals;
  const auto is_at_bound = [](const DenseFit& fit) {
    if (!fit.model.has(Kind::sensor_offsets)) return false;
    const Hyperparameter& amplitude = fit.get_term(Kind::sensor_offsets).hyperparameters[0];
    return amplitude.value >= amplitude.upper;
  };
  for (const DensePool::Entry& head : pool.get_heads()) {
    CandidateModel model = head.fit->model;
    if (!head.fit->is_admissible || !model.has(Kind::sensor_offsets)) continue;
    if (is_at_bound(*head.fit) && is_at_bound(pool.get_best())) {
      model.components[model.find_all(Kind::sensor_offsets)[0]].component = make_sensor_offsets(false);
      proposals.push_back(make_proposal(pool, head, "unbounded in " + head.fit->lineage, {std::move(model)}));
    } else if (is_near_best(pool, *head.fit)) {
      model.remove(Kind::sensor_offsets);
      proposals.push_back(make_proposal(pool, head, "none in " + head.fit->key,
                                        {.model = std::move(model), .is_screened = true}));
    }
  }
  return proposals;
}

}  // namespace sourcefit
