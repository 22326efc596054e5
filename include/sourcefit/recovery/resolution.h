#pragma once

#include <memory>

#include "sourcefit/inference/inference.h"
#include "sourcefit/mesh/locate.h"

namespace sourcefit {

/// The user's mesh after some refinements, with the sensors in it.
struct MeshLevel {
  std::shared_ptr<const Mesh> mesh;
  Locations sensors;
  int refinements = 0;

  MeshLevel refine_once() const;
};

/// Whether the options state more refinements or, if they state none, the mesh has too few nodes.
bool needs_refinement(const Options& options, const MeshLevel& level);

/// Refines while that is so.
MeshLevel make_initial_level(const Options& options, MeshLevel given);

/// The stated degree, or else 2 where that is cheap and the estimator has a posterior.
int choose_degree(const Options& options, const Mesh& mesh);

/// The limits beyond which a fit needs a finer level.
ResolutionLimits choose_resolution_limits(const Options& options, const MeshLevel& level);

}  // namespace sourcefit
