#pragma once

#include "sourcefit/fem/space.h"
#include "sourcefit/model/data.h"

namespace sourcefit {

/// The inverse covariance P of the observation noise, up to a factor. An excluded observation has precision
/// 0.
struct Precision {
  Vector diagonal;
  SparseMatrix full = {};      ///< empty unless the noise is correlated
  double log_determinant = 0;  ///< over the included observations

  Vector operator*(const Vector& values) const {
    return full.size() > 0 ? Vector(full * values) : diagonal.cwiseProduct(values);
  }
  SparseMatrix extract_columns(const std::vector<int>& indices) const;
};

/// The linear map B from u to the observations. Each is a point value or a weighted mean of point values.
class ObservationOperator {
 public:
  /// Observation i is the weighted mean over the i-th block of `weights.size()` consecutive `points`.
  ObservationOperator(Locations points, Vector weights)
      : points_(std::move(points)), weights_(std::move(weights)) {}

  Index count() const { return points_.count() / weights_.size(); }

  /// B·u.
  Vector apply(const Space& space, const Vector& u) const;
  /// Returns the variance of u over the quadrature points of each observation.
  Vector compute_sampling_variance(const Space& space, const Vector& u) const;
  /// Estimates the discretisation error of quadratic elements at the observations `indices`. Returns 0 for
  /// linear elements.
  Vector estimate_discretisation_errors(const Space& space, const Vector& u,
                                        const std::vector<int>& indices) const;
  /// Bᵀ·values.
  Vector apply_transpose(const Space& space, const Vector& values) const;
  SparseMatrix apply_transpose(const Space& space, const SparseMatrix& values) const;
  /// Bᵀ.
  SparseMatrix assemble_transpose(const Space& space) const;
  /// Returns this rank's local part of Bᵀ·diag(weights)·B.
  SparseMatrix assemble_gram(const Space& space, const Vector& weights) const;

 private:
  /// Whether each observation is a point value.
  bool is_pointwise() const { return weights_.size() == 1; }

  Locations points_;
  Vector weights_;
};

/// The values of u at `sensors`.
ObservationOperator make_point_operator(Locations sensors);

/// The expected values of u at sensors whose positions have a normal error of `standard_deviation` per axis.
ObservationOperator make_misplaced_sensor_operator(const Mesh& mesh, const Boundary& boundary,
                                                   const Locations& sensors, double standard_deviation);

/// The means of the blurred u over the pixels of `image` at `centres`.
ObservationOperator make_pixel_mean_operator(const Mesh& mesh, const Boundary& boundary,
                                             const Locations& centres, const Image& image);

}  // namespace sourcefit
