#include "run_summary.h"

#include <fmt/format.h>

#include "sourcefit/model/projection.h"
#include "transient_tables.h"
#include "transient_text.h"

namespace sourcefit {
namespace {

Json json_of(const Uncertain& number) {
  Json json{{"value", number.value}};
  if (number.std) json["std"] = *number.std;
  return json;
}

Json json_of(const Vector& point) { return std::vector(point.begin(), point.end()); }

Json json_of(const std::vector<std::pair<std::string, double>>& named) {
  Json json = Json::object();
  for (const auto& [name, value] : named) json[name] = value;
  return json;
}

Json json_of(const FitSummary& fit) {
  return {{"estimator", fit.estimator},
          {"prior", fit.prior},
          {"lambda", fit.lambda},
          {"sigma", fit.sigma},
          {"explanation", fit.explanation},
          {"termination_reason", fit.termination ? Json(get_name(*fit.termination)) : Json()},
          {"weights", json_of(fit.weights)},
          {"details", json_of(fit.details)},
          {"curve",
           {{"criterion", fit.curve.criterion}, {"lambda", fit.curve.lambda}, {"score", fit.curve.score}}}};
}

Json json_of(const SensorTally& tally) {
  return {{"used", tally.used},
          {"outside", tally.outside.size()},
          {"missing", tally.missing.size()},
          {"outliers", tally.outliers.size()},
          {"snapped", tally.snapped.size()},
          {"outside_lines", tally.outside},
          {"missing_lines", tally.missing},
          {"outlier_lines", tally.outliers}};
}

Json json_of(const Errors& errors) {
  return {{"source_dual_h1", errors.source_dual_h1},
          {"source_dual_h1_relative", errors.source_dual_h1_relative},
          {"source_l2", errors.source_l2},
          {"u_l2", errors.u_l2},
          {"u_h1", errors.u_h1},
          {"gradient_l2", errors.gradient_l2}};
}

Json sources_of(const Recovery& recovery) {
  Json sources = Json::array();
  for (const Source& source : recovery.sources) {
    Json entry{{"position", json_of(source.position)}, {"strength", source.strength.value}};
    if (source.strength.std) entry["std"] = *source.strength.std;
    if (source.position_std.size() > 0) entry["position_std"] = json_of(source.position_std);
    if (!source.name.empty()) entry["name"] = source.name;
    if (const auto& centre = recovery.measurements->map_centre; centre) {
      entry["longitude_latitude"] = json_of(to_degrees(source.position, *centre));
    }
    if (recovery.evolution) {
      const History& history = recovery.evolution->sources.at(sources.size());
      entry["peak"] = json_of(value_at(history, peak_of(history)));
      entry["peak"]["time"] = recovery.evolution->times[peak_of(history)];
    }
    sources.push_back(entry);
  }
  return sources;
}

/// A label, and its text wrapped in a column beside it.
std::string labelled(std::string label, std::string_view text) {
  constexpr std::size_t width = 88;
  std::string lines;
  while (!text.empty()) {
    const std::size_t end = text.size() > width ? std::min(text.rfind(' ', width), text.size()) : text.size();
    lines += fmt::format("  {:10}{}\n", std::exchange(label, ""), text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return lines;
}

}  // namespace

Json summarise_frame(const Recovery& recovery, const SensorTally& tally, Index cells, Index nodes) {
  Json regions = Json::object();
  for (const auto& [name, total] : recovery.region_sources) regions[name] = json_of(total);
  Json summary{{"finding", finding(recovery, tally)},
               {"mesh",
                {{"dimension", recovery.mesh->dimension()},
                 {"cells", cells},
                 {"nodes", nodes},
                 {"pieces", recovery.pieces},
                 {"measure", recovery.measure},
                 {"input_cells", recovery.input_cells},
                 {"input_nodes", recovery.input_nodes},
                 {"refinements", recovery.refinements},
                 {"degree", recovery.degree}}},
               {"boundary", recovery.boundary},
               {"measurements", json_of(tally)},
               {"fit", json_of(recovery.fit)},
               {"total_source", json_of(recovery.total_source)},
               {"region_sources", regions},
               {"sources", sources_of(recovery)}};
  if (recovery.background) summary["background"] = json_of(*recovery.background);
  summary["parameters"] = Json::object();
  for (const ParameterEstimate& parameter : recovery.parameters)
    summary["parameters"][parameter.name] = json_of(parameter.estimate);
  if (const auto& noise = recovery.noise) {
    summary["noise"] = {{"sigma", noise->sigma},
                        {"growth", noise->growth},
                        {"correlation", noise->correlation},
                        {"correlation_length", noise->length},
                        {"rounding", noise->rounding}};
  }
  if (recovery.noise && (recovery.evolution || recovery.noise->offsets > 0))
    summary["noise"]["offsets"] = recovery.noise->offsets;
  if (recovery.evolution) {
    const Vector& times = recovery.measurements->times;
    summary["times"] = {{"count", times.size()}, {"first", times[0]}, {"last", times[times.size() - 1]}};
    for (const auto& [status, names] : tally.sensors)
      summary["measurements"][fmt::format("{}_sensors", status_name(status))] = names;
  }
  if (recovery.errors) summary["errors"] = json_of(*recovery.errors);
  if (const auto& centre = recovery.measurements->map_centre) summary["map_centre"] = json_of(*centre);
  summary["warnings"] = recovery.warnings;
  summary["notes"] = recovery.notes;
  summary["seconds"] = json_of(recovery.seconds);
  return summary;
}

std::string terminal_summary(const Recovery& recovery, const SensorTally& tally) {
  constexpr std::size_t most_sources = 6;
  std::string text;
  for (const auto& [label, fact] : facts(recovery, tally)) text += labelled(label, fact);
  const auto peak = [&](std::vector<History> Evolution::*histories, std::size_t index) {
    return recovery.evolution ? "; peak " + peak_text((*recovery.evolution.*histories).at(index), recovery)
                              : "";
  };
  text += labelled(
      "Total", uncertain_text(recovery.total_source) +
                   (recovery.evolution ? "; peak " + peak_text(recovery.evolution->total, recovery) : ""));
  for (std::size_t index = 0; const auto& [name, total] : recovery.region_sources)
    text += labelled("Region", name + ": " + uncertain_text(total) + peak(&Evolution::regions, index++));
  std::vector<std::size_t> sources;
  for (std::size_t index = 0; index < recovery.sources.size(); ++index) {
    if (std::ranges::count(recovery.region_sources, recovery.sources[index].name,
                           &std::pair<std::string, Uncertain>::first) == 0)
      sources.push_back(index);
  }
  for (const std::size_t index : std::span(sources).first(std::min(sources.size(), most_sources))) {
    const Source& source = recovery.sources[index];
    const double doubt = source.position_std.size() > 0 ? source.position_std.maxCoeff() : 0;
    text += labelled(
        source.strength.value < 0 ? "Sink" : "Source",
        fmt::format("{}{} at {}{}{}", source.name.empty() ? "" : source.name + ": ",
                    uncertain_text(source.strength), position_text(source.position, *recovery.measurements),
                    doubt > 0 ? fmt::format(" ± {:.2g}", doubt) : "", peak(&Evolution::sources, index)));
  }
  if (sources.size() > most_sources)
    text += labelled("", fmt::format("and {} weaker ones", sources.size() - most_sources));
  if (recovery.background && !recovery.sources.empty() &&
      recovery.background->std > 1e-6 * recovery.total_source.std.value_or(0))
    text += labelled("Elsewhere", uncertain_text(*recovery.background));
  for (const ParameterEstimate& parameter : recovery.parameters)
    text += labelled("Parameter", parameter.name + " = " + uncertain_text(parameter.estimate));
  return text;
}

}  // namespace sourcefit
