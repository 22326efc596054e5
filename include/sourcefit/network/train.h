#pragma once

#include <array>
#include <functional>

#include "sourcefit/network/loss.h"

namespace sourcefit {

struct TrainingOptions {
  int steps = 0;
  float rate = 0;  ///< the largest learning rate
  BatchSize batch;
  bool robust = false;  ///< residuals far beyond the running misfit lose their pull
};

constexpr int steering_period = 20;

/// Called once a period with the fraction that is done and the running means of the terms. It returns
/// the factors of the terms for the steps to come.
using Steering = std::function<Terms(double done, const Terms& running)>;

/// The terms whose running means are kept.
inline constexpr std::array running_terms{&Terms::misfit, &Terms::gradient, &Terms::curvature,
                                          &Terms::boundary, &Terms::noise};

/// Trains the network in place on the calling thread, and returns the running means of the terms.
Terms train(Network& network, const TrainingSet& data, const TrainingOptions& options, const Steering& steer,
            Random& random);

}  // namespace sourcefit
