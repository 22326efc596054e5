#include "sourcefit/app/regress.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "sourcefit/base/text.h"
#include "support/scratch.h"

namespace sourcefit {
namespace {

/// y = metres/1000 + 2 where soil is clay, beside a useless column, labels, and a gap in two columns.
std::string trials() {
  Random random = random_stream(0, 0);
  std::uniform_real_distribution<double> uniform;
  std::string text = "label,metres,<script>,soil,y\n";
  for (int row = 0; row < 120; ++row) {
    const double metres = 5000 * uniform(random);
    const bool is_clay = row % 3 == 0;
    const std::string other = row == 4 ? "NA" : std::to_string(uniform(random));
    const std::string y =
        row == 7 ? "" : std::to_string(metres / 1000 + 2 * is_clay + 0.1 * (uniform(random) - 0.5));
    text += fmt::format("plot{},{},{},{},{}\n", row, metres, other, is_clay ? "clay" : "sand", y);
  }
  return text;
}

RegressJob job_for(const std::filesystem::path& table) {
  RegressJob job;
  job.table = table;
  job.response = "y";
  job.options.validate = false;
  return job;
}

Vector numbers(const Table& table, const char* name) { return table.numbers(table.index_of(name)); }

TEST_CASE("A table with text and gaps is fitted, and what was done to it is told") {
  const Scratch scratch;
  const TableFit fit = regress(job_for(scratch.write("trials.csv", trials())), scratch / "out");
  const auto summary = nlohmann::json::parse(content_of(scratch / "out/summary.json"));
  CHECK_THAT(summary["selected"].get<std::vector<std::string>>(),
             Catch::UnorderedEquals<std::string>({"metres", "soil=clay"}));
  CHECK(summary["importance"]["<script>"] < 0.01);
  CHECK(summary["effects"]["metres"]["direction"] == "rises");
  CHECK(summary["effects"]["soil=clay"]["mean_slope"] == Approx(2).epsilon(0.02));
  CHECK_THAT(content_of(scratch / "out/report.html"),
             Catch::Contains(fmt::format("<td>metres</td><td>{:.3g}</td><td>rises",
                                         summary["importance"]["metres"].get<double>())));
  CHECK(summary["held_out"]["r2"] > 0.99);
  CHECK_THAT(summary["notes"].dump(), Catch::Contains("label") && Catch::Contains("soil"));
  REQUIRE(fit.warnings.size() == 2);
  CHECK_THAT(fit.warnings[0], Catch::Contains("line 9"));
  CHECK_THAT(fit.warnings[1], Catch::Contains("line 6"));

  const Table predictions = read_table(scratch / "out/predictions.csv");
  CHECK(predictions.row_count() == 120);
  CHECK(numbers(predictions, "d_metres").mean() == Approx(1e-3).epsilon(0.02));
  CHECK(numbers(predictions, "d_<script>").isZero(0));
  CHECK_THAT(content_of(scratch / "out/report.html"), Catch::Contains("&lt;script&gt;"));
}

TEST_CASE("A saved model predicts the same numbers, and refuses what it cannot read") {
  const Scratch scratch;
  const auto table = scratch.write("trials.csv", trials());
  regress(job_for(table), scratch / "out");
  const TableModel model = read_model(scratch / "out/model.json");
  std::vector<std::string> warnings;
  const auto predict = [&](const std::filesystem::path& rows) {
    write_predictions(scratch / "again.csv", read_table(rows, TextCells::keep), model, warnings);
    return numbers(read_table(scratch / "again.csv"), "prediction");
  };
  predict(table);
  CHECK(content_of(scratch / "again.csv") == content_of(scratch / "out/predictions.csv"));

  // Columns go by name, and those that the model does not use may be absent.
  const Vector values = predict(scratch.write("at.csv", "soil,metres\nclay,1000\npeat,2000\nsand,90000\n"));
  CHECK(values.head(2).isApprox(Vector{{3, 2}}, 0.02));
  REQUIRE(warnings.size() == 2);
  CHECK_THAT(warnings[0], Catch::Contains("no known level on line 3"));
  CHECK_THAT(warnings[1], Catch::Contains("outside the range of the fit on line 4"));
  CHECK_REFUSED(predict(scratch.write("at.csv", "soil,feet\nclay,1000\n")), "metres");

  const std::string saved = content_of(scratch / "out/model.json");
  const auto read_edited = [&](const char* from, const char* to) {
    return read_model(scratch.write("edited.json", replace_all(saved, from, to)));
  };
  CHECK(read_edited(",\"", ",\n  \"").response == "y");
  CHECK_REFUSED(read_edited("\"version\":1", "\"version\":3"), "Update sourcefit");
  CHECK_REFUSED(read_edited("\"offset\":", "\"offset\":1"), "checksum");
  CHECK_REFUSED(read_edited("[[[[", "[[[[1,"), "do not fit together");
  CHECK_REFUSED(read_edited("\"input\":0", "\"input\":70"), "fits no input");
  CHECK_REFUSED(read_edited("\"spread\"", "\"other\""), "damaged");
  CHECK_REFUSED(read_model(scratch.write("cut.json", saved.substr(0, saved.size() / 2))), "damaged");
  CHECK_REFUSED(read_model(scratch / "out/summary.json"), "not a model");
  CHECK_REFUSED(read_model(scratch / "absent.json"), "absent.json");
}

TEST_CASE("A model of release 0.1.0 predicts what it did then") {
  const Scratch scratch;
  const std::filesystem::path release = SOURCEFIT_SOURCE_DIR "/tests/support/release-0.1.0";
  const Table then = read_table(release / "predictions.csv", TextCells::keep);
  std::vector<std::string> warnings;
  write_predictions(scratch / "now.csv", then, read_model(release / "model.json"), warnings);
  const Table now = read_table(scratch / "now.csv");
  CHECK(now.column_list() == then.column_list());
  for (const char* name : {"prediction", "d_depth (m)"})
    CHECK(numbers(now, name).isApprox(numbers(then, name), 1e-5));
}

/// Rows of a pattern in which {0} is the row's number, {1} and {2} are random, and {3} is y = 3·{1} − {2}.
/// The response rises from row to row.
std::string sorted_rows(const std::string& pattern, int count) {
  Random random = random_stream(0, 0);
  std::uniform_real_distribution<double> uniform;
  std::vector<std::array<double, 3>> rows(count);
  for (auto& [y, a, b] : rows) {
    a = uniform(random);
    b = uniform(random);
    y = 3 * a - b + 0.02 * (uniform(random) - 0.5);
  }
  std::ranges::sort(rows);
  std::string text;
  for (int row = 0; const auto& [y, a, b] : rows)
    text += fmt::format(fmt::runtime(pattern), ++row, a, b, y) + "\n";
  return text;
}

TEST_CASE("Error codes, pasted rows and a row counter leave the fit as it would be without them") {
  const Scratch scratch;
  const std::string good = sorted_rows("{0},{1},{2},{3}", 60);
  const std::string flaw =
      GENERATE_COPY(sorted_rows("10{0},{2},{1},-9999", 90), sorted_rows("10{0},-127,{2},{3}", 40),
                    sorted_rows("10{0},{1},{2},{3}", 60));
  const TableFit fit =
      regress(job_for(scratch.write("t.csv", "Row No.,a,b,y\n" + good + flaw)), scratch / "out");
  REQUIRE(fit.names_of(fit.regression.selected) == std::vector<std::string>{"a", "b"});
  CHECK(fit.data.values.size() - std::ssize(fit.regression.incomplete) == 60);
  CHECK(fit.regression.effects[0].mean_slope == Approx(3).epsilon(0.01));
  CHECK(direction_of(fit.regression.effects[1]) == std::string("falls"));
  CHECK(fit.regression.held_out_rms < 0.01);
  CHECK_THAT(fit.warnings.at(0), Catch::Contains("left out") && Catch::Contains("lines 62, 63"));
  CHECK_THAT(fit.notes.at(0), Catch::Contains("only numbers the rows"));
}

TEST_CASE("A counter is told from a quantity with a like name") {
  std::string text = "obs,Reynolds no.,order_id,dose,y\n";
  for (int row = 0; row < 40; ++row) text += fmt::format("{0},{1},{1},{0},0.5\n", row % 20, 500 * row);
  CHECK(find_counters(read_table(Scratch().write("t.csv", text)), {}) == std::vector<std::size_t>{0, 2});
}

TEST_CASE("A logger's table in Windows-1252 is fitted against its dates, and its model keeps the detail") {
  const Scratch scratch;
  std::string text =
      "time,\"Volts, V\",spare,T (\xB0"
      "C)\n";
  Vector slopes(1200);
  for (int second = 0; second < slopes.size(); ++second) {
    text += fmt::format("2024-03-01 08:{:02}:{:02},{},{},{:.4f}\n", second / 60, second % 60, second % 3,
                        second % 7, 20 + std::sin(0.2 * second));
    slopes[second] = 0.2 * std::cos(0.2 * second);
  }
  RegressJob job = job_for(scratch.write("log.csv", text));
  job.response = "T (°C)";
  job.ignored = {"Volts, V,spare"};
  CHECK(regress(job, scratch / "out").data.names == std::vector<std::string>{"time"});
  CHECK(numbers(read_table(scratch / "out/predictions.csv"), "d_time").isApprox(slopes, 0.02));

  const TableModel model = read_model(scratch / "out/model.json");
  CHECK(model.response == "T (°C)");
  std::vector<std::string> warnings;
  write_predictions(scratch / "again.csv", read_rows(job.table, model, warnings), model, warnings);
  CHECK(content_of(scratch / "again.csv") == content_of(scratch / "out/predictions.csv"));
}

TEST_CASE("A wild response is pointed out") {
  const Scratch scratch;
  const auto table = scratch.write("trials.csv", trials() + "last,100,0.5,sand,-4321\n");
  CHECK_THAT(regress(job_for(table), scratch / "out").warnings.back(),
             Catch::Contains("other values on line 122"));
}

TEST_CASE("Tables that cannot be fitted are refused by name, and inputs are never overwritten") {
  const Scratch scratch;
  const auto fit = [&](const std::string& name, const std::string& text) {
    return regress(job_for(scratch.write(name, text)), scratch / ".");
  };
  CHECK_REFUSED(fit("a.csv", "x,z\n1,2\n"), "z");
  CHECK_REFUSED(fit("a.csv", "x,y\n1,2\n2,3\n"), "only 2 rows");
  CHECK_REFUSED(fit("a.csv", "x,y\n1,low\n2,high\n"), "low");
  CHECK_REFUSED(fit("a.csv", "y\n1\n2\n"), "0 inputs");
  CHECK_REFUSED(fit("predictions.csv", trials()), "predictions.csv");
  CHECK(content_of(scratch / "predictions.csv") == trials());
}

}  // namespace
}  // namespace sourcefit
