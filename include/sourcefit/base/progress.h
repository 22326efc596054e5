#pragma once

#include <functional>
#include <string_view>

namespace sourcefit {

/// Told the name of a stage and the fraction of it that is done, possibly from several threads.
using Progress = std::function<void(std::string_view stage, double fraction)>;

inline void no_progress(std::string_view /*stage*/, double /*fraction*/) {}

}  // namespace sourcefit
