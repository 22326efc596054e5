#include <fmt/chrono.h>

#include "log_support.h"

using namespace sourcefit;
using namespace sourcefit::testing;
using Catch::Contains;

namespace {

constexpr std::time_t day = 86'400, hour = 3600;
constexpr std::time_t december_30 = 1'735'516'800;  // of 2024

/// A logger's table with a row for each of the cells, whose readings all differ.
std::string build_table(const std::string& headings, const std::vector<std::string>& cells) {
  std::string text = headings + ",A,B\n";
  for (int row = 0; const std::string& cell : cells) {
    text += fmt::format("{},{},{}\n", cell, row, 100 + row);
    ++row;
  }
  return text;
}

std::vector<std::string> format_times(const std::string& format, const std::vector<std::time_t>& times) {
  std::vector<std::string> cells;
  for (const std::time_t time : times)
    cells.push_back(fmt::format(fmt::runtime("{:" + format + "}"), fmt::gmtime(time)));
  return cells;
}

std::vector<std::time_t> list_times(std::time_t first, std::time_t step, int count) {
  std::vector<std::time_t> times;
  for (int index = 0; index < count; ++index) times.push_back(first + index * step);
  return times;
}

template <typename Item>
std::vector<Item> concatenate(std::vector<Item> first, const std::vector<Item>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Vector compute_elapsed(const std::vector<std::time_t>& times) {
  return Vector::NullaryExpr(std::ssize(times),
                             [&](Index row) { return static_cast<double>(times[row] - times[0]); });
}

Log load_log(const std::string& headings, const std::vector<std::string>& cells,
             const std::string& keys = "") {
  return {build_table(headings, cells), transient + listed + keys};
}

/// Whether the times are the expected ones, and each row has kept its own readings.
void check_times(const Log& log, const Vector& expected) {
  REQUIRE(log.times.size() == expected.size());
  CHECK((log.times - expected).cwiseAbs().maxCoeff() < 1e-5);
  CHECK(log.values.row(0).transpose() ==
        Vector::LinSpaced(expected.size(), 0, static_cast<double>(expected.size() - 1)));
}

}  // namespace

TEST_CASE("Three working days keep their times, however date and clock are written or split") {
  const auto [headings, format] =
      GENERATE(table<std::string, std::string>({{"time", "%d/%m/%Y %H:%M:%S"},
                                                {"time", "%m/%d/%Y %I:%M:%S %p"},
                                                {"when", "%d.%m.%Y %H:%M"},
                                                {"time", "%d-%b-%y %T"},
                                                {"timestamp", "%Y%m%d%H%M%S"},
                                                {"Date,Time", "%F,%T"},
                                                {"Date,Time", "%d/%m/%Y,%T"},
                                                {"date,time", "%F,%H:%M"},
                                                {"Time,Date", "%I:%M %p,%m/%d/%y"},
                                                {"Date,Time", "%Y%m%d,%T"},
                                                {"Date,Time", "%F 00:00:00,%T"},
                                                {"Date,Hour,Minute", "%F,%H,%M"},
                                                {"Year,Month,Day,Hour,Minute", "%Y,%m,%d,%H,%M"}}));
  std::vector<std::time_t> times;
  const int rows_per_day = GENERATE(2, 10);
  for (int index = 0; index < 3; ++index)
    times = concatenate(times, list_times(december_30 + index * day + 8 * hour, hour, rows_per_day));
  CAPTURE(format, rows_per_day);
  check_times(load_log(headings, format_times(format, times)), compute_elapsed(times));
}

TEST_CASE("Between spaces, a date and a clock under one heading are one stamp") {
  check_times(Log("time A B\n2024-03-01 23:00:00 0 5\n2024-03-03 01:00:00 1 6\n", transient + listed),
              Vector{{0, 26 * hour}});
}

TEST_CASE("An ambiguous date asks for its format only if the order matters") {
  const std::vector<std::string> one_day{"4/3/2025 13:54:19:250", "4/3/2025 13:54:24:500"};
  check_times(load_log("time", one_day), Vector{{0, 5.25}});
  check_times(load_log("time", one_day, "equation.start = '4/3/2025 13:54:00'"), Vector{{19.25, 24.5}});
  CHECK_REFUSED(load_log("time", one_day, "equation.start = 2025-03-04"), "measurements.time_format");

  const auto [headings, separator] =
      GENERATE(table<std::string, std::string>({{"time", " "}, {"date,time", ","}}));
  const std::vector<std::string> two_days{"01/03/2024" + separator + "10:00",
                                          "02/03/2024" + separator + "11:00"};
  CHECK_REFUSED(load_log(headings, two_days), "d.csv:2: the order of day and month");
  check_times(load_log(headings, two_days, "measurements.time_format = '%d/%m/%Y %H:%M'"),
              Vector{{0, day + hour}});
  check_times(load_log(headings, two_days, "measurements.time_format = '%m/%d/%Y %H:%M'"),
              Vector{{0, 31 * day + hour}});
}

TEST_CASE("A date column that cannot be read is not dropped") {
  CHECK_REFUSED(load_log("Datum,time", {"1. März,10:00:00", "1. März,11:00:00", "2. März,12:00:00"}),
                "measurements.time_format");
}

TEST_CASE("A column of milliseconds is part of the time") {
  check_times(load_log("Date&Time,ms",
                       {"2025/06/17 12:56:00,0", "2025/06/17 12:56:00,400", "2025/06/17 12:56:01,100"}),
              Vector{{0, 0.4, 1.1}});
}

TEST_CASE("A spreadsheet's serial dates are not taken for seconds") {
  const std::vector<std::string> cells{"45592.0069444444", "45592.0138888889", "45592.0277777778"};
  CHECK_REFUSED(load_log("time", cells), "serial date");
  check_times(load_log("time", cells, "measurements.time_format = 'serial'"), Vector{{0, 600, 1800}});
  CHECK(load_log("time", cells, "measurements.time_format = 'number'").times[0] == 45592.0069444444);
  CHECK(load_log("time", {"45592.5", "45593", "45593.5"}).times[0] == 45592.5);
}

TEST_CASE("A bare clock is hours and minutes, unless it may be a stopwatch's") {
  check_times(load_log("time", {"10:00", "10:05"}), Vector{{0, 300}});
  CHECK_REFUSED(load_log("time", {"00:00", "00:05"}), "\"%M:%S\"");
  check_times(load_log("time (mm:ss)", {"00:00", "00:05"}), Vector{{0, 5}});
  check_times(load_log("time", {"59:59.5", "00:00.5"}), Vector{{0, 1}});
}

TEST_CASE("A clock without dates passes midnight, and a long gap stays a gap") {
  const std::vector<std::time_t> times =
      GENERATE(list_times(22 * hour, hour, 60),
               concatenate(list_times(6 * hour, 600, 7), list_times(20 * hour, 600, 4)),
               concatenate(list_times(20 * hour, 600, 7), list_times(30 * hour, 600, 4)));
  check_times(load_log("time", format_times("%T", times)), compute_elapsed(times));
}

TEST_CASE("Rows that are sorted by sensor, or newest first, keep their clock times") {
  const std::vector<std::time_t> times = list_times(GENERATE(6, 18) * hour, hour, 15);
  const std::vector<std::string> cells = format_times("%T", times);
  std::string by_sensor = "x,time,u\n", reversed = "time,A,B\n";
  for (const double x : {0.1, 0.5, 0.9})
    for (int row = 0; row < 15; ++row) by_sensor += fmt::format("{},{},{}\n", x, cells[row], row);
  for (int row = 14; row >= 0; --row) reversed += fmt::format("{0},{1},{1}\n", cells[row], row);
  check_times(Log(by_sensor, transient), compute_elapsed(times));
  check_times(Log(reversed, transient + listed), compute_elapsed(times));
}

TEST_CASE("A change of daylight saving time is undone") {
  constexpr std::time_t october_27 = 1'729'987'200, march_31 = 1'711'843'200;
  const auto [midnight, change] =
      GENERATE_COPY(table<std::time_t, std::time_t>({{october_27, -hour}, {march_31, hour}}));
  const std::vector<std::time_t> times = list_times(midnight - 2 * hour, GENERATE(600, 3600), 40);
  std::vector<std::time_t> local = times;
  for (std::time_t& time : local) time += time >= midnight + (change < 0 ? 3 : 2) * hour ? change : 0;
  const Log log = load_log("time", format_times("%F %T", local));
  check_times(log, compute_elapsed(times));
  CHECK_THAT(log.notes, Contains("daylight saving"));

  // A second sensor starts after the change.
  std::string table = "x,time,u\n";
  for (int row = 0; const std::string& cell : format_times("%F %T", local)) {
    table += fmt::format("0.1,{},{}\n", cell, row);
    if (++row > 37) table += fmt::format("0.9,{},{}\n", cell, row - 1);
  }
  const Log late(table, transient);
  check_times(late, compute_elapsed(times));
  CHECK(late.values.bottomRightCorner(1, 3) == Matrix{{37, 38, 39}});
}

TEST_CASE("Any other step back is refused with its line, unless the rows are only out of order") {
  const std::vector<std::time_t> first = list_times(december_30 + 8 * hour, 600, 20);
  const std::string format = GENERATE("%F %T", "%T");
  CHECK_REFUSED(load_log("time", format_times(format, concatenate(first, list_times(first[5] + 7, 600, 20)))),
                "d.csv:22: the time steps back");
  CHECK_REFUSED(load_log("time", {"0", "1", "2", "3", "4", "0", "1", "2", "3", "4"}),
                "d.csv:7: the time steps back");
  std::vector<std::time_t> shuffled;
  for (int row = 0; row < 20; ++row) shuffled.push_back(first[row * 7 % 20]);
  CHECK(load_log("time", format_times(format, shuffled)).times == compute_elapsed(first));
  // An overlap of two downloads repeats the readings too.
  const std::string table = build_table("time", format_times(format, first));
  check_times(Log(table + table, transient + listed), compute_elapsed(first));
}

TEST_CASE("Rows that share a stamp coarser than the sampling are not averaged") {
  const std::vector<std::time_t> times = list_times(december_30 + 30, 15, 20);
  check_times(load_log("time", format_times("%F %H:%M", times)), compute_elapsed(times));
  CHECK_REFUSED(load_log("date", format_times("%F", list_times(december_30, 6 * hour, 20))),
                "Add their clock times");
}

TEST_CASE("Rows that share a whole number are spread if they follow the trend, and else are replicates") {
  std::string samples = "t,A,B\n", replicates = samples;
  for (int row = 0; row < 30; ++row) {
    samples += fmt::format("{0},{1},{1}\n", row / 3, row);
    replicates += fmt::format("{0},{1},{1}\n", row / 3, std::floor(row / 3.0) + 0.1 * std::sin(row * row));
  }
  check_times(Log(samples, transient + listed), Vector::LinSpaced(30, 0, 29.0 / 3));
  CHECK(Log(replicates, transient + listed).times == Vector::LinSpaced(10, 0, 9));
}

TEST_CASE("A start without a zone takes the log's, and one with a zone needs it") {
  const std::vector<std::string> zoned{"2024-03-01T10:00:30-05:00", "2024-03-01T10:01:00-05:00"};
  for (const std::string start :
       {"2024-03-01 10:00:00", "2024-03-01T15:00:00Z", "'1 Mar 2024 10:00 AM'", "20240301100000"})
    check_times(load_log("time", zoned, "equation.start = " + start), Vector{{30, 60}});
  CHECK_REFUSED(load_log("time", {"2024-03-01 10:00", "2024-03-01 10:01"},
                         "equation.start = 2024-03-01T09:00:00+01:00"),
                "has a time zone");
}
