#pragma once

#include "solver/dense_fit.h"

namespace sourcefit {

/// What is assumed of a history's Matérn process while its change points are selected. A process that was
/// fitted without them is rough enough to imitate them, and one fitted beside too many is too weak to replace
/// them.
enum class ProcessPrior {
  fitted,  ///< the present hyperparameters, starting from the present change points
  smooth,  ///< as strong as the source, and smooth
  absent,
};

/// The fit's model with change points in some sources, selected among their own and those of a grid. Nothing
/// if that changes none of them. `sources` are indices of components.
std::optional<CandidateModel> select_change_points(const DenseFit& fit,
                                                   const std::vector<std::size_t>& sources,
                                                   ProcessPrior process);

}  // namespace sourcefit
