#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sourcefit {

/// How a table is spelled.
struct Dialect {
  char line_end = '\n';
  char separator = ',';   ///< a space stands for any run of spaces and tabs
  char decimal_mark = 0;  ///< decides 1,234 and 1.234; 0 where the file gives no hint
};

struct Cell {
  /// `ambiguous` is a number such as 1,234 with no decimal mark to go by; `fault` is a word such as OPEN.
  enum class Kind : std::uint8_t { number, missing, text, ambiguous, fault };
  Kind kind = Kind::missing;
  double value = 0;
};

/// Removes the first record from the text and returns it: a line, or several if quotes hold line ends.
/// Adds the lines that it spans to `line`.
std::string_view take_record(std::string_view& text, const Dialect& dialect, int& line);

/// The cells of a record, trimmed and without their enclosing quotes.
void split_record(std::string_view record, char separator, std::vector<std::string_view>& cells);

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_comment(std::string_view record);

Cell read_cell(std::string_view cell, char decimal_mark);

/// The decimal mark that a number can only be read with, or else 0.
char evident_decimal_mark(std::string_view cell);

/// A cell's text in UTF-8, with doubled quotes and a guard against spreadsheet formulas undone.
std::string cell_text(std::string_view cell);

/// Inserts the apostrophes that keep a spreadsheet from evaluating any part of the text as a formula.
std::string guard_formulas(std::string_view text);

}  // namespace sourcefit
