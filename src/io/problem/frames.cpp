#include "frames.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "columns.h"
#include "sourcefit/base/error.h"
#include "sourcefit/base/text.h"

namespace sourcefit {
namespace {

/// The readings of one survey, if no sensor is read twice. Fewer that share a time stamp are one walk.
constexpr Index survey_size = 30;

/// The first row of each time that some of the rows have: in order of time, or as written if that is text.
std::vector<int> first_rows_by_time(const Table& table, const std::vector<int>& rows,
                                    const RowGroups& moments, const ColumnList& times) {
  std::vector<int> firsts;
  std::vector<bool> is_seen(moments.count());
  for (const int row : rows) {
    if (!is_seen[moments.of_row[row]]) firsts.push_back(row);
    is_seen[moments.of_row[row]] = true;
  }
  // Several columns, such as an hour before a day, have no evident rank.
  if (const Column& column = table.columns[times.front()]; times.size() == 1 && !column.is_text())
    std::ranges::sort(firsts, {}, [&](int row) { return column.values[row]; });
  return firsts;
}

/// A sensor for each row: the same for the same place, but another for each repeat within one time.
RowGroups number_sensors(std::vector<int> rows, const RowGroups& places, const RowGroups& moments) {
  std::ranges::stable_sort(rows, {}, [&](int row) {
    return std::pair{places.of_row[row], moments.of_row[row]};
  });
  RowGroups sensors{std::vector<int>(places.of_row.size()), {}};
  for (int previous = -1, first_here = 0, repeat = 0; const int row : rows) {
    const bool same_place = previous >= 0 && places.of_row[previous] == places.of_row[row];
    if (!same_place) first_here = static_cast<int>(sensors.count());
    repeat = same_place && moments.of_row[previous] == moments.of_row[row] ? repeat + 1 : 0;
    if (first_here + repeat == sensors.count()) sensors.first_rows.push_back(row);
    sensors.of_row[row] = first_here + repeat;
    previous = row;
  }
  return sensors;
}

}  // namespace

std::string time_name(const Table& table, const ColumnList& times, int row) {
  std::vector<std::string> parts;
  for (const std::size_t column : times) {
    const Column& cells = table.columns[column];
    parts.push_back((cells.text.empty() ? cells.name + " = " : "") + table.cell(column, row));
  }
  return fmt::format("{}", fmt::join(parts, " "));
}

ColumnList times_of_frames(const Table& table, const ColumnList& axes, ColumnList times) {
  if (times.empty()) return {};
  const Index rows = table.row_count();
  const bool are_read_again = 4 * group_rows(table, axes).count() <= 3 * rows;
  const auto are_frames = [&](const ColumnList& columns) {
    return group_rows(table, columns).count() * (are_read_again ? fewest_readings : survey_size) <= rows;
  };
  if (are_frames(times)) return times;
  std::erase_if(times, [&](std::size_t column) { return !are_frames({column}); });
  return are_frames(times) ? times : ColumnList();
}

std::vector<int> gather_frames(const Table& table, const std::vector<int>& rows,
                               const ColumnList& sensor_columns, const ColumnList& times,
                               const ColumnList& values, Data& measurements) {
  const Column& time = table.columns[times.front()];
  const RowGroups moments = group_rows(table, times);
  const RowGroups sensors = number_sensors(rows, group_rows(table, sensor_columns), moments);
  const std::vector<int> firsts = first_rows_by_time(table, rows, moments, times);
  const Index frames = std::ssize(firsts) * std::ssize(values);
  if (sensors.count() * frames > table_cell_limit / 10) {
    throw InputError(
        "{}: {} makes {} frames of {} different sensors, and their product may be at most {}. Round the "
        "times or split the table; in a steady problem, measurements.time = \"none\" pools its rows.",
        table.file, quote(time.name), frames, sensors.count(), table_cell_limit / 10);
  }
  std::vector<Index> first_frame(moments.count());
  for (const int row : firsts) {
    first_frame[moments.of_row[row]] = std::ssize(measurements.frame_names);
    for (const std::size_t column : values) {
      measurements.frame_names.push_back((values.size() > 1 ? table.columns[column].name + ", " : "") +
                                         time_name(table, times, row));
    }
  }
  if (times.size() == 1 && values.size() == 1 && !time.is_text()) measurements.times = time.values(firsts);
  measurements.values.setConstant(sensors.count(), frames, std::nan(""));
  measurements.frame_lines.setZero(sensors.count(), frames);
  for (const int row : rows) {
    for (Index frame = first_frame[moments.of_row[row]]; const std::size_t column : values) {
      measurements.values(sensors.of_row[row], frame) = table.columns[column].values[row];
      measurements.frame_lines(sensors.of_row[row], frame++) = table.lines[row];
    }
  }
  return sensors.first_rows;
}

Vector times_in_names(const std::vector<std::string>& names) {
  constexpr std::string_view mark = " @ t=";
  Vector times(names.size());
  for (Index k = 0; const std::string& name : names) {
    const std::size_t at = name.find(mark);
    if (at == std::string::npos) return {};
    const auto read = std::from_chars(name.data() + at + mark.size(), name.data() + name.size(), times[k]);
    if (read.ec != std::errc() || (k > 0 && times[k] <= times[k - 1])) return {};
    ++k;
  }
  return times;
}

std::string common_quantity(const std::vector<std::string>& names) {
  const std::string quantity = quantity_of(names.front());
  return std::ranges::count(names, quantity, quantity_of) == std::ssize(names) ? quantity : "";
}

void drop_dead_frames(Data& measurements, std::vector<std::string>& notes) {
  std::vector<Index> live;
  std::vector<std::string> dead_names;
  for (Index frame = 0; frame < measurements.values.cols(); ++frame) {
    const bool is_live = measurements.values.col(frame).array().isFinite().count() >= fewest_readings;
    is_live ? live.push_back(frame) : dead_names.push_back(measurements.frame_names[frame]);
  }
  if (live.empty() || dead_names.empty()) return;
  notes.push_back(fmt::format("{}: skipped {}, as a frame needs at least {} readings.", measurements.file,
                              quote_list(dead_names), fewest_readings));
  keep_frames(measurements, live);
}

void keep_frames(Data& measurements, const std::vector<Index>& frames) {
  std::vector<std::string> names(frames.size());
  std::ranges::transform(frames, names.begin(), [&](Index frame) { return measurements.frame_names[frame]; });
  measurements.frame_names = std::move(names);
  measurements.values = measurements.values(Eigen::all, frames).eval();
  if (measurements.times.size() > 0) measurements.times = measurements.times(frames).eval();
  if (measurements.frame_lines.size() > 0)
    measurements.frame_lines = measurements.frame_lines(Eigen::all, frames).eval();
}

void pool_frames(Data& measurements) {
  const Index frames = measurements.values.cols();
  const std::vector<std::string> labels = measurements.labels;
  for (Index frame = 1; frame < frames; ++frame)
    measurements.labels.insert(measurements.labels.end(), labels.begin(), labels.end());
  measurements.positions = measurements.positions.replicate(1, frames).eval();
  measurements.sigma = measurements.sigma.replicate(frames, 1).eval();
  measurements.values = measurements.values.reshaped().eval();
  measurements.lines.assign(measurements.frame_lines.reshaped().begin(),
                            measurements.frame_lines.reshaped().end());
  measurements.frame_lines = {};
  measurements.frame_names = {"u"};
}

bool evolves_smoothly(const Data& measurements) {
  constexpr Index fewest_frames = 6;
  const Index frames = measurements.times.size();
  if (frames < fewest_frames) return false;
  // Von Neumann's ratio, which is 2 for unrelated frames.
  double steps = 0, spread = 0;
  for (const auto& series : measurements.values.rowwise()) {
    const auto sum = [](const auto& terms) { return terms.isNaN().select(0, terms).sum(); };
    const auto count = static_cast<double>(std::max<Index>(series.array().isFinite().count(), 1));
    steps += sum((series.tail(frames - 1) - series.head(frames - 1)).array().square());
    spread += sum((series.array() - sum(series.array()) / count).square());
  }
  return steps < 0.5 * spread;
}

}  // namespace sourcefit
