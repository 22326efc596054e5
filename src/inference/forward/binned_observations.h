#pragma once

#include "sourcefit/inference/inference.h"

namespace sourcefit {

/// Successive intervals of time. One of length 0 is an instant.
struct Timeline {
  Vector begins;
  Vector ends;

  Index size() const { return begins.size(); }
  double get_midpoint(Index span) const { return (begins[span] + ends[span]) / 2; }
  /// The Gauss points of a span, in increasing order, with weights that sum to 1.
  std::vector<std::pair<double, double>> make_quadrature(Index span) const;
};

using Mask = Eigen::Array<bool, Eigen::Dynamic, Eigen::Dynamic>;

/// A time series as one vector of observations, ordered by sensor. A long one is averaged over spans of time.
struct BinnedObservations {
  /// The observations that are `removed` get the weight 0.
  BinnedObservations(const TimeSeries& series, const Mask& removed);

  Index size() const { return std::ssize(spans); }
  /// The entries of a table of sensors × spans.
  Vector gather_entries(const Matrix& table) const;
  /// Coordinates on a line, in which a sensor's successive observations are 1 apart, and far from other
  /// sensors'.
  Points make_correlation_coordinates() const;

  Timeline timeline;
  std::vector<int> sensors;  ///< of each observation
  std::vector<int> spans;
  Observations observations;
};

}  // namespace sourcefit
