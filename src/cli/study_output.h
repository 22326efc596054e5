#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "sourcefit/app/study.h"

namespace sourcefit {

/// Gives the trials the results that an earlier study.csv holds for the very same problems.
void resume_study(const std::filesystem::path& table, std::vector<Trial>& trials);

/// One row for each finished trial.
void write_study_table(const std::filesystem::path& table, const std::vector<Trial>& trials);

/// Writes rates.csv and report.html, and returns the text for the terminal.
std::string write_study_rates(const std::filesystem::path& rates, const std::filesystem::path& page,
                              const std::vector<Trial>& trials);

}  // namespace sourcefit
