#pragma once

#include "json.h"

namespace sourcefit {

/// The equation that a problem's keys state, its coefficients, which of them are defaults, and what that does
/// to f.
std::string equation_text(const Json& settings);

}  // namespace sourcefit
