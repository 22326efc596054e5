#include "sourcefit/regression/examples.h"

#include <catch2/catch.hpp>

namespace sourcefit {
namespace {

enum Method { least_squares, paper, tuned, no_unlabelled };

std::vector<ExampleResult> outcomes_of(const std::string& name) {
  return compare_methods(*std::ranges::find(paper_examples(), name, &Example::name), 0, 3);
}

TEST_CASE("The penalty tames the derivative of a noisy curve") {
  const auto outcomes = outcomes_of("derivative");
  CHECK(outcomes[paper].gradient < outcomes[least_squares].gradient);
  CHECK(outcomes[tuned].gradient < 0.3);
  CHECK(outcomes[tuned].rms < 0.25);
}

TEST_CASE("Selection beats the paper's errors on its two examples") {
  const auto [name, reported] = GENERATE(std::pair{"selection", 0.363}, std::pair{"narrow-inputs", 0.476});
  const auto outcomes = outcomes_of(name);
  CHECK(outcomes[tuned].rms < outcomes[least_squares].rms);
  CHECK(outcomes[tuned].rms < 0.8 * reported);
  CHECK(outcomes[tuned].exact > 0.6);
}

TEST_CASE("Unlabelled points at least halve the gradient's error off the labelled strip") {
  const auto outcomes = outcomes_of("domain-shift");
  CHECK(outcomes[paper].gradient < outcomes[no_unlabelled].gradient / 2);
  CHECK(outcomes[paper].gradient < outcomes[least_squares].gradient / 2);
  CHECK(outcomes[tuned].gradient < 0.1);
  CHECK(outcomes[tuned].exact == Approx(1));
}

}  // namespace
}  // namespace sourcefit
