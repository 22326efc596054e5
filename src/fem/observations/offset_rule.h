#pragma once

#include "sourcefit/fem/observation_operator.h"

namespace sourcefit {

/// Returns the Gauss–Hermite rule of `order` points (2 to 4) for a normal offset. Row 0 holds the offsets and
/// row 1 the weights.
Matrix make_gauss_hermite_rule(double standard_deviation, int order);

/// Returns the means of u around `sensors`, by the tensor product of `rules`, which has one rule per axis.
ObservationOperator make_offset_mean_operator(const Mesh& mesh, const Boundary& boundary,
                                              const Locations& sensors, const std::vector<Matrix>& rules);

}  // namespace sourcefit
