#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace sourcefit {

/// Finds the position of a node or an element from its tag. Tags are usually, but not always, consecutive.
class Tags {
 public:
  using Entry = std::pair<std::int64_t, int>;  ///< a tag and its position

  void add(std::int64_t tag) {
    ordered_ = ordered_ && (entries_.empty() || entries_.back().first < tag);
    distinct_ = distinct_ && ordered_;
    entries_.emplace_back(tag, entries_.size());
  }

  /// The last with that tag; −1 if there is none.
  int find(std::int64_t tag) {
    if (distinct_ && tag > 0 && tag <= std::ssize(entries_) && entries_[tag - 1].first == tag)
      return entries_[tag - 1].second;
    const std::span<const Entry> found = between(tag, tag);
    return found.empty() ? -1 : found.back().second;
  }

  /// Those from `first` to `last`, both included.
  std::span<const Entry> between(std::int64_t first, std::int64_t last) {
    if (!std::exchange(ordered_, true)) {
      std::ranges::sort(entries_);
      distinct_ = std::ranges::adjacent_find(entries_, {}, &Entry::first) == entries_.end();
    }
    const auto begin = std::ranges::lower_bound(entries_, first, {}, &Entry::first);
    return {begin, std::ranges::upper_bound(begin, entries_.end(), last, {}, &Entry::first)};
  }

 private:
  std::vector<Entry> entries_;
  bool ordered_ = true;
  bool distinct_ = true;  ///< known to be ordered, with no tag twice
};

}  // namespace sourcefit
