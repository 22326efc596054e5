#include <cstdlib>
#include <random>

#include "recovery_support.h"
#include "support/statistics.h"

using namespace sourcefit;
using namespace sourcefit::testing;

namespace {

/// A tensor at any angle, a contrast, a reaction or transfer of any size, and a mesh on either side of the
/// size at which factorisation gives way to iteration.
std::string draw_equation(int seed, bool may_be_large) {
  std::mt19937_64 random(seed);
  const auto uniform = [&](double low, double high) {
    return std::uniform_real_distribution(low, high)(random);
  };
  const auto power = [&](double low, double high) { return std::pow(10, uniform(low, high)); };
  const bool is_solid = seed % 5 == 4;
  const double angle = uniform(0, 3.14);
  const double ratio = uniform(0, 1) < 0.5 ? 1 : power(-4, 0);
  const double contrast = uniform(0, 1) < 0.5 ? 1 : power(0, 6);
  const auto entry = [&](double value) { return fmt::format("'{} * (x > 0.5 ? {} : 1)'", value, contrast); };
  const double cosine = std::cos(angle);
  const double sine = std::sin(angle);
  const std::string diffusion =
      fmt::format(is_solid ? fmt::runtime("[[{0}, {1}, 0], [{1}, {2}, 0], [0, 0, {3}]]")
                           : fmt::runtime("[[{0}, {1}], [{1}, {2}]]"),
                  entry(cosine * cosine + ratio * sine * sine), entry((1 - ratio) * cosine * sine),
                  entry(sine * sine + ratio * cosine * cosine), entry(1));
  const std::array<std::string, 5> boundaries{"'insulated'", "'flux'\nvalue = 0", "'value'\nvalue = 0",
                                              "'unknown'\nvalue = 0",
                                              fmt::format("'robin'\nvalue = 0\ntransfer = {}", power(-9, 4))};
  const std::string& boundary = boundaries[random() % 5];
  const bool is_large = may_be_large && uniform(0, 1) < 0.3;
  return fmt::format(
      "seed = {}\n[domain]\nbox = [[0, 1], [0, 1]{}]\ncell_size = {}\n[equation]\ndiffusion = {}\nreaction = "
      "{}\n"
      "[[boundary]]\non = 'all'\ntype = {}\n{}{}",
      seed, is_solid ? ", [0, 1]" : "",
      is_solid ? (is_large ? 1.0 / 36 : 1.0 / 10) : (is_large ? 1.0 / 150 : 1.0 / 32), diffusion,
      power(-9, 4), boundary, truth_of("cos(2*pi*x)*cos(pi*y) + cos(2*pi*y)"), sampled(400, 0.01));
}

/// The error of f in deviations, and that of u as a share of the noise.
Eigen::Array2d misses_of(const Recovery& recovery) {
  const Eigen::ArrayXd scores =
      field_of(recovery, "source_error").array() / field_of(recovery, "source_std").array();
  return {(scores.abs() > 1.96).cast<double>().mean(), recovery.errors.value().u_l2 / recovery.fit.sigma};
}

}  // namespace

TEST_CASE("equations drawn at random are recovered within their bands") {
  const char* const count = std::getenv("SOURCEFIT_DRAWS");
  const char* const first = std::getenv("SOURCEFIT_FIRST_DRAW");
  const SampleMean uncovered_fraction(count != nullptr ? std::stoi(count) : 16, [&](int draw) {
    const int seed = draw + (first != nullptr ? std::stoi(first) : 0);
    const Recovery recovery = recover(parse_problem(draw_equation(seed, count != nullptr)));
    const Eigen::Array2d misses = misses_of(recovery);
    UNSCOPED_INFO(fmt::format("draw {}: error {:.3g}, uncovered {:.2f}, u {:.2f}", seed, error_of(recovery),
                              misses[0], misses[1]));
    return misses[0];
  });
  // What a good conductor hides cannot be recovered, but the band must say so. Nominally it misses 5%.
  CHECK(uncovered_fraction.get_upper_bound() < 0.1);
}

TEST_CASE("strong anisotropy in either direction gives the sources") {
  const std::string text =
      unit_square + fmt::format("[equation]\nreaction = 10\ndiffusion = {}\n",
                                GENERATE("[[1, 0], [0, 1e-3]]", "[[0.5005, 0.4995], [0.4995, 0.5005]]",
                                         "[[0.5005, -0.4995], [-0.4995, 0.5005]]"));
  const Recovery recovery = recover(parse_problem(
      text + truth_of("100*exp(-((x-0.7)^2+(y-0.6)^2)/0.01)+60*exp(-((x-0.25)^2+(y-0.3)^2)/0.02)") +
          sampled(300, 0.02),
      {GENERATE("domain.cell_size=0.025", "domain.cell_size=0.0125")}));
  CHECK(recovery.sources.size() == 2);
  CHECK(error_of(recovery) < 0.05);
}

TEST_CASE("a weak anchor is as good as a strong one") {
  const auto error = [](const std::string& anchor) {
    return error_of(recover(
        parse_problem(unit_square + anchor + truth_of("cos(pi*x)*cos(2*pi*y)") + sampled(300, 0.02))));
  };
  const double weak =
      error(GENERATE(as<std::string>(), "[equation]\nreaction = 1e-4\n", "[equation]\nreaction = 1e-9\n",
                     "[[boundary]]\non = 'all'\ntype = 'robin'\nvalue = 20\ntransfer = 1e-3\n"));
  CHECK(weak < 1.3 * error("[equation]\nreaction = 1\n"));
}

TEST_CASE("multigrid copes with a contrast and with a block that nearly floats") {
  const std::string equation =
      GENERATE("diffusion = 'x > 0.5 ? 1e4 : 1'\nreaction = 10", "diffusion = 400\nreaction = 1e-2");
  const Recovery recovery = recover(
      parse_problem("[domain]\nbox = [[0, 1], [0, 1], [0, 1]]\ncell_size = 0.0285\ndegree = 1\n[equation]\n" +
                        equation + "\n" + truth_of("cos(pi*y)") + sampled(300, 0.02),
                    {"fit.prior=smooth"}));
  CHECK(recovery.mesh->node_count() > 40'000);
  CHECK(error_of(recovery) < 0.3);
}

TEST_CASE("the l2 baseline finds its lambda with few readings, whatever holds the level") {
  const std::string text =
      "[domain]\nbox = [[0, 1], [0, 1]]\n" +
      fmt::format("[[boundary]]\non = 'all'\ntype = {}\n", GENERATE("'insulated'", "'value'\nvalue = 0")) +
      truth_of("5*pi^2*cos(pi*x)*cos(2*pi*y)") + sampled(200, 0.05);
  const Recovery recovery = recover(parse_problem(text, {"fit.prior=l2"}));
  CHECK(recovery.fit.sigma == Approx(simulate(parse_problem(text)).sigma).epsilon(0.2));
  CHECK(recovery.fit.lambda > 1e-8);
  CHECK(error_of(recovery) < 0.2);
}
