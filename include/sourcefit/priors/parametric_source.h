#pragma once

#include <vector>

#include "sourcefit/priors/parameter_mesh.h"

namespace sourcefit {

/// A source proportional to exp(−E), with E = (δᵀΣ⁻¹δ/2)^p at an offset δ from its centre, and Σ =
/// width²·exp(T) + min_resolved_width². The symmetric, traceless T is its anisotropy. p = 1 gives a Gaussian,
/// and a large p a flat top. If `is_rectangular`, E = Σₖ(ξₖ²/2)^p with ξ = Σ^−½·δ. If `has_heavy_tails`, (1 +
/// E/2)^−2 replaces exp(−E).
struct ParametricSource {
  /// Strength, centre, log width, the entries of T, log p.
  Vector parameters;
  double min_resolved_width = 0;  ///< the smallest width that the mesh resolves at the centre
  bool is_isotropic = false;      ///< T is fixed at 0
  bool is_gaussian = false;       ///< p is fixed at 1
  bool is_rectangular = false;
  bool has_heavy_tails = false;
  bool has_compared_shapes = false;  ///< both the rectangular and the elliptical shape have been fitted

  ParametricSource(double strength, const Vector& centre, double width);

  static constexpr Index count_anisotropy_parameters(Index dimension) {
    return dimension * (dimension + 1) / 2 - 1;
  }
  static constexpr Index count_parameters(Index dimension) {
    return 3 + dimension + count_anisotropy_parameters(dimension);
  }

  double get_strength() const { return parameters[0]; }
  auto get_centre() { return parameters.segment(1, dimension); }
  auto get_centre() const { return parameters.segment(1, dimension); }
  Index get_width_index() const { return 1 + dimension; }
  Index get_anisotropy_index() const { return 2 + dimension; }
  Index get_profile_index() const { return parameters.size() - 1; }
  /// Σ, padded with the identity.
  Eigen::Matrix3d compute_covariance() const;

  /// Moves a distant centre towards the mesh, and clamps the width, the anisotropy and p to values that the
  /// mesh resolves.
  void clamp_to_mesh(const ParameterMesh& nodes);

  Index dimension;
};

std::vector<ParametricSource> free_shape_parameters(std::vector<ParametricSource> sources);

/// A parametric source on the nodes of its support that are connected to its centre.
struct DiscretisedSource {
  std::vector<int> nodes;
  int peak_node = 0;  ///< the node nearest to its centre
  /// nodes × parameters. Column 0 is the source with integral 1, and the others are its derivatives.
  Matrix derivatives;

  /// Returns the derivatives as dense rows of length `width`, whose first entries correspond to the mesh
  /// nodes.
  Matrix expand_derivatives(Index width) const;
};

DiscretisedSource discretise_source(const ParametricSource& source, const ParameterMesh& nodes);

}  // namespace sourcefit
