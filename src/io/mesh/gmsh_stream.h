#pragma once

#include <fast_float/fast_float.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "raw_mesh.h"
#include "sourcefit/base/error.h"
#include "sourcefit/base/text.h"

namespace sourcefit {

/// The numbers and lines of a Gmsh file. No read passes its end.
class GmshStream {
 public:
  GmshStream(std::string_view bytes, std::string file) : all_(bytes), rest_(bytes), file_(std::move(file)) {}

  bool binary = false;

  [[noreturn]] void refuse(std::string_view cause) const {
    const auto line = 1 + std::count(all_.data(), rest_.data(), '\n');
    throw InputError("{}{}: {}. Save the mesh again, in Gmsh's format 4.1 or 2.2.", file_,
                     binary ? "" : fmt::format(":{}", line), rest_.empty() ? "the file is cut short" : cause);
  }

  bool at_end() {
    skip_space();
    return rest_.empty();
  }

  /// The rest of the current line.
  std::string_view line() {
    const std::string_view found = rest_.substr(0, rest_.find('\n'));
    rest_.remove_prefix(std::min(found.size() + 1, rest_.size()));
    return trim(found);
  }

  std::string_view next_line() {
    skip_space();
    return line();
  }

  /// A number that is text in both kinds of file.
  template <typename Number>
  Number text() {
    skip_space();
    Number value{};
    const auto [end, error] = parse(value);
    if (error != std::errc()) refuse("expected a number");
    rest_.remove_prefix(end - rest_.data());
    return value;
  }

  /// A number that is text or binary, as the file is.
  template <typename Number>
  Number next() {
    if (!binary) return text<Number>();
    Number value{};
    if (rest_.size() < sizeof value) refuse("the file is cut short");
    std::memcpy(&value, rest_.data(), sizeof value);
    rest_.remove_prefix(sizeof value);
    return value;
  }

  template <typename Number>
  void skip(std::int64_t count) {
    for (; count > 0; --count) next<Number>();
  }

  /// A count of items to come, checked against the limit and against the bytes that are left.
  int checked(std::int64_t count) const {
    check_mesh_size(file_, count);
    if (count < 0 || count > std::ssize(rest_))
      refuse("a count exceeds what the file holds, so it may be cut short");
    return static_cast<int>(count);
  }

  /// Moves to the next place where the marker stands.
  void seek(std::string_view marker) { rest_.remove_prefix(std::min(rest_.find(marker), rest_.size())); }

 private:
  void skip_space() {
    while (!rest_.empty() && static_cast<unsigned char>(rest_.front()) <= ' ') rest_.remove_prefix(1);
  }

  auto parse(double& value) const { return fast_float::from_chars(rest_.begin(), rest_.end(), value); }
  auto parse(std::integral auto& value) const { return std::from_chars(rest_.begin(), rest_.end(), value); }

  std::string_view all_;
  std::string_view rest_;
  std::string file_;
};

}  // namespace sourcefit
