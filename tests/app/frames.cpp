#include <numbers>

#include "recovery_support.h"
#include "sourcefit/base/parallel.h"
#include "sourcefit/base/random.h"

using namespace sourcefit;
using namespace sourcefit::testing;

TEST_CASE("each frame of a series comes out as it would alone, on any number of threads") {
  const std::string first = "9*exp(-((x-0.25)^2+(y-0.6)^2)/0.012)";
  // Blank, then a source, the same again but stronger, a second source beside it, and another kind.
  const std::vector<std::string> sources{"1",
                                         first,
                                         first,
                                         first,
                                         first,
                                         "1.5*" + first,
                                         first + "+1.5*exp(-((x-0.7)^2+(y-0.3)^2)/0.01)",
                                         "sin(6*x+y)"};
  std::vector<Data> frames;
  std::vector<CsvColumn> columns{{"x", [&](Index row) { return frames[0].positions(0, row); }},
                                 {"y", [&](Index row) { return frames[0].positions(1, row); }}};
  for (const std::string& source : sources) {
    columns.push_back({fmt::format("day{}", frames.size()),
                       [&, frame = frames.size()](Index row) { return frames[frame].values(row, 0); }});
    frames.push_back(
        simulate(parse_problem(unit_square + screened + truth_of(source) + sampled(800, 0.03))).measurements);
  }
  frames[2].values(5, 0) = std::nan("");
  const ScratchFile file("frames.csv");
  write_csv(file.path(), 800, columns);

  const auto series_on = [&](int threads) {
    std::vector<Recovery> series;
    set_thread_count(threads);
    recover_frames(parse_problem(fmt::format("{}{}[measurements]\nfile = '{}'\nvalue = 'day*'\n", unit_square,
                                             screened, file.path())),
                   [&](Recovery recovery) { series.push_back(std::move(recovery)); });
    set_thread_count(0);
    return series;
  };
  const std::vector<Recovery> series = series_on(2);
  for (const Recovery& serial : series_on(1))
    CHECK(field_of(serial, "source").isApprox(field_of(series.at(serial.frame), "source"), 1e-5));
  REQUIRE(series.size() == sources.size());
  CHECK(series[2].status[5] == SensorStatus::missing);
  CHECK(series[6].sources.size() == 2);
  for (const std::size_t frame : {1, 5, 6, 7}) {
    CAPTURE(frame);
    const Recovery alone = recover_from(unit_square + screened, frames[frame]);
    CHECK((field_of(series[frame], "source") - field_of(alone, "source")).norm() <
          0.5 * field_of(alone, "source_std").norm());
  }
}

TEST_CASE("a frame gets the mesh and the solver that it would alone, after a blank one and before it") {
  // Scattered readings make the dense solver refine, and a grid of them goes to the matrix-free one.
  const bool is_grid = GENERATE(false, true);
  const std::string text = "[domain]\nbox = [[0, 1], [0, 1]]\ncell_size = 0.03\n[equation]\nreaction = 100\n";
  constexpr Index side = 48, count = side * side;
  Data detailed;
  detailed.positions = Points::NullaryExpr(2, count, [](Index axis, Index k) {
    return (static_cast<double>(axis == 0 ? k % side : k / side) + 0.5) / side;
  });
  if (!is_grid) detailed.positions += 0.004 * WhiteNoise(3)(2, count);
  const Matrix noise = 1e-3 * WhiteNoise(1, WhiteNoise::Kind::normal)(count, 2);
  const auto x = detailed.positions.row(0).transpose().array(),
             y = detailed.positions.row(1).transpose().array();
  detailed.values = noise.col(0);
  for (int wave = 1; wave <= (is_grid ? 14 : 4); ++wave)
    detailed.values +=
        ((wave * std::numbers::pi * x).cos() * ((1 + wave * 5 % 11) * std::numbers::pi * y).cos() / wave)
            .matrix();
  const Recovery alone = recover_from(text, detailed);

  const ScratchFile file("frames.csv");
  write_csv(file.path(), count,
            {{"x", [&](Index row) { return x[row]; }},
             {"y", [&](Index row) { return y[row]; }},
             {"blank", [&](Index row) { return noise(row, 1); }},
             {"detailed", [&](Index row) { return detailed.values(row, 0); }}});
  const bool is_blank_first = GENERATE(false, true);
  std::vector<Recovery> series;
  recover_frames(
      parse_problem(fmt::format("{}[measurements]\nfile = '{}'\nvalue = {}\n", text, file.path(),
                                is_blank_first ? "['blank', 'detailed']" : "['detailed', 'blank']")),
      [&](Recovery recovery) { series.push_back(std::move(recovery)); });
  const Recovery& found = series.at(is_blank_first ? 1 : 0);
  CAPTURE(is_grid, is_blank_first);
  CHECK(series.at(is_blank_first ? 0 : 1).refinements == 0);
  CHECK((is_grid ? alone.degree == 1 : alone.refinements > 0));  // the matrix-free solver has linear elements
  CHECK(found.degree == alone.degree);
  REQUIRE(found.refinements == alone.refinements);
  CHECK((field_of(found, "source") - field_of(alone, "source")).norm() <
        0.5 * field_of(alone, "source_std").norm());
}
