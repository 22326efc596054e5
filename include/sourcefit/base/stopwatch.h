#pragma once

#include <algorithm>
#include <chrono>
#include <string>
#include <utility>
#include <vector>

namespace sourcefit {

/// Charges the time since the last stage ended to the next one named.
class Stopwatch {
 public:
  using Seconds = std::vector<std::pair<std::string, double>>;

  void finished(Seconds& seconds, const std::string& stage) {
    const auto now = std::chrono::steady_clock::now();
    auto entry = std::ranges::find(seconds, stage, &Seconds::value_type::first);
    if (entry == seconds.end()) entry = seconds.emplace(entry, stage, 0);
    entry->second += std::chrono::duration<double>(now - std::exchange(last_, now)).count();
  }

 private:
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

}  // namespace sourcefit
