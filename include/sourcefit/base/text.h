#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sourcefit/base/types.h"

namespace sourcefit {

/// Without white space at either end.
inline std::string_view trim(std::string_view text) {
  const auto is_blank = [](char c) { return static_cast<unsigned char>(c) <= ' '; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

/// The bytes in UTF-8. `encoding` is a name that iconv knows.
std::string decode_text(std::string_view bytes, const char* encoding);

/// The text if it is UTF-8, and otherwise decoded from Windows-1252, which Excel writes.
std::string as_utf8(std::string_view text);

std::string lower_case(std::string_view text);

std::string replace_all(std::string text, std::string_view from, std::string_view to);

/// In quotes for a message: shortened, and without control characters.
std::string quote(std::string_view text);

/// The first few, each in quotes, between commas.
std::string quote_list(const std::vector<std::string>& texts);

/// As in "lines 4, 9, 12 and 30 more".
std::string line_list(const std::vector<int>& lines);

/// As in "(0.5, 2)", for messages.
std::string point_text(const Vector& point);

/// The candidate that the fewest edits turn the word into.
std::string nearest(std::string_view word, const std::vector<std::string>& candidates);

/// Safe as the text or an attribute of an XML or HTML element.
std::string escape_markup(std::string_view text);

}  // namespace sourcefit
