// The candidates that start a lineage without a search.
#include "components/field.h"
#include "components/nuisance.h"
#include "proposals.h"

namespace sourcefit {
namespace {

using Kind = ModelComponent::Kind;

CandidateModel make_smooth_model(const LinearizedProblem& problem) {
  constexpr Index initial_field_size = 400;
  CandidateModel model{PriorKind::smooth, {}};
  for (const ComponentPtr& component : make_nuisance_components(problem))
    model.components.push_back({component});
  const SourcePatches& patches = problem.forward->get_patches();
  for (Index patch = patches.region_count;
       const StatedSource& source : problem.forward->get_discretisation().pde.sources) {
    if (!source.strength)
      model.components.push_back({make_source({.kind = Kind::stated,
                                               .patch = patch,
                                               .history = make_initial_history(problem, patches.count())})});
    ++patch;
  }
  // A large mean says nothing about the variation around it, unless λ is to weigh all of f.
  if (!problem.options.lambda && problem.is_steady())
    model.components.push_back({make_source({Kind::uniform})});
  model.components.push_back({make_field(problem, initial_field_size)});
  return model;
}

/// Each region of a transient has a history of its own, unless there are too many.
void add_regions(const LinearizedProblem& problem, CandidateModel& model) {
  constexpr Index max_separate_regions = 300;
  const SourcePatches& patches = problem.forward->get_patches();
  if (problem.is_steady() || patches.region_count > max_separate_regions) {
    if (ComponentPtr pooled = make_pooled_regions(problem)) model.components.push_back({std::move(pooled)});
    return;
  }
  for (Index region = 0; region < patches.region_count; ++region) {
    if (!patches.has_matching_source(region))
      model.components.push_back({make_source({.kind = Kind::region,
                                               .patch = region,
                                               .history = make_initial_history(problem, patches.count())})});
  }
}

}  // namespace

DenseProposals propose_smooth_field(const DensePool& pool) {
  const LinearizedProblem& problem = *pool.get_problem();
  const auto build = [&problem] {
    return FitRequest{problem.initial_models ? problem.initial_models->front() : make_smooth_model(problem)};
  };
  if (!pool.get_entries().empty()) return {};
  return {{"reference", build}};
}

DenseProposals propose_warm_start(const DensePool& pool) {
  const LinearizedProblem& problem = *pool.get_problem();
  DenseProposals proposals;
  for (std::size_t index = 1; problem.initial_models && index < problem.initial_models->size(); ++index) {
    const auto build = [&, index] {
      CandidateModel model = (*problem.initial_models)[index];
      model.bad_sensors = get_reference(pool).fit->model.bad_sensors;
      // The mesh may be another.
      for (const std::size_t spot : model.find_all(Kind::spot)) {
        ComponentState& state = model.components[spot];
        const double tolerance = compute_response_tolerance(std::exp(model.log_noise_variance.value() / 2),
                                                            state.coefficients.norm());
        state.component =
            state.get_source()->replace_spot(problem, state.get_source()->definition.spot.value(), tolerance);
      }
      return FitRequest{std::move(model), true};
    };
    proposals.push_back({fmt::format("model {}", index), build});
  }
  return proposals;
}

DenseProposals propose_named_sources(const DensePool& pool) {
  const LinearizedProblem& problem = *pool.get_problem();
  const DenseFit& reference = *get_reference(pool).fit;
  DenseProposals proposals;
  const auto propose = [&](CandidateModel model) {
    if (pool.find_best([&](const DenseFit& fit) {
          return fit.model.prior == model.prior && fit.model.is_parametric();
        }) == nullptr)
      proposals.push_back({std::string(get_name(model.prior)), [model] { return FitRequest{model}; }});
  };
  if (problem.admits(PriorKind::none) && !problem.forward->get_discretisation().pde.sources.empty())
    propose(make_base_model(reference, PriorKind::none));
  // One region over the whole mesh is the uniform background, unless it is asked for.
  const bool is_requested = problem.options.prior == PriorKind::regions;
  if (is_requested || (problem.admits(PriorKind::regions) && !problem.forward->is_one_region())) {
    CandidateModel model = make_base_model(reference, PriorKind::regions);
    const std::size_t base_size = model.components.size();
    add_regions(problem, model);
    if (is_requested || model.components.size() > base_size) propose(std::move(model));
  }
  return proposals;
}

}  // namespace sourcefit
