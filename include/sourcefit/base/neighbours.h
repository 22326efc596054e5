#pragma once

#include "sourcefit/base/types.h"

namespace sourcefit {

enum class Among { all, earlier };

/// Column i lists the `count` points nearest to point i, nearest first, and −1 where there are no more.
IndexMatrix nearest_neighbours(const Points& points, int count, Among among = Among::all);

}  // namespace sourcefit
