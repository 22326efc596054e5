#pragma once

#include <memory>

#include "sourcefit/inference/forward_map.h"

namespace sourcefit {

/// What the basis of a projection spans.
struct BasisPlan {
  Index size = 0;  ///< the number of responses to probing sources; 0 for the identity
  std::vector<int>
      suspects;          ///< observations that it spans exactly, so that each can be tested as an outlier
  Matrix extra_sources;  ///< rows of unknowns whose responses it spans too
  Fidelity fidelity = Fidelity::coarse;
};

/// Projects n observations on K orthonormal functionals that span the range of the forward map: z = map·v +
/// white noise. One heavily weighted row for each compatibility constraint follows.
class DataProjection {
 public:
  DataProjection(std::shared_ptr<const ForwardMap> forward, Precision precision, BasisPlan plan);
  /// Extends the basis to a larger plan. Only the new functionals cost solves.
  DataProjection(DataProjection smaller, BasisPlan plan);

  const ForwardMap& get_forward() const { return *forward_; }
  const Precision& get_precision() const { return precision_; }
  const BasisPlan& get_plan() const { return plan_; }
  /// K.
  Index size() const { return basis_.fields.rows(); }
  /// The number of leading functionals that are means over the connected components.
  Index count_means() const { return mean_count_; }
  const Matrix& get_map() const { return map_; }
  /// The weights of the constraint rows.
  const Vector& get_constraint_weights() const { return constraint_weights_; }
  /// The volume of the domain's bounding box over that which the sensors occupy.
  double get_concentration() const { return concentration_; }
  const std::vector<int>& get_singles() const { return basis_.singles; }

  /// The functionals of some values at the sensors, with 0 in the constraint rows.
  Vector project(const Vector& values) const;
  /// The same for each column.
  Matrix project(const SparseMatrix& values) const;
  /// The weighted squared norm of the component of `values` that is orthogonal to the basis.
  double compute_residual_squares(const Vector& values, const Vector& projected) const;

 private:
  void extend(const BasisPlan& spanned);
  ProjectionBasis orthonormalize_candidates(const Matrix& fields, const std::vector<int>& new_indices) const;

  std::shared_ptr<const ForwardMap> forward_;
  Precision precision_;
  BasisPlan plan_;
  ProjectionBasis basis_;
  Index mean_count_ = 0;
  Matrix map_;
  Vector constraint_weights_;
  double concentration_ = 1;
};

}  // namespace sourcefit
