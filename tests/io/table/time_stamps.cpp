#include "sourcefit/io/table/time_stamps.h"

#include <catch2/catch.hpp>

using namespace sourcefit;

namespace {

constexpr double new_years_eve = 1'735'603'200;  // 2024-12-31 00:00:00

std::vector<TimeColumn> parse_all(const std::vector<std::string>& cells, const std::string& format = "") {
  return parse_time_column(cells, format);
}

double parse_one(const std::string& text, const std::string& format = "") {
  const std::vector<TimeColumn> interpretations = parse_all({text}, format);
  REQUIRE(interpretations.size() == 1);
  return interpretations[0].seconds[0];
}

}  // namespace

TEST_CASE("Every spelling of a time stamp reads as the ISO form does") {
  const std::string text =
      GENERATE("2024-12-31 13:58:07", "2024-12-31T13:58:07Z", "2024/12/31 13:58:07", "2024.12.31 13:58:07",
               "31/12/2024 13:58:07", "12/31/2024 1:58:07 PM", "12/31/24 1:58:07pm",
               "12/31/2024, 1:58:07\u202FPM", "31.12.2024 13:58:07", "31.12.24 13.58.07",
               "31-12-2024 13:58:07", "31 Dec 2024 13:58:07", "31-DEC-2024 13:58:07",
               "December 31, 2024 1:58:07 p.m.", "Tue, 31 Dec 2024 13:58:07 GMT", "20241231135807",
               "20241231T135807", "20241231_135807", "2024-12-31_13-58-07", "2024-12-31 14:58:07+01:00",
               "2024-12-31T08:58:07-0500", "2024-12-31 14:58:07 CET", "2024-12-31 15:58:07 UTC+02");
  CAPTURE(text);
  CHECK(parse_one(text) == new_years_eve + 13 * 3600 + 58 * 60 + 7);
}

TEST_CASE("Fractions, midnight and noon are read") {
  for (const char* text :
       {"2024-12-31 00:00:01.25", "2024-12-31 00:00:01,25", "31/12/2024 00:00:01:250", "20241231000001250"})
    CHECK(parse_one(text) == new_years_eve + 1.25);
  for (const char* text :
       {"2024-12-30 24:00:00", "2024-12-30 24:00", "12/31/2024 12:00 AM", "20241231", "31 December 2024"})
    CHECK(parse_one(text) == new_years_eve);
  CHECK(parse_one("12:00:00 PM") == 12 * 3600);
  CHECK(parse_one("101:00:30") == 101 * 3600 + 30);
  CHECK(parse_one("12:30.5") == 750.5);
}

TEST_CASE("What is no time stamp is rejected") {
  for (const char* text :
       {"2024-02-30", "2024-12-31 24:00:01", "2024-12-31 25:00", "13:00:00 PM", "10:61:00", "32/13/2024",
        "1.234.567", "12.5", "1735603200", "TC 1", "2024-12-31 10:00 x", "May"}) {
    CAPTURE(text);
    CHECK_FALSE(is_time_stamp(text));
  }
}

TEST_CASE("Any cell of a column may settle the order of day and month") {
  CHECK(parse_all({"01/02/2024", "02/02/2024"}).size() == 2);
  CHECK(parse_all({"01/02/2024", "13/02/2024"}).at(0).order == FieldOrder::day_first);
  CHECK(parse_all({"01/02/2024", "01/13/2024"}).at(0).order == FieldOrder::month_first);
  const std::vector<TimeColumn> year_first = parse_all({"24/12/30", "24/12/31"});
  REQUIRE(year_first.size() == 1);
  CHECK(year_first[0].seconds[1] == new_years_eve);
}

TEST_CASE("A stated format applies to a whole stamp, and to its date alone") {
  const std::string format = "%m/%d/%Y %H:%M:%S.%f";
  CHECK(parse_one("12/31/2024 00:00:01.5", format) == new_years_eve + 1.5);
  CHECK(parse_one("01/01/2025 00:01", format) == new_years_eve + 86'460);
  CHECK(parse_one("01/02/2025", format) == new_years_eve + 2 * 86'400);
  CHECK(std::isnan(parse_one("31/12/2024 00:00:01.5", format)));
  CHECK(parse_one("2024 366 0001", "%Y %j %H%M") == new_years_eve + 60);
  CHECK(parse_one("10:30", "%M:%S") == 630);
}

TEST_CASE("A column does not mix stamps that have a zone with ones that lack it") {
  CHECK(parse_all({"2024-12-31 10:00+01:00", "2024-12-31 10:01"}).at(0).invalid_rows == std::vector{1});
}

TEST_CASE("A formatted stamp parses to the same time") {
  for (const double seconds : {0.0, new_years_eve + 0.125, new_years_eve + 86'399})
    CHECK(parse_one(format_time_stamp(seconds, true)) == seconds);
}
