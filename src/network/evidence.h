#pragma once

#include "sourcefit/model/recovery.h"
#include "sourcefit/network/loss.h"

namespace sourcefit {

/// Chooses λ in the penalty λ·mean(|∇û|² + (Δû)²) by the marginal likelihood of the readings. In a
/// network's units the domain has size one, so the gradient rules its longest waves and Δû the rest.
///
/// The network is taken to be flexible enough to act as the linear smoother with this penalty, which keeps
/// 1/(1 + λ(k² + k⁴)) of each eigenfunction of the Laplacian. Weyl's law gives the wavenumbers k.
class Evidence {
 public:
  Evidence(const Eigen::MatrixXf& unlabelled, Index readings);

  /// One step from λ towards the likelihood's maximum, given the terms that λ led to.
  double improve(double lambda, const Terms& terms) const;

  /// The effective number of parameters.
  double freedom(double lambda) const;

  /// A bound on −2 log likelihood, up to a constant, that is tight at the chosen λ.
  LambdaCurve curve(double lambda, const Terms& terms) const;

 private:
  static constexpr int band_count = 48;
  using Bands = Eigen::Array<double, band_count, 1>;

  double slope(const Terms& terms) const;

  double readings_;
  Bands counts_;     ///< of eigenfunctions in each band
  Bands roughness_;  ///< k² + k⁴
};

}  // namespace sourcefit
