#pragma once

#include "sourcefit/inference/forward_map.h"
#include "sourcefit/model/options.h"
#include "sourcefit/model/recovery.h"

namespace sourcefit {

inline Uncertain get_estimate(const Posterior::Moments& moments, Index row) {
  return {moments.mean[row], std::sqrt(std::max(moments.covariance(row, row), 0.0))};
}

/// The functional of the unknowns that integrates f.
inline Matrix make_total_functional(const ForwardMap& forward) {
  return (forward.get_readout() * forward.get_nodes().volumes).transpose();
}

/// Lists the distinct sources, independently of the components that fit them, and the background. For a
/// transient it also adds their histories at `times`, which is empty otherwise.
void add_entries(Recovery& recovery, const ForwardMap& forward, const Posterior& posterior,
                 const Options& options, const Vector& times);

}  // namespace sourcefit
