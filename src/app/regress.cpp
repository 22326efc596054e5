#include "sourcefit/app/regress.h"

#include <chrono>
#include <nlohmann/json.hpp>

#include "sourcefit/base/error.h"
#include "sourcefit/base/text.h"
#include "sourcefit/io/file/atomic_file.h"
#include "sourcefit/io/table/screening.h"
#include "sourcefit/network/statistics.h"

namespace sourcefit {
namespace {

/// A squared misfit lets one such value drown all the others.
void warn_of_wild_responses(const std::string& file, const std::vector<int>& all_lines, TableFit& fit) {
  const Vector& values = fit.data.values;
  const double median = quantile(values, 0.5);
  const double reach = 20 * (quantile(values, 0.9) - quantile(values, 0.1));
  std::vector<int> lines;
  for (Index k = 0; k < values.size(); ++k)
    if (reach > 0 && std::abs(values[k] - median) > reach) lines.push_back(all_lines[k]);
  if (lines.empty()) return;
  fit.warnings.push_back(
      fmt::format("{}: {} is far from its other values on {}, and dominates the fit. Empty those cells if "
                  "they mark gaps.",
                  file, quote(fit.model.response), line_list(lines)));
}

/// The columns in lists of names between commas. A name may hold commas itself, so the longest match wins.
ColumnList columns_listed(const Table& table, const std::vector<std::string>& lists) {
  ColumnList columns;
  for (std::string_view rest : lists) {
    while (!trim(rest).empty()) {
      std::size_t end = rest.size();
      const auto is_name = [&] {
        const auto found = table.find(trim(rest.substr(0, end)));
        return found && table.columns[*found].name.find(',') != std::string::npos;
      };
      while (rest.find(',') < end && !is_name()) end = rest.rfind(',', end - 1);
      columns.push_back(table.index_of(trim(rest.substr(0, end))));
      rest.remove_prefix(std::min(end + 1, rest.size()));
    }
  }
  return columns;
}

/// Adds the row counters to the columns that are left out, unless nothing else varies. A counter predicts
/// a sorted table well, and no new row at all.
void leave_out_counters(const Table& table, ColumnList& left_out, std::vector<std::string>& notes) {
  const ColumnList counters = find_counters(table, left_out);
  bool has_other_input = false;
  for (std::size_t k = 0; k < table.columns.size(); ++k) {
    const bool is_other = std::ranges::count(left_out, k) + std::ranges::count(counters, k) == 0;
    has_other_input |= is_other && table.columns[k].is_numeric() && varies(table.columns[k]);
  }
  if (!has_other_input) return;
  for (const std::size_t counter : counters) {
    left_out.push_back(counter);
    notes.push_back(fmt::format(
        "The column {} is left out: it only numbers the rows. To fit it, rename it or give --keep-all.",
        quote(table.columns[counter].name)));
  }
}

/// Which cells of the labelled rows a median fills; empty if none does.
void mark_filled_cells(const Table& table, const std::vector<Index>& labelled, TableFit& fit) {
  auto& is_filled = fit.data.is_filled;
  is_filled.setZero(std::ssize(fit.data.names), std::ssize(labelled));
  for (Index input = 0; const InputColumn& column : fit.model.columns) {
    if (column.levels.empty())
      is_filled.row(input) = table.columns[table.index_of(column.name)].values(labelled).array().isNaN();
    input += column.input_count();
  }
  if (!is_filled.any()) is_filled.resize(0, 0);
}

/// Rows with a response are labelled. The others join the rows of the unlabelled file. Returns the lines of
/// the former.
std::vector<int> gather_rows(const RegressJob& job, Table& table, TableFit& fit) {
  const std::size_t response = table.index_of(job.response);
  const Column& cells = table.columns[response];
  const Vector& values = cells.is_text() ? table.numbers(response) : cells.values;
  ColumnList left_out = columns_listed(table, job.ignored);
  left_out.push_back(response);
  fit.notes = table.notes;
  if (job.options.select) leave_out_counters(table, left_out, fit.notes);
  ColumnList conditions, screened{response};
  for (std::size_t k = 0; k < table.columns.size(); ++k) {
    if (k != response) conditions.push_back(k);
    if (std::ranges::count(left_out, k) == 0) screened.push_back(k);
  }
  std::erase_if(conditions, [&, counters = find_counters(table, {})](std::size_t k) {
    return std::ranges::count(counters, k) > 0 && std::ranges::count(left_out, k) > 0;
  });
  remove_placeholders(table, screened, fit.warnings);
  const std::vector<bool> is_copy = find_copies(table, conditions, {response}, fit.warnings);
  fit.model.response = cells.name;
  fit.model.columns = find_input_columns(table, left_out, fit.notes);
  fit.data.names = fit.model.input_names();
  if (const Index count = std::ssize(fit.data.names); count < 1 || count > input_limit) {
    throw InputError("{}: there are {} inputs, and there must be from 1 to {}. {}", table.file, count,
                     input_limit,
                     count < 1 && !fit.notes.empty() ? fit.notes.back() : "Choose them with --ignore.");
  }

  std::vector<Index> labelled, unlabelled;
  std::vector<int> lines;
  for (Index row = 0; row < values.size(); ++row) {
    if (is_copy[row]) continue;
    (std::isnan(values[row]) ? unlabelled : labelled).push_back(row);
    if (std::isnan(values[row])) lines.push_back(table.lines[row]);
  }
  if (std::ssize(labelled) < fewest_rows) {
    throw InputError("{}: only {} rows have a number for {}, and a fit needs {}.", table.file,
                     labelled.size(), quote(cells.name), fewest_rows);
  }
  fit.rows_without_response = std::ssize(lines);
  if (!lines.empty()) {
    fit.warnings.push_back(fmt::format("{}: {} has no number on {}. Those rows count as unlabelled.",
                                       table.file, quote(cells.name), line_list(lines)));
  }
  const Points points = read_inputs(table, fit.model, false, fit.warnings);
  const Points more = job.unlabelled ? read_inputs(read_rows(*job.unlabelled, fit.model, fit.warnings),
                                                   fit.model, false, fit.warnings)
                                     : Points(points.rows(), 0);
  fit.data.labelled = points(Eigen::all, labelled);
  fit.data.values = values(labelled);
  mark_filled_cells(table, labelled, fit);
  fit.data.unlabelled.resize(points.rows(), fit.rows_without_response + more.cols());
  fit.data.unlabelled << points(Eigen::all, unlabelled), more;
  lines.clear();
  for (const Index row : labelled) lines.push_back(table.lines[row]);
  return lines;
}

std::string pattern_text(const TableFit& fit, const Pattern& pattern) {
  const std::string rows = pattern.among == Pattern::Among::values_of_input
                               ? "Rows with a like " + quote(fit.data.names[pattern.input])
                           : pattern.among == Pattern::Among::neighbours ? "Rows with like inputs"
                                                                         : "Rows that follow each other";
  return fmt::format(
      "The residuals still have structure. {} share {:.0f}% of their variance, so the fit misses detail or "
      "an input, or the noise is not independent.",
      rows, 100 * pattern.share);
}

void note_findings(const std::string& file, const std::vector<int>& lines, TableFit& fit) {
  const Regression& regression = fit.regression;
  std::vector<int> incomplete;
  for (const Index row : regression.incomplete) incomplete.push_back(lines[row]);
  if (!incomplete.empty())
    fit.notes.push_back(fmt::format("{}: the fit leaves out {}, where an input that it uses is missing.",
                                    file, line_list(incomplete)));
  if (regression.pattern) fit.warnings.push_back(pattern_text(fit, *regression.pattern));
  if (!regression.constant.empty())
    fit.notes.push_back("These inputs never vary: " + quote_list(fit.names_of(regression.constant)) + ".");
  for (const auto& group : regression.duplicates) {
    fit.warnings.push_back(quote_list(fit.names_of(group)) +
                           " are nearly the same, so what is found for one may belong to any of them.");
  }
}

/// Reads the rows, and returns the lines of the labelled ones.
std::vector<int> prepare(const RegressJob& job, Table& table, TableFit& fit) {
  fit.job = job;
  std::vector<int> lines = gather_rows(job, table, fit);
  warn_of_wild_responses(table.file, lines, fit);
  return lines;
}

void fit_prepared(const std::vector<int>& lines, const Progress& progress, TableFit& fit) {
  const auto start = std::chrono::steady_clock::now();
  fit.regression = fit_regression(fit.data, fit.job.options, progress);
  fit.model.function = fit.regression.model;
  note_findings(fit.job.table.string(), lines, fit);
  fit.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

TableFit fit_table(const RegressJob& job, Table& table, const Progress& progress) {
  TableFit fit;
  fit_prepared(prepare(job, table, fit), progress, fit);
  return fit;
}

std::string summary_text(const TableFit& fit) {
  const RegressJob& job = fit.job;
  using Json = nlohmann::ordered_json;
  const Regression& regression = fit.regression;
  Json importance, effects = Json::object(), duplicates = Json::array();
  for (std::size_t k = 0; const std::string& name : fit.names_of(regression.selected)) {
    const Effect& effect = regression.effects[k++];
    effects[name] = {{"direction", direction_of(effect)}, {"mean_slope", effect.mean_slope}};
  }
  for (Index k = 0; const std::string& name : fit.data.names) importance[name] = regression.importance[k++];
  for (const auto& group : regression.duplicates) duplicates.push_back(fit.names_of(group));
  const auto shape = [](const EnsembleShape& of) {
    return Json{{"members", of.members}, {"depth", of.depth}, {"width", of.width}, {"steps", of.steps}};
  };
  const Json summary{{"table", job.table.string()},
                     {"response", fit.model.response},
                     {"rows",
                      {{"labelled", fit.data.labelled.cols()},
                       {"unlabelled", fit.data.unlabelled.cols()},
                       {"missing_response", fit.rows_without_response}}},
                     {"selected", fit.names_of(regression.selected)},
                     {"importance", importance},
                     {"effects", effects},
                     {"threshold", regression.threshold},
                     {"duplicates", duplicates},
                     {"held_out", {{"rms", regression.held_out_rms}, {"r2", regression.held_out_r2}}},
                     {"lambda", regression.lambda},
                     {"fit",
                      {{"spline_weight", regression.spline_weight},
                       {"screen", shape(regression.screen)},
                       {"refit", shape(regression.refit)},
                       {"seed", job.options.seed}}},
                     {"seconds", fit.seconds},
                     {"notes", fit.notes},
                     {"warnings", fit.warnings}};
  return summary.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::vector<std::string> TableFit::names_of(const std::vector<Index>& inputs) const {
  std::vector<std::string> names(inputs.size());
  std::ranges::transform(inputs, names.begin(), [&](Index k) { return data.names[k]; });
  return names;
}

TableFit regress(const RegressJob& job, const std::filesystem::path& folder, const Progress& progress) {
  const auto start = std::chrono::steady_clock::now();
  Table table = read_table(job.table, TextCells::keep);
  TableFit fit;
  const std::vector<int> lines = prepare(job, table, fit);
  const auto at = job.at ? std::optional(read_rows(*job.at, fit.model, fit.warnings)) : std::nullopt;
  OutputSet files(folder, {job.table, job.unlabelled.value_or(job.table), job.at.value_or(job.table)});
  files.claim({"predictions.csv", "model.json", "report.html", "summary.json"});
  const auto predictions = files.stage("predictions.csv");

  fit_prepared(lines, progress, fit);
  std::vector<std::string> already_told;
  write_predictions(predictions, at ? *at : table, fit.model, at ? fit.warnings : already_told);
  write_model(files.stage("model.json"), fit.model);
  write_regression_report(files.stage("report.html"), fit);
  fit.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  write_file(files.stage("summary.json"), summary_text(fit));
  files.commit();
  return fit;
}

}  // namespace sourcefit
