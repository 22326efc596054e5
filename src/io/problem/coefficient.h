#pragma once

#include <algorithm>
#include <memory>

#include "sourcefit/base/error.h"
#include "sourcefit/base/text.h"
#include "sourcefit/io/problem/problem.h"

namespace sourcefit {

/// The values that a coefficient may take. Only a positive one may be a matrix.
enum class Allowed { any, non_negative, positive, vector };

FieldInTime bind_in_time(const Coefficient& coefficient, const std::shared_ptr<const Mesh>& mesh,
                         Allowed allowed, const Vector& parameters);

inline Field bind_coefficient(const Coefficient& coefficient, const std::shared_ptr<const Mesh>& mesh,
                              Allowed allowed, const Vector& parameters) {
  return bind_in_time(coefficient, mesh, allowed, parameters)(0);
}

/// Whether the text of `on` is a formula, and no name.
inline bool is_condition(const std::string& text) { return text.find_first_of("<>=") != std::string::npos; }

/// The symbols that a position may use: it cannot depend on an uncertain parameter.
inline std::vector<Symbol> list_constants(const Problem& problem) {
  std::vector<Symbol> constants = problem.symbols;
  std::erase_if(constants, [](const Symbol& symbol) { return !symbol.constant; });
  return constants;
}

/// The region or facet group with that name; failing that, in another letter case or with that number.
template <typename Group>
const Group& find_group(const std::vector<Group>& groups, const std::string& name, const std::string& origin,
                        const char* kind) {
  std::vector<std::string> known;
  for (const Group& group : groups) {
    if (group.name == name) return group;
    known.push_back(group.name.empty() ? std::to_string(group.number) : group.name);
  }
  for (const Group& group : groups) {
    if (lower_case(group.name) == lower_case(name) || std::to_string(group.number) == name) return group;
  }
  throw InputError(
      "{}: the mesh has no {} {}. {}", origin, kind, quote(name),
      known.empty() ? "It has none at all; use a formula." : "It has " + quote_list(known) + ".");
}

}  // namespace sourcefit
