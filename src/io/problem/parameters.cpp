#include <algorithm>
#include <cctype>

#include "problem_keys.h"

namespace sourcefit {

void add_parameter(const std::string& name, const Value& value, Problem& problem) {
  constexpr std::size_t most_uncertain = 20;
  const bool is_word =
      !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0 &&
      std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
  if (!is_word || name == "x" || name == "y" || name == "z" || name == "pi") {
    throw InputError(
        "{}: a parameter's name is made of letters, digits and _, begins with no digit, and is none of x, y, "
        "z and pi. Rename it.",
        value.origin);
  }
  if (name == "t" && std::ranges::count(problem.symbols, true, &Symbol::is_time) > 0)
    throw InputError("{}: in a transient problem t is the time. Rename the parameter.", value.origin);
  toml::table* const table = value.node.as_table();
  if (table == nullptr) {
    const std::optional<double> constant = value.formula().constant();
    if (!constant) throw value.misfit();
    problem.symbols.push_back({name, constant});
    return;
  }
  const bool logarithmic = table->contains("factor");
  const auto number = [&](const char* key) {
    toml::node* const node = table->get(key);
    const auto found =
        node != nullptr
            ? Value{*node, value.origin, value.folder, value.key, value.symbols}.formula().constant()
            : std::nullopt;
    if (!found || table->size() != 2) throw value.misfit();
    return *found;
  };
  const double about = number("about");
  const double spread = logarithmic ? std::log(number("factor")) : number("std");
  if (!(spread > 0) || (logarithmic && about <= 0)) {
    throw InputError("{}: {}", value.origin,
                     logarithmic
                         ? "with a factor, about must be positive and the factor above 1, as in 1.3 for 30%."
                         : "std must be positive. For a constant, give the number alone.");
  }
  if (problem.parameters.size() == most_uncertain)
    throw InputError("{}: at most {} parameters may be uncertain. Make some of them constants.", value.origin,
                     most_uncertain);
  problem.symbols.push_back({name, std::nullopt});
  problem.parameters.push_back({name, about, spread, logarithmic});
}

}  // namespace sourcefit
