#include "run_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "sourcefit/base/extent.h"
#include "sourcefit/base/text.h"
#include "sourcefit/model/projection.h"
#include "transient_text.h"

namespace sourcefit {
namespace {

std::string counted(Index count, const std::string& noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string regions_sentence(const Recovery& recovery) {
  constexpr std::size_t most_named = 4;
  std::vector<std::string> strongest;
  for (const Source& source :
       std::span(recovery.sources).first(std::min(recovery.sources.size(), most_named))) {
    const std::string place = "one at " + position_text(source.position, *recovery.measurements);
    strongest.push_back(
        fmt::format("{} {}", source.name.empty() ? place : source.name, uncertain_text(source.strength)));
  }
  const std::size_t others = recovery.sources.size() - strongest.size();
  return fmt::format("The regions explain the readings: {}{}.", fmt::join(strongest, ", "),
                     others > 0 ? fmt::format(", and {} weaker", others) : "");
}

std::string noise_text(const NoiseSummary& noise, bool in_time) {
  std::vector<std::string> parts;
  if (noise.growth != 1)
    parts.push_back(
        fmt::format("{:.2g} times as large at the highest readings as at the lowest", noise.growth));
  if (noise.correlation > 0)
    parts.push_back(fmt::format("{:.0f}% {} about {:.2g}", 100 * noise.correlation,
                                in_time ? "lasts for a time of" : "shared by neighbours, over",
                                noise.length));
  if (noise.offsets > 0) parts.push_back(fmt::format("constant offsets of about {:.2g}", noise.offsets));
  // A finer step adds under 1% to σ.
  if (noise.rounding > noise.sigma / 2)
    parts.push_back(fmt::format("rounded to steps of {:.3g}", noise.rounding));
  return fmt::format("{}", fmt::join(parts, "; "));
}

std::string sources_sentence(const Recovery& recovery) {
  if (recovery.evolution) return evolution_sentence(recovery);
  if (recovery.regions_explain && !recovery.sources.empty()) return regions_sentence(recovery);
  if (recovery.sources.empty()) {
    return fmt::format("No single source stands out, and the total source is {}.",
                       uncertain_text(recovery.total_source));
  }
  const Source& strongest = recovery.sources.front();
  return fmt::format("Found {}{} at {} with a strength of {}.", kinds_text(recovery.sources),
                     recovery.sources.size() > 1 ? ", the strongest" : "",
                     position_text(strongest.position, *recovery.measurements),
                     uncertain_text(strongest.strength));
}

std::string readings_text(const SensorTally& tally) {
  std::string text = fmt::format("{} used", tally.used);
  for (const auto& [lines, fate] : {std::pair{&tally.snapped, "snapped to the mesh"},
                                    {&tally.outliers, "down-weighted as outliers"},
                                    {&tally.outside, "outside the domain"},
                                    {&tally.missing, "with missing values"}}) {
    // The pixels of a row share their line.
    const std::set<int> distinct(lines->begin(), lines->end());
    if (!lines->empty())
      text += fmt::format("; {} {} ({})", lines->size(), fate, line_list({distinct.begin(), distinct.end()}));
  }
  constexpr std::array fates{"", "snapped to the mesh", "distrusted", "outside the domain",
                             "without readings"};
  for (const auto& [status, names] : tally.sensors)
    text += fmt::format("; {} {} ({})", counted(std::ssize(names), "sensor"), fates[static_cast<int>(status)],
                        quote_list(names));
  return text;
}

SensorTally tally_in_time(const Recovery& recovery, const Evolution& evolution) {
  const Data& data = *recovery.measurements;
  SensorTally tally;
  tally.missing = data.skipped_lines;
  Eigen::ArrayXi counts = Eigen::ArrayXi::Zero(data.values.rows());
  for (const auto& frame : data.values.colwise()) counts += frame.array().isFinite().cast<int>();
  for (Index sensor = 0; sensor < counts.size(); ++sensor) {
    const SensorStatus status = recovery.status[sensor];
    if (status != SensorStatus::outside) tally.used += counts[sensor];
    if (status != SensorStatus::used) tally.sensors[status].push_back(sensor_label(data, sensor));
  }
  for (const auto& [sensor, frame] : evolution.outliers) tally.outliers.push_back(data.line(sensor, frame));
  std::ranges::sort(tally.outliers);
  return tally;
}

}  // namespace

std::string_view status_name(SensorStatus status) {
  return std::array{"used", "snapped", "outlier", "outside", "missing"}[static_cast<int>(status)];
}

SensorTally tally_sensors(const Recovery& recovery) {
  if (recovery.evolution) return tally_in_time(recovery, *recovery.evolution);
  SensorTally tally;
  tally.missing = recovery.measurements->skipped_lines;
  const std::array<std::vector<int>*, 5> lists{nullptr, &tally.snapped, &tally.outliers, &tally.outside,
                                               &tally.missing};
  for (std::size_t sensor = 0; sensor < recovery.status.size(); ++sensor) {
    const SensorStatus status = recovery.status[sensor];
    const int line = recovery.measurements->line(static_cast<Index>(sensor), recovery.frame);
    if (status != SensorStatus::used && line > 0) lists[static_cast<int>(status)]->push_back(line);
    if (status != SensorStatus::outside && status != SensorStatus::missing) ++tally.used;
  }
  std::ranges::sort(tally.missing);
  return tally;
}

std::string uncertain_text(const Uncertain& number) {
  if (!number.std || !std::isnormal(*number.std)) return fmt::format("{:.4g}", number.value);
  const int decimals = 1 - static_cast<int>(std::floor(std::log10(*number.std)));
  const double last_place = std::pow(10.0, -decimals);
  const auto rounded = [&](double value) { return std::round(value / last_place) * last_place + 0.0; };
  if (decimals >= 0 && decimals <= 7)
    return fmt::format("{0:.{2}f} ± {1:.{2}f}", rounded(number.value), *number.std, decimals);
  return fmt::format("{:.7g} ± {:.7g}", rounded(number.value), rounded(*number.std));
}

std::string position_text(const Vector& position, const Data& measurements) {
  if (measurements.map_centre) {
    const Eigen::Vector2d degrees = to_degrees(position, *measurements.map_centre);
    return fmt::format("longitude {:.5f}, latitude {:.5f}{}", degrees[0], degrees[1],
                       position.size() > 2 ? fmt::format(", z = {:.4g}", position[2]) : "");
  }
  // To about a thousandth of the sensors' spread, however far they are from the origin.
  const Points some = measurements.positions(
      Eigen::all, Eigen::seq(0, Eigen::last, 1 + measurements.positions.cols() / 1000));
  const double spread = extent_of(some).maxCoeff();
  const int decimals = spread > 0 ? std::max(0, 3 - static_cast<int>(std::round(std::log10(spread)))) : 3;
  if (position.size() == 1) return fmt::format("x = {:.{}f}", position[0], decimals);
  return fmt::format("({:.{}f})", fmt::join(position.begin(), position.end(), ", "), decimals);
}

std::string kinds_text(const std::vector<Source>& sources) {
  const Index sinks =
      std::ranges::count_if(sources, [](const Source& source) { return source.strength.value < 0; });
  std::vector<std::string> kinds;
  if (sinks < std::ssize(sources)) kinds.push_back(counted(std::ssize(sources) - sinks, "source"));
  if (sinks > 0) kinds.push_back(counted(sinks, "sink"));
  return fmt::format("{}", fmt::join(kinds, " and "));
}

std::string sensor_label(const Data& measurements, Index sensor) {
  const bool has_label = !measurements.labels.empty() && !measurements.labels[sensor].empty();
  return has_label ? measurements.labels[sensor]
                   : position_text(measurements.positions.col(sensor), measurements);
}

std::string finding(const Recovery& recovery, const SensorTally& tally) {
  const std::string truth = recovery.errors
                                ? fmt::format(", and is {:.2g}% from the true source in the dual norm",
                                              100 * recovery.errors->source_dual_h1_relative)
                                : "";
  const std::string caution =
      recovery.warnings.empty() ? "" : "; mind the " + counted(std::ssize(recovery.warnings), "warning");
  return fmt::format("{} The estimate rests on {} with noise of about {:.3g}{}{}.",
                     sources_sentence(recovery), counted(tally.used, "reading"), recovery.fit.sigma, truth,
                     caution);
}

std::vector<std::pair<std::string, std::string>> facts(const Recovery& recovery, const SensorTally& tally) {
  const int dimension = recovery.mesh->dimension();
  const std::string refined =
      recovery.refinements > 0 ? ", refined " + counted(recovery.refinements, "time") : "";
  std::vector<std::pair<std::string, std::string>> lines{
      {"Mesh", fmt::format("{}, {} cells, {} nodes{}, degree {}; {} {:.6g} in {}",
                           is_surface(*recovery.mesh) ? "a surface in 3D" : fmt::format("{}D", dimension),
                           recovery.input_cells, recovery.input_nodes, refined, recovery.degree,
                           std::array{"length", "area", "volume"}[dimension - 1], recovery.measure,
                           counted(recovery.pieces, "piece"))},
      {"Boundary", fmt::format("{}", fmt::join(recovery.boundary, "; "))},
      {"Readings", readings_text(tally)},
      {"Fit", fmt::format("estimator {}, prior {}, lambda {:.3g}, sigma {:.3g}", recovery.fit.estimator,
                          recovery.fit.prior, recovery.fit.lambda, recovery.fit.sigma)}};
  const std::string noise = recovery.noise ? noise_text(*recovery.noise, recovery.evolution.has_value()) : "";
  if (!noise.empty()) lines.emplace_back("Noise", noise);
  if (!recovery.fit.explanation.empty()) lines.emplace_back("Choice", recovery.fit.explanation);
  if (const auto& errors = recovery.errors) {
    lines.emplace_back(
        "Errors",
        fmt::format("source {:.3g} in (H1)* ({:.3g} relative), {:.3g} in L2; u {:.3g} in L2, {:.3g} in H1",
                    errors->source_dual_h1, errors->source_dual_h1_relative, errors->source_l2, errors->u_l2,
                    errors->u_h1));
  }
  if (recovery.evolution) {
    const Data& data = *recovery.measurements;
    lines.emplace_back(
        "Time",
        fmt::format("{} at {}, from {} to {}. Totals and strengths are means over time{}.",
                    counted(data.values.rows(), "sensor"), counted(data.times.size(), "time"),
                    time_text(data, data.times[0]), time_text(data, data.times[data.times.size() - 1]),
                    recovery.errors ? ", and errors are in L2 over time" : ""));
  }
  for (const std::string& note : recovery.notes) lines.emplace_back("Note", note);
  return lines;
}

}  // namespace sourcefit
