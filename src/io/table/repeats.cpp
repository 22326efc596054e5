#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "sourcefit/base/text.h"
#include "sourcefit/io/table/screening.h"

namespace sourcefit {
namespace {

/// The same for all NaNs, and for 0 and −0.
std::uint64_t bits_of(double value) {
  return std::isnan(value) ? 1 : std::bit_cast<std::uint64_t>(value + 0.0);
}

bool same_cell(const Column& column, Index one, Index other) {
  return column.is_text() && !column.text.empty()
             ? column.text[one] == column.text[other]
             : bits_of(column.values[one]) == bits_of(column.values[other]);
}

std::vector<std::uint32_t> hash_rows(const Table& table, const ColumnList& columns) {
  constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;  // Fibonacci hashing
  std::vector<std::uint32_t> hashes(table.row_count());
  for (const std::size_t index : columns) {
    const Column& column = table.columns[index];
    const bool is_text = column.is_text() && !column.text.empty();
    for (Index row = 0; row < table.row_count(); ++row) {
      const std::uint64_t cell =
          is_text ? std::hash<std::string>()(column.text[row]) : bits_of(column.values[row]);
      const std::uint64_t mixed = (cell ^ (cell >> 32U) ^ hashes[row]) * golden_ratio;
      hashes[row] = ((mixed ^ (mixed >> 32U)) * golden_ratio) >> 32U;
    }
  }
  return hashes;
}

/// How many readings would equal another under the same conditions by chance. Two that lie a gap apart, in a
/// column that is rounded to a step, stand for step/gap such coincidences.
double chance_copies(const Vector& values, const RowGroups& conditions, const RowGroups& distinct) {
  std::vector<std::pair<double, int>> readings;
  for (const int row : distinct.first_rows)
    if (!std::isnan(values[row])) readings.emplace_back(values[row], conditions.of_row[row]);
  std::ranges::sort(readings);
  std::vector<double> last(conditions.count(), -HUGE_VAL);
  double step = HUGE_VAL, below = -HUGE_VAL, closeness = 0;
  for (const auto& [value, condition] : readings) {
    if (value > below) step = std::min(step, value - below);
    if (value > last[condition]) closeness += 1 / (value - last[condition]);
    below = last[condition] = value;
  }
  return closeness > 0 ? step * closeness : 0;
}

}  // namespace

RowGroups group_rows(const Table& table, const ColumnList& columns) {
  const std::vector<std::uint32_t> hashes = hash_rows(table, columns);
  // Open addressing: a map of nodes would take ten times the memory, on up to a hundred million rows.
  std::vector<int> slots(std::bit_ceil(3 * hashes.size() / 2 + 1), -1);
  RowGroups groups{std::vector<int>(hashes.size()), {}};
  for (int row = 0; row < table.row_count(); ++row) {
    const auto agrees_with = [&](int other) {
      return hashes[other] == hashes[row] && std::ranges::all_of(columns, [&](std::size_t column) {
               return same_cell(table.columns[column], row, other);
             });
    };
    std::size_t slot = hashes[row] & (slots.size() - 1);
    while (slots[slot] >= 0 && !agrees_with(slots[slot])) slot = (slot + 1) & (slots.size() - 1);
    if (slots[slot] < 0) {
      slots[slot] = row;
      groups.of_row[row] = static_cast<int>(groups.count());
      groups.first_rows.push_back(row);
    }
    groups.of_row[row] = groups.of_row[slots[slot]];
  }
  return groups;
}

bool varies(const Column& column) {
  if (!column.is_text())
    return column.values.minCoeff<Eigen::PropagateNumbers>() <
           column.values.maxCoeff<Eigen::PropagateNumbers>();
  const auto first = std::ranges::find_if_not(column.text, &std::string::empty);
  return std::any_of(first, column.text.end(),
                     [&](const std::string& cell) { return !cell.empty() && cell != *first; });
}

std::vector<bool> find_copies(const Table& table, const ColumnList& conditions, const ColumnList& readings,
                              std::vector<std::string>& notes) {
  std::vector<bool> is_copy(table.row_count());
  const RowGroups alike = group_rows(table, conditions);
  if (alike.count() == table.row_count()) return is_copy;
  ColumnList both = conditions;
  both.insert(both.end(), readings.begin(), readings.end());
  const RowGroups distinct = group_rows(table, both);

  std::vector<int> lines;
  std::vector<bool> is_copied(distinct.count());
  for (int row = 0; row < table.row_count(); ++row) {
    const auto is_read = [&](std::size_t column) { return !std::isnan(table.columns[column].values[row]); };
    if (distinct.first_rows[distinct.of_row[row]] == row || std::ranges::none_of(readings, is_read)) continue;
    is_copy[row] = is_copied[distinct.of_row[row]] = true;
    lines.push_back(table.lines[row]);
  }
  if (lines.empty()) return is_copy;
  const double by_chance = chance_copies(table.columns[readings.front()].values, alike, distinct);
  if (static_cast<double>(std::count(is_copied.begin(), is_copied.end(), true)) <= 3 * by_chance)
    return std::vector<bool>(table.row_count());
  notes.push_back(fmt::format("{}: left out {}, as exact copies of earlier rows add nothing.", table.file,
                              line_list(lines)));
  return is_copy;
}

}  // namespace sourcefit
