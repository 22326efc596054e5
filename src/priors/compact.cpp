#include <cmath>

#include "sourcefit/priors/fields.h"

namespace sourcefit {
namespace {

/// The envelope is proportional to (f² + variance)^0.375 of the previous iteration, and has a mean square of
/// 1.
Vector compute_envelope(const Modes& modes, const Vector& mean, const Vector& variance, bool is_nonnegative) {
  constexpr double power = 0.375;
  const Vector squares = (is_nonnegative ? mean.cwiseMax(0) : mean).cwiseAbs2() + variance;
  const Vector envelope = (squares / squares.maxCoeff()).array().max(1e-30).pow(power);
  return envelope / std::sqrt(envelope.cwiseAbs2().dot(modes.site_volumes) / modes.site_volumes.sum());
}

class CompactPrior : public Matern {
 public:
  CompactPrior(std::shared_ptr<const Modes> modes, MaternSettings settings, Vector envelope,
               bool is_nonnegative)
      : Matern(std::move(modes), settings, std::move(envelope)), is_nonnegative_(is_nonnegative) {}

  SharedPrior adapt_to_fit(const Vector& coefficients,
                           const std::function<Matrix()>& sample_errors) const override {
    const Matrix error_samples = sample_errors();
    const Vector mean = envelope_.cwiseProduct(modes_->synthesise(coefficients.transpose()).transpose());
    const Vector variance =
        envelope_.cwiseAbs2().cwiseProduct(modes_->compute_sum_of_squares(error_samples)) /
        static_cast<double>(error_samples.rows());
    return std::make_shared<const CompactPrior>(
        modes_, settings_, compute_envelope(*modes_, mean, variance, is_nonnegative_), is_nonnegative_);
  }

 private:
  bool is_nonnegative_;
};

}  // namespace

AdaptivePrior make_compact_prior(const ReferenceFit& reference_fit) {
  const Modes& modes = *reference_fit.modes;
  const Vector envelope =
      compute_envelope(modes, modes.average_at_sites(reference_fit.mean),
                       modes.average_at_sites(reference_fit.variance), reference_fit.is_nonnegative);
  const Vector& volumes = reference_fit.parameter_mesh.volumes;
  return {std::make_shared<const CompactPrior>(reference_fit.modes, reference_fit.settings, envelope,
                                               reference_fit.is_nonnegative),
          (reference_fit.mean.cwiseAbs2() + reference_fit.variance).dot(volumes) / volumes.sum(), 5};
}

}  // namespace sourcefit
