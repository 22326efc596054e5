#pragma once

#include <algorithm>
#include <vector>

#include "sourcefit/base/types.h"

namespace sourcefit {

/// At most so many of the indices below a count, at even steps, with the first and the last.
inline std::vector<Index> even_choice(Index count, Index most) {
  std::vector<Index> chosen(std::min(count, most));
  for (Index index = 1; index < std::ssize(chosen); ++index)
    chosen[index] = index * (count - 1) / (std::ssize(chosen) - 1);
  return chosen;
}

}  // namespace sourcefit
