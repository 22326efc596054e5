#include "sourcefit/io/table/table.h"

#include "support/scratch.h"

using namespace sourcefit;

namespace {

Table table_of(const std::string& text, TextCells text_cells = TextCells::drop) {
  return read_table(Scratch().write("t.csv", text), text_cells);
}

}  // namespace

TEST_CASE("Every spelling of a table gives the same numbers") {
  const std::string text = GENERATE(
      "x,u\n0.5,1234.5\n-2,0.001\n", "\xEF\xBB\xBFX ; U\r\n0,5;1234,5\r\n-2;1e-3",
      "x\tu\r0.5\t1234.5\r-2\t.001\r", "  x   u\n 0.5   1234.5\n-2\t1.0D-3\n", "x u\n0,5 1234,5\n-2 0,001\n",
      "# x u\n0.5 1234.5\n-2 0.001\n", "\"x\",\"u\"\n\"0,5\",\"1.234,5\"\n\"-2\",\"0,001\"\n",
      "x,u\n+0.5,\"1,234.5\"\n\u22122,0.001\n",
      "Survey, second day\nRate,10\n\nx,u\nm,K\n0.5,1234.5\n\n# moved\n,\n-2,0.001\nTotal,1234.501\n",
      "sep=;\n;x;u;\n;0.5;1234.5;\n;-2;0.001;\n;;;\n",
      "id,x,note,u\n#1,0.5,\"two\nlines, \"\"ok\"\"\",1234.5\n#2,-2,5\" pipe,0.001\n");
  CAPTURE(text);
  const Table table = table_of(text);
  REQUIRE(table.row_count() == 2);
  CHECK(table.numbers(table.index_of("x")) == Vector{{0.5, -2}});
  CHECK(table.numbers(table.index_of("u")) == Vector{{1234.5, 0.001}});
}

TEST_CASE("Missing cells keep their rows and their lines") {
  const Table table = table_of("x,u,note\n1,NA,\"a\nb\"\n\n2,5,\n#N/A,6,c\n4\n", TextCells::keep);
  CHECK(table.lines == std::vector{2, 5, 6, 7});
  CHECK(table.numbers(0).array().isNaN().count() == 1);
  CHECK(table.numbers(1).array().isNaN().count() == 2);
  CHECK(table.columns[2].text == std::vector<std::string>{"a\nb", "", "c", ""});
}

TEST_CASE("A table with no header loses no row") {
  const Table table = table_of("1,2,\n3,4,5\n");
  CHECK_FALSE(table.has_header);
  CHECK(table.numbers(table.index_of("column2")) == Vector{{2, 4}});
}

TEST_CASE("Doubtful tables are refused by line") {
  CHECK_REFUSED(table_of("x,u\n1,about 2\n2,3\n3,4\n").numbers(1), ":2: \"about 2\" in column \"u\"");
  CHECK_REFUSED(table_of("x\tu\n1\t1,234\n2\t2,345\n").numbers(1), "decimal comma or a thousands mark");
  CHECK_REFUSED(table_of("x,u\n1,2\n2,3\n0,5,1,5\n"), ":4: the row has 4 cells");
  CHECK_REFUSED(table_of("x y u\n1 2 3\n1 2 3\n1 3\n"), ":4: the row has 2 cells");
  CHECK_REFUSED(table_of("name,x\nA,about 0.5\nB,1\nC,2\n").numbers(1), ":2: \"about 0.5\" in column \"x\"");
  CHECK_REFUSED(table_of("x,u\n"), "no row of numbers");
  CHECK_REFUSED(table_of("x,u\n1,2\n").index_of("v"), "The columns are \"x\", \"u\"");
  CHECK_REFUSED(read_table("absent.csv"), "absent.csv: cannot read");
}

TEST_CASE("A long table reads back exactly, and text stays text") {
  const Scratch scratch;
  const Vector values = Vector::Random(30'000);
  write_csv(scratch / "t.csv", values.size(),
            {{"=1+1", [&](Index row) { return values[row]; }}, {"\"&", {}, [](Index) { return "@a,\nb"; }}});
  CHECK(content_of(scratch / "t.csv").starts_with("\"'=1+1\",\"\"\"&\"\n"));
  const Table table = read_table(scratch / "t.csv", TextCells::keep);
  CHECK((table.numbers(table.index_of("=1+1")) == values));
  CHECK(table.columns[table.index_of("\"&")].text.back() == "@a,\nb");
  CHECK(table.lines.back() == 2 * values.size());
}

TEST_CASE("Excel's Windows CSV reads as the UTF-8 one does") {
  const Table table = table_of(
      "x (\xB5m);T (\xB0"
      "C);Ort\n5,5;1\xA0"
      "250,45;K\xF6ln\n6;1249;\x80\n",
      TextCells::keep);
  CHECK(table.numbers(table.index_of("T (°C)")) == Vector{{1250.45, 1249}});
  CHECK(table.columns[0].name == "x (µm)");
  CHECK(table.columns[2].text == std::vector<std::string>{"Köln", "€"});
  CHECK_REFUSED(table_of("x,u\n1,2\n2,3\n3,4\xB0\n").numbers(1), "\"4°\"");
  const std::string start(59, 'a');
  CHECK_REFUSED(table.index_of(start + "µµ"), start + "µ...");
}

TEST_CASE("Dates and clock times count as seconds") {
  const Table table = table_of(
      "time,clock,u\n2024-03-01,00:00:10,1\n2024-03-01 00:01,1:00:00.5,2\n2024-03-01T01:00:00.25,NA,3\n"
      "2024/02/29 23:59:59,23:59:59,4\n");
  CHECK(table.numbers(0) == Vector(1'709'251'200 + Eigen::Array4d(0, 60, 3600.25, -1)));
  CHECK(table.numbers(1).head(2) == Vector{{10, 3600.5}});
  CHECK(table_of("time\n2024-03-01T01:00+01:00\n2024-03-01 00:01Z\n").numbers(0) ==
        Vector{{1'709'251'200, 1'709'251'260}});
  CHECK_REFUSED(table_of("time\n2024-03-01 00:00\n2024-03-01 00:01\n2024-03-01 02:00+01:00\n").numbers(0),
                "likewise a zone");
  CHECK(table_of("time\n1970-01-02 00:00:01\n").numbers(0) == Vector{{86'401}});
  CHECK_REFUSED(table_of("t,u\n2024-02-28,1\n2024-02-29,1\n2024-02-30,1\n").numbers(0), ":4: \"2024-02-30\"");
  CHECK_REFUSED(table_of("t,u\n1,1\n2,1\n2024-02-01,1\n").numbers(0), "is not a number");
}

TEST_CASE("A logger's names stand between its title and its units") {
  const Table table = table_of(
      "\"TOA5\",\"hill\",\"CR300\",\"E7\",\"Std\",\"CPU:a\",\"5\",\"Fast\"\n\"TIMESTAMP\",\"RECORD\","
      "\"Wind\",\"Air\"\n"
      "\"TS\",\"RN\",\"knots\",\"Deg F\"\n\"\",\"\",\"Max\",\"Avg\"\n"
      "\"2025-01-01 00:00:00\",0,3,50.5\n\"2025-01-01 00:10:00\",1,\"NAN\",51\n");
  CHECK(table.lines == std::vector{5, 6});
  CHECK(table.numbers(table.index_of("Air")) == Vector{{50.5, 51}});
  CHECK(table.columns[0].values[1] - table.columns[0].values[0] == 600);
}

TEST_CASE("UTF-16 with a byte-order mark reads as UTF-8 does") {
  const bool is_big_endian = GENERATE(false, true);
  std::string bytes;
  for (const char16_t unit : std::u16string(u"\uFEFFx\tT (°C)\r\n0.5\t21.5\r\n1\t22\r\n")) {
    const std::string pair{static_cast<char>(unit >> 8U), static_cast<char>(unit & 255U)};
    bytes += is_big_endian ? pair : std::string(pair.rbegin(), pair.rend());
  }
  const Table table = table_of(bytes);
  CHECK(table.numbers(table.index_of("T (°C)")) == Vector{{21.5, 22}});
  CHECK_REFUSED(table_of(bytes.substr(2)), "Save it as UTF-8");
}

TEST_CASE("Spaces within names and time stamps are no separators") {
  const Table sensors = table_of("name,x\nTC 1 at 5 mm,0.01\nTC 2 at 15 mm,0.04\n", TextCells::keep);
  CHECK(sensors.columns[0].text == std::vector<std::string>{"TC 1 at 5 mm", "TC 2 at 15 mm"});
  CHECK(table_of("time\tu\n2024-03-01 10:00:00\t1\n2024-03-01 10:00:01\t2\n").columns.size() == 2);
}

TEST_CASE("COMSOL's header is its last comment, even if a unit in it has a slash") {
  const Table table = table_of("% Nodes,2\n% Length unit,m\n% x,c (mol/m^3)\n0,0.5\n1,0.75\n");
  CHECK(table.numbers(table.index_of("c (mol/m^3)")) == Vector{{0.5, 0.75}});
}

TEST_CASE("A header that recurs is skipped, unless it lists the columns in another order") {
  CHECK(table_of("t,a,b\ns,K,K\n0,1,2\nt,a,b\ns,K,K\n1,3,4\n").numbers(1) == Vector{{1, 3}});
  CHECK_REFUSED(table_of("t,a,b\n0,1,2\n1,1,2\nt,b,a\n2,4,3\n").numbers(1), ":4: \"b\"");
}

TEST_CASE("No part of a text becomes a formula, whichever separator a spreadsheet splits at") {
  const Scratch scratch;
  const std::string name = GENERATE("a;=1+1;", "a\t@b", "a;\"+1", "a\n-1", "a;'=1");
  write_csv(scratch / "t.csv", 1, {{"x", [](Index) { return 1; }}, {name, [](Index) { return 2; }}});
  CHECK_THAT(content_of(scratch / "t.csv"), !Catch::Matches("[^]*[;\t\n]\"*[-+=@][^]*"));
  CHECK(read_table(scratch / "t.csv").columns[1].name == name);
}
