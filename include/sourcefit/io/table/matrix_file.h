#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "sourcefit/base/types.h"

namespace sourcefit {

inline constexpr Index pixel_limit = 50'000'000;

struct MatrixFrame {
  Matrix values;           ///< a column for each row of the file; NaN where a cell is missing
  std::vector<int> lines;  ///< of those rows
  std::string label;       ///< as in "Frame 2"; empty if the file gives none
};

/// A file of one block of numbers, as cameras save an image, or of several blocks of one size.
struct MatrixFile {
  std::vector<MatrixFrame> frames;
  bool has_names = false;  ///< the line above the first names each column
  std::vector<std::string> notes;
};

/// Skips titles, footers, and any labels or numbering of the rows and the columns. `aspect_ratio` is the
/// height over the width of the area shown. Where no title separates frames, the split with square pixels is
/// taken.
MatrixFile read_matrix(const std::filesystem::path& file, std::optional<double> aspect_ratio = {});

}  // namespace sourcefit
