#include "transient_text.h"

#include <fmt/format.h>

#include "run_text.h"
#include "transient_tables.h"

namespace sourcefit {
namespace {

bool is_stated(const History& history) { return history.std.size() > 0 && history.std.isZero(0); }

std::string parameters_sentence(const Recovery& recovery) {
  constexpr std::size_t most_named = 4;
  std::vector<std::string> parts;
  for (const ParameterEstimate& parameter : recovery.parameters)
    if (parts.size() < most_named)
      parts.push_back(parameter.name + " = " + uncertain_text(parameter.estimate));
  return parts.empty() ? "" : fmt::format("The readings give {}.", fmt::join(parts, ", "));
}

}  // namespace

std::string time_text(const Data& measurements, double time) {
  if (is_dated(measurements)) return measurements.frame_names[index_of_time(measurements.times, time)];
  // To a ten-thousandth of the log's length, however far its clock is from 0.
  const double length = measurements.times[measurements.times.size() - 1] - measurements.times[0];
  const double digits = 4 + std::ceil(std::log10(std::max(std::abs(time) / length, 1.0)));
  return fmt::format("t = {:.{}g}", time, static_cast<int>(std::fmin(digits + 1, 15)));
}

std::string peak_text(const History& history, const Recovery& recovery) {
  const Index peak = peak_of(history);
  return fmt::format("{} at {}", uncertain_text(value_at(history, peak)),
                     time_text(*recovery.measurements, recovery.evolution.value().times[peak]));
}

std::string evolution_sentence(const Recovery& recovery) {
  const Evolution& evolution = recovery.evolution.value();
  std::string parameters = parameters_sentence(recovery);
  if (!parameters.empty() && std::ranges::all_of(evolution.sources, is_stated) && is_stated(evolution.total))
    return parameters;
  const std::string more = parameters.empty() ? "" : " " + parameters;
  if (evolution.sources.empty()) {
    return fmt::format("No single source stands out. The total source is {} on average, and peaks with {}.{}",
                       uncertain_text(recovery.total_source), peak_text(evolution.total, recovery), more);
  }
  const Source& first = recovery.sources.front();
  const std::string place = "at " + position_text(first.position, *recovery.measurements);
  return fmt::format("Found {}. {}, {}, is {} on average, and peaks with {}.{}", kinds_text(recovery.sources),
                     recovery.sources.size() > 1 ? "The strongest" : "Its strength",
                     first.name.empty() ? place : first.name, uncertain_text(first.strength),
                     peak_text(evolution.sources.front(), recovery), more);
}

}  // namespace sourcefit
