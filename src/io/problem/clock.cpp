#include "clock.h"

#include <fmt/format.h>

#include "columns.h"
#include "frames.h"
#include "sourcefit/base/error.h"
#include "sourcefit/base/text.h"

namespace sourcefit {
namespace {

using Names = std::vector<const char*>;

const Names hour_names{"hour", "hours", "hr", "hh"};

/// Spreadsheets count days from 1899-12-30.
constexpr double serial_day_of_1970 = 25'569;

std::string get_pattern(const MeasurementSettings& settings) {
  return settings.time_format.find('%') == std::string::npos ? "" : settings.time_format;
}

Index find_first_valid_row(const Column& column) {
  return std::ranges::find_if(column.values, [](double value) { return !std::isnan(value); }) -
         column.values.begin();
}

/// Those of the column's first time stamp; none if it holds numbers or other text.
StampParts get_parts(const Column& column, std::string_view pattern) {
  for (std::size_t row = 0; column.is_time && row < column.text.size(); ++row) {
    for (const FieldOrder order : {FieldOrder::day_first, FieldOrder::month_first, FieldOrder::minutes_first})
      if (const auto stamp = parse_time_stamp(column.text[row], order, pattern)) return stamp->parts;
  }
  return {};
}

/// The candidate with the most distinct values. Among equals, a time stamp or a "time" precedes a "step".
std::optional<std::size_t> choose_clock(const Table& table, const MeasurementSettings& settings) {
  const ColumnList candidates = find_times(table, {});
  // LabVIEW's name for the time, which in a table with coordinates would be that of x.
  if (candidates.empty()) return settings.sensors ? table.find("X_Value") : std::nullopt;
  const auto rank = [&](std::size_t index) {
    const Column& column = table.columns[index];
    return std::tuple{group_rows(table, {index}).count(), column.is_time,
                      lower_case(column.name).starts_with('t')};
  };
  return candidates.size() == 1 ? candidates.front() : *std::ranges::max_element(candidates, {}, rank);
}

/// Assembles one column of whole times from the parts that a table spreads over several.
class ClockBuilder {
 public:
  ClockBuilder(Table& table, const Problem& problem, std::size_t column)
      : table_(table), problem_(problem), pattern_(get_pattern(problem.measurements)), clock_{column} {}

  Clock build(std::vector<std::string>& notes) && {
    Column& column = get_column();
    if (column.is_time) {
      join_date_and_clock();
      resolve_field_order(notes);
    } else if (column.is_text()) {
      refuse_text(column);
    } else if (!join_calendar_columns()) {
      convert_serial_dates();
    }
    table_.numbers(clock_.column);
    if (clock_.has_stamps() && !clock_.parts.has_date) join_day_numbers();
    if (clock_.parts.has_date && !clock_.parts.has_clock) join_numeric_clock();
    if (clock_.has_stamps() && !clock_.start) clock_.start = parse_start(std::nullopt);
    add_fractions();
    if (!joined_.empty())
      notes.push_back(fmt::format("{}: joined {} to the times in {}.", table_.file, quote_list(joined_),
                                  quote(column.name)));
    return clock_;
  }

 private:
  Column& get_column() { return table_.columns[clock_.column]; }

  [[noreturn]] void refuse_text(const Column& column) const {
    throw InputError(
        "{}:{}: {} in column {} is no time that can be read. State its form in measurements.time_format, as "
        "in "
        "\"%d/%m/%Y %H:%M:%S\", or write it as in 2024-03-01 12:30:00.",
        table_.file, column.first_text_line, quote(column.first_text), quote(column.name));
  }

  /// Marks a column as part of the clock, so that it is neither read as a quantity nor reported as unused.
  void consume(std::size_t index) {
    if (index == clock_.column) return;
    Column& column = table_.columns[index];
    joined_.push_back(column.name);
    column.values.setZero();
    column.text.clear();
    column.is_time = true;
  }

  /// The values of the numeric column with one of the names, which is then consumed.
  std::optional<Vector> take_numbers(const Names& names) {
    const std::optional<std::size_t> index = find_numbers(names);
    if (!index) return std::nullopt;
    Vector values = table_.numbers(*index);
    consume(*index);
    return values;
  }

  std::optional<std::size_t> find_numbers(const Names& names) const {
    for (const char* name : names) {
      const auto index = table_.find(name);
      if (index && table_.columns[*index].is_numeric() && !table_.columns[*index].is_time) return index;
    }
    return std::nullopt;
  }

  /// Sets times that were computed from numbers, and writes them as text for the outputs.
  void set_seconds(Vector seconds, bool has_clock) {
    Column& column = get_column();
    clock_.parts.has_clock = clock_.parts.has_clock || has_clock;
    column.is_time = true;
    column.values = std::move(seconds);
    column.text.resize(table_.row_count());
    for (Index row = 0; row < table_.row_count(); ++row) {
      const double local = column.values[row] + clock_.parts.utc_offset.value_or(0);
      column.text[row] = std::abs(local) < 1e12 ? format_time_stamp(local, clock_.parts.has_date) : "";
    }
  }

  /// Concatenates the cells of a column of dates and one of clock times, so that they parse as one stamp.
  void join_date_and_clock() {
    StampParts own = get_parts(get_column(), pattern_);
    own.has_clock = own.has_clock && !(own.has_date && holds_whole_days(get_column()));
    for (std::size_t index = 0; own.has_date != own.has_clock && index < table_.columns.size(); ++index) {
      Column& other = table_.columns[index];
      const StampParts parts = get_parts(other, pattern_);
      if (index == clock_.column) continue;
      if (!other.is_time && other.is_text() && varies(other) && is_date_heading(other.name))
        refuse_text(other);
      if (parts.has_date == own.has_date || !other.is_time || (parts.has_date && !holds_whole_days(other)))
        continue;
      const std::vector<std::string>& dates = own.has_date ? get_column().text : other.text;
      const std::vector<std::string>& clocks = own.has_date ? other.text : get_column().text;
      std::vector<std::string> stamps(dates.size());
      std::string_view date;  // some tables write it only where it changes
      for (std::size_t row = 0; row < stamps.size(); ++row) {
        if (!dates[row].empty()) date = strip_midnight(dates[row]);
        if (!clocks[row].empty()) stamps[row] = fmt::format("{} {}", date, clocks[row]);
      }
      get_column().text = std::move(stamps);
      return consume(index);
    }
  }

  static std::string_view strip_midnight(std::string_view date) {
    for (const std::string_view midnight : {" 00:00:00", " 00:00", " 0:00", "T00:00:00"})
      if (date.ends_with(midnight)) return date.substr(0, date.size() - midnight.size());
    return date;
  }

  bool holds_whole_days(const Column& column) const {
    return std::ranges::all_of(column.text, [&](const std::string& cell) {
      const auto stamp = parse_time_stamp(strip_midnight(cell), FieldOrder::day_first, pattern_);
      return !stamp || !stamp->parts.has_clock;
    });
  }

  /// equation.start, in the table's field order if that is known.
  std::optional<TimeStamp> parse_start(std::optional<FieldOrder> order) const {
    if (!problem_.initial.stamp) return std::nullopt;
    const std::string& text = *problem_.initial.stamp;
    if (order) {
      if (const auto stamp = parse_time_stamp(text, *order, pattern_)) return stamp;
    }
    const std::vector<TimeColumn> options = parse_time_column(std::span(&text, 1), pattern_);
    if (options.size() > 1 && options.front().parts.has_date) {
      throw InputError(
          "{}: the order of day and month in equation.start, {}, is ambiguous. Write it as in 2024-03-01 "
          "12:30:00.",
          problem_.name, quote(text));
    }
    return parse_time_stamp(text, options.front().order.value_or(FieldOrder::day_first), pattern_);
  }

  /// Whether two interpretations give the same times since the start, as they do within one day.
  bool are_equivalent(const TimeColumn& one, const TimeColumn& other) const {
    const auto compute_elapsed = [&](const TimeColumn& times) -> Eigen::ArrayXd {
      const auto start = parse_start(times.order);
      return times.seconds.array() - (start && start->parts.has_date
                                          ? start->local_seconds
                                          : times.seconds.minCoeff<Eigen::PropagateNumbers>());
    };
    return !((compute_elapsed(one) - compute_elapsed(other)).abs() > 1e-3).any();
  }

  /// A bare 10:30 is a time of day, unless the heading says otherwise or it counts from 0:00 as a stopwatch
  /// does.
  void choose_bare_clock(std::vector<TimeColumn>& options, std::vector<std::string>& notes) {
    const std::string heading = lower_case(get_column().name);
    const Vector& hours = options.front().seconds;
    const bool is_time_of_day =
        hours.maxCoeff<Eigen::PropagateNumbers>() <= seconds_per_day && hours[0] >= 3600;
    if (heading.find("hh:mm") == std::string::npos && heading.find("mm:ss") != std::string::npos) {
      options.erase(options.begin());
    } else if (heading.find("hh:mm") != std::string::npos || is_time_of_day) {
      options.pop_back();
      notes.push_back(
          fmt::format("{}: took {} for hours and minutes. If they are minutes and seconds, set "
                      "measurements.time_format = \"%M:%S\".",
                      table_.file, quote(get_column().name)));
    }
  }

  void resolve_field_order(std::vector<std::string>& notes) {
    Column& column = get_column();
    std::vector<TimeColumn> options = parse_time_column(column.text, pattern_);
    if (options.size() > 1 && !options.front().parts.has_date) choose_bare_clock(options, notes);
    const TimeColumn& times = options.front();
    set_time_values(column, times, table_.lines);
    if (column.number_count == 0) refuse_text(column);
    table_.numbers(clock_.column);
    if (!std::ranges::all_of(options,
                             [&](const TimeColumn& other) { return are_equivalent(times, other); })) {
      const Index row = find_first_valid_row(column);
      throw InputError(
          "{}:{}: the order of {} in {} is ambiguous, and no other cell of column {} settles it. Set "
          "measurements.time_format, as in {}.",
          table_.file, table_.lines[row],
          times.parts.has_date ? "day and month" : "hours, minutes and seconds", quote(column.text[row]),
          quote(column.name),
          times.parts.has_date ? R"("%d/%m/%Y %H:%M:%S" or "%m/%d/%Y %H:%M:%S")" : R"("%H:%M" or "%M:%S")");
    }
    clock_.parts = times.parts;
    if (times.order == FieldOrder::minutes_first || pattern_.starts_with("%M")) clock_.period = 3600;
    clock_.start = parse_start(times.order);
  }

  /// Numeric columns of the year, the month and the day. A numeric time beside a column of dates is their
  /// hour.
  bool join_calendar_columns() {
    if (find_numbers(hour_names) == clock_.column) {
      for (std::size_t index = 0; index < table_.columns.size(); ++index) {
        if (!get_parts(table_.columns[index], pattern_).has_date || !holds_whole_days(table_.columns[index]))
          continue;
        clock_.column = index;
        std::vector<std::string> no_notes;
        resolve_field_order(no_notes);
        return true;
      }
    }
    const auto year = find_numbers({"year", "yr", "yyyy"}), month = find_numbers({"month", "mon", "mo"}),
               day = find_numbers({"day", "dd"});
    if (!year || !month || !day || (clock_.column != day && clock_.column != find_numbers(hour_names)))
      return false;
    std::vector<std::string> dates(table_.row_count());
    for (Index row = 0; row < table_.row_count(); ++row) {
      const double number = table_.numbers(*year)[row];
      if (!std::isnan(number))
        dates[row] = fmt::format("{}-{}-{}", number < 100 ? 2000 + number : number, table_.cell(*month, row),
                                 table_.cell(*day, row));
    }
    clock_.column = *day;
    consume(*year);
    consume(*month);
    get_column().is_time = true;
    get_column().text = std::move(dates);
    std::vector<std::string> no_notes;
    resolve_field_order(no_notes);
    return true;
  }

  void join_numeric_clock() {
    const std::optional<Vector> hours = take_numbers(hour_names);
    if (!hours) return;
    const Vector zero = Vector::Zero(table_.row_count());
    set_seconds(get_column().values + 3600 * *hours +
                    60 * take_numbers({"minute", "minutes", "min"}).value_or(zero) +
                    take_numbers({"second", "seconds", "sec", "ss"}).value_or(zero),
                true);
  }

  /// A column that counts the days beside clock times.
  void join_day_numbers() {
    const std::optional<Vector> days = take_numbers({"day", "days", "doy", "day of year", "julian day"});
    if (!days) return;
    const double first_day = days->minCoeff<Eigen::PropagateNumbers>();
    get_column().values.array() += seconds_per_day * (days->array() - first_day);
    clock_.period = HUGE_VAL;
    // Days of the month start again at 1, and would sort the rows into another order.
    for (Index row = 1; row < days->size(); ++row) {
      if ((*days)[row] == 1 && (*days)[row - 1] >= 28)
        throw InputError(
            "{}:{}: the day steps from {} to 1. Add columns of the year and the month, or write whole dates.",
            table_.file, table_.lines[row], (*days)[row - 1]);
    }
  }

  /// A column of the milliseconds or microseconds after each whole second.
  void add_fractions() {
    for (const auto& [names, count] :
         {std::pair<Names, double>{{"ms", "msec", "millis", "millisecond", "milliseconds"}, 1e3},
          {{"us", "µs", "usec", "microsecond", "microseconds"}, 1e6}}) {
      const auto index = find_numbers(names);
      if (!index || index == clock_.column) continue;
      const Eigen::ArrayXd counts = table_.numbers(*index), seconds = get_column().values;
      if ((counts < 0 || counts >= count || counts > counts.floor() || seconds > seconds.floor()).any())
        continue;
      consume(*index);
      if (clock_.has_stamps()) {
        set_seconds(seconds + counts / count, true);
      } else {
        get_column().values = seconds + counts / count;
      }
    }
  }

  /// A spreadsheet's dates are days since 1899 if their cells lose the format. Read as plain numbers, they
  /// would shrink the time by 86,400.
  void convert_serial_dates() {
    const Column& column = get_column();
    const std::string& format = problem_.measurements.time_format;
    const Eigen::ArrayXd days = table_.numbers(clock_.column);
    if (format == "serial") {
      clock_.parts.has_date = true;
      return set_seconds(((days - serial_day_of_1970) * (1000 * seconds_per_day)).round() / 1000, true);
    }
    constexpr double first_day = 36'526, last_day = 55'153;  // of the years 2000 to 2050
    const Index inexact_count = ((1000 * days - (1000 * days).round()).abs() > 1e-3).count();
    const double mean_step =
        (days.maxCoeff<Eigen::PropagateNumbers>() - days.minCoeff<Eigen::PropagateNumbers>()) /
        static_cast<double>(days.size());
    if (format == "number" || (days < first_day || days > last_day).any() ||
        column.name.find_first_of("([") != std::string::npos ||
        !(is_date_heading(column.name) || (2 * inexact_count > days.size() && mean_step < 0.1)))
      return;
    const Index row = find_first_valid_row(column);
    throw InputError(
        "{}:{}: {} in column {} may be a spreadsheet's serial date, which counts days. Set "
        "measurements.time_format to "
        "\"serial\" if it is, or to \"number\" if the equation uses the unit of these times.",
        table_.file, table_.lines[row], days[row], quote(column.name));
  }

  Table& table_;
  const Problem& problem_;
  std::string pattern_;
  Clock clock_;
  std::vector<std::string> joined_;  ///< the names of the consumed columns
};

/// The start in the clock's seconds. `first_time` is that of the first reading.
double compute_origin(const Clock& clock, double first_time, const Problem& problem, const std::string& file,
                      std::vector<std::string>& notes) {
  if (!clock.start) return first_time;
  const std::optional<double> start_offset = clock.start->parts.utc_offset,
                              log_offset = clock.parts.utc_offset;
  if (start_offset.value_or(0) != 0 && !log_offset) {
    throw InputError(
        "{}: equation.start has a time zone, and the times in {} have none. Write it as the logger's clock "
        "showed it, "
        "without a zone.",
        problem.name, file);
  }
  if (!start_offset && log_offset.value_or(0) != 0)
    notes.push_back(fmt::format("equation.start has no time zone, and takes that of the first row, UTC{:+g}.",
                                *log_offset / 3600));
  const double origin = clock.start->local_seconds - start_offset.value_or(log_offset.value_or(0));
  // Where one of them lacks the day, it is the nearest.
  return clock.start->parts.has_date && clock.parts.has_date
             ? origin
             : first_time + std::remainder(origin - first_time, seconds_per_day);
}

}  // namespace

TimeOptions make_time_options(const MeasurementSettings& settings) {
  return {
      get_pattern(settings), [settings](const std::string& heading) {
        return settings.time_format != "number" &&
               (is_time_heading(heading) || lower_case(heading) == lower_case(settings.time.value_or("\n")));
      }};
}

std::optional<Clock> find_clock(Table& table, const Problem& problem, std::vector<std::string>& notes) {
  const std::optional<std::string>& name = problem.measurements.time;
  if (name == "none") return std::nullopt;
  const auto column = name ? table.index_of(*name) : choose_clock(table, problem.measurements);
  if (!column) return std::nullopt;
  return ClockBuilder(table, problem, *column).build(notes);
}

void start_clock(Data& measurements, const Clock& clock, const Problem& problem,
                 std::vector<std::string>& notes) {
  Vector& times = measurements.times;
  if (problem.initial.stamp && !clock.has_stamps()) {
    throw InputError(
        "{}: equation.start is a date, and the times in {} are plain numbers. Give it as such a number.",
        problem.name, measurements.file);
  }
  if (clock.has_stamps()) {
    // Seconds since 1970 carry a rounding error of 2e-7.
    times =
        (1e6 * (times.array() - compute_origin(clock, times[0], problem, measurements.file, notes))).round() /
        1e6;
    notes.push_back(fmt::format(
        "Times count seconds from {}.",
        clock.start ? "equation.start" : "the first reading, at " + measurements.frame_names.front()));
  }
  const double start = problem.initial.time.value_or(times[0]);
  if (times[times.size() - 1] <= start) {
    throw InputError(
        "{}: no reading is later than the start, at t = {:g}; the last is at t = {:g}. A transient needs "
        "later ones: check equation.start and measurements.time.",
        measurements.file, start, times[times.size() - 1]);
  }
  std::vector<Index> later;
  for (Index frame = 0; frame < times.size(); ++frame)
    if (times[frame] >= start) later.push_back(frame);
  if (std::ssize(later) == times.size()) return;
  notes.push_back(fmt::format("{}: left out the readings before equation.start, at {} of the {} times.",
                              measurements.file, times.size() - std::ssize(later), times.size()));
  keep_frames(measurements, later);
}

}  // namespace sourcefit
