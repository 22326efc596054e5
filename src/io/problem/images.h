#pragma once

#include "problem_keys.h"
#include "sourcefit/model/data.h"

namespace sourcefit {

/// Sets measurements.file from a path, a pattern with *, or a list of these.
void set_measurement_files(const Value& value, Problem& problem);

/// The images of a problem, one a frame.
Data load_images(const Problem& problem, std::optional<int> dimension, std::vector<std::string>& notes);

/// Throws InputError, naming measurements.image, if a file that is no table of readings is a bare matrix.
void refuse_bare_matrix(const std::filesystem::path& file);

}  // namespace sourcefit
