#pragma once

#include "lazy.h"
#include "sourcefit/priors/prior.h"
#include "spot_responses.h"

namespace sourcefit {

/// The spatial part of a Jacobian: one column for each unknown. Its rows are the projected observations of a
/// steady problem, or each sensor's step response at each lag.
class ResponseTable {
 public:
  /// `nodes` and `matrix` must outlive this. The responses to `field_space` are computed once.
  ResponseTable(const ParameterMesh& nodes, const Matrix& matrix, SharedPrior field_space)
      : matrix_(matrix), spot_responses_(nodes, matrix), field_space_(std::move(field_space)) {}

  const Matrix& get_matrix() const { return matrix_; }
  const Matrix& get_field_responses() const {
    return field_responses_.get([&] { return apply_uncached(*field_space_); });
  }

  /// rows × the functions of a space.
  Matrix apply(const SharedPrior& space) const {
    return space == field_space_ ? get_field_responses() : apply_uncached(*space);
  }
  /// rows × a spot and its derivatives.
  Matrix apply(const DiscretisedSource& footprint, double tolerance) const {
    return spot_responses_(footprint, tolerance);
  }

 private:
  Matrix apply_uncached(const Prior& space) const {
    return space.analyse(matrix_.leftCols(space.get_field_size()));
  }

  const Matrix& matrix_;
  SpotResponses spot_responses_;
  SharedPrior field_space_;
  Lazy<Matrix> field_responses_;
};

}  // namespace sourcefit
