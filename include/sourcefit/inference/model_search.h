#pragma once

#include <fmt/core.h>

#include <map>
#include <optional>
#include <set>

#include "sourcefit/base/parallel.h"
#include "sourcefit/inference/candidate_pool.h"
#include "sourcefit/model/options.h"
#include "sourcefit/model/recovery.h"

// The model search. A `Solver` supplies the types `Candidate` and `Fit` (see CandidatePool), and
//   fit_candidate(problem, candidate, target_score): a fit, or null if it cannot reach the target;
//   refit_candidate(fit, update, gap): the fit on the update's problem, or null if it is to be dropped.
namespace sourcefit {

/// A candidate to be fitted. It is built only if it has not been tried.
template <typename Solver>
struct Proposal {
  std::string key;  ///< identifies the move; it is tried once, unless its predicted gain grows
  std::function<std::optional<typename Solver::Candidate>()> build;
  int parent_serial = -1;
  double target_score = HUGE_VAL;
  double predicted_gain = 0;
  bool is_greedy_step = false;  ///< it counts as slow if it hardly gains on the best candidate
};

/// A new problem with one candidate fitted to it, or the reason to end the search.
template <typename Solver>
struct ProblemUpdate {
  std::shared_ptr<const typename Solver::Fit> fit = {};  ///< null if the update was tried and rejected
  bool is_major = false;                                 ///< rejected proposals may now succeed
  std::optional<TerminationReason> termination = {};
};

/// A range of the stages of a search.
struct StageRange {
  int first = 0;
  int last = 0;

  bool contains(int stage) const { return first <= stage && stage <= last; }
};

template <typename Solver>
struct ProposalRule {
  enum class Mode {
    parallel,    ///< its proposals are fitted together
    competing,   ///< and together with those of the next rule
    sequential,  ///< only the first is fitted, so that the next builds on the result
  };
  std::string_view name;
  StageRange stages;
  std::vector<Proposal<Solver>> (*propose)(const CandidatePool<typename Solver::Fit>&);
  Mode mode = Mode::parallel;
};

template <typename Solver>
struct UpdateRule {
  std::string_view name;
  StageRange stages;
  /// Nothing if the update is not needed.
  std::function<std::optional<ProblemUpdate<Solver>>(const CandidatePool<typename Solver::Fit>&)> update;
  int max_attempts = search_options.max_updates;
  bool is_required = false;  ///< it is applied even when the work budget is exhausted
};

/// Both lists are in order of priority.
template <typename Solver>
struct SearchStrategy {
  int stage_count = 1;
  std::vector<ProposalRule<Solver>> proposals;
  std::vector<UpdateRule<Solver>> updates;
};

template <typename Solver>
struct SearchResult {
  CandidatePool<typename Solver::Fit> pool;
  TerminationReason termination;
};

/// The steps of search_models, with the record of what has been tried.
template <typename Solver>
class ModelSearch {
 public:
  using Pool = CandidatePool<typename Solver::Fit>;

  ModelSearch(const SearchStrategy<Solver>& strategy, Pool start, const IterationLog& log)
      : pool(std::move(start)), strategy_(strategy), log_(log), attempt_counts_(strategy.updates.size()) {}

  /// The untried proposals of the first rule that has any.
  std::vector<Proposal<Solver>> collect_proposals(int stage) {
    using Mode = typename ProposalRule<Solver>::Mode;
    std::vector<Proposal<Solver>> untried;
    for (const ProposalRule<Solver>& rule : strategy_.proposals) {
      if (!rule.stages.contains(stage) || is_over_budget()) continue;
      for (Proposal<Solver>& proposal : rule.propose(pool)) {
        proposal.key = fmt::format("{} [{}]", rule.name, proposal.key);
        const auto [earlier, is_new] = tried_gains_.try_emplace(proposal.key, proposal.predicted_gain);
        if (!is_new && proposal.predicted_gain <= 1.5 * earlier->second + search_options.spot_penalty)
          continue;
        earlier->second = proposal.predicted_gain;
        untried.push_back(std::move(proposal));
        if (rule.mode == Mode::sequential) break;
      }
      if (!untried.empty() && rule.mode != Mode::competing) break;
    }
    return untried;
  }

  void fit_proposals(const std::vector<Proposal<Solver>>& proposals) {
    std::vector<typename Pool::FitPtr> fits(proposals.size());
    parallel_for(std::ssize(fits), [&](Index index) {
      if (const auto candidate = proposals[index].build())
        fits[index] = Solver::fit_candidate(pool.get_problem(), *candidate, proposals[index].target_score);
    });
    for (std::size_t index = 0; const Proposal<Solver>& proposal : proposals) {
      const auto& fit = fits[index++];
      record(proposal.key, fit,
             fit ? pool.insert(fit, proposal.parent_serial, proposal.is_greedy_step) : "dropped: no gain");
    }
  }

  /// The result of the first rule that changes the problem or ends the search.
  std::optional<ProblemUpdate<Solver>> find_update(int stage) {
    for (std::size_t index = 0; index < strategy_.updates.size(); ++index) {
      const UpdateRule<Solver>& rule = strategy_.updates[index];
      if (!rule.stages.contains(stage) || attempt_counts_[index] == rule.max_attempts ||
          (is_over_budget() && !rule.is_required))
        continue;
      const std::tuple state{index, pool.get_best_entry().serial, pool.get_epoch()};
      const std::optional<ProblemUpdate<Solver>> update =
          rejections_.contains(state) ? std::nullopt : rule.update(pool);
      if (!update) continue;
      ++attempt_counts_[index];
      const bool is_applied = update->fit || update->termination;
      if (!is_applied) rejections_.insert(state);
      record(fmt::format("update: {}", rule.name), update->fit, is_applied ? "applied" : "rejected");
      if (is_applied) return update;
    }
    return std::nullopt;
  }

  void refit_pool(const ProblemUpdate<Solver>& update) {
    const std::vector<typename Pool::Entry> entries = pool.get_entries();
    const double best_score = pool.get_best().score;
    std::vector<typename Pool::FitPtr> fits(entries.size());
    parallel_for(std::ssize(fits), [&](Index index) {
      const auto& fit = *entries[index].fit;
      fits[index] = fit.key == update.fit->key ? update.fit
                                               : Solver::refit_candidate(fit, update, fit.score - best_score);
    });
    pool.replace_fits(fits, update.fit, update.is_major);
    for (std::size_t index = 0; index < fits.size(); ++index) {
      if (fits[index] == update.fit) continue;
      if (fits[index]) record("refit", fits[index], "kept");
      if (!fits[index] && log_) log_(fmt::format("refit: {}: dropped: far behind", entries[index].fit->key));
    }
  }

  /// Never before there is a candidate to return.
  bool is_over_budget() const { return work_ > search_options.work_budget && pool.get_best().is_admissible; }

  Pool pool;

 private:
  void record(std::string_view action, const typename Pool::FitPtr& fit, std::string_view decision) {
    if (fit) work_ += fit->work;
    if (log_)
      log_(fit ? fmt::format("{}: {}: score {:.1f}: {}", action, fit->describe(), fit->score, decision)
               : fmt::format("{}: {}", action, decision));
  }

  const SearchStrategy<Solver>& strategy_;
  const IterationLog& log_;
  std::map<std::string, double> tried_gains_;
  std::vector<int> attempt_counts_;
  std::set<std::tuple<std::size_t, int, int>> rejections_;  ///< the rule, the best serial and the epoch
  double work_ = 0;
};

/// In each stage, fits proposals while any are untried, then applies the first update that the problem needs,
/// refits the pool, and repeats. The stage ends when neither is left.
template <typename Solver>
SearchResult<Solver> search_models(const SearchStrategy<Solver>& strategy,
                                   CandidatePool<typename Solver::Fit> start, const IterationLog& log = {},
                                   const std::function<void(int stage)>& begin_stage = {}) {
  ModelSearch<Solver> search(strategy, std::move(start), log);
  const auto finish = [&](TerminationReason reason) {
    if (log) log(fmt::format("search ended: {}", get_name(reason)));
    return SearchResult<Solver>{std::move(search.pool), reason};
  };
  int update_count = 0;
  for (int stage = 0; stage < strategy.stage_count; ++stage) {
    if (begin_stage) begin_stage(stage);
    while (true) {
      if (const auto proposals = search.collect_proposals(stage); !proposals.empty()) {
        search.fit_proposals(proposals);
        continue;
      }
      if (update_count == search_options.max_updates) break;
      const std::optional<ProblemUpdate<Solver>> update = search.find_update(stage);
      if (!update) break;
      if (update->termination) return finish(*update->termination);
      search.refit_pool(*update);
      ++update_count;
    }
  }
  return finish(update_count == search_options.max_updates ? TerminationReason::iteration_limit
                : search.is_over_budget()                  ? TerminationReason::budget_exhausted
                                                           : TerminationReason::converged);
}

}  // namespace sourcefit
