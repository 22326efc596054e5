#include <fmt/core.h>

#include "sourcefit/io/problem/inputs.h"
#include "support/scratch.h"

using namespace sourcefit;
using Catch::Contains;
using Names = std::vector<std::string>;

namespace {

struct Loaded : Data {
  explicit Loaded(const std::string& table, const std::string& problem = "") {
    const Scratch scratch;
    scratch.write("d.csv", table);
    const Inputs inputs =
        load_inputs(read_problem(scratch.write("p.toml", "measurements.file = 'd.csv'\n" + problem)));
    Data::operator=(inputs.measurements.value());
    for (const std::string& note : inputs.notes) notes += note + "\n";
  }
  std::string notes;
};

/// A row for each of eight sensors. {0} is its number, {1} and {2} are its place, and {3} is its reading.
std::string rows(const std::string& pattern) {
  std::string text;
  for (int k = 0; k < 8; ++k)
    text += fmt::format(fmt::runtime(pattern), k, k / 8.0, k * 3 % 8 / 8.0, 20.5 + k) + "\n";
  return text;
}

const Vector readings = Vector::LinSpaced(8, 20.5, 27.5);

}  // namespace

TEST_CASE("A number for sigma acts as a constant column") {
  const std::string table = "x,y,u,s\n" + rows("{1},{2},{3},0.16");
  CHECK(Loaded(table, "measurements.sigma = 0.16").sigma == Vector::Constant(8, 0.16));
  CHECK(Loaded(table, "measurements.sigma = 's'").sigma == Vector::Constant(8, 0.16));
}

TEST_CASE("A coordinate that varies is not dropped unless the others are named") {
  const std::string line = "domain.box = [[0, 1]]\n";
  const std::string table = "pos_x,pos_y,u\n" + rows("{1},{2},{3}");
  CHECK_REFUSED(Loaded(table, line), "\"pos_y\" varies, but the domain is 1D");
  CHECK_REFUSED(Loaded("x,y,Z (m),u\n" + rows("{1},{2},{0},{3}"), "domain.box = [[0, 1], [0, 1]]"), "is 2D");
  CHECK_THAT(Loaded(table, line + "measurements.coordinates = ['pos_x']").notes, Contains("vary: \"pos_y\""));
  CHECK(Loaded("x,y,u\n" + rows("{1},0.5,{3}"), line).values == readings);
  CHECK(Loaded("x,y\n" + rows("{1},{3}"), line).values == readings);
}

TEST_CASE("COMSOL's times are frames") {
  const std::string table =
      GENERATE("% x    y    T (K) @ t=30    T (K) @ t=60\n" + rows("{1}  {2}  {0}  {3}"),
               "% x y T (K) @ t=30, k=2 T (K) @ t=60, k=2\n" + rows("{1} {2} {0} {3}"),
               "% x,y,T (K) @ t=30,T (K) @ t=60\n" + rows("{1},{2},{0},{3}"));
  const Loaded data("% Model: a plate that is heated.mph\n% Dimension: 2\n" + table);
  REQUIRE(data.values.cols() == 2);
  CHECK(data.positions.rows() == 2);
  CHECK(data.values.col(1) == readings);
  CHECK(data.times == Vector{{30, 60}});
  CHECK(data.value_name == "T (K)");
}

TEST_CASE("Each time is a frame, in order of time") {
  const auto [header, early, late] = GENERATE(
      table<std::string, std::string, std::string>({{"time", "0", "60"},
                                                    {"t (s)", "0", "60"},
                                                    {"frame", "1", "61"},
                                                    {"when", "2024-03-01 10:00", "2024-03-01 10:01"}}));
  const std::string text =
      header + ",x,y,T\n" + rows(late + ",{1},{2},{3}") + rows(early + ",{1},{2},{0}") + late + ",0,0,19\n";
  const Loaded data(text);
  REQUIRE(data.values.cols() == 2);
  REQUIRE(data.values.rows() == 9);
  CHECK(data.times[1] - data.times[0] == 60);
  CHECK_THAT(data.frame_names[1], Contains(late));
  // The first place is read twice at the later time.
  CHECK(data.values.col(1).head(3) == Vector{{20.5, 19, 21.5}});
  CHECK(std::isnan(data.values(1, 0)));
  CHECK(data.line(2, 0) == 11);
  CHECK(data.line(2, 1) == 3);

  const Loaded pooled(text, "measurements.time = 'none'");
  CHECK(pooled.values.size() == 17);
  CHECK_THAT(pooled.notes, Contains("vary: \"" + header));
}

TEST_CASE("Any column can tell the frames apart, but the time stamps of one walk do not") {
  const std::string table = "load,x,y,u\n" + rows("low,{1},{2},{0}") + rows("high,{1},{2},{3}");
  CHECK_THAT(Loaded(table).notes, Contains("vary: \"load\""));
  CHECK(Loaded(table, "measurements.time = 'load'").frame_names == Names{"low", "high"});
  const Loaded walk("time,x,y,u\n" + rows("{0},{1},{2},{3}"));
  CHECK(walk.values == readings);
  CHECK_THAT(walk.notes, Contains("vary: \"time\""));
}

TEST_CASE("A dead frame is named and skipped, even the first") {
  const std::string dead = GENERATE("nan", "", "-9999");
  const Loaded data("x,y,f0,f1,f2,f3\n" + rows("{1},{2}," + dead + ",{3}," + dead + ",{0}"),
                    "measurements.value = 'f*'");
  CHECK(data.frame_names == Names{"f1", "f3"});
  CHECK(data.values.col(0) == readings);
  CHECK_THAT(data.notes, Contains("skipped \"f0\", \"f2\""));
}

TEST_CASE("Pasted rows and error codes are named and left out") {
  const Loaded data("x,y,u\n" + rows("{1},{2},{3}") + rows("{1},{2},{3}") + "0.3,0.3,-9999\n-999,0.3,22\n");
  CHECK(data.values == readings);
  CHECK(data.skipped_lines == std::vector{18, 19});
  CHECK_THAT(data.notes,
             Contains("left out lines 10, 11") && Contains("-9999 in \"u\"") && Contains("-999 in \"x\""));
}

TEST_CASE("Sensors take their labels from a column of text or of ids") {
  CHECK(Loaded("ok,where,x,y,u\n" + rows("yes,TC{0},{1},{2},{3}")).labels.at(7) == "TC7");
  CHECK(Loaded("well_no,x,y,u\n" + rows("10{0},{1},{2},{3}")).labels.at(7) == "107");
  CHECK(Loaded("ok,well_depth,x,y,u\n" + rows("yes,{0},{1},{2},{3}")).labels.empty());
  CHECK(Loaded("X (mm),y_mm,u\n" + rows("{1},{2},{3}")).axis_names == Names{"X (mm)", "y_mm"});
}

TEST_CASE("r and z are the coordinates of a body of revolution") {
  const std::string table = "r,z,T (K)\n" + rows("{1},{2},{3}");
  const Loaded data(table, "domain = { box = [[0, 1], [0, 1]], axisymmetric = true }");
  CHECK(data.positions.col(1) == Eigen::Vector2d(0.125, 0.375));
  CHECK(data.values == readings);
  CHECK_REFUSED(Loaded(table, "domain.box = [[0, 1], [0, 1]]"), "set domain.axisymmetric");
}
