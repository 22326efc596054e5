#include "sourcefit/model/comparisons.h"

#include <utility>

#include "sourcefit/base/text.h"

namespace sourcefit {
namespace {

/// The text so far within one pair of parentheses.
struct Group {
  std::string done;
  std::string operand;
  std::string previous_operand;
  char chain = 0;  ///< the first character of the comparison before the operand, if there is one
};

}  // namespace

std::optional<Comparisons> find_comparisons(std::string_view text) {
  Comparisons found;
  std::vector<Group> open(1);
  const auto end_operand = [&](char next_chain) {
    Group& group = open.back();
    if (group.chain != 0 || next_chain != 0) found.operands.push_back(group.operand);
    if (group.chain != 0)
      found.switches.push_back("(" + group.previous_operand + ") - (" + group.operand + ")");
    group.previous_operand = group.operand;
    if (group.chain != 0 && next_chain != 0) group.done += group.operand + " && ";
    group.done += std::exchange(group.operand, "");
    group.chain = next_chain;
  };
  const auto close_group = [&](std::string_view closing) {
    end_operand(0);
    const std::string inside = std::move(open.back().done);
    open.pop_back();
    const std::string call = open.empty() ? "" : replace_all(lower_case(open.back().operand), " ", "");
    if (call.ends_with("sign(")) found.switches.push_back(inside);
    if (call.ends_with("floor(")) found.switches.push_back("sin(pi * (" + inside + "))");
    (open.empty() ? found.expression : open.back().operand) += inside + std::string(closing);
  };
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (std::string_view("<>=!").find(c) != std::string_view::npos) {
      if (open.back().chain != 0 && (open.back().chain != c || c == '!')) return std::nullopt;
      end_operand(c);
      open.back().done += c;
      if (text.substr(at + 1).starts_with('=')) open.back().done += text[++at];
    } else if (std::string_view("&|?:,").find(c) != std::string_view::npos) {
      end_operand(0);
      open.back().done += c;
    } else if (c == ')' && open.size() > 1) {
      close_group(")");
    } else {
      open.back().operand += c;
      if (c == '(') open.emplace_back();
    }
    if (open.back().done.size() > 8 * text.size()) return std::nullopt;
  }
  while (!open.empty()) close_group("");
  return found;
}

}  // namespace sourcefit
