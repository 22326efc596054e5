#include "abaqus_deck.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <charconv>
#include <span>

#include "sourcefit/base/error.h"
#include "sourcefit/base/text.h"

namespace sourcefit {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t include_limit = 10'000;

std::string_view first_line(std::string_view text) { return text.substr(0, text.find('\n')); }

void split_fields(std::string_view line, std::vector<std::string_view>& fields) {
  fields.clear();
  bool quoted = false;
  for (std::size_t at = 0, start = 0; at <= line.size(); ++at) {
    if (at < line.size() && line[at] == '"') quoted = !quoted;
    if (at < line.size() && (quoted || line[at] != ',')) continue;
    fields.push_back(trim(line.substr(start, at - start)));
    start = at + 1;
  }
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
}

std::string word_of(std::string_view text) {
  std::string word = lower_case(text);
  std::erase_if(word, [](char c) { return c == ' ' || c == '\t' || c == '*'; });
  return word;
}

/// A parameter's name may be shortened to any prefix that no other name of its keyword shares. These are the
/// parameters that are read, and the shortest prefix that identifies each.
std::string expand_parameter(const std::string& word) {
  constexpr std::array<std::pair<std::string_view, std::size_t>, 12> names{{{"generate", 1},
                                                                            {"elset", 2},
                                                                            {"nset", 2},
                                                                            {"name", 2},
                                                                            {"type", 2},
                                                                            {"input", 3},
                                                                            {"instance", 3},
                                                                            {"internal", 3},
                                                                            {"unsorted", 1},
                                                                            {"system", 2},
                                                                            {"part", 3},
                                                                            {"combine", 3}}};
  for (const auto& [name, min_length] : names)
    if (word.size() >= min_length && name.starts_with(word)) return std::string(name);
  return word;
}

/// Many files end a keyword's line with a comma although a row follows.
bool holds_parameters(std::string_view line) {
  const std::string first = word_of(line.substr(0, line.find(',')));
  return !line.starts_with('*') && (first.find('=') != std::string::npos || first == "generate" ||
                                    first == "gen" || first == "internal" || first == "unsorted");
}

}  // namespace

std::string Keyword::operator[](const std::string& parameter) const {
  return has(parameter) ? parameters.at(parameter) : "";
}

std::optional<int> as_label(std::string_view field) {
  int label = 0;
  const auto [end, error] = std::from_chars(field.begin(), field.end(), label);
  return error == std::errc() && end == field.end() ? std::optional(label) : std::nullopt;
}

AbaqusDeck::AbaqusDeck(const fs::path& file)
    : folder_(file.parent_path()), reading_{&sources_.emplace_back(file)}, place_(reading_.back(), 1) {
  const std::string top = "\n" + lower_case(sources_.front().rest.substr(0, 1 << 20));
  if (top.find("\nnblock,") != std::string::npos || top.find("\n/prep7") != std::string::npos) {
    throw InputError(
        "{}: this is an Ansys APDL archive (NBLOCK, EBLOCK), and not an Abaqus input file. Export the mesh "
        "in "
        "Abaqus format, or convert it to .msh or .vtu.",
        file.string());
  }
}

std::string_view AbaqusDeck::peek() {
  while (!reading_.empty()) {
    Source& source = *reading_.back();
    const std::string_view line = first_line(source.rest);
    if (!trim(line).empty() && !trim(line).starts_with("**")) return trim(line);
    if (source.rest.empty()) reading_.pop_back();
    source.rest.remove_prefix(std::min(line.size() + 1, source.rest.size()));
    ++source.line;
  }
  return {};
}

std::string_view AbaqusDeck::take() {
  const std::string_view line = peek();
  Source& source = *reading_.back();
  source.rest.remove_prefix(line.end() - source.rest.begin());
  place_ = {&source, source.line + 1};
  return line;
}

Keyword AbaqusDeck::take_keyword() {
  std::string text(take());
  while (text.ends_with(',') && holds_parameters(peek())) text += take();
  std::vector<std::string_view> fields;
  split_fields(text, fields);
  Keyword keyword{word_of(fields.front()), {}};
  for (const std::string_view field : std::span(fields).subspan(1)) {
    const std::size_t equals = std::min(field.find('='), field.size());
    keyword.parameters[expand_parameter(word_of(field.substr(0, equals)))] =
        replace_all(std::string(trim(field.substr(std::min(equals + 1, field.size())))), "\"", "");
  }
  return keyword;
}

std::string_view AbaqusDeck::peek_included() {
  for (;;) {
    const std::string_view line = peek();
    if (!line.starts_with('*') || word_of(line.substr(0, line.find(','))) != "include") return line;
    include(take_keyword()["input"]);
  }
}

std::optional<Keyword> AbaqusDeck::next_keyword() {
  for (std::string_view line; !(line = peek_included()).empty(); take()) {
    if (line.starts_with('*')) return take_keyword();
  }
  return std::nullopt;
}

bool AbaqusDeck::next_row() {
  for (row_.clear(); row_.empty(); split_fields(take(), row_)) {
    const std::string_view line = peek_included();
    if (line.empty() || line.starts_with('*')) return false;
  }
  return true;
}

double AbaqusDeck::number(std::size_t field) const {
  if (field >= row_.size() || row_[field].empty()) return 0;
  double value = 0;
  const auto parses = [&](std::string_view text) {
    const auto [end, error] = fast_float::from_chars(text.begin(), text.end(), value);
    return error == std::errc() && end == text.end();
  };
  // Fortran also writes +1.5D3.
  if (!parses(row_[field]) && !parses(replace_all(replace_all(lower_case(row_[field]), "d", "e"), "+", "")))
    refuse(quote(row_[field]) + " is no number. Write the mesh with plain numbers.");
  return value;
}

int AbaqusDeck::label(std::size_t field) const {
  const std::string_view text = field < row_.size() ? row_[field] : "";
  const std::optional<int> label = as_label(text);
  if (!label) refuse(quote(text) + " is no number of a node or an element. Write the file again.");
  return *label;
}

void AbaqusDeck::include(const std::string& name) {
  const fs::path file = folder_ / replace_all(name, "\\", "/");
  std::error_code error;
  const fs::path home = fs::canonical(folder_.empty() ? "." : folder_, error);
  const fs::path inside = fs::weakly_canonical(fs::absolute(file), error).lexically_relative(home);
  if (inside.empty() || *inside.begin() == "..")
    refuse(quote(name) + " lies outside the folder of the mesh, and is not read. Move it there.");
  if (!fs::is_regular_file(file, error)) refuse(quote(name) + " is missing. Put it beside the mesh.");
  if (sources_.size() > include_limit || reading_.size() > 32)
    refuse(quote(name) + " is included without end, or among too many files. Write the mesh as one file.");
  if (fs::file_size(file) > 0) reading_.push_back(&sources_.emplace_back(file));
}

std::string AbaqusDeck::place() const { return fmt::format("{}:{}", place_.first->name, place_.second); }

void AbaqusDeck::refuse(std::string_view cause_and_remedy) const {
  throw InputError("{}: {}", place(), cause_and_remedy);
}

}  // namespace sourcefit
