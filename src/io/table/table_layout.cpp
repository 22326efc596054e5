#include "table_layout.h"

#include <map>
#include <regex>

#include "dialect.h"
#include "sourcefit/base/error.h"
#include "sourcefit/base/text.h"

namespace sourcefit {
namespace {

using Kind = Cell::Kind;
using Columns = std::vector<std::size_t>;

Columns find_numeric_columns(const TextSample& sample) {
  Columns columns;
  for (std::size_t column = 0; column < sample.width; ++column) {
    std::map<Kind, int> counts;
    for (const Record& record : sample.records) {
      if (sample.is_data_row(record)) ++counts[record.kinds[column]];
    }
    if (counts[Kind::number] > 0 && counts[Kind::number] >= counts[Kind::text]) columns.push_back(column);
  }
  return columns;
}

std::size_t count_distinct_names(const Record& record, const Columns& numeric) {
  const auto names = record.select_cells(numeric, Kind::text);
  return std::set(names.begin(), names.end()).size();
}

bool is_units_row(const std::vector<std::string_view>& names) {
  const auto is_quantity = [](std::string_view name) {
    return name.size() == 1 && std::string_view("xyzrtu").find(name[0]) != std::string_view::npos;
  };
  return 2 * std::ranges::count_if(names, is_unit) >= std::ssize(names) &&
         std::ranges::none_of(names, is_quantity);
}

/// Whether a record below the header is a row with a damaged number, such as "about 0.5", in each numeric
/// column that holds text. It is then refused by its line, and is neither a header nor a row of units.
bool is_damaged_row(const Record& record, const Record* header, const Columns& numeric) {
  static const std::regex decimal_number("[0-9][.,][0-9]|\uFF0E");  // or the point of full-width digits
  const auto texts = record.select_cells(numeric, Kind::text);
  return header != nullptr && header->cells.size() == record.cells.size() && !texts.empty() &&
         std::ranges::all_of(texts, [](std::string_view text) {
           return text.size() < 100 && std::regex_search(text.begin(), text.end(), decimal_number);
         });
}

/// Of the records above a line, the last of those that name the most numeric columns. Units name nothing,
/// unless nothing else does.
const Record* find_header(const std::vector<Record>& records, int above, const Columns& numeric) {
  const Record* header = nullptr;
  std::size_t max_distinct = 1;
  for (const Record& record : records) {
    const auto names = record.select_cells(numeric, Kind::text);
    const std::size_t distinct = count_distinct_names(record, numeric);
    const std::size_t filled = record.select_cells(numeric, Kind::number).size() + names.size();
    const bool spans_table = 2 * filled >= numeric.size() && (filled > 1 || numeric.size() == 1);
    const bool is_below_header = header != nullptr && distinct == max_distinct &&
                                 (is_units_row(names) || is_damaged_row(record, header, numeric));
    if (record.line < above && spans_table && distinct >= max_distinct && !is_below_header)
      std::tie(header, max_distinct) = std::pair{&record, distinct};
  }
  return header;
}

/// The line of the first row of numbers. A logger's settings may look like rows, so those above a header that
/// has more rows below it do not count, unless that header is a repeat.
int find_first_row(const TextSample& sample, const Columns& numeric) {
  const auto is_clean = [&](const Record& record) {
    return record.select_cells(numeric, Kind::text).empty() &&
           record.select_cells(numeric, Kind::number).size() +
                   record.select_cells(numeric, Kind::fault).size() >
               numeric.size() / 2 &&
           record.count(Kind::number) > 0;
  };
  const std::vector<Record>& records = sample.records;
  auto first = std::ranges::find_if(records, is_clean);
  for (auto record = first; record != records.end(); ++record) {
    const std::size_t distinct = count_distinct_names(*record, numeric);
    const auto is_same = [&](const Record& earlier) { return earlier.cells == record->cells; };
    if (distinct > 1 && 2 * distinct > numeric.size() && std::none_of(records.begin(), first, is_same) &&
        std::count_if(first, record, is_clean) < std::count_if(record, records.end(), is_clean) &&
        std::none_of(first, record,
                     [&](const Record& row) { return is_clean(row) && sample.is_data_row(row); }))
      first = std::find_if(record, records.end(), is_clean);
    if (first > record) record = first;
  }
  return (first == records.end() ? records.back() : *first).line;
}

/// Which columns hold time stamps in most of their cells.
std::vector<bool> find_time_columns(const TextSample& sample, const Layout& layout,
                                    const TimeOptions& options) {
  std::vector<bool> holds_times(layout.names.size());
  for (std::size_t column = 0; column < holds_times.size(); ++column) {
    const bool is_named = options.is_time_heading && options.is_time_heading(layout.names[column]);
    int majority = 0;
    bool has_other_number = false;
    for (const Record& record : sample.records) {
      if (record.line < layout.first_line || column >= record.cells.size() ||
          record.kinds[column] == Kind::missing)
        continue;
      const bool is_number = read_cell(record.cells[column], '.').kind == Kind::number;
      const bool is_stamp = (is_named || !is_number) && is_time_stamp(record.cells[column], options.format);
      majority += is_stamp ? 1 : -1;
      has_other_number = has_other_number || (is_number && !is_stamp);
      // A count of seconds may look like a compact stamp in some rows, but not in all.
      if (is_number && has_other_number) majority -= is_stamp ? 2 : 0;
    }
    holds_times[column] = majority > 0;
  }
  return holds_times;
}

std::vector<std::string> read_header_names(const Record& header, const TextSample& sample) {
  const bool is_spaced = sample.dialect.separator == ' ';
  std::vector<std::string> names;
  for (const std::string_view cell : is_spaced ? join_words(header.cells) : header.cells)
    names.push_back(cell_text(cell));
  // Between spaces, the date and the clock of one stamp are two cells under one name.
  const Record& row =
      *std::ranges::find_if(sample.records, [&](auto& each) { return sample.is_data_row(each); });
  for (std::size_t column = 1; is_spaced && names.size() + 1 == sample.width && column < sample.width;
       ++column) {
    if (row.cells[column].find(':') != std::string_view::npos && is_time_stamp(row.cells[column - 1]))
      names.emplace(names.begin() + static_cast<Index>(column) - 1);
  }
  return names;
}

}  // namespace

Layout find_layout(std::string_view text, const std::string& file, const TimeOptions& time_options) {
  const TextSample sample = detect_dialect(text, file, time_options.format);
  if (sample.width == 0) {
    throw InputError(
        "{}: found no row of numbers. A table has a row for each reading, with plain numbers between commas, "
        "semicolons, tabs or spaces.",
        file);
  }
  const Columns numeric = find_numeric_columns(sample);
  const int first_row = find_first_row(sample, numeric);

  Layout layout;
  layout.dialect = sample.dialect;
  layout.starts_with_number = !numeric.empty() && numeric.front() == 0;
  const Record* header = find_header(sample.records, first_row, numeric);
  if (header == nullptr) {
    // NumPy, gnuplot and COMSOL write the header as a comment.
    header = find_header(sample.comments, first_row, numeric);
    if (header != nullptr && read_header_names(*header, sample).size() != sample.width) header = nullptr;
  }
  layout.has_header = header != nullptr;
  if (layout.has_header) layout.header_cells = header->cells;
  layout.names =
      layout.has_header ? read_header_names(*header, sample) : std::vector<std::string>(sample.width);
  if (std::ssize(layout.names) > column_limit) {
    throw InputError("{}: the table has {} columns, and the limit is {}.", file, layout.names.size(),
                     column_limit);
  }

  std::vector<int> skipped_lines;
  for (const Record& record : sample.records) {
    if (!layout.has_header || record.line > header->line) {
      const bool is_title =
          !layout.has_header && record.cells.size() != sample.width && record.count(Kind::text) > 0;
      const bool is_units = record.count(Kind::number) == 0 && !is_damaged_row(record, header, numeric) &&
                            (!record.select_cells(numeric, Kind::text).empty() || record.cells[0].empty() ||
                             record.kinds[0] == Kind::missing || is_unit(record.cells[0]));
      if (record.line == first_row || !(is_title || is_units)) {
        std::tie(layout.body, layout.first_line) = std::pair{record.from_here, record.line};
        break;
      }
      skipped_lines.push_back(record.line);
    }
    if (record.kinds[0] == Kind::text) layout.preamble_labels.insert(record.cells[0]);
  }
  if (!skipped_lines.empty())
    layout.notes.push_back(fmt::format("{}: took {} for titles or units.", file, line_list(skipped_lines)));
  layout.holds_times = find_time_columns(sample, layout, time_options);
  return layout;
}

}  // namespace sourcefit
