#pragma once

#include "problems/linearized_problem.h"
#include "sourcefit/priors/parametric_source.h"

namespace sourcefit {

/// The independent normal priors of a spot's parameters after its strength: centre, log width, stretch and
/// log exponent.
class SpotPrior {
 public:
  SpotPrior(const LinearizedProblem& problem, const ParametricSource& spot);

  /// A unit step in each standardised parameter, as a fraction of the width or a change of a logarithm.
  Vector compute_step_units() const;
  /// The spot made round or Gaussian where the Savage–Dickey ratio favours that; nothing if it favours
  /// neither. `covariance` is the posterior one of the standardised parameters.
  std::optional<ParametricSource> constrain_shape(const Matrix& covariance) const;

  Vector deviations;    ///< 0 for a parameter that is constrained
  Vector standardized;  ///< (θ − mean)/deviation; 0 for the centre, whose prior is flat

 private:
  const ParametricSource& spot_;
};

}  // namespace sourcefit
