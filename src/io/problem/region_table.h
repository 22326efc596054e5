#pragma once

#include <filesystem>

#include "sourcefit/mesh/boxes.h"

namespace sourcefit {

/// The boxes of a table with the columns name, x0, x1, and so on for each axis of the domain.
std::vector<NamedBox> read_boxes(const std::filesystem::path& file, int dimension);

}  // namespace sourcefit
