#include "run_equation.h"

#include <fmt/format.h>

#include <map>

#include "sourcefit/io/problem/problem.h"

namespace sourcefit {
namespace {

/// A coefficient in any of its forms.
std::string value_text(const Json& value) {
  if (value.is_number()) return fmt::format("{:.10g}", value.get<double>());
  if (value.is_string()) return value.get<std::string>();
  if (value.contains("field")) return "the mesh's field " + value_text(value["field"]);
  std::vector<std::string> parts;
  for (const auto& [region, part] : value.items())
    parts.push_back(value_text(part) + (value.is_array()      ? ""
                                        : region == "default" ? " elsewhere"
                                                              : " in " + region));
  return value.is_array() ? fmt::format("[{}]", fmt::join(parts, ", "))
                          : fmt::format("{}", fmt::join(parts, ", "));
}

/// A sentence, or nothing if there are none.
std::string parameters_text(const Json& parameters) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : parameters.items())
    parts.push_back(value.is_object() ? name + " is estimated, from about " + value_text(value.at("about"))
                                      : name + " = " + value_text(value));
  return parts.empty() ? "" : fmt::format(" Here {}.", fmt::join(parts, "; "));
}

}  // namespace

std::string equation_text(const Json& settings) {
  static const std::map<std::string, std::string> symbols{
      {"diffusion", "a"}, {"reaction", "c"}, {"velocity", "b"}};
  const Json stated = settings.value("equation", Json::object());
  std::vector<std::string> coefficients;
  for (const KeyDescription& key : describe_keys()) {
    if (!key.name.starts_with("equation.")) continue;
    const std::string word = key.name.substr(key.name.find('.') + 1);
    if (!stated.contains(word) && word != "diffusion" && word != "reaction") continue;
    coefficients.push_back(
        fmt::format("{}{} = {:.400}", word, symbols.contains(word) ? " " + symbols.at(word) : "",
                    stated.contains(word) ? value_text(stated[word]) : key.fallback + " (the default)"));
  }
  return fmt::format(
      "The equation is {}∇·(a∇u) + {}{} = f, with {}.{} The source f scales with the coefficients: doubling "
      "{} "
      "doubles every strength.{}",
      stated.contains("capacity") ? "capacity·∂u/∂t − " : "−", stated.contains("velocity") ? "b·∇u + " : "",
      stated.contains("ambient") ? "c(u − ambient)" : "cu", fmt::join(coefficients, "; "),
      parameters_text(settings.value("parameters", Json::object())),
      stated.contains("capacity") || stated.contains("velocity") ? "them all" : "a and c",
      stated.contains("diffusion") ? "" : " Set equation.diffusion to have the strengths in physical units.");
}

}  // namespace sourcefit
