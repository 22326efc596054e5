#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "sourcefit/base/types.h"

namespace sourcefit {

/// The indices at which an array of truth values holds.
template <typename Flags>
std::vector<int> where(const Flags& flags) {
  std::vector<int> indices;
  for (int index = 0; index < flags.size(); ++index) {
    if (flags[index]) indices.push_back(index);
  }
  return indices;
}

/// `count` successive indices from `first`.
inline std::vector<int> make_index_range(Index count, Index first = 0) {
  std::vector<int> indices(count);
  std::iota(indices.begin(), indices.end(), first);
  return indices;
}

/// The union of two increasing lists of indices.
inline std::vector<int> unite(const std::vector<int>& left, const std::vector<int>& right) {
  std::vector<int> both;
  std::ranges::set_union(left, right, std::back_inserter(both));
  return both;
}

/// At most `max_count` of some indices, at even steps.
inline std::vector<int> subsample(const std::vector<int>& indices, std::size_t max_count) {
  std::vector<int> sample;
  for (std::size_t index = 0; index < indices.size(); index += (indices.size() + max_count - 1) / max_count)
    sample.push_back(indices[index]);
  return sample;
}

}  // namespace sourcefit
