#include "sourcefit/report/run_output.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "sourcefit/io/mesh/mesh_file.h"
#include "sourcefit/io/table/table.h"
#include "sourcefit/report/vtu.h"
#include "support/scratch.h"

using namespace sourcefit;
using Catch::Contains;

namespace {

/// A made-up result with four sensors, one of each fate, and a row that was skipped.
Recovery example(int dimension, Index frames = 1) {
  const auto mesh = std::make_shared<Mesh>(box_mesh(Vector::Zero(dimension), Vector::Ones(dimension), 0.5));
  Recovery recovery;
  recovery.mesh = mesh;
  recovery.measurements = std::make_shared<Data>(Data{Points::Constant(dimension, 4, 0.25),
                                                      Matrix::Constant(4, frames, 3),
                                                      {},
                                                      std::vector<std::string>(frames, "<script>"),
                                                      "d.csv",
                                                      {2, 3, 5, 6},
                                                      {4},
                                                      {},
                                                      {"a", "=TC<2>", "c", "d"}});
  recovery.fields = {{"u", mesh->nodes.row(0).transpose()},
                     {"flux", mesh->nodes.transpose()},
                     {"source", mesh->nodes.row(0).transpose() / 3}};
  recovery.fitted = Vector{{2.5, 1, std::nan(""), 3}};
  recovery.status = {SensorStatus::used, SensorStatus::outlier, SensorStatus::outside, SensorStatus::snapped};
  recovery.fit.sigma = 0.5;
  recovery.sources = {{Vector::Constant(dimension, 0.5), {2.34567, 0.0123}}};
  return recovery;
}

std::string write_run(const std::filesystem::path& folder, Recovery recovery, const std::string& title = "") {
  RunOutput output(parse_problem("", {text_setting("title", title)}), folder);
  const Index results = recovery.evolution ? 1 : recovery.measurements->values.cols();
  for (; recovery.frame < results; ++recovery.frame) output.add(recovery);
  return output.finish();
}

}  // namespace

TEST_CASE("A run's files hold its fields, its readings and their fates") {
  const Scratch scratch;
  const Recovery recovery = example(GENERATE(1, 2, 3));
  const std::string text = write_run(scratch / "out", recovery);
  CHECK_THAT(text, Contains("3 used") && Contains("outliers (line 3)") && Contains("2.346 ± 0.012"));

  std::vector<std::string> notes;
  const Mesh written = read_mesh(scratch / "out/result.vtu", notes);
  CHECK(written.cells == recovery.mesh->cells);
  CHECK(written.point_fields.at("source").transpose() == recovery.fields[2].values);
  CHECK(written.point_fields.at("flux").rows() == 3);

  const Table residuals = read_table(scratch / "out/residuals.csv", TextCells::keep);
  CHECK(residuals.numbers(residuals.index_of("residual"))[0] == 0.5);
  CHECK(residuals.columns[residuals.index_of("status")].text[2] == "outside");
  CHECK(residuals.columns[residuals.index_of("label")].text[1] == "=TC<2>");
  CHECK_THAT(content_of(scratch / "out/summary.json"), Contains("\"missing_lines\": [\n      4\n"));
}

TEST_CASE("The report tells the equation, its parameters, and what each source is called") {
  const Scratch scratch;
  Recovery recovery = example(2);
  recovery.sources[0].name = "CPU";
  recovery.sources[0].position_std = Vector{{0.002, 0.004}};
  recovery.background = {0.5, 0.25};
  recovery.parameters = {{"k", {21, 1.5}, 0.3}};
  RunOutput output(parse_problem("parameters = { k = { about = 20, factor = 1.3 }, air = 22 }\n"
                                 "equation = { diffusion = 'k', ambient = 'air' }"),
                   scratch / "out");
  output.add(recovery);
  output.finish();
  const std::string page = content_of(scratch / "out/report.html");
  for (const char* words : {"c(u − ambient) = f", "a = k;", "c = 0 (the default)", "air = 22",
                            "k is estimated, from about 20", "<td>k</td><td>21.0 ± 1.5</td>", "Source 1, CPU",
                            ") ± 0.004", "Elsewhere</td><td></td><td>0.50 ± 0.25"}) {
    CAPTURE(words);
    CHECK(page.find(words) != std::string::npos);
  }
}

TEST_CASE("A field's name stays text") {
  const Scratch scratch;
  const Mesh mesh = box_mesh(Vector::Zero(1), Vector::Ones(1), 0.5);
  write_vtu(scratch / "m.vtu", mesh, {{"<script>\"&=1+1", Vector{{1, 2, 3}}}});
  std::vector<std::string> notes;
  CHECK(read_mesh(scratch / "m.vtu", notes).point_fields.at("<script>\"&=1+1")(2) == 3);
}

TEST_CASE("Frames make a series, which replaces a single result") {
  const Scratch scratch;
  write_run(scratch / "out", example(2));
  write_run(scratch / "out", example(2, 2), "</script>\"&");
  CHECK_THAT(content_of(scratch / "out/result.pvd"), Contains("result_0002.vtu"));
  CHECK(std::filesystem::exists(scratch / "out/result_0002.vtu"));
  CHECK_FALSE(std::filesystem::exists(scratch / "out/result.vtu"));
  CHECK_THAT(content_of(scratch / "out/report.html"),
             Contains("<h1>&lt;/script&gt;&quot;&amp;</h1>") && Contains("<td>&lt;script&gt;</td>"));
}

TEST_CASE("A transient's files hold its histories, its snapshots and every reading") {
  const Scratch scratch;
  Recovery recovery = example(2, 3);
  Data data = *recovery.measurements;
  data.times = Vector{{0, 0.5, 60}};
  data.frame_names = {"2024-03-01 10:00:00", "2024-03-01 10:00:00.5", "2024-03-01 10:01:00"};
  data.values(0, 1) = std::nan("");
  recovery.measurements = std::make_shared<const Data>(data);
  const History history{"CPU", Vector{{1, 2, 3}}, Vector{{0.1, 0.2, 0.3}}};
  recovery.sources.push_back(recovery.sources[0]);
  recovery.region_sources = {{"CPU", {2, 0.1}}};
  recovery.evolution = Evolution{data.times,
                                 history,
                                 {history},
                                 {history, {"", 2 * history.values, {}}},
                                 {{0, recovery.fields}, {2, recovery.fields}},
                                 Matrix::Constant(4, 3, 2),
                                 {{3, 2}}};
  CHECK_THAT(write_run(scratch / "out", recovery), Contains("8 used") &&
                                                       Contains("peak 3.00 ± 0.30 at 2024-03-01 10:01:00") &&
                                                       Contains("result.pvd"));
  CHECK_THAT(content_of(scratch / "out/history.csv"),
             Catch::StartsWith("time,total,total_std,CPU,CPU_std,source_2,source_2_std,date\n") &&
                 Contains("\n60,3,0.3,3,0.3,6,,2024-03-01 10:01:00\n"));
  CHECK_THAT(content_of(scratch / "out/result.pvd"), Contains(R"(timestep="60" file="result_0002.vtu")"));
  const Table residuals = read_table(scratch / "out/residuals.csv", TextCells::keep);
  REQUIRE(residuals.row_count() == 11);
  CHECK(residuals.cell(residuals.index_of("status"), 6) == "snapped");
  CHECK(residuals.cell(residuals.index_of("status"), 10) == "outlier");
  CHECK(residuals.numbers(residuals.index_of("time"))[10] == 60);

  write_run(scratch / "out", example(2));
  CHECK_FALSE(std::filesystem::exists(scratch / "out/history.csv"));
}

TEST_CASE("An interrupt leaves the earlier results whole") {
  const Scratch scratch;
  write_run(scratch / "out", example(2));
  const std::string before = content_of(scratch / "out/result.vtu");
  const pid_t child = fork();
  if (child == 0) {
    const OutputSet files(scratch / "out", {});
    write_file(files.stage("result.vtu"), "half");
    std::raise(SIGKILL);
  }
  int status = 0;
  waitpid(child, &status, 0);
  CHECK(WIFSIGNALED(status));
  CHECK(content_of(scratch / "out/result.vtu") == before);
  write_run(scratch / "out", example(1));
  CHECK(std::distance(std::filesystem::directory_iterator(scratch / "out"), {}) ==
        6);  // with the list of what was written
}
