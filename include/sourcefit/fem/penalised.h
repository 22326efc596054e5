#pragma once

#include "sourcefit/fem/discretisation.h"
#include "sourcefit/fem/observation_operator.h"

namespace sourcefit {

enum class PenaltyNorm { l2, gradient };

/// Returns the map from observations y to the u that minimises Σ wᵢ(yᵢ − u(xᵢ))² + strength·penalty(u)
/// (Tikhonov regularisation). Unless `exact`, the mass matrix is lumped. `discretisation` and `sensors` must
/// outlive the map.
LinearMap make_penalised_least_squares_solver(const Discretisation& discretisation,
                                              const ObservationOperator& sensors, PenaltyNorm penalty,
                                              double strength, const Vector& weights, bool exact);

}  // namespace sourcefit
