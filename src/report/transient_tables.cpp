#include "transient_tables.h"

#include <fmt/format.h>

#include <set>

#include "run_text.h"
#include "sourcefit/io/table/table.h"

namespace sourcefit {
namespace {

/// All of a recovery but what varies in time, for one frame of readings.
Recovery view_of(const Recovery& recovery, const Vector& readings, const Vector& fitted) {
  const Data& all = *recovery.measurements;
  Data data{all.positions,  readings,   all.sigma,      {"u"},         all.file, all.lines, {},
            all.map_centre, all.labels, all.axis_names, all.value_name};
  data.frame_lines.setZero(readings.size(), 1);  // no one line holds a sensor's readings
  Recovery view;
  view.mesh = recovery.mesh;
  view.measurements = std::make_shared<const Data>(std::move(data));
  view.fitted = fitted;
  view.status = recovery.status;
  view.fit = recovery.fit;
  view.sources = recovery.sources;
  return view;
}

}  // namespace

std::vector<History> named_histories(const Evolution& evolution) {
  std::vector<History> histories = evolution.regions;
  for (int rank = 1; const History& source : evolution.sources) {
    if (source.name.empty() || std::ranges::count(evolution.regions, source.name, &History::name) == 0) {
      histories.push_back(source);
      if (source.name.empty()) histories.back().name = fmt::format("source_{}", rank);
    }
    ++rank;
  }
  std::set<std::string> taken{"time", "date", "total", "total_std"};
  for (History& history : histories) {
    while (taken.contains(history.name) || taken.contains(history.name + "_std")) history.name += "_";
    taken.insert({history.name, history.name + "_std"});
  }
  return histories;
}

Index index_of_time(const Vector& times, double time) {
  return std::lower_bound(times.begin(), times.end() - 1, time) - times.begin();
}

Uncertain value_at(const History& history, Index index) {
  return {history.values[index], history.std.size() > 0 ? std::optional(history.std[index]) : std::nullopt};
}

Index peak_of(const History& history) {
  Vector margins = history.values.cwiseAbs();
  if (history.std.size() > 0) margins -= 2 * history.std;
  return std::ranges::max_element(margins) - margins.begin();
}

bool is_dated(const Data& measurements) {
  return !measurements.frame_names.empty() && is_time_stamp(measurements.frame_names.front());
}

void write_history(const std::filesystem::path& file, const Recovery& recovery) {
  const Evolution& evolution = recovery.evolution.value();
  const Data& data = *recovery.measurements;
  std::vector<CsvColumn> columns{{"time", [&](Index row) { return evolution.times[row]; }}};
  const auto add = [&](const std::string& name, const History& history) {
    columns.push_back({name, [&](Index row) { return history.values[row]; }});
    columns.push_back(
        {name + "_std", [&](Index row) { return history.std.size() > 0 ? history.std[row] : NAN; }});
  };
  add("total", evolution.total);
  const std::vector<History> histories = named_histories(evolution);
  for (const History& history : histories) add(history.name, history);
  if (is_dated(data)) {
    columns.push_back({"date", {}, [&](Index row) -> std::string_view {
                         return data.frame_names[index_of_time(data.times, evolution.times[row])];
                       }});
  }
  write_csv(file, evolution.times.size(), columns);
}

void write_residuals_in_time(const std::filesystem::path& file, const Recovery& recovery) {
  const Evolution& evolution = recovery.evolution.value();
  const Data& data = *recovery.measurements;
  const Index sensors = data.values.rows();
  // Readings are numbered as they are stored, by time and then by sensor.
  std::vector<Index> outliers, rows;
  for (const auto& [sensor, frame] : evolution.outliers) outliers.push_back(frame * sensors + sensor);
  std::ranges::sort(outliers);
  const Index stride = 1 + (data.values.array().isFinite().count() - 1) / most_residuals;
  for (Index frame = 0; frame < data.values.cols(); frame += stride) {
    for (Index sensor = 0; sensor < sensors; ++sensor)
      if (!std::isnan(data.values(sensor, frame))) rows.push_back(frame * sensors + sensor);
  }
  std::vector<Index> readings;
  std::ranges::set_union(rows, outliers, std::back_inserter(readings));

  const auto sensor = [&](Index row) { return readings[row] % sensors; };
  const auto frame = [&](Index row) { return readings[row] / sensors; };
  const auto measured = [&](Index row) { return data.values(readings[row]); };
  const auto fitted = [&](Index row) { return evolution.fitted(readings[row]); };
  const auto status = [&](Index row) {
    return status_name(std::ranges::binary_search(outliers, readings[row]) ? SensorStatus::outlier
                                                                           : recovery.status[sensor(row)]);
  };
  std::vector<CsvColumn> columns;
  for (Index axis = 0; axis < data.positions.rows(); ++axis)
    columns.push_back(
        {std::string(1, "xyz"[axis]), [&, axis](Index row) { return data.positions(axis, sensor(row)); }});
  columns.insert(columns.end(), {{"time", [&](Index row) { return data.times[frame(row)]; }},
                                 {"measured", measured},
                                 {"fit", fitted},
                                 {"residual", [&](Index row) { return measured(row) - fitted(row); }},
                                 {"status", {}, status},
                                 {"line", [&](Index row) { return data.line(sensor(row), frame(row)); }}});
  if (!data.labels.empty())
    columns.push_back({"label", {}, [&](Index row) -> std::string_view { return data.labels[sensor(row)]; }});
  write_csv(file, std::ssize(readings), columns);
}

Recovery mean_view(const Recovery& recovery) {
  const Matrix& readings = recovery.measurements->values;
  Vector counts = Vector::Zero(readings.rows()), measured = counts, fitted = counts;
  for (Index frame = 0; frame < readings.cols(); ++frame) {
    const auto is_read = readings.col(frame).array().isFinite();
    counts += is_read.cast<double>().matrix();
    measured += is_read.select(readings.col(frame), 0);
    fitted += is_read.select(recovery.evolution.value().fitted.col(frame), 0);
  }
  Recovery view = view_of(recovery, measured.cwiseQuotient(counts), fitted.cwiseQuotient(counts));
  view.fields = recovery.fields;
  return view;
}

Recovery snapshot_view(const Recovery& recovery, const Snapshot& snapshot) {
  const Evolution& evolution = recovery.evolution.value();
  Recovery view = view_of(recovery, recovery.measurements->values.col(snapshot.frame),
                          evolution.fitted.col(snapshot.frame));
  view.fields = snapshot.fields;
  for (const auto& [sensor, frame] : evolution.outliers)
    if (frame == snapshot.frame) view.status[sensor] = SensorStatus::outlier;
  const Index now = index_of_time(evolution.times, recovery.measurements->times[snapshot.frame]);
  for (std::size_t k = 0; k < evolution.sources.size(); ++k)
    view.sources[k].strength = value_at(evolution.sources[k], now);
  return view;
}

}  // namespace sourcefit
