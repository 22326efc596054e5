#include "sourcefit/recovery/resolution.h"

#include <array>
#include <cmath>

#include "estimators.h"
#include "sourcefit/base/error.h"

namespace sourcefit {
namespace {

// By dimension.
constexpr std::array<Index, 4> min_node_count{0, 200, 1'000, 800};
constexpr std::array<Index, 4> max_refined_node_count{0, 2'000, 10'000, 4'000};
constexpr std::array<Index, 4> max_quadratic_node_count{0, 100'000, 60'000, 35'000};
constexpr std::array<double, 4> nodes_per_unknown{0, 8, 12, 8};

}  // namespace

MeshLevel MeshLevel::refine_once() const {
  auto finer = std::make_shared<const Mesh>(refine(*mesh));
  Locations moved = descend(*mesh, *finer, sensors);
  return {std::move(finer), std::move(moved), refinements + 1};
}

bool needs_refinement(const Options& options, const MeshLevel& level) {
  if (options.refine) return level.refinements < *options.refine;
  return level.mesh->node_count() < min_node_count[level.mesh->dimension()];
}

MeshLevel make_initial_level(const Options& options, MeshLevel given) {
  const int dimension = given.mesh->dimension();
  const std::optional<int> stated = options.refine;
  if (stated && *stated > 0) {
    const double cells = static_cast<double>(given.mesh->cell_count()) * std::pow(2, dimension * *stated);
    if (cells > cell_limit) {
      throw InputError("domain.refine = {} would make {:.3g} cells, and the limit is {}. Refine less.",
                       *stated, cells, cell_limit);
    }
  }
  while (needs_refinement(options, given)) given = given.refine_once();
  return given;
}

int choose_degree(const Options& options, const Mesh& mesh) {
  const bool gains = options.estimator == Estimator::fem && !is_baseline(options.prior);
  return options.degree.value_or(
      gains && mesh.node_count() <= max_quadratic_node_count[mesh.dimension()] ? 2 : 1);
}

ResolutionLimits choose_resolution_limits(const Options& options, const MeshLevel& level) {
  const Mesh& mesh = *level.mesh;
  if (options.refine || mesh.node_count() > max_refined_node_count[mesh.dimension()]) return {};
  // A graded mesh counts as a uniform one with the size of the sensors' cells.
  const Vector measures = cell_measures(mesh);
  const double coarseness = measures(level.sensors.cells).mean() / measures.mean();
  const auto nodes = static_cast<Index>(static_cast<double>(mesh.node_count()) / coarseness);
  // Once f is represented on a coarse grid, refinement does not improve it.
  const bool resolves_more =
      ForwardMap::uses_mesh_nodes(mesh.dimension(), nodes << mesh.dimension()) &&
      (mesh.node_count() << mesh.dimension()) <= max_quadratic_node_count[mesh.dimension()];
  return {resolves_more, static_cast<double>(nodes) / nodes_per_unknown[mesh.dimension()]};
}

}  // namespace sourcefit
