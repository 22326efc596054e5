#include "measurements.h"

#include <algorithm>

#include "clock_steps.h"
#include "columns.h"
#include "frames.h"
#include "sensor_list.h"
#include "sourcefit/base/error.h"
#include "sourcefit/base/text.h"
#include "sourcefit/model/projection.h"

namespace sourcefit {
namespace {

/// What a table's columns are used for.
struct Roles {
  ColumnList axes, values, sigma, times, labels;
};

ColumnList joined(std::initializer_list<ColumnList> lists) {
  ColumnList all;
  for (const ColumnList& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

ColumnList taken_by(const Roles& roles) {
  return joined({roles.axes, roles.values, roles.sigma, roles.times, roles.labels});
}

std::vector<std::string> names_of(const Table& table, const ColumnList& columns) {
  std::vector<std::string> names;
  for (const std::size_t column : columns) names.push_back(table.columns[column].name);
  return names;
}

Roles assign_roles(const Table& table, const ColumnList& axes, const MeasurementSettings& settings,
                   const std::optional<Clock>& clock, std::vector<std::string>& notes) {
  Roles roles{axes, {}, {}, {}, {}};
  if (settings.sigma_column) roles.sigma = {table.index_of(*settings.sigma_column)};
  if (settings.time && settings.time != "none") roles.times = {table.index_of(*settings.time)};
  if (clock) roles.times = {clock->column};
  roles.values = find_values(table, settings.values, taken_by(roles));
  ColumnList all = taken_by(roles);
  std::ranges::sort(all);
  if (const auto twice = std::ranges::adjacent_find(all); twice != all.end()) {
    throw InputError("{}: column {} is used twice. Check measurements.coordinates, value, time and sigma.",
                     table.file, quote(table.columns[*twice].name));
  }
  if (settings.coordinates.empty()) refuse_spare_axes(table, axes, all);
  if (!table.has_header ||
      (all.size() < table.columns.size() && (settings.values.empty() || settings.coordinates.empty()))) {
    notes.push_back(fmt::format("{}: took the positions from {} and the readings from {}.", table.file,
                                quote_list(names_of(table, axes)),
                                quote_list(names_of(table, roles.values))));
  }
  return roles;
}

/// Which rows have a position, a sigma and a time if those are needed, and at least one reading.
std::vector<bool> complete_rows(const Table& table, const Roles& roles) {
  Eigen::Array<bool, Eigen::Dynamic, 1> complete =
      Eigen::Array<bool, Eigen::Dynamic, 1>::Zero(table.row_count());
  for (const std::size_t column : roles.values) complete = complete || !table.numbers(column).array().isNaN();
  for (const std::size_t column : joined({roles.axes, roles.sigma}))
    complete = complete && !table.numbers(column).array().isNaN();
  for (const std::size_t column : roles.times) {
    const Column& times = table.columns[column];
    if (!times.is_text()) complete = complete && !table.numbers(column).array().isNaN();
    for (Index row = 0; times.is_text() && row < table.row_count(); ++row)
      complete[row] &= !times.text[row].empty();
  }
  return {complete.begin(), complete.end()};
}

/// The rows to fit. The lines of those that lack something go to the measurements.
std::vector<int> usable_rows(const Table& table, const Roles& roles, Data& measurements,
                             std::vector<std::string>& notes) {
  const std::vector<bool> complete = complete_rows(table, roles);
  // Readings that agree are no copies if they were taken at different times, pooled or not.
  const ColumnList conditions = joined({roles.axes, roles.times, find_times(table, taken_by(roles))});
  const std::vector<bool> is_copy = find_copies(table, conditions, roles.values, notes);
  std::vector<int> rows;
  rows.reserve(table.row_count());
  for (int row = 0; row < table.row_count(); ++row) {
    if (is_copy[row]) continue;
    complete[row] ? rows.push_back(row) : measurements.skipped_lines.push_back(table.lines[row]);
  }
  if (rows.empty())
    throw InputError("{}: no row has both a position and a reading in {}.", table.file,
                     quote_list(names_of(table, roles.values)));
  return rows;
}

/// Copies the given rows of a column into a row or a column of a matrix, and frees it.
template <typename Target>
void take_column(Table& table, std::size_t column, const std::vector<int>& rows, Target target) {
  const Vector values = std::move(table.columns[column].values);
  for (Index k = 0; k < std::ssize(rows); ++k) target[k] = values[rows[k]];
}

/// Takes all but the readings from one row for each sensor.
void take_sensors(Table& table, const Roles& roles, const std::vector<int>& rows, Data& measurements) {
  measurements.axis_names = table.has_header ? names_of(table, roles.axes) : std::vector<std::string>();
  measurements.lines.reserve(rows.size());
  for (const int row : rows) measurements.lines.push_back(table.lines[row]);
  for (const std::size_t column : roles.labels) {
    measurements.labels.reserve(rows.size());
    for (const int row : rows) measurements.labels.push_back(table.cell(column, row));
  }
  measurements.positions.resize(std::ssize(roles.axes), std::ssize(rows));
  for (Index k = 0; k < std::ssize(roles.axes); ++k)
    take_column(table, roles.axes[k], rows, measurements.positions.row(k));
  for (const std::size_t column : roles.sigma) {
    measurements.sigma.resize(std::ssize(rows));
    take_column(table, column, rows, measurements.sigma.col(0));
    if (Index row = 0; measurements.sigma.minCoeff(&row) <= 0) {
      throw InputError("{}:{}: sigma is {}, and must be positive.", table.file, measurements.lines[row],
                       measurements.sigma[row]);
    }
  }
}

void note_unused(const Table& table, const Roles& roles, std::vector<std::string>& notes) {
  const ColumnList taken = taken_by(roles);
  ColumnList unused;
  for (std::size_t column = 0; column < table.columns.size(); ++column)
    if (std::ranges::count(taken, column) == 0 && varies(table.columns[column])) unused.push_back(column);
  if (unused.empty()) return;
  notes.push_back(
      fmt::format("{}: the fit takes no account of these columns, which vary: {}. For a frame at each value "
                  "of one, name it in "
                  "measurements.time.",
                  table.file, quote_list(names_of(table, unused))));
}

/// The names of the sensors, in a column of their own. Positions are counted only if there may be one.
ColumnList label_columns(const Table& table, const Roles& roles) {
  if (taken_by(roles).size() == table.columns.size()) return {};
  const auto column = find_labels(table, taken_by(roles), group_rows(table, roles.axes).count());
  return column ? ColumnList{*column} : ColumnList();
}

/// A transient's readings are held as places × times, which a moving probe would leave almost empty.
void check_transient(const Table& table, const Roles& roles) {
  constexpr Index most_places = 2000;
  if (roles.times.empty()) return;
  if (roles.values.size() > 1) {
    throw InputError(
        "{}: a transient takes one column of readings, and measurements.value names {}. If each is a "
        "sensor, give their places in measurements.sensors instead.",
        table.file, roles.values.size());
  }
  const Index places = group_rows(table, roles.axes).count();
  if (places <= most_places) return;
  if (const Index times = group_rows(table, roles.times).count(); places * times > 2 * table.row_count()) {
    throw InputError(
        "{}: the {} rows have {} different places and {} times. A transient may have at most {} places, "
        "unless most are read at every time. Round the coordinates, or thin the table.",
        table.file, table.row_count(), places, times, most_places);
  }
}

/// A sensor of a transient has one sigma: the root mean square of those of its readings.
void pool_sigmas(Table& table, const Roles& roles, const std::vector<int>& rows,
                 std::vector<std::string>& notes) {
  Column& sigma = table.columns[roles.sigma.front()];
  const RowGroups places = group_rows(table, roles.axes);
  Eigen::Array2Xd sums = Eigen::Array2Xd::Zero(2, places.count());
  bool differ = false;
  for (const int row : rows) {
    if (sigma.values[row] <= 0) return;  // to be refused by its line
    sums.col(places.of_row[row]) += Eigen::Array2d(sigma.values[row] * sigma.values[row], 1);
    differ = differ || sigma.values[row] != sigma.values[places.first_rows[places.of_row[row]]];
  }
  if (!differ) return;
  for (const int row : rows)
    sigma.values[row] = std::sqrt(sums(0, places.of_row[row]) / sums(1, places.of_row[row]));
  notes.push_back(fmt::format("{}: {} varies with time, and each sensor takes its root mean square.",
                              table.file, quote(sigma.name)));
}

/// `clock` is the column of a transient's times.
Data take_measurements(Table& table, const ColumnList& axes, const Problem& problem,
                       const std::optional<Clock>& clock, std::vector<std::string>& notes) {
  const MeasurementSettings& settings = problem.measurements;
  Roles roles = assign_roles(table, axes, settings, clock, notes);
  if (problem.capacity) check_transient(table, roles);
  ColumnList screened = joined({roles.values, roles.sigma});
  std::ranges::copy_if(axes, std::back_inserter(screened),
                       [&](auto axis) { return varies(table.columns[axis]); });
  remove_fault_words(table, roles.values, notes);
  remove_placeholders(table, screened, notes);
  if (!settings.time && !problem.capacity)
    roles.times = times_of_frames(table, axes, find_times(table, taken_by(roles)));
  roles.labels = label_columns(table, roles);
  if (clock) resolve_clock_steps(table, *clock, joined({roles.axes, roles.labels}), roles.values, notes);
  note_unused(table, roles, notes);

  Data measurements;
  measurements.file = table.file;
  measurements.value_name = table.has_header ? common_quantity(names_of(table, roles.values)) : "";
  std::vector<int> rows = usable_rows(table, roles, measurements, notes);
  if (problem.capacity && !roles.sigma.empty()) pool_sigmas(table, roles, rows, notes);
  if (roles.times.empty()) {
    measurements.frame_names = names_of(table, roles.values);
    measurements.times = times_in_names(measurements.frame_names);
    measurements.values.resize(std::ssize(rows), std::ssize(roles.values));
    for (Index k = 0; k < std::ssize(roles.values); ++k)
      take_column(table, roles.values[k], rows, measurements.values.col(k));
  } else {
    rows = gather_frames(table, rows, joined({roles.axes, roles.sigma}), roles.times, roles.values,
                         measurements);
  }
  if (!roles.times.empty() && !problem.capacity) {
    notes.push_back(
        fmt::format("{}: each value of {} is a frame. To pool them, set measurements.time to \"none\".",
                    table.file, quote_list(names_of(table, roles.times))));
  }
  take_sensors(table, roles, rows, measurements);
  if (settings.sigma) measurements.sigma.setConstant(std::ssize(rows), *settings.sigma);
  return measurements;
}

/// The readings of a table of any shape, and whether their positions are longitude and latitude.
std::pair<Data, bool> gather_readings(Table& table, const Problem& problem, const CoordinateSystem& system,
                                      const std::optional<Clock>& clock, std::vector<std::string>& notes) {
  const MeasurementSettings& settings = problem.measurements;
  if (!settings.sensors) {
    const auto [axes, geographic] = find_coordinates(table, settings.coordinates, system);
    return {take_measurements(table, axes, problem, clock, notes), geographic};
  }
  const auto [sensors, geographic] = read_sensors(settings, system, notes);
  if (const ColumnList axes = add_places(table, sensors, settings, notes); !axes.empty())
    return {take_measurements(table, axes, problem, clock, notes), geographic};
  if (!settings.values.empty()) {
    throw InputError(
        "{}: {} says which columns hold readings, so measurements.value has no use. Remove it, and list only "
        "the "
        "sensors to fit.",
        problem.name, sensors.file);
  }
  Data measurements =
      gather_columns(table, sensors, problem.capacity ? clock : find_clock(table, problem, notes), notes);
  if (settings.time == "none") pool_frames(measurements);
  return {std::move(measurements), geographic};
}

}  // namespace

Data load_measurements(Table table, const Problem& problem, const CoordinateSystem& system,
                       std::vector<std::string>& notes) {
  notes.insert(notes.end(), table.notes.begin(), table.notes.end());
  const auto clock = problem.capacity ? find_clock(table, problem, notes) : std::nullopt;
  auto [measurements, geographic] = gather_readings(table, problem, system, clock, notes);
  if (problem.capacity && measurements.times.size() == 0) {
    throw InputError(
        "{}: equation.capacity makes the problem transient, and no column tells the time. The columns "
        "are {}. Name it with measurements.time.",
        table.file, table.column_list());
  }
  if (problem.capacity) {
    start_clock(measurements, clock.value_or(Clock()), problem, notes);
  } else {
    drop_dead_frames(measurements, notes);
    if (evolves_smoothly(measurements)) {
      notes.push_back(fmt::format(
          "{}: the readings change gradually, as in a warm-up, but each frame is fitted as a steady state. "
          "What is "
          "being stored or released is then missing from f. Set equation.capacity to fit one transient.",
          table.file));
    }
  }
  if (geographic && problem.domain.mesh) {
    notes.emplace_back("Longitude and latitude are taken as the mesh's x and y, with no projection.");
  } else if (geographic) {
    const Eigen::Vector2d centre = map_centre(measurements.positions);
    measurements.positions = to_metres(measurements.positions, centre, measurements.file);
    measurements.map_centre = centre;
    notes.push_back(fmt::format(
        "Longitude and latitude are projected to metres east and north of ({}, {}), with equal areas.",
        centre[0], centre[1]));
  }
  return std::move(measurements);
}

}  // namespace sourcefit
