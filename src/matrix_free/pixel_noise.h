#pragma once

#include "sourcefit/matrix_free/operator.h"

// Estimators of an image's noise, from the high frequencies, which a source hardly affects.
namespace sourcefit {

/// The variances of the column and the row offsets, over σ². Each is 0 unless it is significant, and its root
/// exceeds `min_deviation`.
Eigen::Array2d estimate_offset_variances(const PixelGrid& grid, const Vector& weights,
                                         const Vector& residuals, double sigma, double min_deviation);

/// From the periodograms of an image's unmasked tiles, for an operator that fits no spectrum.
NoiseCorrelation estimate_noise_correlation(const PixelGrid& grid, const Vector& weights,
                                            const Vector& values, double min_variance);

}  // namespace sourcefit
