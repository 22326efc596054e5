#pragma once

#include <functional>
#include <span>

namespace sourcefit {

/// The processes that share a job. The default is this process alone.
struct Ranks {
  int rank = 0;
  int count = 1;
  /// Replaces the values by their sums over all ranks. Every rank must call it.
  std::function<void(std::span<double>)> sum = [](std::span<double>) {};
};

}  // namespace sourcefit
