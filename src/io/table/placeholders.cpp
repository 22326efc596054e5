#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "sourcefit/base/text.h"
#include "sourcefit/io/table/screening.h"

namespace sourcefit {
namespace {

/// So many different values show that a column measures something, and is no list of settings.
constexpr std::size_t many_levels = 20;

/// From here on, any number stands for an overflow.
constexpr double overflow = 1e30;

/// Whether loggers, converters or file formats are known to write this number for "no reading".
bool is_customary(double value) {
  // In single precision, so that −999.900024 is −999.9. A positive 99 is too common as a real value.
  static const std::set<float> codes{-99,      -99.9F,   -99.99F,   -999,     -999.9F,  -999.99F, -999.999F,
                                     -9999,    -9999.9F, -9999.99F, -99999,   -999999,  -9999999, 999,
                                     999.9F,   999.99F,  9999,      9999.9F,  9999.99F, 99999,    999999,
                                     9999999,  -127,     -888,      -8888,    -7777,    -7999,    -6999,
                                     -999.25F, -327.68F, 327.67F,   -3276.8F, 3276.7F,  -32768,   -32767,
                                     32767,    65535,    -0x1p31F,  0x1p31F,  0x1p32F,  -1e20F,   1e20F};
  return std::abs(value) >= overflow || (std::abs(value) >= 99 && codes.contains(static_cast<float>(value)));
}

/// How often the next lower and the next higher value occur, together.
Index neighbour_count(const Vector& values, double value) {
  const double below = (values.array() < value).select(values, -HUGE_VAL).maxCoeff();
  const double above = (values.array() > value).select(values, HUGE_VAL).minCoeff();
  return (values.array() == below || values.array() == above).count();
}

/// The values of a column but for some suspects.
struct Rest {
  double least = HUGE_VAL;
  double most = -HUGE_VAL;
  std::set<double> levels;  ///< up to many_levels of them

  void add(double value) {
    if (std::isnan(value)) return;
    least = std::min(least, value);
    most = std::max(most, value);
    if (levels.size() < many_levels) levels.insert(value);
  }

  bool is_continuous() const { return levels.size() == many_levels; }

  /// How far a value lies outside the range, in ranges.
  double remoteness(double value) const {
    return std::max(least - value, value - most) / (most > least ? most - least : std::abs(most));
  }
};

/// The customary codes that lie apart from the other values, or that recur where those do not.
std::set<double> customary_codes(const Vector& values) {
  std::map<double, Index> counts;
  Rest rest;
  for (const double value : values) is_customary(value) ? void(++counts[value]) : rest.add(value);
  if (counts.size() >= many_levels) return {};  // the values are just very large
  std::set<double> codes;
  for (const auto& [code, count] : counts) {
    const bool lies_apart = rest.remoteness(code) > (rest.is_continuous() ? 0.25 : 10);
    // Only below zero, since a price of 999 is a spike too.
    const bool is_spike = code < 0 && rest.is_continuous() && count >= 4 * neighbour_count(values, code);
    if (rest.levels.empty() ? code < 0 && counts.size() == 1 : lies_apart || is_spike) codes.insert(code);
  }
  return codes;
}

/// An extreme that recurs exactly, and dwarfs readings that otherwise never agree.
std::set<double> other_codes(const Vector& values) {
  std::set<double> codes;
  for (const double extreme :
       {values.minCoeff<Eigen::PropagateNumbers>(), values.maxCoeff<Eigen::PropagateNumbers>()}) {
    if ((values.array() == extreme).count() < 3) continue;
    Rest rest;
    for (const double value : values)
      if (value != extreme) rest.add(value);
    // A zero among large values is as often a machine that is off.
    if (rest.is_continuous() && rest.remoteness(extreme) > 10 && extreme != 0) codes.insert(extreme);
  }
  return codes;
}

}  // namespace

void remove_placeholders(Table& table, const ColumnList& columns, std::vector<std::string>& notes) {
  struct Found {
    std::vector<std::string> columns;
    std::vector<int> lines;
  };
  std::map<double, Found> found;
  for (const std::size_t index : columns) {
    Column& column = table.columns[index];
    if (!column.is_numeric() || column.is_time) continue;
    for (const auto find_codes : {customary_codes, other_codes}) {
      for (const double code : find_codes(column.values)) {
        Found& places = found[code];
        places.columns.push_back(column.name);
        for (Index row = 0; row < table.row_count(); ++row) {
          if (column.values[row] != code) continue;
          column.values[row] = std::nan("");
          --column.number_count;
          places.lines.push_back(table.lines[row]);
        }
      }
    }
  }
  for (auto& [code, places] : found) {
    std::ranges::sort(places.lines);
    places.lines.erase(std::unique(places.lines.begin(), places.lines.end()), places.lines.end());
    notes.push_back(fmt::format("{}: {} in {} is taken for an error code and left out, on {}.", table.file,
                                code, quote_list(places.columns), line_list(places.lines)));
  }
}

void remove_fault_words(Table& table, const ColumnList& columns, std::vector<std::string>& notes) {
  for (const std::size_t index : columns) {
    Column& column = table.columns[index];
    if (column.fault_lines.empty() || column.text_count > std::ssize(column.fault_lines)) continue;
    notes.push_back(fmt::format("{}: {} in {} is taken for a sensor fault and left out, on {}.", table.file,
                                quote(column.first_text), quote(column.name), line_list(column.fault_lines)));
    column.text_count = 0;
    column.fault_lines.clear();
    column.text.clear();
  }
}

}  // namespace sourcefit
