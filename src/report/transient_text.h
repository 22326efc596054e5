#pragma once

#include "sourcefit/model/recovery.h"

// What is said of a transient.
namespace sourcefit {

/// As in "t = 12.5", or the date as it was written.
std::string time_text(const Data& measurements, double time);

/// Where a history is furthest from zero by a margin of its uncertainty, as in "2.51 ± 0.03 at t = 90".
std::string peak_text(const History& history, const Recovery& recovery);

/// What was found, in a sentence or two.
std::string evolution_sentence(const Recovery& recovery);

}  // namespace sourcefit
