#include <catch2/catch.hpp>
#include <cstdlib>

#include "sourcefit/network/train.h"

// A sanitizer brings its own malloc.
#if defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

namespace {
thread_local long allocations = 0;
}

// Eigen and operator new both end here.
extern "C" void* __libc_malloc(std::size_t);  // NOLINT(bugprone-reserved-identifier)
extern "C" void* malloc(std::size_t size) noexcept {
  ++allocations;
  return __libc_malloc(size);
}

namespace sourcefit {

TEST_CASE("The training loop allocates nothing") {
  TrainingSet data;
  data.labelled = data.unlabelled = data.boundary = data.boundary_directions =
      Eigen::MatrixXf::Random(2, 300);
  data.values = data.boundary_factors = data.boundary_targets = data.unlabelled_guesses =
      data.boundary_guesses = Eigen::VectorXf::Random(300);
  data.weights.setOnes(300);
  Random random = random_stream(0, 0);
  Network network = random_network(data.labelled, 3, 64, random);
  const long at_start = allocations;
  std::array<long, 4> counts{};
  auto* count = counts.begin();
  const auto steer = [&](double, const Terms&) {
    *count++ = allocations;
    return Terms{1, 1, 1, 1, 1, 1, 1};
  };
  train(network, data, {4 * steering_period, 0.01F, {256, 24, 32, true}, true}, steer, random);
  CHECK(counts.front() > at_start);
  CHECK(counts.back() == counts[1]);
}

}  // namespace sourcefit

#endif
