#include <fmt/core.h>

#include "sourcefit/base/text.h"
#include "sourcefit/io/problem/inputs.h"
#include "support/scratch.h"

using namespace sourcefit;

namespace {

const std::string box = "[domain]\nbox = [[0, 4], [0, 3]]\ncell_size = 1\n[measurements]\n";
const std::string shown = "image = [[0, 4], [0, 3]]\n";
const std::string clean = "1.5,2.5,3.5,4.25\n5.5,NaN,7.5,8.5\n9.5,1.25,,3.75\n";

Data load(const Scratch& scratch, const std::string& keys, const std::string& files = "'a.csv'") {
  return *load_inputs(read_problem(scratch.write("p.toml", box + "file = " + files + "\n" + keys)))
              .measurements;
}

Data image_in(const std::string& text, const std::string& keys = shown) {
  const Scratch scratch;
  scratch.write("a.csv", text);
  return load(scratch, keys);
}

Vector filled(const Data& data) { return data.values.array().isNaN().select(-1, data.values).col(0); }

}  // namespace

TEST_CASE("An image is the same however a camera saves it") {
  const std::vector<std::string> texts{
      clean,
      "Camera 7\nEmissivity,0.95,,\n4,3\n,,,\n" + clean + "\nEnd of data\n",
      replace_all(replace_all(clean, ",", ";"), ".", ","),
      replace_all(replace_all(clean, ",", "\t"), "\n", "\t\r\n"),
      replace_all(replace_all(clean, ",,", ",-9999,"), ",", "  "),
      replace_all(clean, "\n", ",\r"),
      std::string("Units: C\nFrame 1,1.5,2.5,3.5,4.25\n,5.5,NaN,7.5,8.5\n,9.5,1.25,,3.75\n"),
      std::string(",0,1,2,3\n0,1.5,2.5,3.5,4.25\n1,5.5,,7.5,8.5\n2,9.5,1.25,,3.75\n")};
  const std::string& text = texts[GENERATE(range(0, 8))];
  CAPTURE(text);
  const Data data = image_in(text);
  REQUIRE(data.values.size() == 12);
  CHECK(filled(data) == Vector{{9.5, 1.25, -1, 3.75, 5.5, -1, 7.5, 8.5, 1.5, 2.5, 3.5, 4.25}});
  CHECK(data.positions.col(1) == Eigen::Vector2d(1.5, 0.5));
}

TEST_CASE("Empty rows and columns of a mask keep their place") {
  const Data data = image_in(",,,,\n,,1.5,,\n,2.5,3.5,,\n,,4.5,,\n,,,,\n");
  CHECK(data.image->columns == 5);
  CHECK(data.image->rows == 5);
  CHECK(image_in("1.5,2.5,3.5,\n5.5,6.5,7.5,\n9.5,1.5,2.5,\n").image->columns == 4);
}

TEST_CASE("Several images are frames, in the order of their numbers") {
  const Scratch scratch;
  for (const int number : {10, 9, 11})
    scratch.write(fmt::format("f{}.csv", number), fmt::format("{}", number) + clean);
  const Data data = load(scratch, shown + "interval = 2\n", "'f*.csv'");
  CHECK(data.frame_names == std::vector<std::string>{"f9, t = 0", "f10, t = 2", "f11, t = 4"});
  CHECK(data.values(8, 1) == 101.5);
  CHECK(data.times == Vector{{0, 2, 4}});
  scratch.write("f12.csv", clean + clean);
  CHECK_REFUSED(load(scratch, shown, "'f*.csv'"), "f12.csv: the image has 4 × 6 pixels");
  CHECK_REFUSED(load(scratch, shown, "'g*.csv'"), "no file is named like");
  CHECK_REFUSED(load(scratch, "", "['f9.csv', 'f10.csv']"), "measurements.image");
}

TEST_CASE("A transient takes large images in blocks, which a masked pixel does not bias") {
  const Scratch scratch;
  const auto plane = [](double x, double y) { return 20 + 3 * x - 2 * y; };
  std::string matrix;
  for (int row = 62; row >= 0; --row) {
    for (int column = 0; column < 84; ++column) {
      const bool is_masked = (row == 0 && column == 1) || (row < 3 && column / 5 == 1);
      matrix += is_masked ? "NaN" : fmt::format("{}", plane((column + 0.5) / 21, (row + 0.5) / 21));
      matrix += column < 83 ? ',' : '\n';
    }
  }
  scratch.write("f1.csv", matrix);
  scratch.write("f2.csv", matrix);
  const Data data =
      load(scratch, shown + "interval = 2\nsigma = 0.1\n[equation]\ncapacity = 1\n", "'f*.csv'");
  REQUIRE(data.values.rows() == 16 * 12);
  CHECK(data.sigma[0] == Approx(0.1 / 5));
  CHECK(std::isnan(data.values(1, 1)));
  for (const Index block : {0, 2, 17, 191})
    CHECK(data.values(block, 1) == Approx(plane(data.positions(0, block), data.positions(1, block))));
}

TEST_CASE("A faulty image is refused with its line and a remedy") {
  CHECK_REFUSED(image_in(clean + "1.5,2.5\n" + clean), "a.csv:4: the line has 2 cells");
  CHECK_REFUSED(image_in(clean + "1.5,hot,3.5,4.5\n"), "a.csv:4: \"hot\" is not a number");
  CHECK_REFUSED(image_in("nothing\n"), "found no matrix");
  CHECK_REFUSED(image_in(clean, shown + "blur = 2\n"), "not in pixels");
  std::string matrix = "Camera 7\n";
  for (int pixel = 1; pixel <= 120; ++pixel)
    matrix += fmt::format("{:.2f}{}", 20 + std::sin(pixel), pixel % 12 ? ',' : '\n');
  CHECK_REFUSED(image_in(matrix, ""), "measurements.image");
}

namespace {

/// Rows of a 4 × 3 image with the given offset. `first_cell` and `other_cells` start the first and the other
/// rows.
std::string format_frame(int offset, const std::string& first_cell = "",
                         const std::string& other_cells = "") {
  std::string text;
  for (int row = 0; row < 3; ++row)
    text +=
        fmt::format("{0}{1}.5,{1}.25,{1}.75,{1}.125\n", row == 0 ? first_cell : other_cells, offset + row);
  return text;
}

}  // namespace

TEST_CASE("Several frames in one file are frames, whatever separates them") {
  const std::vector<std::string> texts{
      "File:,a.seq\n\n" + format_frame(10, "Frame 1,", ",") + "\n" + format_frame(20, "Frame 2,", ","),
      "Frame 1\n" + format_frame(10) + "Frame 2\nTime:,0.5\n" + format_frame(20),
      "Frame 1,,,\n" + format_frame(10) + ",,,\nFrame 2,,,\n" + format_frame(20),
      format_frame(10) + "\n" + format_frame(20),
      format_frame(10) + ",,,\n" + format_frame(20),
      format_frame(10) + "# next\n" + format_frame(20),
      format_frame(10) + format_frame(20)};
  const std::string& text = texts[GENERATE(range(0, 7))];
  CAPTURE(text);
  const Data data = image_in(text, shown + "interval = 2\n");
  REQUIRE(data.values.rows() == 12);
  REQUIRE(data.values.cols() == 2);
  CHECK(data.values.row(8) == Eigen::RowVector2d(10.5, 20.5));
  CHECK(data.times == Vector{{0, 2}});
}

TEST_CASE("A blank line within one image does not split it") {
  const std::string blank = GENERATE("\n", ",,,\n");
  const Data data = image_in(format_frame(10) + blank + format_frame(13), "image = [[0, 2], [0, 3]]\n");
  CHECK(data.values.cols() == 1);
  CHECK(data.image->rows == 6);
  CHECK_REFUSED(image_in(format_frame(10) + "Frame 2\n" + format_frame(20) + "1.5,2.5,3.5,4.5\n"),
                "a.csv:4: a title");
}

TEST_CASE("A gap in the numbers of the frames is a gap in time") {
  const auto load_times = [](const std::vector<int>& numbers) {
    const Scratch scratch;
    for (const int number : numbers) scratch.write(fmt::format("run2_f{}.csv", number), clean);
    return load(scratch, shown + "interval = 2\n", "'run2_f*.csv'").times;
  };
  CHECK(load_times({8, 9, 12, 13}) == Vector{{0, 2, 8, 10}});
  CHECK(load_times({0, 10, 20, 40}) == Vector{{0, 2, 4, 8}});
  CHECK(load_times({120058, 120059, 120100, 120101}) == Vector{{0, 2, 4, 6}});
  CHECK_REFUSED(load_times({1, 2, 3, 90}), "list their files");
}

TEST_CASE("An image's decimal commas are read as a table's are") {
  const std::string semicolons = "22,312;22,313;22,314;22,315\n";
  const std::string text = semicolons + semicolons + semicolons;
  CHECK(image_in(text).values(0, 0) == 22.312);
  CHECK(image_in(replace_all(text, ";", "\t")).values(0, 0) == 22.312);
  const std::string quoted = replace_all(replace_all(text, "22,", "\"22,"), ";", "\",");
  CHECK_REFUSED(image_in(replace_all(quoted, "\n", "\"\n")), "decimal comma or a thousands mark");
  CHECK(image_in(replace_all(replace_all(quoted, "315", "3"), "\n", "\"\n")).values(0, 0) == 22.312);
}
