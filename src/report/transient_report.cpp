#include "transient_report.h"

#include <fmt/format.h>

#include "run_equation.h"
#include "run_figures.h"
#include "run_report.h"
#include "run_scene.h"
#include "sourcefit/base/even_choice.h"
#include "transient_tables.h"
#include "transient_text.h"

namespace sourcefit {
namespace {

constexpr Index most_moments = 30;
constexpr Index most_dots = 200;      // on one map
constexpr Index most_plots = 9;       // of histories
constexpr Index most_rows = 100;      // of the table of sources
constexpr Index most_sensors = 7;     // in one plot, as the palette has colours
constexpr Index most_readings = 400;  // of each

/// Logarithmic if the readings crowd at the start, as those of a pumping test do.
Axis time_axis(const Data& data) {
  const Vector& times = data.times;
  const bool crowd = times[0] > 0 && times[times.size() / 2] < 0.2 * times[times.size() - 1];
  if (!is_dated(data)) return {"t", crowd};
  return {times[0] == 0 ? "s since " + data.frame_names.front() : "seconds since the start", crowd};
}

/// Each source, and then each region that is none of those.
struct Entry {
  std::string name;
  std::string place;
  Uncertain mean;
  const History* history;
};

std::vector<Entry> entries_of(const Recovery& recovery) {
  const Evolution& evolution = recovery.evolution.value();
  std::vector<Entry> entries;
  for (Index rank = 0; const Source& source : recovery.sources) {
    const double doubt = source.position_std.size() > 0 ? source.position_std.maxCoeff() : 0;
    entries.push_back({source_name(source, rank),
                       position_text(source.position, *recovery.measurements) +
                           (doubt > 0 ? fmt::format(" ± {:.2g}", doubt) : ""),
                       source.strength, &evolution.sources.at(rank)});
    ++rank;
  }
  for (Index index = 0; const auto& [name, mean] : recovery.region_sources) {
    const History& history = evolution.regions.at(index++);
    if (std::ranges::count(recovery.sources, name, &Source::name) == 0)
      entries.push_back({"Region " + name, "", mean, &history});
  }
  return entries;
}

void add_histories(const Recovery& recovery, Report& report) {
  const Evolution& evolution = recovery.evolution.value();
  std::vector<Entry> entries = entries_of(recovery);
  const Index count = std::ssize(entries);
  entries.resize(std::min(count, most_rows));
  entries.insert(entries.begin(), {"Whole domain", "", recovery.total_source, &evolution.total});
  std::vector<std::vector<std::string>> rows(entries.size());
  std::ranges::transform(entries, rows.begin(), [&](const Entry& entry) -> std::vector<std::string> {
    return {entry.name, entry.place, uncertain_text(entry.mean), peak_text(*entry.history, recovery)};
  });
  report.add_table({"", "Position", "Integral of f, mean over time", "At its peak"}, rows);
  add_parameter_table(recovery, report);
  // A lone source that is all there is needs one plot.
  const bool is_lone = count == 1 && entries[1].history->values.isApprox(evolution.total.values, 1e-3);
  for (const Entry& entry :
       std::span(entries).first(std::min(count, most_plots) + 1).subspan(is_lone ? 1 : 0)) {
    report.add(Plot{
        entry.name,
        time_axis(*recovery.measurements),
        {"integral of f"},
        {{.name = "", .x = evolution.times, .y = entry.history->values, .deviation = entry.history->std}}});
  }
  if (count > most_plots)
    report.add_paragraph(fmt::format("The other {} histories are in history.csv.", count - most_plots));
}

/// The residuals over the noise level, at an even choice of the times; NaN for those that are not trusted.
Matrix scores_at(const Recovery& recovery, const std::vector<Index>& frames) {
  const Data& data = *recovery.measurements;
  const Evolution& evolution = recovery.evolution.value();
  Matrix scores = data.values(Eigen::all, frames) - evolution.fitted(Eigen::all, frames);
  for (Index sensor = 0; sensor < scores.rows(); ++sensor) {
    scores.row(sensor) /= data.sigma.size() > 0 ? data.sigma[sensor] : std::max(recovery.fit.sigma, 1e-300);
    if (recovery.status[sensor] == SensorStatus::outlier) scores.row(sensor).setConstant(std::nan(""));
  }
  for (const auto& [sensor, frame] : evolution.outliers) {
    if (const auto at = std::ranges::lower_bound(frames, frame); at != frames.end() && *at == frame)
      scores(sensor, at - frames.begin()) = std::nan("");
  }
  return scores;
}

/// Distrusted ones first, and then an even choice from those that swing most to those that swing least.
std::vector<Index> shown_sensors(const Recovery& recovery) {
  const Matrix& fitted = recovery.evolution.value().fitted;
  Vector lowest = fitted.col(0), highest = lowest;
  for (const auto& frame : fitted.colwise()) {
    lowest = lowest.cwiseMin(frame);
    highest = highest.cwiseMax(frame);
  }
  std::vector<Index> shown, trusted;
  for (Index sensor = 0; const SensorStatus status : recovery.status) {
    if (status == SensorStatus::outlier && shown.size() < 2) shown.push_back(sensor);
    if (status == SensorStatus::used || status == SensorStatus::snapped) trusted.push_back(sensor);
    ++sensor;
  }
  std::ranges::stable_sort(trusted, std::greater(),
                           [&](Index sensor) { return highest[sensor] - lowest[sensor]; });
  for (const Index rank : even_choice(std::ssize(trusted), most_sensors - std::ssize(shown)))
    shown.push_back(trusted[rank]);
  return shown;
}

void add_readings(const Recovery& recovery, Report& report) {
  const Data& data = *recovery.measurements;
  const Matrix& fitted = recovery.evolution.value().fitted;
  const std::vector<Index> sensors = shown_sensors(recovery);
  Plot fit{"Readings and fit",
           time_axis(data),
           {data.value_name.empty() ? "u" : data.value_name},
           {},
           fmt::format("Dots are readings, and lines the fit, at {} of the {} sensors.", sensors.size(),
                       data.values.rows())};
  Plot residuals{"Residuals in time",
                 time_axis(data),
                 {"reading − fit"},
                 {},
                 "Of the same sensors. A pattern that they share points to a wrong equation, boundary or "
                 "initial state."};
  for (int colour = 0; const Index sensor : sensors) {
    std::vector<Index> read, frames;
    for (Index frame = 0; frame < data.times.size(); ++frame)
      if (!std::isnan(data.values(sensor, frame))) read.push_back(frame);
    for (const Index rank : even_choice(std::ssize(read), most_readings)) frames.push_back(read[rank]);
    const Vector times = data.times(frames), measured = data.values(sensor, frames),
                 model = fitted(sensor, frames);
    const bool is_trusted = recovery.status[sensor] != SensorStatus::outlier;
    fit.series.push_back({"", Mark::points, times, measured, colour});
    fit.series.push_back(
        {sensor_label(data, sensor) + (is_trusted ? "" : ", distrusted"), Mark::line, times, model, colour});
    if (is_trusted) residuals.series.push_back({"", Mark::points, times, measured - model, colour});
    ++colour;
  }
  report.add(fit);
  report.add(residuals);
  report.add(histogram(
      scores_at(recovery, even_choice(data.times.size(), 1 + 200'000 / data.values.rows())).reshaped()));
}

Report moment_part(const Recovery& view, Raster picture) {
  const Scene scene = scene_of(view, std::move(picture), most_dots);
  Report part;
  if (scene.axes.size() > 1) part.add(scene);
  add_source_figures(scene, part);
  add_field_figures(scene, view, part);
  return part;
}

}  // namespace

TransientReport::TransientReport(const Recovery& recovery, const Ranks& ranks) : recovery_(recovery) {
  const std::vector<Snapshot>& snapshots = recovery.evolution.value().snapshots;
  const std::vector<Index> chosen = even_choice(std::ssize(snapshots), most_moments);
  const auto add = [&](const std::string& name, const Recovery& view) {
    moments_.emplace_back(name, moment_part(view, shared_picture(view, std::ssize(chosen) + 1, ranks)));
  };
  add("Mean over time", mean_view(recovery));
  for (const Index index : chosen) {
    add(time_text(*recovery.measurements, recovery.measurements->times[snapshots[index].frame]),
        snapshot_view(recovery, snapshots[index]));
  }
}

void TransientReport::write(const std::filesystem::path& file, const std::string& title, const Json& settings,
                            const SensorTally& tally) const {
  Report report(title, finding(recovery_, tally));
  report.add_warnings(recovery_.warnings);
  report.add_paragraph(equation_text(settings));
  report.add_heading("The source in time");
  add_histories(recovery_, report);
  report.add_heading("The fit in time");
  add_readings(recovery_, report);
  report.add_heading("The source and the fit in space");
  report.add_frames(moments_);
  report.add_heading("What was assumed and chosen");
  report.add_facts(facts(recovery_, tally));
  report.write(file);
}

}  // namespace sourcefit
