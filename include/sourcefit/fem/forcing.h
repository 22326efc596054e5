#pragma once

#include "sourcefit/fem/discretisation.h"

namespace sourcefit {

/// The time-dependent load and Dirichlet values of the boundary conditions and the ambient value, on the
/// highest-order space.
class Forcing {
 public:
  /// `discretisation` must outlive this object.
  explicit Forcing(const Discretisation& discretisation);

  Vector compute_load(double time) const;
  /// Returns the Dirichlet values at `time`, and 0 at the unconstrained unknowns.
  Vector compute_dirichlet_values(double time) const;

 private:
  /// A time-dependent field with its evaluation points.
  struct TimeDependentField {
    FieldInTime field;
    Points points;
    std::vector<int> cells;
    SparseMatrix load_matrix = {};   ///< unknowns × points
    std::vector<int> unknowns = {};  ///< for a Dirichlet condition, the constrained unknowns

    Vector evaluate(double time) const { return field(time)(points, cells).row(0); }
  };

  void add_load(const Field& initial_field, TimeDependentField field);

  const StateEquation& steady_;
  Vector constant_load_;
  std::vector<TimeDependentField> loads_;
  std::vector<TimeDependentField> dirichlet_values_;
};

}  // namespace sourcefit
