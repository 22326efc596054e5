#include "sourcefit/report/run_output.h"

#include <fmt/format.h>

#include <chrono>

#include "run_report.h"
#include "run_summary.h"
#include "sourcefit/base/parallel.h"
#include "sourcefit/io/file/atomic_file.h"
#include "sourcefit/io/table/table.h"
#include "sourcefit/report/vtu.h"
#include "transient_report.h"
#include "transient_tables.h"

namespace sourcefit {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

std::vector<CsvColumn> position_columns(const Points& positions) {
  std::vector<CsvColumn> columns;
  for (Index axis = 0; axis < positions.rows(); ++axis) {
    columns.push_back({std::string(1, "xyz"[axis]),
                       [&positions, axis](Index row) { return positions(axis, row % positions.cols()); }});
  }
  return columns;
}

void write_residuals(const std::filesystem::path& file, const Recovery& recovery) {
  const Data& measurements = *recovery.measurements;
  const auto measured = measurements.values.col(recovery.frame);
  std::vector<CsvColumn> columns = position_columns(measurements.positions);
  columns.insert(columns.end(),
                 {{"measured", [&](Index row) { return measured[row]; }},
                  {"fit", [&](Index row) { return recovery.fitted[row]; }},
                  {"residual", [&](Index row) { return measured[row] - recovery.fitted[row]; }},
                  {"status", {}, [&](Index row) { return status_name(recovery.status[row]); }},
                  {"line", [&](Index row) { return measurements.line(row, recovery.frame); }}});
  if (!measurements.labels.empty())
    columns.push_back({"label", {}, [&](Index row) -> std::string_view { return measurements.labels[row]; }});
  write_csv(file, measured.size(), columns);
}

std::string frame_suffix(Index frame, Index frames) {
  return frames > 1 ? fmt::format("_{:04}", frame + 1) : "";
}

std::string piece_name(const std::string& stem, int rank) { return fmt::format("{}_part{}.vtu", stem, rank); }

/// The files that a run of so many frames writes.
std::vector<std::string> file_names(Index frames, int ranks) {
  std::vector<std::string> names{"summary.json", "report.html"};
  if (frames > 1) names.insert(names.end(), {"result.pvd", "sensors.pvd"});
  for (Index frame = 0; frame < frames; ++frame) {
    const std::string number = frame_suffix(frame, frames);
    names.insert(names.end(), {"result" + number + (ranks > 1 ? ".pvtu" : ".vtu"),
                               "sensors" + number + ".vtu", "residuals" + number + ".csv"});
    for (int rank = 0; ranks > 1 && rank < ranks; ++rank)
      names.push_back(piece_name("result" + number, rank));
  }
  return names;
}

std::string snapshot_stem(std::size_t snapshot) { return fmt::format("result_{:04}", snapshot + 1); }

std::vector<std::string> transient_file_names(std::size_t snapshots, int ranks) {
  std::vector<std::string> names = file_names(1, ranks);
  names.insert(names.end(), {"result.pvd", "history.csv"});
  for (std::size_t snapshot = 0; snapshot < snapshots; ++snapshot)
    names.push_back(snapshot_stem(snapshot) + (ranks > 1 ? ".pvtu" : ".vtu"));
  return names;
}

/// As far as a problem tells before its table is read.
Index expected_frames(const MeasurementSettings& settings) {
  const auto is_pattern = [](const std::string& name) { return name.find('*') != std::string::npos; };
  const bool is_series =
      settings.time.value_or("none") != "none" || std::ranges::any_of(settings.values, is_pattern);
  return std::max<Index>(std::ssize(settings.values), is_series ? 2 : 1);
}

std::string title_of(const Problem& problem) {
  return problem.title.empty() ? "Recovered source" : problem.title;
}

Json settings_of(const Problem& problem) {
  Json settings = Json::parse(problem.settings_json);
  settings["seed"] = problem.seed;
  return settings;
}

Json frame_summary(const Recovery& recovery, const SensorTally& tally, Index cells, Index nodes) {
  Json summary = summarise_frame(recovery, tally, cells, nodes);
  if (recovery.measurements->values.cols() > 1 && !recovery.evolution)
    summary["name"] = recovery.measurements->frame_names.at(recovery.frame);
  return summary;
}

Json whole_summary(const std::string& title, const std::vector<Json>& frames, const Json& settings,
                   int ranks) {
  Json summary{{"title", title}};
  summary.update(frames.front());
  if (frames.size() > 1) summary["frames"] = frames;
  summary.update({{"settings", settings},
                  {"threads", thread_count()},
                  {"ranks", ranks},
                  {"version", SOURCEFIT_VERSION}});
  return summary;
}

}  // namespace

struct RunOutput::State {
  State(const Problem& problem, const std::filesystem::path& folder, const Ranks& all_ranks)
      : title(title_of(problem)),
        settings(settings_of(problem)),
        ranks(all_ranks),
        files(folder, problem.files, all_ranks) {
    files.claim(problem.capacity ? transient_file_names(2, ranks.count)
                                 : file_names(expected_frames(problem.measurements), ranks.count));
  }

  /// Writes this rank's mesh and fields, and on the first rank what joins the pieces. Returns the file to
  /// open.
  std::string write_mesh(const Mesh& mesh, const std::vector<NodalField>& fields,
                         const std::string& stem) const {
    if (ranks.count == 1) {
      write_vtu(files.stage(stem + ".vtu"), mesh, fields);
      return stem + ".vtu";
    }
    std::vector<std::string> pieces(ranks.count);
    for (int rank = 0; rank < ranks.count; ++rank) pieces[rank] = piece_name(stem, rank);
    write_vtu(files.stage(pieces[ranks.rank]), mesh, fields);
    if (ranks.rank == 0) write_pvtu(files.stage(stem + ".pvtu"), pieces, fields);
    return stem + ".pvtu";
  }

  void write_fields(const Recovery& recovery, const std::string& stem) {
    results.push_back(write_mesh(*recovery.mesh, recovery.fields, stem));
  }

  /// Takes note of a frame, or of a whole transient, for the summary and the terminal.
  void summarise(const Recovery& recovery, const SensorTally& tally, const std::array<double, 2>& counts) {
    if (frames.empty()) text = title + "\n" + terminal_summary(recovery, tally);
    frames.push_back(frame_summary(recovery, tally, std::lround(counts[0]), std::lround(counts[1])));
    totals.push_back(recovery.total_source);
  }

  /// The cells and the nodes of all ranks.
  std::array<double, 2> count(const Mesh& mesh) const {
    std::array counts{static_cast<double>(mesh.cell_count()), static_cast<double>(mesh.node_count())};
    ranks.sum(counts);
    return counts;
  }

  void add_transient(const Recovery& recovery, const Evolution& evolution) {
    files.claim(transient_file_names(evolution.snapshots.size(), ranks.count));
    const std::array counts = count(*recovery.mesh);
    const TransientReport page(recovery, ranks);
    std::vector<std::string> steps;
    std::vector<double> times;
    for (const Snapshot& snapshot : evolution.snapshots) {
      steps.push_back(write_mesh(*recovery.mesh, snapshot.fields, snapshot_stem(steps.size())));
      times.push_back(recovery.measurements->times[snapshot.frame]);
    }
    write_mesh(*recovery.mesh, recovery.fields, "result");
    results = {"result.pvd"};
    if (ranks.rank != 0) return;
    write_pvd(files.stage("result.pvd"), steps, times);
    write_sensors_vtu(files.stage("sensors.vtu"), mean_view(recovery));
    write_history(files.stage("history.csv"), recovery);
    write_residuals_in_time(files.stage("residuals.csv"), recovery);
    const SensorTally tally = tally_sensors(recovery);
    page.write(files.stage("report.html"), title, settings, tally);
    report.reset();
    summarise(recovery, tally, counts);
  }

  /// Adds the indices of the frames, and their table to the terminal's text.
  void finish_series() {
    write_pvd(files.stage("result.pvd"), results, frame_times);
    write_pvd(files.stage("sensors.pvd"), sensors, frame_times);
    text += "Frames (the first is shown above)\n";
    for (std::size_t k = 0; k < totals.size(); ++k)
      text +=
          fmt::format("  {}: total {}\n", frames[k]["name"].get<std::string>(), uncertain_text(totals[k]));
  }

  std::string title;
  Json settings;
  Ranks ranks;
  OutputSet files;
  Clock::time_point start = Clock::now();
  double writing_seconds = 0;

  std::optional<RunReport> report{std::in_place};  ///< of frames; a transient has one of its own
  std::string text;                                ///< of the first frame
  std::vector<Json> frames;
  std::vector<Uncertain> totals;
  std::vector<std::string> results;
  std::vector<std::string> sensors;
  std::vector<double> frame_times;  ///< empty if the readings have no times
};

RunOutput::RunOutput(const Problem& problem, const std::filesystem::path& folder, const Ranks& ranks)
    : state_(std::make_unique<State>(problem, folder, ranks)) {}

RunOutput::~RunOutput() = default;

void RunOutput::add(const Recovery& recovery) {
  State& state = *state_;
  const auto start = Clock::now();
  if (recovery.evolution) {
    state.add_transient(recovery, *recovery.evolution);
    state.writing_seconds += seconds_since(start);
    return;
  }
  const bool is_series = recovery.measurements->values.cols() > 1;
  const bool is_first = state.results.empty();
  const std::string number = frame_suffix(recovery.frame, recovery.measurements->values.cols());
  if (is_first && is_series)
    state.files.claim(file_names(recovery.measurements->values.cols(), state.ranks.count));
  if (const Vector& times = recovery.measurements->times; times.size() > 0)
    state.frame_times.push_back(times[recovery.frame]);
  const std::array counts = state.count(*recovery.mesh);
  std::optional<Raster> picture = picture_of(recovery, state.ranks);
  if (state.ranks.rank != 0) return state.write_fields(recovery, "result" + number);

  const SensorTally tally = tally_sensors(recovery);
  parallel_for(2, [&](Index task) {
    if (task == 0) {
      state.report.value().add(recovery, tally, std::move(picture));
      write_residuals(state.files.stage("residuals" + number + ".csv"), recovery);
    } else {
      state.write_fields(recovery, "result" + number);
      write_sensors_vtu(state.files.stage(state.sensors.emplace_back("sensors" + number + ".vtu")), recovery);
    }
  });
  state.summarise(recovery, tally, counts);
  state.writing_seconds += seconds_since(start);
}

std::string RunOutput::finish() {
  State& state = *state_;
  if (!state.frames.empty()) {
    Json summary = whole_summary(state.title, state.frames, state.settings, state.ranks.count);
    if (state.frames.size() > 1) state.finish_series();
    if (state.report) state.report->write(state.files.stage("report.html"), state.title, state.settings);
    summary["seconds"]["write"] = state.writing_seconds;
    summary["seconds"]["total"] = seconds_since(state.start);
    write_file(state.files.stage("summary.json"), json_text(summary, 2) + "\n");
    state.text += fmt::format("Wrote {} in {:.2f} s. Open report.html, or {} in ParaView.\n",
                              state.files.folder().string(), seconds_since(state.start),
                              state.frames.size() > 1 ? "result.pvd" : state.results.front());
  }
  state.files.commit(
      R"((result|sensors)(_[0-9]+)?(_part[0-9]+)?\.(vtu|pvtu|pvd)|(residuals(_[0-9]+)?|history)\.csv)");
  return state.text;
}

std::string summary_text(const Problem& problem, const std::vector<Recovery>& frames) {
  std::vector<Json> summaries;
  for (const Recovery& frame : frames)
    summaries.push_back(
        frame_summary(frame, tally_sensors(frame), frame.mesh->cell_count(), frame.mesh->node_count()));
  return json_text(whole_summary(title_of(problem), summaries, settings_of(problem), 1));
}

void write_measurements(const std::filesystem::path& file, const Data& measurements) {
  const Index sensors = measurements.values.rows();
  std::vector<CsvColumn> columns = position_columns(measurements.positions);
  if (measurements.times.size() > 0)
    columns.push_back({"t", [&](Index row) { return measurements.times[row / sensors]; }});
  columns.push_back({"u", [&](Index row) { return measurements.values(row); }});
  write_csv(file, measurements.times.size() > 0 ? measurements.values.size() : sensors, columns);
}

}  // namespace sourcefit
