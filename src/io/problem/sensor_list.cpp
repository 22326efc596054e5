#include "sensor_list.h"

#include <fmt/format.h>

#include <numeric>
#include <set>
#include <unordered_map>

#include "clock_steps.h"
#include "frames.h"
#include "sourcefit/base/error.h"
#include "sourcefit/base/parallel.h"
#include "sourcefit/base/text.h"

namespace sourcefit {
namespace {

/// The names that a heading may stand for, likeliest first: without its unit, as in "TC1 (°C)" and
/// "TC1_degC"; without PicoLog's statistic, as in "TC1 Ave. (C)"; and Keysight's label, as in "101 <TC1>
/// (C)".
std::array<std::string, 4> list_aliases(const std::string& heading) {
  const std::string lower = lower_case(heading);
  std::string_view name = trim(std::string_view(lower).substr(0, lower.find_first_of("([<")));
  if (const std::size_t end = name.find_last_of(" _/,"); end < name.size() && is_unit(name.substr(end + 1)))
    name = name.substr(0, name.find_last_not_of(" _/,", end) + 1);
  const auto strip_suffix = [&](std::initializer_list<std::string_view> suffixes) {
    const auto* suffix =
        std::ranges::find_if(suffixes, [&](std::string_view each) { return name.ends_with(each); });
    return std::string(suffix == suffixes.end() ? "" : name.substr(0, name.size() - suffix->size()));
  };
  const std::size_t open = lower.find('<'), close = lower.find('>');
  return {std::string(name),
          open < close && close < lower.size() ? lower.substr(open + 1, close - open - 1) : "",
          strip_suffix({" last"}), strip_suffix({" ave.", " ave", " avg", "_avg", " mean"})};
}

/// Finds the columns of sensors by their names.
class HeadingIndex {
 public:
  explicit HeadingIndex(const Table& table) : table_(table) {
    for (std::size_t column = 0; column < table.columns.size(); ++column) {
      for (std::size_t rank = 0; const std::string& alias : list_aliases(table.columns[column].name))
        columns_by_alias_[rank++].try_emplace(alias, column);
    }
  }

  std::optional<std::size_t> find_column(const std::string& name) const {
    if (const auto column = table_.find(name)) return column;
    for (const auto& columns : columns_by_alias_) {
      if (const auto found = columns.find(lower_case(name)); found != columns.end()) return found->second;
    }
    return std::nullopt;
  }

 private:
  const Table& table_;
  std::array<std::unordered_map<std::string, std::size_t>, 4> columns_by_alias_;
};

/// Text with digits in it is a number that could not be read, and deserves its own message.
bool has_readings(const Column& column) {
  return column.number_count > 0 || column.first_text.find_first_of("0123456789") != std::string::npos;
}

/// The listed sensors that have a column with readings, and those columns. The others are named in notes.
std::pair<std::vector<int>, ColumnList> match_columns(const Table& table, const Data& sensors,
                                                      const std::optional<Clock>& clock,
                                                      std::vector<std::string>& notes) {
  std::vector<int> matched;
  ColumnList columns;
  std::vector<std::string> unread, unplaced;
  std::vector<bool> is_taken(table.columns.size());
  if (clock) is_taken[clock->column] = true;
  const HeadingIndex headings(table);
  for (int sensor = 0; const std::string& name : sensors.labels) {
    const auto column = headings.find_column(name);
    if (column && is_taken[*column]) {
      throw InputError(
          "{}:{}: the column {} of {} is taken already, by the time or another sensor. Rename one.",
          sensors.file, sensors.lines[sensor], quote(table.columns[*column].name), table.file);
    }
    if (column) is_taken[*column] = true;
    if (column && has_readings(table.columns[*column])) {
      matched.push_back(sensor);
      columns.push_back(*column);
    } else {
      unread.push_back(name);
    }
    ++sensor;
  }
  if (matched.empty()) {
    throw InputError(
        "{}: no column has readings of a sensor in {}. The columns are {}, and the sensors {}. Give them "
        "the same names.",
        table.file, sensors.file, table.column_list(), quote_list(sensors.labels));
  }
  for (std::size_t column = 0; column < table.columns.size(); ++column)
    if (!is_taken[column] && varies(table.columns[column])) unplaced.push_back(table.columns[column].name);
  if (!unread.empty())
    notes.push_back(fmt::format("{}: has no readings of {}.", table.file, quote_list(unread)));
  if (!unplaced.empty())
    notes.push_back(fmt::format("{}: left out {}, which {} does not list.", table.file, quote_list(unplaced),
                                sensors.file));
  return {matched, columns};
}

/// The rows that have a time and a reading, in order of time. The lines of the others go to the measurements.
std::vector<int> rows_in_time(const Table& table, const ColumnList& columns, const Vector& times,
                              Data& measurements) {
  Eigen::Array<bool, Eigen::Dynamic, 1> is_read =
      Eigen::Array<bool, Eigen::Dynamic, 1>::Zero(table.row_count());
  for (const std::size_t column : columns) is_read = is_read || !table.numbers(column).array().isNaN();
  std::vector<int> rows;
  for (int row = 0; row < table.row_count(); ++row)
    is_read[row] && !std::isnan(times[row]) ? rows.push_back(row)
                                            : measurements.skipped_lines.push_back(table.lines[row]);
  if (rows.empty()) throw InputError("{}: no row has both a time and a reading.", table.file);
  std::ranges::stable_sort(rows, {}, [&](int row) { return times[row]; });
  return rows;
}

double mean_reading(const Vector& values, std::span<const int> rows) {
  double sum = 0, count = 0;
  for (const int row : rows) {
    if (std::isnan(values[row])) continue;
    sum += values[row];
    ++count;
  }
  return count > 0 ? sum / count : std::nan("");
}

}  // namespace

SensorList read_sensors(const MeasurementSettings& settings, const CoordinateSystem& system,
                        std::vector<std::string>& notes) {
  const Table table = read_table(settings.sensors.value(), TextCells::keep);
  notes.insert(notes.end(), table.notes.begin(), table.notes.end());
  const auto [axes, geographic] = find_coordinates(table, settings.coordinates, system);
  const auto names = table.find("name") ? table.find("name") : find_labels(table, axes, 1);
  if (!names) {
    throw InputError("{}: cannot tell which column names the sensors. The columns are {}. Head it \"name\".",
                     table.file, table.column_list());
  }
  if (settings.coordinates.empty()) refuse_spare_axes(table, axes, axes);
  Data sensors;
  sensors.file = table.file;
  sensors.lines = table.lines;
  sensors.positions.resize(std::ssize(axes), table.row_count());
  for (Index axis = 0; const std::size_t column : axes) {
    sensors.positions.row(axis++) = table.numbers(column);
    if (table.has_header) sensors.axis_names.push_back(table.columns[column].name);
  }
  if (settings.sigma) sensors.sigma.setConstant(table.row_count(), *settings.sigma);
  if (settings.sigma_column) sensors.sigma = table.numbers(table.index_of(*settings.sigma_column));
  std::set<std::string> seen;
  for (Index row = 0; row < table.row_count(); ++row) {
    const std::string& name = sensors.labels.emplace_back(trim(table.cell(*names, row)));
    const char* const fault = name.empty()                          ? "has no name"
                              : !seen.insert(name).second           ? "has the name of an earlier one"
                              : sensors.positions.col(row).hasNaN() ? "lacks a coordinate"
                              : sensors.sigma.size() > 0 && !(sensors.sigma[row] > 0)
                                  ? "needs a positive sigma"
                                  : nullptr;
    if (fault != nullptr)
      throw InputError("{}:{}: this sensor {}. Mend the row or remove it.", table.file, table.lines[row],
                       fault);
  }
  return {std::move(sensors), geographic};
}

ColumnList add_places(Table& table, const Data& sensors, const MeasurementSettings& settings,
                      std::vector<std::string>& notes) {
  const HeadingIndex headings(table);
  if (std::ranges::any_of(sensors.labels,
                          [&](const std::string& name) { return headings.find_column(name).has_value(); }))
    return {};
  const auto names = find_labels(table, {}, 1);
  if (!names) return {};
  std::unordered_map<std::string, Index> listed;
  for (Index sensor = 0; const std::string& name : sensors.labels) listed[lower_case(name)] = sensor++;
  const RowGroups groups = group_rows(table, {*names});
  std::vector<Index> sensor_of_group(groups.count(), -1);
  std::vector<std::string> unplaced;
  for (Index group = 0; group < groups.count(); ++group) {
    const std::string name(trim(table.cell(*names, groups.first_rows[group])));
    if (const auto found = listed.find(lower_case(name)); found != listed.end()) {
      sensor_of_group[group] = found->second;
    } else {
      unplaced.push_back(name);
    }
  }
  if (std::ssize(unplaced) == groups.count()) return {};
  if (!unplaced.empty())
    notes.push_back(fmt::format("{}: left out {}, which {} does not list.", table.file, quote_list(unplaced),
                                sensors.file));
  const auto append = [&](const std::string& name, const Vector& of_sensor) {
    Column& column = table.columns.emplace_back();
    column.name = name;
    column.values = Vector::NullaryExpr(table.row_count(), [&](Index row) {
      const Index sensor = sensor_of_group[groups.of_row[row]];
      return sensor < 0 ? std::nan("") : of_sensor[sensor];
    });
    column.number_count = column.values.array().isFinite().count();
    return table.columns.size() - 1;
  };
  ColumnList axes(sensors.positions.rows());
  for (Index axis = 0; axis < std::ssize(axes); ++axis) {
    axes[axis] = append(sensors.axis_names.empty() ? std::string(1, "xyz"[axis]) : sensors.axis_names[axis],
                        sensors.positions.row(axis));
  }
  if (settings.sigma_column) append(*settings.sigma_column, sensors.sigma);
  return axes;
}

Data gather_columns(Table& table, const Data& sensors, const std::optional<Clock>& clock,
                    std::vector<std::string>& notes) {
  const auto [matched, columns] = match_columns(table, sensors, clock, notes);
  remove_fault_words(table, columns, notes);
  remove_placeholders(table, columns, notes);
  if (clock) resolve_clock_steps(table, *clock, {}, columns, notes);
  Data measurements;
  measurements.file = table.file;
  measurements.axis_names = sensors.axis_names;
  measurements.positions = sensors.positions(Eigen::all, matched);
  if (sensors.sigma.size() > 0) measurements.sigma = sensors.sigma(matched);
  for (const int sensor : matched) {
    measurements.labels.push_back(sensors.labels[sensor]);
    measurements.lines.push_back(sensors.lines[sensor]);
  }

  const Vector times = clock ? table.columns[clock->column].values
                             : IndexVector::Map(table.lines.data(), table.row_count()).cast<double>().eval();
  const std::vector<int> rows = rows_in_time(table, columns, times, measurements);
  std::vector<std::span<const int>> frames;
  std::vector<int> firsts, repeats;
  for (const int& row : rows) {
    if (!firsts.empty() && times[row] == times[firsts.back()]) {
      frames.back() = {frames.back().data(), &row + 1};
      repeats.push_back(table.lines[row]);
    } else {
      frames.emplace_back(&row, 1);
      firsts.push_back(row);
      measurements.frame_names.push_back(clock ? time_name(table, {clock->column}, row)
                                               : fmt::format("line {}", table.lines[row]));
    }
  }
  std::ranges::sort(repeats);
  if (!repeats.empty())
    notes.push_back(
        fmt::format("{}: averaged {} with earlier rows of the same time.", table.file, line_list(repeats)));
  if (clock) measurements.times = times(firsts);
  measurements.values.resize(std::ssize(columns), std::ssize(frames));
  measurements.frame_lines.resize(std::ssize(columns), std::ssize(frames));
  parallel_blocks(std::ssize(frames), 4096, [&, &read = columns](Index begin, Index size) {
    for (Index frame = begin; frame < begin + size; ++frame) {
      measurements.frame_lines.col(frame).setConstant(table.lines[firsts[frame]]);
      for (Index sensor = 0; const std::size_t column : read)
        measurements.values(sensor++, frame) = mean_reading(table.columns[column].values, frames[frame]);
    }
  });
  return measurements;
}

}  // namespace sourcefit
