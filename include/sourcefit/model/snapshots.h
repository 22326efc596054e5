#pragma once

#include "sourcefit/base/even_choice.h"

namespace sourcefit {

/// The frames, of so many, at which a transient's fields are kept.
inline std::vector<Index> snapshot_frames(Index frames) { return even_choice(frames, 200); }

/// The weights of the trapezoidal rule at some rising times. The first also stands for the time since the
/// start.
inline Vector spans_of(double start, const Vector& times) {
  const Index gaps = times.size() - 1;
  Vector spans = (times[0] - start) * Vector::Unit(times.size(), 0);
  spans.head(gaps) += (times.tail(gaps) - times.head(gaps)) / 2;
  spans.tail(gaps) += (times.tail(gaps) - times.head(gaps)) / 2;
  return spans;
}

}  // namespace sourcefit
