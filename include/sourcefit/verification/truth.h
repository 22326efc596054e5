#pragma once

#include <memory>
#include <optional>

#include "sourcefit/fem/discretisation.h"
#include "sourcefit/model/recovery.h"

namespace sourcefit {

/// The equation with each unknown boundary at the value that its condition states.
Pde with_values_for_unknowns(Pde pde);

/// The true u, on quadratic elements. An unknown boundary takes the value that its condition states.
class Truth {
 public:
  /// Throws InputError when the equation has no solution for this source.
  Truth(std::shared_ptr<const Mesh> mesh, Pde pde, const Field& source, const Ranks& ranks = {});

  /// Whether the conditions determine u: every unknown boundary states a value.
  static bool is_determined(const Pde& pde);

  const Mesh& mesh() const { return discretisation_.get_mesh(); }
  Vector at_nodes() const { return u_.head(mesh().node_count()); }
  Vector at(const Locations& locations) const;

  /// Sets the errors of u and ∇u. `estimate` gives value and gradient on this mesh or the one that was
  /// refined to make it. On a floating piece the two are compared after their means are made equal.
  void measure_errors(const Mesh& estimate_mesh, const Field& estimate, Errors& errors) const;

 private:
  Discretisation discretisation_;
  Vector u_;
};

/// The norm of (H¹)*: √(rᵀG⁻¹r), with G = stiffness + mass on quadratic elements that vanish where the
/// boundary has a stated or an unknown value.
class DualNorm {
 public:
  DualNorm(const Geometry& geometry, const Pde& pde);
  double operator()(const Field& field) const;

 private:
  const Geometry& geometry_;
  Pde riesz_;
  StateEquation linear_;
  StateEquation quadratic_;
};

/// The errors of a source given at the nodes; those of u are NaN.
Errors source_errors(const Geometry& geometry, const DualNorm& dual_norm, const Vector& source,
                     const Field& truth);

}  // namespace sourcefit
