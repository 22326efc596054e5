#include <fmt/core.h>

#include <map>

#include "sourcefit/io/table/table.h"
#include "study_output.h"

namespace sourcefit {
namespace {

/// Changes with the settings, the input files and the program.
std::string fingerprint(const Problem& problem) {
  std::string text = fmt::format("{} {} {}", SOURCEFIT_VERSION, problem.seed, problem.settings_json);
  for (const std::filesystem::path& file : problem.files) {
    text += fmt::format(" {} {}", file_size(file), last_write_time(file).time_since_epoch().count());
  }
  return fmt::format("p{:016x}", std::hash<std::string>()(text));
}

}  // namespace

void resume_study(const std::filesystem::path& table, std::vector<Trial>& trials) {
  if (!exists(table)) return;
  const Table earlier = read_table(table, TextCells::keep);
  std::map<std::string, Index> rows;
  for (const std::string& known : earlier.columns[earlier.index_of("problem")].text)
    rows.emplace(known, rows.size());
  for (Trial& trial : trials) {
    const auto row = rows.find(fingerprint(trial.problem));
    if (row == rows.end()) continue;
    trial.result = Vector::NullaryExpr(study_columns.size(), [&](Index column) {
      return earlier.numbers(earlier.index_of(study_columns[column]))[row->second];
    });
  }
}

void write_study_table(const std::filesystem::path& table, const std::vector<Trial>& trials) {
  std::vector<const Trial*> done;
  std::vector<std::string> fingerprints;
  for (const Trial& trial : trials) {
    if (!trial.result) continue;
    done.push_back(&trial);
    fingerprints.push_back(fingerprint(trial.problem));
  }
  const double absent = std::nan("");
  const auto fit = [&](Index row) -> const Options& { return done[row]->problem.fit; };
  std::vector<CsvColumn> columns{
      {"series", {}, [&](Index row) -> std::string_view { return done[row]->series; }},
      {"estimator",
       {},
       [&](Index row) -> std::string_view {
         return fit(row).estimator == Estimator::fem ? "fem" : "network";
       }},
      {"samples",
       [&](Index row) { return static_cast<double>(done[row]->problem.measurements.count.value_or(0)); }},
      {"noise", [&](Index row) { return done[row]->problem.measurements.noise; }},
      {"unlabelled", [&](Index row) { return fit(row).unlabelled ? *fit(row).unlabelled : absent; }},
      {"seed", [&](Index row) { return static_cast<double>(done[row]->problem.seed); }}};
  for (Index column = 0; column < std::ssize(study_columns); ++column) {
    columns.push_back(
        {study_columns[column], [&, column](Index row) { return done[row]->result.value()[column]; }});
  }
  columns.push_back({"problem", {}, [&](Index row) -> std::string_view { return fingerprints[row]; }});
  write_csv(table, std::ssize(done), columns);
}

}  // namespace sourcefit
