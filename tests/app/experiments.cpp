// Ordinary experiments, on which every figure and its ± must be true.
#include <numbers>

#include "recovery_support.h"
#include "sourcefit/base/random.h"
#include "support/scratch.h"
#include "support/statistics.h"

using namespace sourcefit;
using namespace sourcefit::testing;

namespace {

const std::string cooled = unit_square + "[equation]\nreaction = 10\n";
const std::string heaters = "100*exp(-((x-0.3)^2+(y-0.6)^2)/0.01)+150*exp(-((x-0.7)^2+(y-0.3)^2)/0.008)";

Simulation simulated(const std::string& text, const std::string& source, int count, double noise,
                     int seed = 0) {
  return simulate(
      parse_problem(text + truth_of(source) + sampled(count, noise), {fmt::format("seed={}", seed)}));
}

Vector normal_numbers(Index count, int seed = 1) {
  return WhiteNoise(seed, WhiteNoise::Kind::normal)(count, 1);
}

/// Within 3.5 deviations, since there are some hundred such checks. Those are at most that share of the
/// truth.
void check_figure(const Uncertain& found, double truth, double precision) {
  CHECK(found.value == Approx(truth).margin(3.5 * *found.std));
  CHECK(*found.std < precision * std::abs(truth));
}

void check_heaters(const Recovery& recovery, double precision) {
  REQUIRE(recovery.sources.size() == 2);
  for (const Source& source : recovery.sources) {
    const bool is_left = source.position[0] < 0.5;
    check_figure(source.strength, (is_left ? 1 : 1.2) * std::numbers::pi, precision);
    const Vector miss = source.position - (is_left ? Eigen::Vector2d(0.3, 0.6) : Eigen::Vector2d(0.7, 0.3));
    CHECK((miss.cwiseAbs().array() < 3.5 * source.position_std.array()).all());
  }
}

Index outliers_of(const Recovery& recovery) {
  return std::ranges::count(recovery.status, SensorStatus::outlier);
}

const Uncertain& region_of(const Recovery& recovery, const std::string& name) {
  return std::ranges::find(recovery.region_sources, name, &std::pair<std::string, Uncertain>::first)->second;
}

/// Twelve square parts on a board, a thermocouple on each, and some between them.
struct Board {
  explicit Board(const std::vector<double>& watts, const std::string& true_equation = equation,
                 double sigma = 0.1) {
    std::string boxes = "name,x0,x1,y0,y1\n";
    std::string source = "[truth.source]\ndefault = 0\n";
    std::string places = "x,y,u\n";
    for (int part = 0; part < 12; ++part) {
      const Eigen::Vector2d centre(0.02 + 0.04 * (part % 4), 0.02 + 0.03 * std::floor(part / 4.0));
      boxes += fmt::format("U{},{},{},{},{}\n", part, centre[0] - 0.005, centre[0] + 0.005, centre[1] - 0.005,
                           centre[1] + 0.005);
      source += fmt::format("U{} = {}\n", part, watts[part] / 1e-4);
      for (const Eigen::Vector2d& step :
           {Eigen::Vector2d(0, 0), {0.017, 0.001 * part}, {-0.001 * part, -0.014}})
        places += fmt::format("{},{},0\n", centre[0] + step[0], centre[1] + step[1]);
    }
    scratch.write("parts.csv", boxes);
    scratch.write("places.csv", places);
    domain = fmt::format("[domain]\nbox = [[0, 0.16], [0, 0.1]]\ncell_size = 0.0035\nregions = '{}'\n",
                         (scratch / "parts.csv").string());
    data = simulate(parse_problem(domain + true_equation + source,
                                  {text_setting("measurements.file", scratch / "places.csv")}))
               .measurements;
    data.values += sigma * normal_numbers(36);
  }

  static inline const std::string equation = "[equation]\ndiffusion = 0.032\nreaction = 20\nambient = 25\n";
  Scratch scratch;
  std::string domain;
  Data data;
};

const std::vector<double> watts{0.9, 0.15, 0.2, 0.4, 0.18, 0.25, 0.13, 0.45, 0.3, 1.2, 0.6, 0.35};

}  // namespace

TEST_CASE("each part of a board gets its power, the hot one too, and a loose sensor is named") {
  std::vector<double> powers = watts;
  powers[4] = GENERATE(0.18, 8.0);
  const bool is_loose = GENERATE(false, true);
  Board board(powers);
  if (is_loose) board.data.values(16, 0) = 26;
  const Recovery recovery = recover_from(board.domain + Board::equation, board.data);
  CHECK(recovery.regions_explain);
  CHECK(outliers_of(recovery) == (is_loose ? 1 : 0));
  CHECK((recovery.status[16] == SensorStatus::outlier) == is_loose);
  for (int part = 0; part < 12; ++part)
    check_figure(region_of(recovery, fmt::format("U{}", part)), powers[part], 0.15);
  CHECK(recovery.sources.size() == 12);
  CHECK(recovery.sources[0].name == (powers[4] > 1 ? "U4" : "U9"));
}

TEST_CASE("one cell that differs from its like neighbours is singled out") {
  std::vector<double> powers(12, 1.0);
  powers[5] = 5;
  const Board board(powers);
  const Recovery recovery = recover_from(board.domain + Board::equation, board.data);
  CHECK(recovery.regions_explain);
  for (int part = 0; part < 12; ++part)
    check_figure(region_of(recovery, fmt::format("U{}", part)), powers[part], 0.02);
}

TEST_CASE("uncertain coefficients widen every figure, until one power is metered") {
  const Board board(watts, "[equation]\ndiffusion = 0.04\nreaction = 17\nambient = 23\n");
  const std::string text =
      "[parameters]\nThickness = 0.0016\nk = { about = 20, factor = 1.3 }\nh = { about = 10, factor = 1.3 }\n"
      "air = 23\nunused = { about = 1, std = 2 }\n" +
      board.domain + "[equation]\ndiffusion = 'k * thickness'\nreaction = '2 * h'\nambient = 'air'\n";
  const Recovery loose = recover_from(text, board.data);
  check_figure(region_of(loose, "U0"), 0.9, 0.25);
  CHECK(*region_of(loose, "U0").std > 0.14 * 0.9);
  CHECK(loose.parameters[0].estimate.value / loose.parameters[1].estimate.value ==
        Approx(25 / 8.5).epsilon(0.05));

  const Recovery metered = recover_from(text + "[[source]]\non = 'U9'\nstrength = 1.2\n", board.data);
  check_figure(region_of(metered, "U0"), 0.9, 0.03);
  check_figure(metered.parameters[0].estimate, 25, 0.03);
  check_figure(metered.parameters[1].estimate, 8.5, 0.06);
  CHECK(*metered.parameters[2].estimate.std == Approx(2));
  CHECK(std::ranges::count_if(metered.notes, [](const std::string& note) {
          return note.find("next to nothing") != std::string::npos;
        }) == 1);
}

TEST_CASE("the deviations cover the error that uncertain positions of the sensors cause") {
  const Board board(watts, Board::equation, 0);
  const SampleMean squared_score(16, [&](int seed) {
    Data data = board.data;
    const Vector noise = normal_numbers(108, 2 + seed);
    data.values += 0.1 * noise.head(36);
    data.positions += 0.003 * noise.tail(72).reshaped(2, 36);
    const Recovery recovery =
        recover_from(board.domain + Board::equation, data, {"measurements.position_std=0.003"});
    double sum = 0;
    for (int part = 0; part < 12; ++part) {
      const Uncertain& power = region_of(recovery, fmt::format("U{}", part));
      sum += std::pow((power.value - watts[part]) / *power.std, 2);
    }
    return sum / 12;
  });
  // The deviations are not too narrow, as they are without the key, and at most three times too wide.
  CHECK(squared_score.get_upper_bound() < 1);
  CHECK(squared_score.get_lower_bound() > 1.0 / 9);
}

TEST_CASE("stated sources get their strengths, and one that is not listed is still found") {
  const std::string wall = "[[boundary]]\non = 'left'\ntype = 'flux'\nvalue = 2\n";
  const std::string sources =
      "[[source]]\non = 'left'\n[[source]]\nname = 'pad'\non = '0.6 < x < 0.8 && 0.6 < y < 0.8'\n";
  const std::string pad = "50*(0.6 < x < 0.8 && 0.6 < y < 0.8)";
  const Recovery known = recover_from(cooled + sources, simulated(cooled + wall, pad, 200, 0.02).measurements,
                                      {"fit.prior=none"});
  REQUIRE(known.sources.size() == 2);
  for (const Source& source : known.sources) check_figure(source.strength, 2, 0.01);
  check_figure(known.total_source, 4, 0.01);

  const Data data =
      simulated(cooled + wall, pad + "+100*exp(-((x-0.5)^2+(y-0.2)^2)/0.004)", 200, 0.02).measurements;
  const Recovery more = recover_from(cooled + sources, data);
  REQUIRE(more.sources.size() == 3);
  CHECK(more.sources[2].name.empty());
  check_figure(more.sources[2].strength, 0.4 * std::numbers::pi, 0.03);
}

TEST_CASE("a smooth source in a mesh with regions is not taken for one wide spot") {
  const Scratch scratch;
  scratch.write("halves.csv", "name,x0,x1,y0,y1\nleft,0,0.5,0,1\nright,0.5,1,0,1\n");
  const std::string walls = "[[boundary]]\non = 'all'\ntype = 'value'\nvalue = 0\n";
  const Data data =
      simulated(unit_square + walls, "2*pi^2*sin(pi*x)*sin(pi*y)", 400, 0.005, GENERATE(0, 1, 2))
          .measurements;
  const Recovery recovery = recover_from(
      unit_square + fmt::format("regions = '{}'\n", (scratch / "halves.csv").string()) + walls, data);
  check_figure(recovery.total_source, 8, 0.01);
  check_figure(region_of(recovery, "left"), 4, 0.01);
}

TEST_CASE("a background is reported apart from the sources on it") {
  const double background = GENERATE(20.0, 2930.0);
  const Recovery recovery = recover_from(
      cooled, simulated(cooled, fmt::format("{}+{}", background, heaters), 300, 0.02).measurements);
  check_heaters(recovery, 0.02);
  check_figure(recovery.background.value(), background, 0.01);
}

TEST_CASE("a few precise readings inside an unknown boundary let the fit settle") {
  const std::string text =
      "[domain]\nbox = [[0, 1], [0, 1]]\ncell_size = 0.0125\n[equation]\nreaction = 10\n";
  const std::string ring = "exp(-((sqrt((x-0.5)^2+(y-0.45)^2)-0.2)/0.06)^2)";
  const Data data = simulated(text, ring, 33, 1e-3, GENERATE(0, 1, 2)).measurements;
  CHECK(!warns_of(recover_from(text + "[[boundary]]\non = 'all'\ntype = 'unknown'\n", data),
                  "limit of iterations"));
}

TEST_CASE("an L-shaped heater is one entry, and a hot patch has no outliers") {
  const auto [shape, area] =
      GENERATE(table<std::string, double>({{"0.3 < x < 0.6 && 0.3 < y < 0.6 && (x < 0.4 || y < 0.4)", 0.05},
                                           {"0.4 < x < 0.6 && 0.4 < y < 0.55", 0.03}}));
  const std::string text = unit_square + "[equation]\nreaction = 100\n";
  const Recovery recovery =
      recover_from(text, simulated(text, "100*(" + shape + ")", 800, 0.02).measurements);
  REQUIRE(recovery.sources.size() == 1);
  check_figure(recovery.sources[0].strength, 100 * area, 0.01);
  CHECK(outliers_of(recovery) == 0);
}

TEST_CASE("a few bad readings among few do not become sources") {
  const std::string text = unit_square + "[[boundary]]\non = 'all'\ntype = 'value'\nvalue = 0\n";
  const std::string source = "2*pi^2*sin(pi*x)*sin(pi*y)+40*sin(2*pi*x)*sin(3*pi*y)";
  auto [mesh, fields, data, sigma, snapshots] = simulated(text, source, 100, 0.04);
  const double clean = error_of(recover_from(text + truth_of(source), data));
  for (const int row : {10, 40, 70}) data.values(row, 0) += 25 * sigma;
  const Recovery recovery = recover_from(text + truth_of(source), data);
  CHECK(outliers_of(recovery) == 3);
  CHECK(error_of(recovery) < 1.3 * clean);
}

TEST_CASE("sensors near the rim alone give the sources within their ±") {
  Data data = simulated(cooled, heaters, 1200, 0.01).measurements;
  std::vector<int> rim;
  for (int row = 0; row < 1200; ++row) {
    if ((data.positions.col(row).array() - 0.5).abs().maxCoeff() > 0.45) rim.push_back(row);
  }
  data.positions = data.positions(Eigen::all, rim).eval();
  data.values = data.values(rim, Eigen::all).eval();
  check_heaters(recover_from(cooled, data), 0.1);
}

TEST_CASE("where nothing is resolved, the band is what a source could hide") {
  const std::string text = unit_square + "[[boundary]]\non = 'x == 0 || x == 1'\ntype = 'value'\nvalue = 0\n";
  const Recovery recovery =
      recover_from(text, simulated(text, "sin(7*pi*x)*cos(5*pi*y)", 30, 0.02).measurements);
  CHECK(recovery.sources.empty());
  CHECK(field_of(recovery, "source_std").mean() == Approx(0.5).margin(0.35));
}

TEST_CASE("with no domain, one leak is one source") {
  const std::string cold = unit_square + "[[boundary]]\non = 'all'\ntype = 'value'\nvalue = 0\n";
  const Recovery recovery =
      recover_from("", simulated(cold, "100*exp(-((x-0.35)^2+(y-0.6)^2)/0.004)", 150, 0.02).measurements);
  REQUIRE(recovery.sources.size() == 1);
  check_figure(recovery.sources[0].strength, 0.4 * std::numbers::pi, 0.03);
}

TEST_CASE("noise that grows with the reading makes no outliers and no sources") {
  const std::string text = unit_square + "[equation]\nreaction = 200\n";
  Data data = simulated(text, heaters, 1000, 0).measurements;
  data.values.array() *= 1 + 0.05 * normal_numbers(1000).array();
  const Recovery recovery = recover_from(text, data);
  check_heaters(recovery, 0.02);
  CHECK(outliers_of(recovery) == 0);
  CHECK(recovery.noise.value().growth > 30);
}

TEST_CASE("noise that neighbours share is found, and widens the ±") {
  Data data = simulated(cooled, heaters, 400, 0).measurements;
  const Vector shared = 0.004 * normal_numbers(400, 2);
  data.positions = data.positions.replicate(1, 3).eval();
  data.values = Matrix(data.values + shared).replicate(3, 1) + 0.002 * normal_numbers(1200);
  data.positions += 1e-4 * normal_numbers(2400, 3).reshaped(2, 1200);
  const Recovery recovery = recover_from(cooled, data);
  check_heaters(recovery, 0.02);
  CHECK(recovery.noise.value().correlation == Approx(0.8).margin(0.12));
}

TEST_CASE("readings in coarse steps give the sources, and the noise of the rounding") {
  const double step = GENERATE(0.03, 0.3);
  Data data = simulated(cooled, heaters, 300, 0.02).measurements;
  data.values = step * (data.values / step).array().round();
  const Recovery recovery = recover_from(cooled, data);
  check_heaters(recovery, 0.2);
  CHECK(recovery.noise.value().rounding == Approx(step));
  CHECK(recovery.fit.sigma == Approx(step / std::sqrt(12)).epsilon(0.2));
}

TEST_CASE("an axisymmetric part gives the power of the whole ring") {
  const std::string text =
      unit_square +
      "axisymmetric = true\n[[boundary]]\non = 'all'\ntype = 'robin'\nvalue = 20\ntransfer = 3\n";
  const Recovery recovery =
      recover_from(text, simulated(text, "100*exp(-((x-0.5)^2+(y-0.4)^2)/0.005)", 200, 0.02).measurements);
  REQUIRE(recovery.sources.size() == 1);
  check_figure(recovery.sources[0].strength, 0.5 * std::numbers::pi * std::numbers::pi, 0.01);
}

TEST_CASE("the error of coarse elements condemns no precise sensor, and hides no bad one") {
  const std::string coarse =
      "[domain]\nbox = [[0, 1], [0, 1]]\ncell_size = 0.07\nrefine = 0\n[equation]\nreaction = 100\n";
  Data data = simulated(unit_square + "[equation]\nreaction = 100\n", heaters, 3000, 1e-4).measurements;
  data.values(40, 0) += 0.1 * data.values.maxCoeff();
  const Recovery recovery = recover_from(coarse, data);
  CHECK(std::ranges::count(recovery.status, SensorStatus::outlier) == 1);
  CHECK(recovery.status[40] == SensorStatus::outlier);
  CHECK(recovery.sources.size() == 2);
}

TEST_CASE("wild readings of unlike sizes are left out, and are no steps of a rounding") {
  Data data = simulated(cooled, heaters, GENERATE(100, 500), 0.02).measurements;
  data.values(0, 0) += 1e5;
  data.values(1, 0) -= 3e7;
  const Recovery recovery = recover_from(cooled, data);
  CHECK(std::ranges::count(recovery.status, SensorStatus::outlier) == 2);
  CHECK(recovery.noise.value().rounding == 0);
  CHECK(recovery.sources.size() == 2);
}

TEST_CASE("a bad sensor that stands alone is not explained by spots of its own") {
  Data data = simulated(cooled, heaters, 500, 0.01, GENERATE(0, 1, 2)).measurements;
  Index lone = 0;
  data.positions.colwise().squaredNorm().maxCoeff(&lone);
  data.values(lone, 0) -= 0.2 * data.values.maxCoeff();
  const Recovery recovery = recover_from(cooled, data);
  CHECK(recovery.status[lone] == SensorStatus::outlier);
  CHECK(recovery.sources.size() == 2);
}
