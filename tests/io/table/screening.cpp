#include "sourcefit/io/table/screening.h"

#include <fmt/core.h>

#include <random>

#include "support/scratch.h"

using namespace sourcefit;
using Catch::Contains;

namespace {

Table parse_table(const std::string& text) {
  return read_table(Scratch().write("t.csv", text), TextCells::keep);
}

/// How many cells are emptied in a column of 200 values from `least` to `most` and `count` of `suspect`.
Index removed(double least, double most, double suspect, int count) {
  std::mt19937_64 random(0);
  std::string text = "u\n";
  for (int row = 0; row < count; ++row) text += fmt::format("{}\n", suspect);
  for (int row = 0; row < 200; ++row)
    text += fmt::format("{:.1f}\n", std::uniform_real_distribution(least, most)(random));
  Table table = parse_table(text);
  std::vector<std::string> notes;
  remove_placeholders(table, {0}, notes);
  const Index emptied = table.columns[0].values.array().isNaN().count();
  REQUIRE(notes.size() == (emptied > 0 ? 1 : 0));
  if (emptied > 0) CHECK_THAT(notes[0], Contains(fmt::format("{} in \"u\"", suspect)));
  return emptied;
}

/// Forty places, each read five times with unit noise and rounded to some decimals.
std::string repeated_readings(int decimals) {
  std::mt19937_64 random(0);
  std::string rows;
  for (int row = 0; row < 200; ++row)
    rows += fmt::format("{},{:.{}f}\n", row % 40, row % 40 + std::normal_distribution()(random), decimals);
  return rows;
}

Index copies(const std::string& rows) {
  std::vector<std::string> notes;
  const std::vector<bool> is_copy = find_copies(parse_table("x,u\n" + rows), {0}, {1}, notes);
  return std::count(is_copy.begin(), is_copy.end(), true);
}

}  // namespace

TEST_CASE("Error codes are named and left out, whatever their share") {
  const double code = GENERATE(-9999, -127, -999.9, 9999, -32768, 9.9e37);
  const int count = GENERATE(1, 40, 2000);
  CHECK(removed(20, 60, code, count) == count);
}

TEST_CASE("So are codes amid the readings, and those of unknown instruments") {
  CHECK(removed(-20'000, 5000, -9999, 30) == 30);
  CHECK(removed(20, 60, -5555, 30) == 30);
}

TEST_CASE("Readings that merely look like codes stay") {
  CHECK(removed(-300, 100, -127, 1) == 0);
  CHECK(removed(998, 1002, 999.9, 6) == 0);
  CHECK(removed(300, 2000, 999, 40) == 0);
  CHECK(removed(100, 104, 0, 50) == 0);
}

TEST_CASE("Pasted rows are copies, and repeated measurements that happen to agree are not") {
  CHECK(copies(repeated_readings(8) + repeated_readings(8)) == 200);
  CHECK(copies(repeated_readings(8)) == 0);
  CHECK(copies(repeated_readings(1)) == 0);
  CHECK(copies(repeated_readings(0)) == 0);
}

TEST_CASE("Rows are grouped by numbers and text") {
  const RowGroups groups = group_rows(parse_table("a,b\n0,p\n1,p\n-0,p\n0,q\nNA,q\n,q\n"), {0, 1});
  CHECK(groups.of_row == std::vector{0, 1, 0, 2, 3, 3});
  CHECK(groups.first_rows == std::vector{0, 1, 3, 4});
}
