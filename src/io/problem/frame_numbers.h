#pragma once

#include <string>
#include <vector>

#include "sourcefit/base/types.h"

namespace sourcefit {

/// The position of each frame in a series, from 0, by the number in which the names differ: frame3 and frame6
/// have two missing frames between them. Without such a number it is 0, 1, 2, ... A note names any gap.
/// Throws InputError if more frames are missing than present.
Vector find_frame_positions(const std::vector<std::string>& names, const std::string& file,
                            std::vector<std::string>& notes);

}  // namespace sourcefit
