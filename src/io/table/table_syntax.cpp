#include "table_syntax.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <set>

#include "sourcefit/base/text.h"
#include "sourcefit/io/table/table.h"

namespace sourcefit {
namespace {

constexpr auto npos = std::string_view::npos;

bool separates(char c, char separator) { return c == separator || (separator == ' ' && c == '\t'); }

/// The quote that closes the one at `open`. A quote that ends no cell, as in 5" pipe, closes nothing.
std::size_t closing_quote(std::string_view text, std::size_t open, char separator) {
  std::size_t at = text.find('"', open + 1);
  while (at != npos && text.substr(at).starts_with("\"\"")) at = text.find('"', at + 2);
  if (at == npos) return npos;
  const std::size_t next = separator == ' ' ? at + 1 : text.find_first_not_of(' ', at + 1);
  const bool ends_cell =
      next >= text.size() || separates(text[next], separator) || text[next] == '\n' || text[next] == '\r';
  return ends_cell ? at : npos;
}

std::optional<double> parse_plain(std::string_view cell, char decimal_mark) {
  double value = 0;
  const char* end = cell.data() + cell.size();
  const auto result = fast_float::from_chars_advanced(
      cell.data(), end, value, fast_float::parse_options{fast_float::chars_format::general, decimal_mark});
  return result.ec == std::errc() && result.ptr == end ? std::optional(value) : std::nullopt;
}

/// Whether the digits stand in threes between `mark`s, as in 12,345,678.
bool is_grouped(std::string_view whole, char mark) {
  if (whole.starts_with('-')) whole.remove_prefix(1);
  if (whole.size() % 4 == 0 || whole.front() == '0') return false;
  for (std::size_t k = 0; k < whole.size(); ++k) {
    if ((whole.size() - k) % 4 == 0 ? whole[k] != mark : !is_digit(whole[k])) return false;
  }
  return true;
}

/// Also reads what spreadsheets and Fortran write: thousands marks, a typeset minus, a plus, 1.5D3.
std::optional<double> parse_typeset(std::string_view cell, char decimal_mark) {
  if (cell.find_first_of("0123456789") > 4) return std::nullopt;
  std::string plain = replace_all(as_utf8(trim(cell.substr(0, cell.find(" #")))), "\u2212", "-");
  for (const char* space : {"\u00A0", "\u202F", "\u2009"}) plain = replace_all(std::move(plain), space, "");
  if (plain.starts_with('+')) plain.erase(0, 1);
  if (plain.ends_with(',')) return std::nullopt;
  if (plain.find(decimal_mark) != npos) std::ranges::replace(plain, 'D', 'e');
  const char group_mark = decimal_mark == '.' ? ',' : '.';
  const std::size_t point = plain.find(decimal_mark);
  if (plain.rfind(group_mark) < point && is_grouped(std::string_view(plain).substr(0, point), group_mark)) {
    std::erase(plain, group_mark);
  }
  return parse_plain(plain, decimal_mark);
}

bool is_spreadsheet_error(std::string_view text) {
  constexpr std::array errors{"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"};
  return std::ranges::any_of(errors, [&](const char* error) { return text.starts_with(error); });
}

bool marks_missing(std::string_view cell) {
  constexpr std::array<std::string_view, 10> marks{"",     "na", "n/a", "n.a.", "null",
                                                   "none", "-",  "--",  "?",    "."};
  return is_spreadsheet_error(cell) || std::ranges::count(marks, lower_case(cell.substr(0, 5))) > 0;
}

/// What loggers write for an open thermocouple or a reading out of range.
bool marks_fault(std::string_view cell) {
  static const std::set<std::string> words{
      "open",   "opentc",   "opencircuit", "oc",         "burnout",     "break",    "over",
      "under",  "overload", "overrange",   "underrange", "outofrange",  "overflow", "ovld",
      "ovf",    "ol",       "err",         "error",      "fault",       "fail",     "invalid",
      "nodata", "nosensor", "missing",     "off",        "disconnected"};
  if (cell.size() > 16) return false;
  if (cell.find_first_not_of("+-*#") == npos || cell.ends_with("∞")) return true;
  std::string letters = lower_case(cell);
  std::erase_if(letters, [](unsigned char c) { return c == ' ' || std::ispunct(c) != 0; });
  return words.contains(letters);
}

/// The positions at which a spreadsheet may start a cell: after any separator that is not ours.
bool starts_cell(std::string_view text, std::size_t position) {
  return position == 0 || std::string_view(";\t\r\n").find(text[position - 1]) != npos;
}

bool starts_formula(std::string_view text) {
  return text.substr(std::min(text.size(), text.find_first_not_of(" \"'"))).find_first_of("=+-@") == 0;
}

Cell number_cell(double value) {
  return {std::isfinite(value) ? Cell::Kind::number : Cell::Kind::missing, value};
}

}  // namespace

std::string_view take_record(std::string_view& text, const Dialect& dialect, int& line) {
  std::size_t end = text.find(dialect.line_end);
  for (std::size_t at = text.substr(0, end).find('"'); at != npos && !is_comment(text);
       at = text.substr(0, end).find('"', at + 1)) {
    const std::size_t before = at == 0                    ? npos
                               : dialect.separator == ' ' ? at - 1
                                                          : text.find_last_not_of(' ', at - 1);
    if (before != npos && !separates(text[before], dialect.separator)) continue;
    const std::size_t close = closing_quote(text, at, dialect.separator);
    if (close == npos) continue;
    for (; end < close; ++line) end = text.find(dialect.line_end, end + 1);
    at = close;
  }
  const std::string_view record = text.substr(0, end);
  text.remove_prefix(std::min(text.size(), record.size() + 1));
  ++line;
  return record;
}

void split_record(std::string_view record, char separator, std::vector<std::string_view>& cells) {
  cells.clear();
  if (separator == ' ') record = trim(record.substr(0, record.find(" # ")));
  for (std::size_t at = 0; at <= record.size();) {
    while (at < record.size() && (record[at] == ' ' || (separator == ' ' && record[at] == '\t'))) ++at;
    const std::size_t close =
        at < record.size() && record[at] == '"' ? closing_quote(record, at, separator) : npos;
    const std::size_t from = close == npos ? at : close;
    const std::size_t end = std::min(
        separator == ' ' ? record.find_first_of(" \t", from) : record.find(separator, from), record.size());
    cells.push_back(
        trim(close == npos ? record.substr(at, end - at) : record.substr(at + 1, close - at - 1)));
    at = end + 1;
  }
}

bool is_comment(std::string_view record) {
  while (record.starts_with(' ')) record.remove_prefix(1);
  // #12 labels a sensor, and #N/A is a missing value.
  if (record.starts_with('#'))
    return record.size() == 1 || !(is_digit(record[1]) || is_spreadsheet_error(record));
  return record.starts_with('%') || record.starts_with("//") || record.starts_with("```");
}

Cell read_cell(std::string_view cell, char decimal_mark) {
  if (const auto value = parse_plain(cell, decimal_mark == ',' ? ',' : '.')) return number_cell(*value);
  if (marks_missing(cell)) return {};
  const auto with_point = parse_typeset(cell, '.');
  const auto with_comma = parse_typeset(cell, ',');
  if (!with_point && !with_comma) return {marks_fault(cell) ? Cell::Kind::fault : Cell::Kind::text};
  if (!with_point || !with_comma) return number_cell(with_point ? *with_point : *with_comma);
  if (decimal_mark == 0 && cell.find(',') != npos) return {Cell::Kind::ambiguous};
  return number_cell(decimal_mark == ',' ? *with_comma : *with_point);
}

char evident_decimal_mark(std::string_view cell) {
  const bool with_point = parse_typeset(cell, '.').has_value();
  if (with_point == parse_typeset(cell, ',').has_value()) return 0;
  return with_point ? '.' : ',';
}

std::string cell_text(std::string_view cell) {
  std::string text;
  for (std::size_t at = 0; at < cell.size(); ++at) {
    if (cell[at] != '\'' || !starts_cell(cell, at) || !starts_formula(cell.substr(at))) text += cell[at];
  }
  return replace_all(as_utf8(text), "\"\"", "\"");
}

std::string guard_formulas(std::string_view text) {
  std::string guarded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (starts_cell(text, at) && starts_formula(text.substr(at))) guarded += '\'';
    guarded += text[at];
  }
  return guarded;
}

bool is_unit(std::string_view cell) {
  // TS and RN are what Campbell's loggers write under the time stamp and the record number.
  static const std::set<std::string> units{
      "m",     "mm",   "cm",      "km",  "um",      "µm",      "ft",     "in", "metres", "meters",
      "s",     "sec",  "seconds", "ms",  "min",     "h",       "k",      "c",  "f",      "degc",
      "deg c", "degf", "deg f",   "deg", "degrees", "celsius", "kelvin", "v",  "mv",     "volts",
      "pa",    "kpa",  "hpa",     "%",   "kg",      "ppm",     "ts",     "rn", "unit",   "units"};
  const bool is_quotient = cell.find('/') != npos && cell.find_first_of("([ ") == npos && cell.size() < 9;
  return cell.find_first_of("([") == 0 || is_quotient || as_utf8(cell).starts_with("°") ||
         units.contains(lower_case(cell));
}

}  // namespace sourcefit
