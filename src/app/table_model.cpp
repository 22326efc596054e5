#include "sourcefit/app/table_model.h"

#include <map>
#include <regex>

#include "sourcefit/base/error.h"
#include "sourcefit/base/text.h"
#include "sourcefit/io/table/screening.h"
#include "sourcefit/network/statistics.h"

namespace sourcefit {
namespace {

constexpr std::size_t most_levels = 12;

/// Empty unless there are from 2 to most_levels.
std::vector<std::string> levels_of(const Column& column) {
  std::map<std::string, Index> counts;
  for (const std::string& cell : column.text) {
    if (!cell.empty()) ++counts[cell];
    if (counts.size() > most_levels) return {};
  }
  std::vector<std::string> levels;
  levels.reserve(counts.size());
  for (const auto& [level, count] : counts) levels.push_back(level);
  std::ranges::stable_sort(levels, std::greater{}, [&](const std::string& level) { return counts[level]; });
  if (levels.size() < 2) levels.clear();
  return levels;
}

double median_of(const Column& column) {
  std::vector<double> numbers;
  std::ranges::copy_if(column.values, std::back_inserter(numbers), [](double x) { return !std::isnan(x); });
  return quantile(Vector::Map(numbers.data(), std::ssize(numbers)), 0.5);
}

/// Fills in one column's inputs, and returns the lines that had no usable cell.
std::vector<int> encode(const Table& table, const Column& cells, const InputColumn& column,
                        Eigen::Ref<Matrix> inputs) {
  std::vector<int> gaps;
  for (Index row = 0; row < table.row_count(); ++row) {
    if (column.levels.empty()) {
      if (std::isnan(cells.values[row])) gaps.push_back(table.lines[row]);
      inputs(0, row) = std::isnan(cells.values[row]) ? column.fill : cells.values[row];
      continue;
    }
    // A short table may hold only those levels that look like numbers.
    const std::string cell = cells.text.empty() ? fmt::format("{}", cells.values[row]) : cells.text[row];
    const auto level = std::ranges::find(column.levels, cell);
    if (level == column.levels.end()) {
      gaps.push_back(table.lines[row]);
    } else if (level != column.levels.begin()) {
      inputs(level - column.levels.begin() - 1, row) = 1;
    }
  }
  return gaps;
}

void warn_of_far_rows(const Table& table, const TableModel& model, const Points& points,
                      std::vector<std::string>& warnings) {
  const std::vector<InputScale> scales = model.function.used_scales();
  std::vector<int> lines;
  for (Index row = 0; row < points.cols(); ++row) {
    const auto is_far = [&](const InputScale& scale) { return scale.is_far(points(scale.input, row)); };
    if (std::ranges::any_of(scales, is_far)) lines.push_back(table.lines[row]);
  }
  if (!lines.empty()) {
    warnings.push_back(
        fmt::format("{}: an input lies outside the range of the fit on {}, so the prediction there is "
                    "a guess.",
                    table.file, line_list(lines)));
  }
}

}  // namespace

std::vector<std::string> TableModel::input_names() const {
  std::vector<std::string> names;
  for (const InputColumn& column : columns) {
    for (Index k = 0; k < column.input_count(); ++k)
      names.push_back(column.levels.empty() ? column.name : column.name + "=" + column.levels[k + 1]);
  }
  return names;
}

std::vector<InputColumn> find_input_columns(const Table& table, const std::vector<std::size_t>& left_out,
                                            std::vector<std::string>& notes) {
  std::vector<InputColumn> columns;
  for (std::size_t k = 0; k < table.columns.size(); ++k) {
    const Column& column = table.columns[k];
    if (std::ranges::count(left_out, k) > 0) continue;
    if (std::ranges::count(table.columns, column.name, &Column::name) > 1)
      throw InputError("{}: two columns are named {}. Rename one.", table.file, quote(column.name));
    if (column.is_numeric()) {
      columns.push_back({column.name, {}, median_of(column)});
      if (column.is_time)
        notes.push_back(fmt::format("The times in {} count as seconds.", quote(column.name)));
    } else if (const auto levels = levels_of(column); !levels.empty()) {
      columns.push_back({column.name, levels});
      notes.push_back(
          fmt::format("The text column {} is a category with {} levels, each measured against {}.",
                      quote(column.name), levels.size(), quote(levels.front())));
    } else {
      notes.push_back(
          fmt::format("The column {} is left out: it holds neither numbers, dates such as 2024-03-01 "
                      "12:30:00, nor from 2 to {} categories.",
                      quote(column.name), most_levels));
    }
  }
  return columns;
}

std::vector<std::size_t> find_counters(const Table& table, const std::vector<std::size_t>& left_out) {
  static const std::regex name(
      R"((.*[ _.-])?(id|idx|index|no|nr|num|#)\.?|(row|line|rec|record|obs|observation|sample|seq|serial|case|entry|run|trial)s?[ _.-]?(id|no|num|number|names?)?|counter|number|i|unnamed: \d+)",
      std::regex::icase);
  std::vector<std::size_t> counters;
  for (std::size_t k = 0; k < table.columns.size(); ++k) {
    const Column& column = table.columns[k];
    const bool is_unnamed = table.has_header && column.name == "column1";
    const bool is_named_so = column.name.size() < 100 && std::regex_match(column.name, name);
    if (std::ranges::count(left_out, k) > 0 || column.is_time || !(is_unnamed || is_named_so)) continue;
    const auto values = column.values.array();
    if (!(values == values.round()).all()) continue;
    // Rows may have been pasted twice or filtered, but a "Reynolds no." seldom has the next whole number too.
    Eigen::ArrayXd sorted = values;
    std::ranges::sort(sorted);
    const Eigen::ArrayXd steps = sorted.tail(sorted.size() - 1) - sorted.head(sorted.size() - 1);
    const Index distinct = 1 + (steps > 0).count();
    const bool is_dense = 4 * (steps == 1).count() >= distinct;
    if (2 * distinct >= table.row_count() && (is_dense || lower_case(column.name).ends_with("id")))
      counters.push_back(k);
  }
  return counters;
}

Table read_rows(const std::filesystem::path& file, const TableModel& model,
                std::vector<std::string>& warnings) {
  Table table = read_table(file, TextCells::keep);
  ColumnList inputs;
  for (const InputColumn& column : model.columns)
    if (const auto found = table.find(column.name); found && varies(table.columns[*found]))
      inputs.push_back(*found);
  remove_placeholders(table, inputs, warnings);
  return table;
}

Points read_inputs(const Table& table, const TableModel& model, bool is_fitted,
                   std::vector<std::string>& warnings) {
  Points points = Points::Zero(std::ssize(model.input_names()), table.row_count());
  Index end = 0;
  for (const InputColumn& column : model.columns) {
    const Index begin = std::exchange(end, end + column.input_count());
    const auto is_here = [&](const InputScale& scale) { return scale.input >= begin && scale.input < end; };
    if (is_fitted && std::ranges::none_of(model.function.used_scales(), is_here)) continue;
    const Column& cells = table.columns[table.index_of(column.name)];
    if (column.levels.empty() && cells.is_text()) table.numbers(table.index_of(column.name));  // throws
    const std::vector<int> gaps = encode(table, cells, column, points.middleRows(begin, end - begin));
    if (gaps.empty()) continue;
    warnings.push_back(fmt::format("{}: {} has no {} on {}. {} stands in.", table.file, quote(column.name),
                                   column.levels.empty() ? "number" : "known level", line_list(gaps),
                                   column.levels.empty() ? fmt::format("The median, {:g},", column.fill)
                                                         : quote(column.levels.front())));
  }
  return points;
}

Jet predict_rows(const Table& table, const TableModel& model, std::vector<std::string>& warnings) {
  const Points points = read_inputs(table, model, true, warnings);
  warn_of_far_rows(table, model, points, warnings);
  return model.function.evaluate(points);
}

void write_predictions(const std::filesystem::path& file, const Table& table, const TableModel& model,
                       std::vector<std::string>& warnings) {
  const Jet jet = predict_rows(table, model, warnings);
  std::vector<CsvColumn> inputs, results{{"prediction", [&](Index row) { return jet.value[row]; }}};
  for (Index input = 0; const InputColumn& column : model.columns) {
    if (column.levels.empty())
      results.push_back({"d_" + column.name, [&jet, input](Index row) { return jet.gradient(input, row); }});
    input += column.input_count();
    const auto found = table.find(column.name);
    if (!found) continue;
    const Column* cells = &table.columns[*found];
    if (!cells->text.empty()) {
      inputs.push_back(
          {column.name, {}, [cells](Index row) -> std::string_view { return cells->text[row]; }});
    } else {
      inputs.push_back({column.name, [cells](Index row) { return cells->values[row]; }});
    }
  }
  for (CsvColumn& input : inputs)
    if (std::ranges::count(results, input.name, &CsvColumn::name) > 0) input.name.insert(0, "input_");
  inputs.insert(inputs.end(), results.begin(), results.end());
  write_csv(file, table.row_count(), inputs);
}

}  // namespace sourcefit
