// The history of each source: a Matérn process plus steps at change points.
#include "change_points.h"
#include "proposals.h"

namespace sourcefit {
namespace {

/// The indices of the components whose history varies.
std::vector<std::size_t> find_varying_sources(const CandidateModel& model) {
  std::vector<std::size_t> indices;
  for (std::size_t index = 0; index < model.components.size(); ++index) {
    const SeparableSource* const source = model.components[index].get_source();
    if (source != nullptr && source->definition.history.cosine_count > 1) indices.push_back(index);
  }
  return indices;
}

const SourceHistory& get_history(const CandidateModel& model, std::size_t index) {
  return model.components[index].get_source()->definition.history;
}

std::optional<FitRequest> request_change_points(const DenseFit& fit, const std::vector<std::size_t>& sources,
                                                ProcessPrior process) {
  std::optional<CandidateModel> model = select_change_points(fit, sources, process);
  if (!model) return std::nullopt;
  // Steps that outnumber the degrees of freedom that they replace cannot be the simpler model.
  if (const ComponentState& state = fit.model.components[sources.front()];
      sources.size() == 1 && process != ProcessPrior::fitted) {
    const auto step_count =
        static_cast<double>(get_history(*model, sources.front()).change_points.value().size());
    if (process == ProcessPrior::absent
            ? step_count + 1 > state.degrees_of_freedom
            : step_count == 0 && !get_history(fit.model, sources.front()).change_points)
      return std::nullopt;
  }
  return FitRequest{.model = std::move(*model), .is_screened = sources.size() == 1};
}

/// A choice of history is repeated once the sources, or the noise that might have hidden it, have changed.
std::string make_history_key(const DenseFit& fit) {
  return fmt::format("{} sources of {}, log noise {}", find_varying_sources(fit.model).size(), fit.lineage,
                     std::lround(fit.gaussian.noise.value));
}

/// The heads near the best, and the best parametric one, on which the parameters are estimated.
std::vector<DensePool::Entry> get_leading_heads(const DensePool& pool) {
  std::vector<DensePool::Entry> heads = get_active_heads(pool);
  const DensePool::Entry* const parametric =
      pool.find_best([](const DenseFit& fit) { return fit.is_admissible && fit.model.is_parametric(); });
  std::erase_if(heads, [&](const DensePool::Entry& head) {
    return !is_near_best(pool, *head.fit) && (parametric == nullptr || head.fit != parametric->fit);
  });
  return heads;
}

}  // namespace

// For all sources at once.
DenseProposals propose_change_points(const DensePool& pool) {
  DenseProposals proposals;
  for (const DensePool::Entry& head : get_active_heads(pool)) {
    const DenseFit& fit = *head.fit;
    const std::vector<std::size_t> sources = find_varying_sources(fit.model);
    if (std::ranges::all_of(sources, [&](std::size_t index) {
          return get_history(fit.model, index).change_points.has_value();
        }))
      continue;
    for (const ProcessPrior process : {ProcessPrior::fitted, ProcessPrior::absent})
      proposals.push_back(
          make_proposal(pool, head,
                        fmt::format("{} sources of {}{}", sources.size(), fit.lineage,
                                    process == ProcessPrior::absent ? ", alone" : ""),
                        [&fit, sources, process] { return request_change_points(fit, sources, process); }));
  }
  return proposals;
}

DenseProposals propose_revised_change_points(const DensePool& pool) {
  DenseProposals proposals;
  for (const DensePool::Entry& head : get_leading_heads(pool)) {
    const DenseFit& fit = *head.fit;
    std::vector<std::size_t> sources = find_varying_sources(fit.model);
    std::erase_if(sources, [&](std::size_t index) { return !get_history(fit.model, index).change_points; });
    if (!sources.empty())
      proposals.push_back(make_proposal(pool, head, make_history_key(fit), [&fit, sources] {
        return request_change_points(fit, sources, ProcessPrior::fitted);
      }));
  }
  return proposals;
}

// For one source: steps in place of its process, or the reverse.
DenseProposals propose_history_kind(const DensePool& pool) {
  constexpr Index min_staircase_size = 3;
  DenseProposals proposals;
  for (const DensePool::Entry& head : get_leading_heads(pool)) {
    const DenseFit& fit = *head.fit;
    for (const std::size_t index : find_varying_sources(fit.model)) {
      const auto propose = [&](std::string_view kind, std::function<std::optional<FitRequest>()> build) {
        proposals.push_back(make_proposal(
            pool, head, fmt::format("{} in component {} of {}", kind, index, make_history_key(fit)),
            std::move(build)));
      };
      const SourceHistory& history = get_history(fit.model, index);
      const Index step_count = history.change_points ? std::ssize(*history.change_points) : 0;
      if (!history.change_points || step_count >= min_staircase_size)
        propose("steps on a curve",
                [&fit, index] { return request_change_points(fit, {index}, ProcessPrior::smooth); });
      if (fit.model.components[index].varies_smoothly())
        propose("steps", [&fit, index] { return request_change_points(fit, {index}, ProcessPrior::absent); });
    }
  }
  return proposals;
}

// Twice the cosines for the smooth histories that resolve most of theirs.
DenseProposals propose_finer_histories(const DensePool& pool) {
  constexpr Index max_total_cosines = 2000;
  DenseProposals proposals;
  for (const DensePool::Entry& head : get_leading_heads(pool)) {
    CandidateModel model = head.fit->model;
    Index available = max_total_cosines;
    for (const std::size_t index : find_varying_sources(model))
      available -= get_history(model, index).cosine_count;
    const Index initially_available = available;
    for (const std::size_t index : find_varying_sources(model)) {
      const Index count = get_history(model, index).cosine_count;
      const Index added = std::min({count, std::ssize(pool.get_problem()->cosines) - count, available});
      if (added <= 0 || model.components[index].count_smooth_degrees_of_freedom() <
                            search_options.saturated_history_fraction * static_cast<double>(count))
        continue;
      available -= added;
      SourceHistory history = get_history(model, index);
      history.cosine_count += added;
      ComponentState& state = model.components[index];
      state = {state.get_source()->replace_history(std::move(history)), state.hyperparameters};
    }
    if (available < initially_available)
      proposals.push_back(make_proposal(
          pool, head, fmt::format("{} cosines in {}", max_total_cosines - available, head.fit->key),
          {std::move(model)}));
  }
  return proposals;
}

}  // namespace sourcefit
