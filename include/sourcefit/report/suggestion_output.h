#pragma once

#include <filesystem>

#include "sourcefit/model/recovery.h"

// `candidates` are those that a table gave, or else empty.
namespace sourcefit {

void write_suggestion(const std::filesystem::path& file, const Suggestion& suggestion,
                      const Data& measurements, const Data& candidates);

/// A table for the terminal.
std::string suggestion_text(const Suggestion& suggestion, const Recovery& recovery, const Data& candidates);

}  // namespace sourcefit
