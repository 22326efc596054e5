#include "sourcefit/io/table/time_stamps.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <chrono>
#include <clocale>
#include <cstring>
#include <ctime>
#include <utility>

#include "sourcefit/base/parallel.h"
#include "sourcefit/base/text.h"
#include "table_syntax.h"

namespace sourcefit {
namespace {

constexpr std::size_t max_stamp_length = 64;
constexpr std::array field_orders{FieldOrder::day_first, FieldOrder::month_first, FieldOrder::year_first,
                                  FieldOrder::minutes_first};

/// A position in a null-terminated text, and the fields parsed so far. A failed consume changes neither.
struct Scanner {
  const char* position;
  std::tm fields = {};
  double fraction = 0;

  /// Applies a strptime format in the C locale, whatever locale a host program has set.
  bool consume(const char* format) {
    static const locale_t c_locale = newlocale(LC_ALL_MASK, "C", nullptr);
    std::tm parsed = fields;
    const char* rest = strptime_l(position, format, &parsed, c_locale);
    if (rest != nullptr) std::tie(position, fields) = std::pair{rest, parsed};
    return rest != nullptr;
  }

  /// A fraction of a second after a point or a comma. After a colon, as Keysight writes it, the digits count
  /// milliseconds.
  void consume_fraction() {
    const char mark = *position;
    if ((mark != '.' && mark != ',' && mark != ':') || !is_digit(position[1])) return;
    double divisor = 1;
    for (++position; is_digit(*position); ++position, divisor *= 10)
      fraction = 10 * fraction + (*position - '0');
    fraction /= mark == ':' ? std::max(divisor, 1000.0) : divisor;
  }

  std::size_t count_digits() const { return std::strspn(position, "0123456789"); }
  bool is_at_end() const { return *position == 0; }

  double get_clock_seconds() const {
    return 3600.0 * fields.tm_hour + 60 * fields.tm_min + fields.tm_sec + fraction;
  }

  std::optional<double> get_date_seconds() const {
    const auto date = std::chrono::year(1900 + fields.tm_year) / (fields.tm_mon + 1) / fields.tm_mday;
    if (!date.ok() || fields.tm_year < -300) return std::nullopt;
    return seconds_per_day * static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count());
  }
};

/// The first of the formats that gives a valid date, and does not end within a number.
bool consume_any_date(Scanner& scanner, std::initializer_list<const char*> formats) {
  return std::ranges::any_of(formats, [&](const char* format) {
    Scanner trial = scanner;
    if (!trial.consume(format) || !trial.get_date_seconds() || is_digit(*trial.position)) return false;
    scanner = trial;
    return true;
  });
}

bool consume_date(Scanner& scanner, FieldOrder order, TimeStamp& stamp) {
  const std::size_t digit_count = scanner.count_digits();
  if (digit_count >= 8) {
    constexpr std::array<std::size_t, 5> compact_lengths{8, 10, 12, 14, 17};
    return std::ranges::count(compact_lengths, digit_count) > 0 && scanner.consume("%Y%m%d") &&
           scanner.get_date_seconds() && scanner.fields.tm_year >= 70 && scanner.fields.tm_year < 200;
  }
  if (digit_count == 4) return consume_any_date(scanner, {"%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y-%b-%d"});
  if (digit_count == 0 && !scanner.consume("%a, ")) scanner.consume("%a ");
  if (consume_any_date(scanner, {"%d.%m.%Y", "%d.%m.%y", "%d %b %Y", "%d %b, %Y", "%d. %b %Y", "%d-%b-%Y",
                                 "%d-%b-%y", "%d/%b/%Y", "%d/%b/%y", "%d %b %y", "%b %d, %Y", "%b %d %Y",
                                 "%b. %d, %Y", "%b-%d-%Y", "%b/%d/%Y"}))
    return true;
  stamp.depends_on_order = true;
  switch (order) {
    case FieldOrder::day_first:
      return consume_any_date(scanner, {"%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y", "%d-%m-%y"});
    case FieldOrder::month_first:
      return consume_any_date(scanner, {"%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y", "%m-%d-%y"});
    default:
      return order == FieldOrder::year_first && digit_count == 2 &&
             consume_any_date(scanner, {"%y/%m/%d", "%y-%m-%d"});
  }
}

/// hhmmss, hhmm or hh, as they follow a compact date. Further digits are milliseconds.
bool consume_compact_clock(Scanner& scanner) {
  const std::size_t digit_count = scanner.count_digits();
  const char* const start = scanner.position;
  if (!scanner.consume(digit_count >= 6 ? "%H%M%S" : digit_count == 4 ? "%H%M" : "%H")) return false;
  if (digit_count == 9 && scanner.position == start + 6) {
    int milliseconds = 0;
    scanner.position = std::from_chars(scanner.position, start + 9, milliseconds).ptr;
    scanner.fraction = milliseconds / 1000.0;
  } else if (digit_count == 6) {
    scanner.consume_fraction();
  }
  return digit_count > 1 && scanner.position >= start + digit_count;
}

/// h:mm, or h:mm:ss with an optional fraction, and then AM or PM. Hours may be 24 after a date, and any
/// number without one, as in an elapsed time.
bool consume_clock(Scanner& scanner, FieldOrder order, TimeStamp& stamp) {
  const std::string_view text = scanner.position;
  const std::size_t digit_count = scanner.count_digits();
  if (digit_count == 0 || digit_count > 5 || scanner.position[digit_count] != ':')
    return stamp.parts.has_date &&
           (scanner.consume("%H.%M.%S") || scanner.consume("%H-%M-%S") || consume_compact_clock(scanner));
  int& hour = scanner.fields.tm_hour;
  scanner.position = std::from_chars(text.begin(), text.end(), hour).ptr;
  if (!scanner.consume(":%M")) return false;
  const bool has_seconds = scanner.consume(":%S");
  if (has_seconds) scanner.consume_fraction();
  const bool is_morning = scanner.consume(" am") || scanner.consume(" a.m.");
  if (is_morning || scanner.consume(" pm") || scanner.consume(" p.m.")) {
    if (hour > 12) return false;
    hour = hour % 12 + (is_morning ? 0 : 12);
  } else if (!has_seconds && !stamp.parts.has_date) {
    stamp.depends_on_order = true;
    if (order == FieldOrder::minutes_first) {
      scanner.fields.tm_sec = std::exchange(scanner.fields.tm_min, std::exchange(hour, 0));
      scanner.consume_fraction();
    }
  }
  return !stamp.parts.has_date || scanner.get_clock_seconds() <= seconds_per_day;
}

std::optional<double> consume_zone(Scanner& scanner) {
  constexpr std::array<std::pair<const char*, int>, 17> hours_by_name{{
      // clang-format off
      {" utc", 0}, {" gmt", 0}, {" z", 0}, {" bst", 1}, {" cet", 1}, {" cest", 2}, {" eet", 2}, {" eest", 3},
      {" jst", 9}, {" est", -5}, {" edt", -4}, {" cst", -6}, {" cdt", -5}, {" mst", -7}, {" mdt", -6},
      {" pst", -8}, {" pdt", -7}  // clang-format on
  }};
  if (scanner.is_at_end()) return std::nullopt;
  std::optional<double> offset;
  for (const auto& [name, hours] : hours_by_name) {
    if (!offset && scanner.consume(name)) offset = 3600.0 * hours;
  }
  if (scanner.consume("%z")) offset = static_cast<double>(scanner.fields.tm_gmtoff);
  return offset;
}

/// Reads the optional clock and zone after a date, or a clock alone, to the end of the text.
std::optional<TimeStamp> finish_stamp(Scanner scanner, FieldOrder order, TimeStamp stamp) {
  if (!stamp.parts.has_clock && !(stamp.parts.has_date && scanner.is_at_end())) {
    if (stamp.parts.has_date) scanner.position += std::strspn(scanner.position, " t_,-");
    if (!consume_clock(scanner, order, stamp)) return std::nullopt;
    stamp.parts.has_clock = true;
  }
  if (!stamp.parts.utc_offset) stamp.parts.utc_offset = consume_zone(scanner);
  const std::optional<double> date = stamp.parts.has_date ? scanner.get_date_seconds() : 0.0;
  if (!date || !scanner.is_at_end()) return std::nullopt;
  stamp.local_seconds = *date + scanner.get_clock_seconds();
  return stamp;
}

std::size_t find_conversion(std::string_view format, std::string_view letters) {
  for (auto at = format.find('%'); at < format.size() - 1; at = format.find('%', at + 2)) {
    if (letters.find(format[at + 1]) != std::string_view::npos) return at;
  }
  return std::string_view::npos;
}

/// Applies a user's format: whole, or its date part with a built-in clock, or its clock part alone.
std::optional<TimeStamp> parse_formatted(const std::string& text, std::string_view format) {
  const std::size_t clock_start = std::min(find_conversion(format, "HIkMTRr"), format.size());
  const std::string_view date_part = format.substr(0, format.find_last_not_of(" T_,-", clock_start - 1) + 1);
  for (const std::string_view part : {format, date_part, format.substr(clock_start)}) {
    if (part.empty()) continue;
    Scanner scanner{text.c_str()};
    scanner.fields.tm_year = 72;  // a leap year, for a format that has none
    // strptime has no conversion for a fraction, so it is read after the seconds.
    const std::size_t seconds_end = std::min(find_conversion(part, "ST"), part.size() - 2) + 2;
    std::string_view tail = part.substr(seconds_end);
    if (tail.size() >= 3 && tail.substr(1, 2) == "%f") tail.remove_prefix(3);
    if (!scanner.consume(std::string(part.substr(0, seconds_end)).c_str())) continue;
    if (find_conversion(part, "ST") < part.size()) scanner.consume_fraction();
    if (!scanner.consume(std::string(tail).c_str())) continue;

    TimeStamp stamp{
        0, {find_conversion(part, "dejDF") < part.size(), find_conversion(part, "HIkMTRr") < part.size()}};
    if (find_conversion(part, "z") < part.size()) stamp.parts.utc_offset = scanner.fields.tm_gmtoff;
    const std::string rest = lower_case(scanner.position);
    scanner.position = rest.c_str();
    if (const auto whole = finish_stamp(scanner, FieldOrder::day_first, stamp)) return whole;
  }
  return std::nullopt;
}

TimeColumn parse_cells(std::span<const std::string> cells, FieldOrder order, std::string_view format) {
  TimeColumn column{Vector::Constant(std::ssize(cells), std::nan("")), {}, {}, {}};
  for (const std::string& cell : cells) {
    if (const auto first = parse_time_stamp(cell, order, format)) {
      column.parts = first->parts;
      break;
    }
  }
  std::atomic<bool> depends_on_order = false, has_clock = false;
  parallel_blocks(std::ssize(cells), 4096, [&](Index begin, Index count) {
    for (Index row = begin; row < begin + count; ++row) {
      const std::optional<TimeStamp> stamp = parse_time_stamp(cells[row], order, format);
      if (!stamp || stamp->parts.has_date != column.parts.has_date ||
          stamp->parts.utc_offset.has_value() != column.parts.utc_offset.has_value())
        continue;
      column.seconds[row] = stamp->local_seconds - stamp->parts.utc_offset.value_or(0);
      if (stamp->depends_on_order && !depends_on_order) depends_on_order = true;
      if (stamp->parts.has_clock && !has_clock) has_clock = true;
    }
  });
  column.parts.has_clock = has_clock;  // a spreadsheet writes midnight as the date alone
  if (depends_on_order) column.order = order;
  for (int row = 0; row < std::ssize(cells); ++row)
    if (std::isnan(column.seconds[row]) && !cells[row].empty()) column.invalid_rows.push_back(row);
  return column;
}

double compute_span(const TimeColumn& column) {
  return column.seconds.maxCoeff<Eigen::PropagateNumbers>() -
         column.seconds.minCoeff<Eigen::PropagateNumbers>();
}

}  // namespace

std::optional<TimeStamp> parse_time_stamp(std::string_view text, FieldOrder order, std::string_view format) {
  if (text.size() < 3 || text.size() > max_stamp_length || std::ranges::none_of(text, is_digit))
    return std::nullopt;
  std::string plain(trim(text));
  for (const char* space : {"\u00A0", "\u202F"}) plain = replace_all(std::move(plain), space, " ");
  if (format.find('%') != std::string_view::npos) {
    if (const auto stamp = parse_formatted(plain, format)) return stamp;
  }
  plain = lower_case(plain);
  Scanner scanner{plain.c_str()};
  TimeStamp stamp;
  stamp.parts.has_date = plain.find(':') > 5 && consume_date(scanner, order, stamp);
  if (stamp.parts.has_date && stamp.depends_on_order && format.find('%') != std::string_view::npos)
    return std::nullopt;  // it contradicts the stated order
  return stamp.parts.has_date ? finish_stamp(scanner, order, stamp)
                              : finish_stamp({plain.c_str()}, order, {});
}

bool is_time_stamp(std::string_view text, std::string_view format) {
  return std::ranges::any_of(
      field_orders, [&](FieldOrder order) { return parse_time_stamp(text, order, format).has_value(); });
}

std::string format_time_stamp(double local_seconds, bool has_date) {
  const auto whole = static_cast<std::time_t>(std::floor(local_seconds + 5e-4));
  const long milliseconds = std::lround(1000 * (local_seconds - static_cast<double>(whole)));
  return (has_date ? fmt::format("{:%F %T}", fmt::gmtime(whole)) : fmt::format("{:%T}", fmt::gmtime(whole))) +
         (milliseconds > 0 ? fmt::format(".{:03}", milliseconds) : "");
}

std::vector<TimeColumn> parse_time_column(std::span<const std::string> cells, std::string_view format) {
  std::vector<TimeColumn> columns;
  for (const FieldOrder order : field_orders) {
    TimeColumn column = parse_cells(cells, order, format);
    if (!column.order && column.invalid_rows.empty()) return {std::move(column)};
    if (!columns.empty() && column.invalid_rows.size() < columns.front().invalid_rows.size()) columns.clear();
    const auto is_equal = [&](const TimeColumn& other) {
      return (other.seconds.array() == column.seconds.array() || other.seconds.array().isNaN()).all();
    };
    if (columns.empty() || (column.invalid_rows.size() == columns.front().invalid_rows.size() &&
                            std::ranges::none_of(columns, is_equal)))
      columns.push_back(std::move(column));
  }
  // With two-digit years, 24/03/01 and 24/03/02 are a day apart rather than a year.
  const double min_span = compute_span(std::ranges::min(columns, {}, compute_span));
  std::erase_if(columns, [&](const TimeColumn& column) {
    return compute_span(column) > std::max(100 * min_span, 360 * seconds_per_day);
  });
  return columns;
}

}  // namespace sourcefit
