#pragma once

#include "sourcefit/fem/discretisation.h"
#include "sourcefit/network/sdore.h"

namespace sourcefit {

inline constexpr int default_unlabelled_count = 4096;

/// The stated conditions at about so many equal steps of the boundary's measure, which begin at the fraction
/// `phase` of a step. Without a time, they are those at the start.
BoundaryRows sample_boundary_rows(const Discretisation& discretisation, double count, double phase = 0.5,
                                  std::optional<double> time = {});

}  // namespace sourcefit
