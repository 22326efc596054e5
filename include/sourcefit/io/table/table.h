#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sourcefit/io/table/time_stamps.h"

namespace sourcefit {

inline constexpr Index row_limit = 100'000'000;
inline constexpr Index column_limit = 10'000;
inline constexpr Index table_cell_limit = 1'000'000'000;  ///< rows × columns

struct Column {
  std::string name;  ///< as written; column1, column2, ... where the file gives none
  Vector values;     ///< NaN where a cell is missing or is no number
  Index number_count = 0;
  Index text_count = 0;  ///< cells that are neither numbers nor marks of a missing value
  std::string first_text;
  int first_text_line = 0;
  std::vector<int> fault_lines;   ///< of those among them that are a logger's word for a fault, such as OPEN
  std::vector<std::string> text;  ///< every cell of a time column, and if asked for of a text column
  /// Its cells are time stamps, and its values their seconds. If the order of their fields is ambiguous, they
  /// count as text instead.
  bool is_time = false;

  bool is_numeric() const { return number_count > 0 && number_count >= text_count; }
  bool is_text() const { return text_count > number_count; }
};

/// A delimited text file, without its titles, comments, empty rows and empty unnamed columns.
struct Table {
  std::string file;
  bool has_header = false;
  std::vector<Column> columns;
  std::vector<int> lines;          ///< each row's line in the file
  std::vector<std::string> notes;  ///< what was passed over, such as a row of units

  Index row_count() const { return std::ssize(lines); }

  /// The column of that name; failing that, the one that differs only in case, spaces and punctuation.
  std::optional<std::size_t> find(std::string_view name) const;

  /// The same, but throws an InputError that lists the columns.
  std::size_t index_of(std::string_view name) const;

  /// A column's values. Throws InputError, naming the line, if any of its cells holds text.
  const Vector& numbers(std::size_t column) const;

  /// A cell as text: as it was written if that was kept, and otherwise its number. Empty if it is missing.
  std::string cell(std::size_t column, Index row) const;

  /// The quoted names, for messages.
  std::string column_list() const;
};

enum class TextCells { drop, keep };

struct TimeOptions {
  std::string format = {};  ///< as parse_time_stamp takes it
  /// Whether a heading names the time. Only there is a number such as 20240301103000 a time stamp.
  std::function<bool(const std::string& heading)> is_time_heading = {};
};

/// Reads a delimited file or an .xlsx workbook, finding its dialect and header. It has at least one row.
Table read_table(const std::filesystem::path& file, TextCells text_cells = TextCells::drop,
                 const TimeOptions& time_options = {});

/// A table of numbers that a program holds, in which any that is not finite is missing. Its lines are the
/// indices of its rows, counted from 1. Messages call it by the name.
Table make_table(const std::string& name, const std::vector<std::pair<std::string, Vector>>& columns);

/// Appends a column of time stamps, in which an empty cell is missing.
void add_time_column(Table& table, const std::string& name, std::vector<std::string> cells,
                     std::string_view format = {});

/// Gives a column of time stamps the values of one of its interpretations.
void set_time_values(Column& column, const TimeColumn& times, const std::vector<int>& lines);

/// Whether a cell is a unit, as in a row below the header or at the end of a heading.
bool is_unit(std::string_view cell);

/// A column to write: one of the two functions gives the cell of a row, from any thread.
struct CsvColumn {
  std::string name;
  std::function<double(Index)> number = {};  ///< NaN leaves the cell empty
  std::function<std::string_view(Index)> text = {};
};

/// Writes numbers so that they read back exactly. Text that a spreadsheet would take for a formula gets a
/// leading apostrophe, which read_table removes. So does such text after a semicolon, a tab or a line end
/// within a cell, where a spreadsheet with another separator would start a new one.
void write_csv(const std::filesystem::path& file, Index row_count, const std::vector<CsvColumn>& columns);

}  // namespace sourcefit
