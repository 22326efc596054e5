#pragma once

#include <optional>

#include "sourcefit/priors/modes.h"
#include "sourcefit/priors/prior.h"

// Priors of fields on the parameter mesh.
namespace sourcefit {

/// The domain diameter, which scales the hyperprior of the correlation length, and any fixed parameters of a
/// Matérn field.
struct MaternSettings {
  double diameter = 1;
  std::optional<double> order = {};
  std::optional<double> length = {};
};

/// The hyperparameters and the normalised spectrum of the class Matern.
std::vector<Hyperparameter> make_matern_hyperparameters(const MaternSettings& settings);
Vector compute_matern_log_variances(const Vector& squared_wavenumbers, int dimension, const Vector& shape);

/// A Matérn field of order ν, correlation length ℓ and mean variance 1, times an envelope given at the sites.
/// The modal variances are proportional to (1 + ℓ²k²/(2ν + d))^−(ν + d/2), which corresponds to a Sobolev
/// norm of order ν + d/2. A steepness γ > 1 sharpens the spectral roll-off, for band-limited sources: (1 +
/// (ℓ²k²/2γ)^γ/p)^−p with p = (ν + d/2)/γ. The hyperparameters are log ℓ, log ν and log γ.
class Matern : public Prior {
 public:
  Matern(std::shared_ptr<const Modes> modes, MaternSettings settings, Vector envelope = {})
      : modes_(std::move(modes)), settings_(settings), envelope_(std::move(envelope)) {}

  Index size() const override { return modes_->size(); }
  Index get_field_size() const override { return modes_->sites_to_nodes.cols(); }
  Matrix synthesise(const Matrix& coefficients) const override;
  Matrix analyse(const MatrixView& loads) const override;
  std::vector<Hyperparameter> get_shape_hyperparameters() const override {
    return make_matern_hyperparameters(settings_);
  }
  Vector compute_log_variances(const Vector& shape) const override {
    return compute_matern_log_variances(modes_->squared_wavenumbers, modes_->dimension, shape);
  }

  /// Returns fixed hyperparameters whose spectrum is flat up to about `wavenumber`, and negligible above it.
  static std::vector<Hyperparameter> make_band_limited_shape(double wavenumber);

 protected:
  std::shared_ptr<const Modes> modes_;
  MaternSettings settings_;
  Vector envelope_;
};

/// Returns the log variances of the Matérn modes, relative to the variance at k = 0.
Vector compute_matern_log_spectrum(const Vector& squared_wavenumbers, int dimension, const Vector& shape);

/// A preliminary estimate of the source, which initialises an adaptive prior.
struct ReferenceFit {
  const ParameterMesh& parameter_mesh;
  std::shared_ptr<const Modes> modes;
  MaternSettings settings;
  Vector mean;  ///< posterior mean minus `background_level`
  Vector variance;
  double effective_degrees_of_freedom = 0;  ///< of the fit
  bool is_nonnegative = false;              ///< f ≥ 0 is known
  double background_level = 0;              ///< the median of the posterior mean
};

/// An adaptive prior, with an initial estimate of its amplitude as a variance.
struct AdaptivePrior {
  SharedPrior prior;
  double variance = 1;
  int iteration_count = 1;  ///< of alternating fit and adaptation
};

/// Returns a Matérn prior whose envelope is iteratively reweighted to concentrate on the support of the
/// source.
AdaptivePrior make_compact_prior(const ReferenceFit& reference_fit);

/// Returns a prior for piecewise constant sources: an iteratively reweighted, nonconvex generalisation of
/// total variation.
AdaptivePrior make_sharp_prior(const ReferenceFit& reference_fit);

}  // namespace sourcefit
