#pragma once

#include "ensemble.h"

namespace sourcefit {

struct Selection {
  std::vector<Index> inputs;  ///< most important first
  Vector importance;          ///< of every input, in the last fit that held it
  double threshold = 0;
  EnsembleShape screen = {};
};

/// Ranks the inputs by the norms of the partial derivatives of a fit to all of them, and cuts the ranking.
Selection select_inputs(const Sample& sample, const Ensemble& screen);

}  // namespace sourcefit
