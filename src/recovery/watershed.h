#pragma once

#include <vector>

#include "sourcefit/priors/peak_regions.h"

namespace sourcefit {

/// Removes the weak peaks, low or of the other sign, next to a strong one: they only correct its shape.
void remove_side_lobes(const ParameterMesh& nodes, const Vector& field, std::vector<PeakRegion>& peaks);

/// The peak that each node belongs to, or −1. A peak has its core and a margin around that, which includes
/// its tails and side lobes.
std::vector<int> assign_watershed_regions(const ParameterMesh& nodes, const Vector& field,
                                          const std::vector<PeakRegion>& peaks);

/// The median of the field, if most of the domain is close to it or it is far from 0; otherwise nothing.
std::optional<double> find_background_level(const ParameterMesh& nodes, const Vector& field);

}  // namespace sourcefit
