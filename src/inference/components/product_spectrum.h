#pragma once

#include "sourcefit/priors/fields.h"

namespace sourcefit {

/// The Laplacian's eigenvalues in space or in time, and the extent that a Matérn length is a part of.
struct SpectralAxis {
  Vector squared_wavenumbers;
  int dimension = 1;
  MaternSettings settings;
};

/// Independent coefficients, ordered as in a TensorProductBasis, whose variances are the product of a Matérn
/// spectrum in space and one in time. Without `space` all shapes are alike; without `time` each has one
/// history.
SharedPrior make_product_spectrum(std::optional<SpectralAxis> space, std::optional<SpectralAxis> time,
                                  std::vector<int> history_counts);

}  // namespace sourcefit
