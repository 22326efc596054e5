#include "sourcefit/network/train.h"

#include <algorithm>
#include <cmath>

#include "sourcefit/network/soap.h"

namespace sourcefit {
namespace {

constexpr int warm_steps = 50;
constexpr double robust_limit = 4;  // in running standard deviations

/// Rises over the first steps, holds, then falls in a line to zero, which averages the batches' noise away.
float rate_at(int step, const TrainingOptions& options) {
  const double left = 1 - static_cast<double>(step) / options.steps;
  return options.rate * static_cast<float>(std::min({1.0, (step + 1.0) / warm_steps, left / 0.8}));
}

/// A step then depends only on the gradient's direction, so that one steep batch cannot wreck the network.
bool normalise(Layers& gradient) {
  double square = 0;
  for (const auto& layer : gradient) square += layer.squaredNorm();
  if (!std::isnormal(square)) return false;
  for (auto& layer : gradient) layer *= static_cast<float>(1 / std::sqrt(square));
  return true;
}

}  // namespace

Terms train(Network& network, const TrainingSet& data, const TrainingOptions& options, const Steering& steer,
            Random& random) {
  SobolevLoss loss(data, network, options.batch, random);
  Soap optimiser(network.layers);
  Layers gradient = zeros_like(network);
  Terms factors;
  Terms running{.misfit = 1, .gradient = 1, .curvature = 1, .noise = 1};
  for (int step = 0; step < options.steps; ++step) {
    if (step % steering_period == 0) factors = steer(static_cast<double>(step) / options.steps, running);
    const double limit = options.robust ? robust_limit * std::sqrt(running.misfit + 1e-12) : HUGE_VAL;
    loss.draw();
    const Terms terms = loss.evaluate(network, factors, gradient, static_cast<float>(limit));
    if (normalise(gradient)) optimiser.step(gradient, rate_at(step, options), network.layers);
    for (const auto term : running_terms) running.*term += 0.03 * (terms.*term - running.*term);
  }
  return running;
}

}  // namespace sourcefit
