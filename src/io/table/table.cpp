#include "sourcefit/io/table/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "sourcefit/base/error.h"
#include "sourcefit/base/parallel.h"
#include "sourcefit/base/text.h"
#include "table_layout.h"
#include "table_text.h"

namespace sourcefit {
namespace {

/// A run of whole records, which one thread parses.
struct Chunk {
  std::string_view text;
  int first_line = 0;
  Index first_row = 0;
  std::vector<Column> tallies = {};  ///< each column's counts and first text
  int ragged_line = 0;               ///< the first line with a wrong number of cells
  std::size_t ragged_width = 0;
};

bool is_empty_row(std::string_view record, char separator) {
  return std::ranges::all_of(
      record, [&](char c) { return static_cast<unsigned char>(c) <= ' ' || c == separator || c == '"'; });
}

bool is_total_row(std::string_view record) {
  if (record.empty() || record.front() == '-' ||
      std::isdigit(static_cast<unsigned char>(record.front())) != 0)
    return false;
  const std::string label = lower_case(record.substr(record.starts_with('"') ? 1 : 0, 6));
  return label.starts_with("total") &&
         (label.size() == 5 || std::ispunct(static_cast<unsigned char>(label[5])) != 0 || label[5] == '\t');
}

/// The first cell of a record, if it begins with a letter or a mark where the rows have a number.
std::string_view find_label(std::string_view record, const Layout& layout) {
  const std::size_t start = record.find_first_not_of(" \"");
  if (!layout.starts_with_number || start == std::string_view::npos ||
      (std::isalpha(static_cast<unsigned char>(record[start])) == 0 && record[start] != '*' &&
       record[start] != '['))
    return {};
  std::vector<std::string_view> cells;
  split_record(record, layout.dialect.separator, cells);
  return read_cell(cells[0], '.').kind == Cell::Kind::text && !is_time_stamp(cells[0]) ? cells[0] : "";
}

/// A header that lists the columns in another order is no repeat, and is refused as text among the numbers.
bool repeats_preamble(std::string_view record, const Layout& layout) {
  const std::string_view label = find_label(record, layout);
  if (!layout.preamble_labels.contains(label)) return false;
  std::vector<std::string_view> cells;
  split_record(record, layout.dialect.separator, cells);
  return !layout.has_header || label != layout.header_cells.front() || cells == layout.header_cells;
}

/// Whether a record may be a closing line, if no row follows it: a total, a statistic or a sentence.
bool may_be_footer(std::string_view record, const Layout& layout) {
  return is_total_row(record) || !find_label(record, layout).empty() ||
         (layout.names.size() > 1 && !layout.starts_with_number &&
          record.find(layout.dialect.separator) == std::string_view::npos);
}

/// Finds the rows, which fixes the table's size before any cell is read.
std::vector<Chunk> find_rows(const TableText& input, const Layout& layout, Table& table) {
  constexpr std::ptrdiff_t chunk_bytes = 1 << 17;
  constexpr Index max_footer_lines = 20;
  const Index max_rows = std::min(row_limit, table_cell_limit / std::ssize(layout.names));
  std::vector<Chunk> chunks;
  std::vector<int> skipped_lines;
  Index footer_count = 0;
  std::string_view rest = layout.body;
  for (int line = layout.first_line; !rest.empty();) {
    Chunk& chunk = chunks.emplace_back(Chunk{rest, line, table.row_count()});
    while (!rest.empty() && rest.data() - chunk.text.data() < chunk_bytes) {
      const int first = line;
      const std::string_view record = take_record(rest, layout.dialect, line);
      if (is_empty_row(record, layout.dialect.separator)) continue;
      const bool is_skipped = is_comment(record) || repeats_preamble(record, layout);
      (is_skipped ? skipped_lines : table.lines).push_back(first);
      if (!is_skipped) footer_count = may_be_footer(record, layout) ? footer_count + 1 : 0;
    }
    chunk.text.remove_suffix(rest.size());
    input.release(chunk.text);
    if (table.row_count() > max_rows) {
      throw InputError("{}: a table of {} columns may have at most {} rows. Thin it or split it.", table.file,
                       layout.names.size(), max_rows);
    }
  }
  if (footer_count <= max_footer_lines) {
    skipped_lines.insert(skipped_lines.end(), table.lines.end() - footer_count, table.lines.end());
    table.lines.resize(table.row_count() - footer_count);
  }
  if (table.lines.empty()) throw InputError("{}: the table has no rows.", table.file);
  std::ranges::sort(skipped_lines);
  if (!skipped_lines.empty()) {
    table.notes.push_back(fmt::format("{}: took {} for comments, repeated headers or closing lines.",
                                      table.file, line_list(skipped_lines)));
  }
  return chunks;
}

/// Calls visit(row, cells) for each row of a chunk.
template <typename Visit>
void for_each_row(const Chunk& chunk, const Dialect& dialect, const Table& table, Visit visit) {
  std::vector<std::string_view> cells;
  std::string_view rest = chunk.text;
  Index row = chunk.first_row;
  for (int line = chunk.first_line; !rest.empty() && row < table.row_count();) {
    const bool is_row = line == table.lines[row];
    const std::string_view record = take_record(rest, dialect, line);
    if (!is_row) continue;
    split_record(record, dialect.separator, cells);
    visit(row++, cells);
  }
}

/// Keeps the first text of a column for messages, and prefers one that is no word for a fault.
void keep_first_text(Column& column, std::string_view text, int line) {
  const auto is_fault = [](std::string_view cell) { return read_cell(cell, 0).kind == Cell::Kind::fault; };
  if (column.first_text.empty() || (is_fault(column.first_text) && !is_fault(text)))
    std::tie(column.first_text, column.first_text_line) = std::pair{as_utf8(text), line};
}

void read_numbers(Chunk& chunk, const Dialect& dialect, Table& table) {
  const std::size_t width = table.columns.size();
  chunk.tallies.resize(width);
  for_each_row(chunk, dialect, table, [&](Index row, std::vector<std::string_view>& cells) {
    while (cells.size() > width && cells.back().empty()) cells.pop_back();
    // Between spaces, nothing shows which cell of a short row is absent.
    if (chunk.ragged_line == 0 &&
        (cells.size() > width || (cells.size() < width && dialect.separator == ' '))) {
      std::tie(chunk.ragged_line, chunk.ragged_width) = std::pair{table.lines[row], cells.size()};
    }
    cells.resize(width);
    for (std::size_t column = 0; column < width; ++column) {
      const Cell cell = read_cell(cells[column], dialect.decimal_mark);
      if (table.columns[column].is_time) {
        if (cell.kind != Cell::Kind::missing) table.columns[column].text[row] = cell_text(cells[column]);
        continue;
      }
      const bool is_number = cell.kind == Cell::Kind::number;
      table.columns[column].values[row] = is_number ? cell.value : std::numeric_limits<double>::quiet_NaN();
      Column& tally = chunk.tallies[column];
      if (is_number) {
        ++tally.number_count;
      } else if (cell.kind != Cell::Kind::missing) {
        if (tally.text_count++ == std::ssize(tally.fault_lines))
          keep_first_text(tally, cells[column], table.lines[row]);
        if (cell.kind == Cell::Kind::fault) tally.fault_lines.push_back(table.lines[row]);
      }
    }
  });
}

void add_tallies(const Chunk& chunk, Table& table) {
  if (chunk.ragged_line != 0) {
    throw InputError(
        "{}:{}: the row has {} cells, and the table {} columns. Give each column one name and each row one "
        "cell for it; put quotes around a cell that holds the separator, such as a decimal comma.",
        table.file, chunk.ragged_line, chunk.ragged_width, table.columns.size());
  }
  for (std::size_t k = 0; k < table.columns.size(); ++k) {
    Column& column = table.columns[k];
    const Column& tally = chunk.tallies[k];
    if (tally.text_count > 0) keep_first_text(column, tally.first_text, tally.first_text_line);
    column.number_count += tally.number_count;
    column.text_count += tally.text_count;
    column.fault_lines.insert(column.fault_lines.end(), tally.fault_lines.begin(), tally.fault_lines.end());
  }
}

void read_text(const std::vector<Chunk>& chunks, const Dialect& dialect, Table& table) {
  const auto has_text = [](const Column& column) { return column.is_text(); };
  if (std::ranges::none_of(table.columns, has_text)) return;
  for (Column& column : table.columns)
    if (has_text(column)) column.text.resize(table.row_count());
  parallel_for(std::ssize(chunks), [&](Index chunk) {
    for_each_row(chunks[chunk], dialect, table, [&](Index row, const std::vector<std::string_view>& cells) {
      for (std::size_t k = 0; k < std::min(cells.size(), table.columns.size()); ++k) {
        if (has_text(table.columns[k]) &&
            read_cell(cells[k], dialect.decimal_mark).kind != Cell::Kind::missing) {
          table.columns[k].text[row] = cell_text(cells[k]);
        }
      }
    });
  });
}

void parse_times(Column& column, const std::vector<int>& lines, std::string_view format) {
  std::vector<TimeColumn> interpretations = parse_time_column(column.text, format);
  TimeColumn& times = interpretations.front();
  if (interpretations.size() > 1 || (times.order && !times.parts.has_date)) {
    times.seconds.setConstant(std::nan(""));
    times.invalid_rows.clear();
    for (int row = 0; row < std::ssize(lines); ++row)
      if (!column.text[row].empty()) times.invalid_rows.push_back(row);
  }
  set_time_values(column, times, lines);
}

std::string simplified(std::string_view name) {
  std::string letters = replace_all(lower_case(name), "\u00A0", "");
  std::erase_if(letters, [](unsigned char c) { return c <= ' ' || std::ispunct(c) != 0; });
  return letters;
}

}  // namespace

Table read_table(const std::filesystem::path& file, TextCells text_cells, const TimeOptions& time_options) {
  Table table{file.string(), false, {}, {}, {}};
  const TableText input(file, table.notes);
  const Layout layout = find_layout(input.get_text(), table.file, time_options);
  table.has_header = layout.has_header;
  table.notes.insert(table.notes.end(), layout.notes.begin(), layout.notes.end());
  std::vector<Chunk> chunks = find_rows(input, layout, table);
  table.columns.resize(layout.names.size());
  for (std::size_t k = 0; k < table.columns.size(); ++k) {
    table.columns[k].values.resize(table.row_count());
    table.columns[k].is_time = layout.holds_times[k];
    if (layout.holds_times[k]) table.columns[k].text.resize(table.row_count());
  }
  parallel_for(std::ssize(chunks), [&](Index chunk) {
    read_numbers(chunks[chunk], layout.dialect, table);
    input.release(chunks[chunk].text);
  });
  for (const Chunk& chunk : chunks) add_tallies(chunk, table);
  if (text_cells == TextCells::keep) read_text(chunks, layout.dialect, table);

  for (std::size_t k = 0; k < table.columns.size(); ++k) {
    Column& column = table.columns[k];
    if (column.is_time) parse_times(column, table.lines, time_options.format);
    const bool has_cells = column.number_count + column.text_count > 0;
    column.name = layout.names[k].empty() && has_cells ? fmt::format("column{}", k + 1) : layout.names[k];
  }
  std::erase_if(table.columns, [](const Column& column) { return column.name.empty(); });
  return table;
}

Table make_table(const std::string& name, const std::vector<std::pair<std::string, Vector>>& columns) {
  Table table{name, true, {}, std::vector<int>(columns.empty() ? 0 : columns.front().second.size()), {}};
  std::iota(table.lines.begin(), table.lines.end(), 1);
  for (const auto& [heading, values] : columns) {
    if (values.size() != table.row_count()) {
      throw InputError("{}: {} has {} rows, and {} has {}. Give them as many.", name, quote(heading),
                       values.size(), quote(columns.front().first), table.row_count());
    }
    Column& column = table.columns.emplace_back();
    column.name = heading;
    column.values = values.array().isFinite().select(values, std::nan(""));
    column.number_count = values.array().isFinite().count();
  }
  return table;
}

void add_time_column(Table& table, const std::string& name, std::vector<std::string> cells,
                     std::string_view format) {
  if (std::ssize(cells) != table.row_count()) {
    throw InputError("{}: {} has {} rows, and the other columns have {}. Give them as many.", table.file,
                     quote(name), cells.size(), table.row_count());
  }
  Column& column = table.columns.emplace_back();
  column.name = name;
  column.text = std::move(cells);
  column.is_time = true;
  parse_times(column, table.lines, format);
}

void set_time_values(Column& column, const TimeColumn& times, const std::vector<int>& lines) {
  column.values = times.seconds;
  column.number_count = times.seconds.array().isFinite().count();
  column.text_count = std::ssize(times.invalid_rows);
  if (column.text_count == 0) return;
  column.first_text = column.text[times.invalid_rows.front()];
  column.first_text_line = lines[times.invalid_rows.front()];
}

std::optional<std::size_t> Table::find(std::string_view name) const {
  for (const bool exact : {true, false}) {
    const std::string wanted = exact ? std::string(name) : simplified(name);
    std::vector<std::size_t> found;
    for (std::size_t k = 0; k < columns.size() && !wanted.empty(); ++k) {
      if ((exact ? columns[k].name : simplified(columns[k].name)) == wanted) found.push_back(k);
    }
    if (found.size() > 1)
      throw InputError("{}: {} columns are named {}. Rename all but one.", file, found.size(), quote(name));
    if (!found.empty()) return found.front();
  }
  return std::nullopt;
}

std::size_t Table::index_of(std::string_view name) const {
  if (const auto column = find(name)) return *column;
  throw InputError("{}: no column is named {}. The columns are {}.", file, quote(name), column_list());
}

const Vector& Table::numbers(std::size_t column) const {
  const Column& found = columns.at(column);
  if (found.text_count == 0) return found.values;
  const bool ambiguous = read_cell(found.first_text, 0).kind == Cell::Kind::ambiguous;
  throw InputError(
      "{}:{}: {} in column {} {}", file, found.first_text_line, quote(found.first_text), quote(found.name),
      ambiguous ? "may have a decimal comma or a thousands mark. Save the table with decimal points and no "
                  "thousands marks."
      : found.is_time && found.number_count == 0
          ? "is a time stamp with an ambiguous order of fields. Write it as in 2024-03-01 12:30:00."
      : found.is_time
          ? "is not a time like the others, which all have a date or lack it, and likewise a zone. "
            "Write it as they are, or state their form in measurements.time_format."
          : "is not a number. Write a plain number, or leave the cell empty if it is missing.");
}

std::string Table::cell(std::size_t column, Index row) const {
  const Column& found = columns[column];
  if (!found.text.empty()) return found.text[row];
  return std::isnan(found.values[row]) ? "" : fmt::format("{}", found.values[row]);
}

std::string Table::column_list() const {
  std::vector<std::string> names(columns.size());
  std::ranges::transform(columns, names.begin(), &Column::name);
  return quote_list(names);
}

}  // namespace sourcefit
