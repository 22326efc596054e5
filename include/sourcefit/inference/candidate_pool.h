#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "sourcefit/inference/search_options.h"

namespace sourcefit {

/// The fitted candidates of one problem, by rising score. A `Fit` is immutable, and has
///   problem:        a shared pointer; scores compare only under one problem;
///   score:          −log of its posterior probability, up to a constant;
///   key:            its structure; the pool keeps the best fit of each key;
///   lineage:        its family of structures; the pool keeps the best of each, however far behind;
///   is_admissible:  whether the options allow it as a result;
///   work:           its cost, in the unit of SearchOptions::work_budget;
///   describe() and count_observations().
template <typename Fit>
class CandidatePool {
 public:
  using FitPtr = std::shared_ptr<const Fit>;
  using ProblemPtr = decltype(Fit::problem);

  struct Entry {
    FitPtr fit;
    int serial = 0;  ///< stays the same when the candidate is refitted
    int slow_step_count = 0;
  };

  explicit CandidatePool(ProblemPtr problem) : problem_(std::move(problem)) {}

  const ProblemPtr& get_problem() const { return problem_; }
  const std::vector<Entry>& get_entries() const { return entries_; }
  /// The number of major updates of the problem so far.
  int get_epoch() const { return epoch_; }

  /// The best admissible entry or, if there is none, the best.
  const Entry& get_best_entry() const {
    const Entry* const best = find_best([](const Fit& fit) { return fit.is_admissible; });
    return best != nullptr ? *best : entries_.at(0);
  }
  const Fit& get_best() const { return *get_best_entry().fit; }

  /// Null if no fit passes the filter.
  template <typename Filter>
  const Entry* find_best(const Filter& filter) const {
    const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) { return filter(*entry.fit); });
    return found == entries_.end() ? nullptr : &*found;
  }

  /// The best entry of each lineage.
  std::vector<Entry> get_heads() const {
    std::vector<Entry> heads;
    std::ranges::copy_if(entries_, std::back_inserter(heads),
                         [&](const Entry& entry) { return is_head(*entry.fit); });
    return heads;
  }

  /// Returns the decision and its reason, for the log.
  std::string_view insert(const FitPtr& fit, int parent_serial = -1, bool is_greedy_step = false) {
    if (fit->problem != problem_) throw std::logic_error("scores of different problems cannot be compared");
    Entry entry{fit, next_serial_++};
    if (const auto parent = std::ranges::find(entries_, parent_serial, &Entry::serial);
        parent != entries_.end()) {
      const bool is_slow =
          is_greedy_step && parent->fit->score > get_best().score &&
          compute_gap(*fit) > search_options.slow_step_gap_fraction * compute_gap(*parent->fit);
      entry.slow_step_count = parent->slow_step_count + (is_slow ? 1 : 0);
    }
    const auto same = std::ranges::find(entries_, fit->key, [](const Entry& each) { return each.fit->key; });
    if (same != entries_.end()) {
      if (fit->score >= same->fit->score) return "dropped: the same structure has a better score";
      if (fit->score > same->fit->score - search_options.min_improvement) entry.serial = same->serial;
      entries_.erase(same);
    }
    entries_.push_back(entry);
    sort_and_prune();
    if (&get_best() == fit.get()) return "kept: best";
    if (is_head(*fit)) return "kept: best of its lineage";
    return is_contender(*fit) ? "kept: close to the best" : "dropped: far behind";
  }

  /// Moves to the problem of `updated`. `fits` replace the entries in order, and a null drops its entry.
  void replace_fits(const std::vector<FitPtr>& fits, const FitPtr& updated, bool is_major) {
    problem_ = updated->problem;
    epoch_ += is_major ? 1 : 0;
    std::vector<Entry> kept;
    for (std::size_t index = 0; index < fits.size(); ++index) {
      if (!fits[index]) continue;
      if (fits[index]->problem != problem_)
        throw std::logic_error("a candidate was refitted to another problem");
      kept.push_back({fits[index], entries_[index].serial, entries_[index].slow_step_count});
    }
    if (std::ranges::count(fits, updated) == 0) kept.push_back({updated, next_serial_++});
    entries_ = std::move(kept);
    sort_and_prune();
  }

 private:
  bool is_head(const Fit& fit) const {
    const Entry* const head = find_best([&](const Fit& other) { return other.lineage == fit.lineage; });
    return head != nullptr && head->fit.get() == &fit;
  }

  bool is_contender(const Fit& fit) const {
    return fit.is_admissible && fit.score < get_best().score + search_options.refit_log_odds;
  }

  /// The relative excess of squared residuals over the best fit's. Equal sources each remove as much of the
  /// squares, so the score itself falls mostly with the last of them.
  double compute_gap(const Fit& fit) const {
    return std::expm1(std::min(2 * (fit.score - get_best().score) / fit.count_observations(), 100.0));
  }

  void sort_and_prune() {
    std::ranges::stable_sort(entries_, {}, [](const Entry& entry) { return entry.fit->score; });
    std::vector<Entry> kept;
    for (const Entry& entry : entries_) {
      const auto has_same_key = [&](const Entry& other) { return other.fit->key == entry.fit->key; };
      if ((is_head(*entry.fit) || is_contender(*entry.fit)) && std::ranges::none_of(kept, has_same_key))
        kept.push_back(entry);
    }
    entries_ = std::move(kept);
  }

  ProblemPtr problem_;
  std::vector<Entry> entries_;
  int next_serial_ = 0;
  int epoch_ = 0;
};

}  // namespace sourcefit
