#pragma once

#include "sample.h"
#include "sourcefit/regression/regression.h"

// What is told of a finished fit.
namespace sourcefit {

bool has_two_values(const InputScale& scale, const Points& rows);

/// The gradient at the rows. An input of two values has no derivative, and gets the slope of the line between
/// them.
Matrix slopes_of(const Predictor& model, const Points& rows);

Effect effect_of(const Vector& slopes);

/// The strongest pattern that is beyond doubt and large enough to matter, with its input as the sample
/// numbers it. `table_rows` are the rows' places in the table, and `used` the inputs that make rows
/// neighbours.
std::optional<Pattern> find_pattern(const Sample& sample, const Vector& residuals,
                                    const std::vector<Index>& table_rows, const std::vector<Index>& used);

}  // namespace sourcefit
