#pragma once

#include <functional>
#include <limits>
#include <memory>
#include <vector>

#include "sourcefit/base/dense.h"

namespace sourcefit {

/// A parameter of a prior that is estimated from the data, with its hyperprior. It is fixed if `lower` equals
/// `upper`.
struct Hyperparameter {
  enum class Distribution {
    normal,
    logistic,    ///< of a log variance: the standard deviation is uniform up to about exp(centre/2)
    exponential  ///< the density is proportional to exp(−value/scale); `scale` may be negative
  };

  double value = 0;
  double lower = -std::numeric_limits<double>::infinity();
  double upper = std::numeric_limits<double>::infinity();
  Distribution distribution = Distribution::normal;
  double centre = 0;
  double scale = 1;

  static Hyperparameter make_fixed(double value) { return {value, value, value}; }

  bool is_free() const { return lower < upper; }
  /// −log density, and its first two derivatives.
  Eigen::Vector3d compute_negative_log_density() const;
};

Vector get_hyperparameter_values(const std::vector<Hyperparameter>& hyperparameters);

/// A Gaussian field Σ xⱼφⱼ with independent coefficients: the square root of a covariance. Fields are rows.
class Prior {
 public:
  virtual ~Prior() = default;

  /// The number of coefficients, and the number of values of a field.
  virtual Index size() const = 0;
  virtual Index get_field_size() const = 0;

  /// Σ xⱼφⱼ for each row x.
  virtual Matrix synthesise(const Matrix& coefficients) const = 0;
  /// The transpose: ℓ·φⱼ for each row ℓ.
  virtual Matrix analyse(const MatrixView& loads) const = 0;

  /// Returns the hyperparameters other than the amplitude, at their initial values.
  virtual std::vector<Hyperparameter> get_shape_hyperparameters() const { return {}; }
  /// The log variance of each coefficient at amplitude 1.
  virtual Vector compute_log_variances(const Vector& /*shape*/) const { return Vector::Zero(size()); }

  /// Returns the reweighted prior for a fit, given its coefficients and a sampler of their posterior errors.
  /// Returns null if the prior is not adaptive.
  virtual std::shared_ptr<const Prior> adapt_to_fit(const Vector& /*coefficients*/,
                                                    const std::function<Matrix()>& /*sample_errors*/) const {
    return nullptr;
  }
};

using SharedPrior = std::shared_ptr<const Prior>;

/// Returns the prior whose φⱼ are the columns of `features`, with coefficients of variance 1.
SharedPrior make_feature_prior(SparseMatrix features);

/// Returns the prior whose fields are those of `prior` times `map`.
SharedPrior make_mapped_prior(SharedPrior prior, SparseMatrix map);

}  // namespace sourcefit
