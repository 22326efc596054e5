#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sourcefit/base/types.h"

// The one parser of dates and clock times, for tables, equation.start and Python.
namespace sourcefit {

inline constexpr double seconds_per_day = 86'400;

/// How to read the fields whose order the text does not show: those of 01/02/03, and of a bare 10:30, which
/// is hours and minutes under all but the last.
enum class FieldOrder { day_first, month_first, year_first, minutes_first };

/// The parts that a time stamp states.
struct StampParts {
  bool has_date = false;
  bool has_clock = false;
  std::optional<double> utc_offset = {};  ///< in seconds
};

struct TimeStamp {
  double local_seconds = 0;  ///< as written: since 1970, or since midnight if there is no date
  StampParts parts;
  bool depends_on_order = false;
};

/// Parses a date, a clock time, or both with an optional zone. `format` is a strptime format that is tried
/// before the built-in ones; its date part also applies to a date that stands alone.
std::optional<TimeStamp> parse_time_stamp(std::string_view text, FieldOrder order,
                                          std::string_view format = {});

/// Whether the text is a time stamp under any field order.
bool is_time_stamp(std::string_view text, std::string_view format = {});

/// ISO 8601, to the millisecond where there is a fraction.
std::string format_time_stamp(double local_seconds, bool has_date);

/// One interpretation of a column of time stamps.
struct TimeColumn {
  Vector seconds;                   ///< in UTC if the stamps have a zone; NaN where empty or invalid
  StampParts parts;                 ///< of the first valid stamp
  std::optional<FieldOrder> order;  ///< absent if the values do not depend on it
  std::vector<int> invalid_rows;    ///< no stamp, or one that differs from the first in having a date or zone
};

/// The distinct interpretations with the fewest invalid cells. There is at least one; several mean that the
/// field order is ambiguous.
std::vector<TimeColumn> parse_time_column(std::span<const std::string> cells, std::string_view format = {});

}  // namespace sourcefit
