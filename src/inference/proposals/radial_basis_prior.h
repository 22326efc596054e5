#pragma once

#include "solver/adaptation.h"

namespace sourcefit {

/// The smooth field plus Gaussians in space times hat functions in time, whose variances concentrate wherever
/// and whenever the source is. They follow a source that moves or spreads. Nothing if the field explains all
/// signal and is not localised.
std::optional<AdaptiveModel> initialize_radial_basis_prior(PriorKind prior, const DenseFit& reference);

}  // namespace sourcefit
