#pragma once

#include <array>
#include <vector>

#include "sourcefit/base/types.h"

// The sharp prior: the jump of f along each edge of a graph is Gaussian, with a variance proportional to a
// power of the locally averaged squared jumps of the previous iteration.
namespace sourcefit {

struct JumpGraph {
  using Edge = std::array<int, 2>;

  Index size = 0;
  std::vector<Edge> edges;
  /// For each edge, the two neighbouring parallel edges; a missing one is replaced by the edge itself. Empty
  /// if they have not been computed.
  std::vector<std::array<int, 2>> parallel_edges = {};

  Vector compute_jumps(const Vector& field) const;
  /// Applies the transpose of `compute_jumps`.
  Vector apply_jump_transpose(const Vector& values) const;
  /// Applies the weighted graph Laplacian: Σ stiffness·jump·∂jump/∂f.
  Vector apply_laplacian(const Vector& stiffness, const Vector& field) const;

  /// Fills `parallel_edges` with the opposite sides of the rectangles that contain each edge.
  void find_parallel_edges(const Points& positions);
};

/// Returns the precision of each jump from the positive squared jumps `squares`, with the variances scaled to
/// mean 1. Since interfaces are continuous curves, `squares` is first averaged over parallel edges
/// `smoothing_passes` times.
Vector compute_jump_precisions(const JumpGraph& graph, const Vector& squares, int smoothing_passes = 0);

}  // namespace sourcefit
