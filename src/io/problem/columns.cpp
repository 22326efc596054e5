#include "columns.h"

#include <fnmatch.h>

#include <algorithm>

#include "sourcefit/base/error.h"
#include "sourcefit/base/text.h"
#include "sourcefit/model/data.h"

namespace sourcefit {
namespace {

using Words = std::vector<std::string>;
using Columns = ColumnList;

const std::array<Words, 3> axis_words{{{"x", "easting", "east", "xcoord", "xpos", "posx", "x1"},
                                       {"y", "northing", "north", "ycoord", "ypos", "posy", "x2"},
                                       {"z", "zcoord", "zpos", "posz", "x3"}}};
const Words longitude_words{"lon", "long", "lng", "longitude"};
const Words latitude_words{"lat", "latitude"};
const Words height_words{"z", "depth", "height", "elevation", "altitude"};
const Words radius_words{"r", "radius"};
const Words line_words{"position", "distance", "depth"};
const Words value_words{"u", "value", "reading", "measured", "measurement"};
/// Columns that accompany readings without being any.
const Words label_words{"id",     "index",   "no",    "nr",          "number",    "row",  "line",
                        "sensor", "station", "well",  "time",        "timestamp", "date", "sigma",
                        "std",    "sd",      "error", "uncertainty", "flag",      "z"};
const Words device_words{"sensor", "station", "well"};
const Words name_words{"sensor", "station", "well", "probe", "channel", "site", "label", "name", "tag", "id"};
const Words date_words{"date", "datetime", "day", "datum", "fecha"};
const Words time_words{"time", "timestamp", "datetime", "date", "frame", "step", "timestep", "day", "hour"};

/// "X_pos (m)" has the words x, pos and m.
Words words_of(const std::string& name) {
  Words words{""};
  for (const char c : lower_case(name)) {
    if (std::isalnum(static_cast<unsigned char>(c)) != 0) {
      words.back() += c;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  std::erase(words, "");
  return words;
}

bool is_among(const auto& item, const auto& items) { return std::ranges::find(items, item) != items.end(); }

/// The columns named by one of the words alone; failing that, by one first; failing that, by one last.
Columns columns_called(const Table& table, const Words& wanted) {
  std::array<Columns, 3> ranked;
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    const Words words = words_of(table.columns[column].name);
    if (words.empty()) continue;
    if (is_among(words.front(), wanted)) ranked[words.size() == 1 ? 0 : 1].push_back(column);
    if (is_among(words.back(), wanted)) ranked[2].push_back(column);
  }
  return !ranked[0].empty() ? ranked[0] : !ranked[1].empty() ? ranked[1] : ranked[2];
}

Columns numeric_columns(const Table& table, const Columns& taken = {}) {
  Columns columns;
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    const Column& cells = table.columns[column];
    if (cells.is_numeric() && !cells.is_time && !is_among(column, taken)) columns.push_back(column);
  }
  return columns;
}

/// As are "sensor_id" and "time (s)", but not "sensor_value".
bool is_label(const Table& table, std::size_t column) {
  const Words words = words_of(table.columns[column].name);
  if (table.has_header && table.columns[column].name == "column1") return true;  // unnamed row numbers
  return !words.empty() && (is_among(words.back(), label_words) ||
                            (is_among(words.front(), label_words) && !is_among(words.front(), device_words)));
}

/// Whether a name is one word and at most a short unit, as in "u (kPa)".
bool is_bare(const std::string& name) {
  const Words words = words_of(name);
  return words.size() == 1 || (words.size() == 2 && words.back().size() <= 3);
}

/// A small t, with or without a unit. A capital is a temperature.
bool is_named_t(const std::string& name) {
  return name.starts_with('t') && is_bare(name) && words_of(name).front() == "t";
}

bool is_time(const Column& column) { return column.is_time || is_time_heading(column.name); }

/// Whether the columns are one quantity in several cases, as COMSOL names them: "T (K) @ t=30".
bool are_cases(const Table& table, const Columns& columns) {
  const auto quantity = [&](std::size_t column) { return quantity_of(table.columns[column].name); };
  return !columns.empty() && std::ranges::all_of(columns, [&](std::size_t column) {
    return quantity(column) == quantity(columns.front()) && quantity(column) != table.columns[column].name;
  });
}

InputError unknown_coordinates(const Table& table) {
  return InputError(
      "{}: cannot tell which columns hold the coordinates. The columns are {}. Head them x, y and z, or set "
      "measurements.coordinates. {}",
      table.file, table.column_list(),
      columns_called(table, radius_words).empty()
          ? "If each column is a sensor, give their positions in measurements.sensors."
          : "If r is the radius of a body of revolution, set domain.axisymmetric = true.");
}

Columns axes_by_name(const Table& table, const CoordinateSystem& system) {
  const std::optional<int> dimension = system.dimension;
  Columns axes;
  if (system.axisymmetric && columns_called(table, axis_words[0]).empty()) {
    axes = columns_called(table, radius_words);
    if (axes.size() != 1) throw unknown_coordinates(table);
    for (const int axis : {2, 1}) {
      if (axes.size() == 1 && dimension != 1)
        std::ranges::copy(columns_called(table, axis_words[axis]), std::back_inserter(axes));
    }
    return axes;
  }
  for (int axis = 0; axis < dimension.value_or(3); ++axis) {
    Columns found = columns_called(table, axis_words[axis]);
    if (found.empty() && axis == 0 && dimension.value_or(1) == 1) found = columns_called(table, line_words);
    if (found.size() > 1 || (found.size() == 1 && is_among(found.front(), axes)))
      throw unknown_coordinates(table);
    if (found.empty()) break;
    axes.push_back(found.front());
  }
  // In a table of x and y, or of x, y and z, the last holds the readings.
  if (!dimension && axes.size() > 1 && axes.size() == table.columns.size()) axes.pop_back();
  return axes;
}

}  // namespace

CoordinateColumns find_coordinates(const Table& table, const std::vector<std::string>& names,
                                   const CoordinateSystem& system) {
  const std::optional<int> dimension = system.dimension;
  const Columns longitude = columns_called(table, longitude_words);
  const Columns latitude = columns_called(table, latitude_words);
  Columns axes;
  if (!names.empty()) {
    for (const std::string& name : names) axes.push_back(table.index_of(name));
    if (std::ssize(axes) != dimension.value_or(std::min<int>(static_cast<int>(axes.size()), 3))) {
      throw InputError("{}: measurements.coordinates names {} columns, and the domain has {} dimensions.",
                       table.file, axes.size(), dimension.value_or(3));
    }
  } else if (table.has_header) {
    axes = axes_by_name(table, system);
    if (axes.size() < 2 && longitude.size() == 1 && latitude.size() == 1)
      axes = {longitude.front(), latitude.front()};
    if (dimension == 3 && axes.size() == 2 && is_among(axes[0], longitude))
      std::ranges::copy(columns_called(table, height_words), std::back_inserter(axes));
  } else {
    axes = numeric_columns(table);
    axes.resize(std::min<std::size_t>(axes.size(),
                                      dimension.value_or(std::max(1, static_cast<int>(axes.size()) - 1))));
  }
  if (axes.empty() || axes.size() > 3 || (dimension && std::ssize(axes) != *dimension))
    throw unknown_coordinates(table);

  if (axes.size() >= 2 && is_among(axes[0], latitude) && is_among(axes[1], longitude))
    std::swap(axes[0], axes[1]);
  return {axes, axes.size() >= 2 && is_among(axes[0], longitude) && is_among(axes[1], latitude)};
}

Columns find_values(const Table& table, const std::vector<std::string>& patterns, const Columns& taken) {
  Columns found;
  for (const std::string& pattern : patterns) {
    const std::size_t before = found.size();
    for (std::size_t column = 0; column < table.columns.size() && pattern.find('*') != std::string::npos;
         ++column) {
      const bool matches = fnmatch(pattern.c_str(), table.columns[column].name.c_str(), FNM_CASEFOLD) == 0;
      if (matches && !is_among(column, taken)) found.push_back(column);
    }
    if (found.size() == before) found.push_back(table.index_of(pattern));
  }
  if (!patterns.empty()) return found;

  found = columns_called(table, value_words);
  std::erase_if(found, [&](std::size_t column) {
    return is_among(column, taken) || is_label(table, column) || !is_bare(table.columns[column].name);
  });
  if (found.size() != 1) {
    found = numeric_columns(table, taken);
    std::erase_if(found, [&](std::size_t column) { return is_label(table, column); });
  }
  if (found.size() > 1) {
    std::erase_if(found, [&](std::size_t column) {
      return is_time(table.columns[column]) &&
             fewest_readings * group_rows(table, {column}).count() <= table.row_count();
    });
  }
  if (are_cases(table, found)) return found;
  if (found.empty() && table.columns.size() == taken.size() + 1) {
    // The one column that is left, if it is a height or holds text that deserves its own message.
    for (std::size_t column = 0; column < table.columns.size(); ++column) {
      const bool is_height = is_among(column, columns_called(table, axis_words[2]));
      if (!is_among(column, taken) && (is_height || !table.columns[column].is_numeric()))
        found.push_back(column);
    }
  }
  if (found.size() != 1) {
    throw InputError(
        "{}: cannot tell which column holds the readings. The columns are {}. Name it with "
        "measurements.value, as in --set measurements.value=NAME.",
        table.file, table.column_list());
  }
  return found;
}

std::string quantity_of(const std::string& name) { return name.substr(0, name.find(" @ ")); }

bool is_time_heading(const std::string& name) {
  const Words words = words_of(name);
  return is_named_t(name) ||
         (!words.empty() && (is_among(words.front(), time_words) || is_among(words.back(), time_words)));
}

bool is_date_heading(const std::string& name) {
  return std::ranges::any_of(words_of(name),
                             [](const std::string& word) { return is_among(word, date_words); });
}

Columns find_times(const Table& table, const Columns& taken) {
  Columns found;
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    if (!is_among(column, taken) && is_time(table.columns[column]) && varies(table.columns[column]))
      found.push_back(column);
  }
  return found;
}

std::optional<std::size_t> find_labels(const Table& table, const Columns& taken, Index sensors) {
  Columns candidates = columns_called(table, name_words);
  // "well_depth" is no name, but "well_no" is.
  std::erase_if(candidates, [&](std::size_t column) {
    const Column& cells = table.columns[column];
    return !cells.is_text() && !is_label(table, column) && words_of(cells.name).size() > 1;
  });
  for (std::size_t column = 0; column < table.columns.size(); ++column)
    if (table.columns[column].is_text()) candidates.push_back(column);
  const auto found = std::ranges::find_if(candidates, [&](std::size_t column) {
    return !is_among(column, taken) && !is_time(table.columns[column]) &&
           2 * group_rows(table, {column}).count() > sensors;
  });
  return found == candidates.end() ? std::nullopt : std::optional(*found);
}

void refuse_spare_axes(const Table& table, const Columns& axes, const Columns& taken) {
  const auto extent = [&](std::size_t column) {
    const Vector& values = table.columns[column].values;
    return values.maxCoeff<Eigen::PropagateNumbers>() - values.minCoeff<Eigen::PropagateNumbers>();
  };
  double size = 0;
  for (const std::size_t axis : axes) size = std::max(size, extent(axis));
  const Words like_x = words_of(table.columns[axes.front()].name);
  for (std::size_t axis = axes.size(); axis < 3; ++axis) {
    for (const std::size_t column : columns_called(table, axis_words[axis])) {
      Words words = words_of(table.columns[column].name);
      const bool is_bare_axis =
          is_bare(table.columns[column].name) && is_among(words.front(), axis_words[axis]);
      std::ranges::replace(words, axis_words[axis].front(), axis_words[0].front());
      if (is_among(column, taken) || !(is_bare_axis || words == like_x) || !(extent(column) > 1e-3 * size))
        continue;
      throw InputError(
          "{}: the coordinate {} varies, but the domain is {}D. Give a domain that has this axis; a mesh may "
          "lack its surface or volume if only its edges were saved. To ignore the column, name the others in "
          "measurements.coordinates.",
          table.file, quote(table.columns[column].name), axes.size());
    }
  }
}

}  // namespace sourcefit
