#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "sourcefit/inference/gaussian.h"

namespace sourcefit {

/// Linear constraints that the unknowns v of a steady problem meet exactly: rows·v = targets.
struct CompatibilityConstraint {
  Matrix rows;
  Vector targets;
  Matrix directions;  ///< along which a violation is removed; rows·directionsᵀ = I

  static CompatibilityConstraint make_empty(Index size) { return {Matrix(0, size), {}, Matrix(0, size)}; }
};

/// Gaussian errors of steady unknowns, whose covariance is available only as an operator.
class ImplicitErrors {
 public:
  /// The unknowns from the end of the previous range, and their role.
  struct RoleRange {
    Index end = 0;
    Role role;
  };

  virtual ~ImplicitErrors() = default;
  /// ℓ·Cov for each row ℓ.
  virtual Matrix multiply_by_covariance(const Matrix& functionals) const = 0;
  /// In rows.
  virtual Matrix draw(Index count, WhiteNoise& white) const = 0;

  std::vector<RoleRange> ranges;
};

/// The unknowns that the problem states.
struct KnownSource {
  Vector average = {};                    ///< over the duration; empty for 0
  std::function<Vector(double)> at = {};  ///< empty if they are constant
};

/// A time or, without a value, the average over the duration. A steady source is its own average.
using OptionalTime = std::optional<double>;

/// Linear functionals of the source in space and time, evaluated on a basis: functionals × basis.size().
using BasisFunctionals = std::function<Matrix(const TensorProductBasis&)>;

/// A mixture of Gaussians over the forward map's unknowns as functions of time.
class Posterior {
 public:
  struct Component {
    double weight = 1;
    BasisExpansion mean;
    std::vector<GaussianFit> errors;  ///< mutually independent
    double variance_inflation = 1;    ///< of those errors, for the uncertainty of σ
    std::shared_ptr<const ImplicitErrors> implicit_errors = {};
  };

  /// Linear functionals of the unknowns, one a row, which may weigh each role differently.
  using Functionals = std::function<Matrix(const Role&)>;
  struct Moments {
    Vector mean;
    Matrix covariance;
  };
  /// Both are functionals × times.
  struct Histories {
    Matrix means;
    Matrix deviations;
  };

  Posterior(std::vector<Component> components, CompatibilityConstraint constraint, KnownSource known = {},
            double duration = 1);

  Index size() const { return constraint_.rows.cols(); }
  double get_duration() const { return duration_; }

  /// The mean without the known source.
  const BasisExpansion& get_mean_expansion() const { return mean_; }
  /// The mean of the parts that pass the filter. The known source has the role `stated`.
  Vector compute_mean(OptionalTime time = {}, const RoleFilter& filter = {}) const;

  /// `times` has one entry for all functionals, or one for each.
  Moments compute_moments(const Functionals& functionals,
                          const std::vector<OptionalTime>& times = {std::nullopt}) const;
  Moments compute_moments(const Matrix& functionals,
                          const std::vector<OptionalTime>& times = {std::nullopt}) const;
  /// The same rows and times as BasisFunctionals.
  BasisFunctionals make_basis_functionals(Matrix functionals,
                                          const std::vector<OptionalTime>& times = {std::nullopt}) const;
  /// The covariance of the source with each row of combinations·functionals. Empty combinations stand for I.
  BasisExpansion multiply_by_covariance(const BasisFunctionals& functionals,
                                        const Matrix& combinations = {}) const;
  /// Rows of unknowns.
  Matrix evaluate(const BasisExpansion& expansion, Index row_count, OptionalTime time = {}) const;

  /// Draws of the average unknowns, in rows.
  Matrix sample(Index count, std::uint64_t seed) const;
  /// The variance of each entry of average·readout, from draws. The deviations are accurate to about 4%.
  Vector estimate_variances(const SparseMatrix& readout) const;
  /// The same at many times: entries × times.
  Matrix estimate_variances(const SparseMatrix& readout, const std::vector<OptionalTime>& times) const;
  /// The deviations come from draws, and are accurate to about 3%.
  Histories estimate_histories(const Functionals& functionals, const Vector& times) const;

  /// Adds the same function to the mean of every component.
  void shift_mean(const BasisExpansion& change);

 private:
  /// Maps a part to its shapes' values under some functionals: shapes × functionals.
  using Tabulator = std::function<Matrix(const BasisExpansion::Part&)>;

  TimeFunctional make_time_functional(OptionalTime time) const;
  std::vector<TimeFunctional> make_time_functionals(const std::vector<OptionalTime>& times) const;
  Vector evaluate_known(OptionalTime time) const;
  /// Adds the part that makes rows·v equal to the targets.
  void enforce_constraint(BasisExpansion& expansion, Index row_count, const Vector& targets) const;
  BasisExpansion draw_errors(const Component& component, Index count, WhiteNoise& white) const;
  /// The means are without the known source.
  Histories estimate_from_draws(const Tabulator& tabulate, Index functional_count,
                                const std::vector<OptionalTime>& times, Index draw_count) const;

  std::vector<Component> components_;
  CompatibilityConstraint constraint_;
  KnownSource known_;
  double duration_;
  BasisExpansion mean_;
};

/// The source that some rows of coefficients give, by term. `mean` is what `source_scaling` multiplies.
BasisExpansion expand_coefficients(std::span<const GaussianTerm> terms, std::vector<Matrix> coefficients,
                                   const BasisExpansion& mean = {});

}  // namespace sourcefit
