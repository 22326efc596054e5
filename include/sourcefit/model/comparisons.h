#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sourcefit {

/// The comparisons in the text of a formula.
struct Comparisons {
  std::string expression;             ///< the text, with each chain a < b < c written as a < b && b < c
  std::vector<std::string> operands;  ///< both sides of every comparison
  /// Expressions that change sign where the formula may jump: at a comparison, sign() or floor().
  std::vector<std::string> switches;
};

/// Nothing if a chain has no plain meaning, as a < b > c has none, or if writing the chains out makes the
/// text many times longer.
std::optional<Comparisons> find_comparisons(std::string_view text);

}  // namespace sourcefit
