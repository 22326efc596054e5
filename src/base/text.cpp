#include "sourcefit/base/text.h"

#include <fmt/format.h>
#include <iconv.h>
#include <utf8cpp/utf8.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace sourcefit {
namespace {

/// Levenshtein's distance.
int edit_distance(std::string_view a, std::string_view b) {
  std::vector<int> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    int diagonal = row[0]++;
    for (std::size_t k = 0; k < b.size(); ++k) {
      const int best = std::min({row[k] + 1, row[k + 1] + 1, diagonal + (letter == b[k] ? 0 : 1)});
      diagonal = std::exchange(row[k + 1], best);
    }
  }
  return row.back();
}

std::string without_controls(std::string_view text) {
  std::string plain = as_utf8(text);
  std::ranges::replace_if(
      plain, [](unsigned char c) { return c < ' '; }, ' ');
  return plain;
}

template <typename Item>
std::string first_few(std::vector<Item> items, std::size_t most) {
  const std::string rest = items.size() > most ? fmt::format(" and {} more", items.size() - most) : "";
  items.resize(std::min(items.size(), most));
  return fmt::format("{}{}", fmt::join(items, ", "), rest);
}

}  // namespace

std::string decode_text(std::string_view bytes, const char* encoding) {
  std::string decoded(3 * bytes.size(), ' ');
  char* from = const_cast<char*>(bytes.data());
  char* to = decoded.data();
  std::size_t unread = bytes.size(), room = decoded.size();
  iconv_t decoder = iconv_open("UTF-8//IGNORE", encoding);
  iconv(decoder, &from, &unread, &to, &room);
  iconv_close(decoder);
  decoded.resize(decoded.size() - room);
  return decoded;
}

std::string as_utf8(std::string_view text) {
  return utf8::is_valid(text.begin(), text.end()) ? std::string(text) : decode_text(text, "WINDOWS-1252");
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string quote(std::string_view text) {
  const std::string whole = without_controls(text);
  const std::string start = fmt::format("{:.60}", whole);  // in characters, so that none is cut in two
  return fmt::format("\"{}{}\"", start, start == whole ? "" : "...");
}

std::string quote_list(const std::vector<std::string>& texts) {
  std::vector<std::string> quoted(texts.size());
  std::ranges::transform(texts, quoted.begin(), quote);
  return first_few(quoted, 20);
}

std::string line_list(const std::vector<int>& lines) {
  return (lines.size() == 1 ? "line " : "lines ") + first_few(lines, 8);
}

std::string nearest(std::string_view word, const std::vector<std::string>& candidates) {
  const std::string lower = lower_case(word);
  return std::ranges::min(candidates, {},
                          [&](const std::string& other) { return edit_distance(lower, other); });
}

std::string escape_markup(std::string_view text) {
  std::string escaped = without_controls(text);
  for (const auto& [from, to] : {std::pair{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}}) {
    escaped = replace_all(std::move(escaped), from, to);
  }
  return escaped;
}

std::string point_text(const Vector& point) {
  return fmt::format("({:.6g})", fmt::join(point.begin(), point.end(), ", "));
}

}  // namespace sourcefit
