#pragma once

#include "sourcefit/inference/forward_map.h"

namespace sourcefit {

/// The stated strengths as unknowns, at an absolute time if there is one. Unknown boundary values and the
/// levels of floating subdomains get `level`, their prior mean.
inline Vector make_known_unknowns(const ForwardMap& forward, double level, OptionalTime time = {}) {
  const Unknowns& blocks = forward.get_unknowns();
  const std::vector<StatedSource>& sources = forward.get_discretisation().pde.sources;
  Vector unknowns = Vector::Zero(blocks.size());
  unknowns(blocks.boundary.indices()).setConstant(level);
  unknowns(blocks.levels.indices()).setConstant(level);
  for (Index index = blocks.patches.end() - std::ssize(sources); const StatedSource& source : sources)
    unknowns[index++] =
        time && source.strength_in_time ? source.strength_in_time(*time) : source.strength.value_or(0);
  return unknowns;
}

}  // namespace sourcefit
