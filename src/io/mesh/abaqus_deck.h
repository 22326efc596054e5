#pragma once

#include <list>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sourcefit/io/file/input_file.h"

namespace sourcefit {

/// A line that begins with one star. Words are in lower case and without spaces; values are as written.
struct Keyword {
  std::string name;
  std::map<std::string, std::string> parameters;

  bool has(const std::string& parameter) const { return parameters.contains(parameter); }
  /// Empty if it is absent.
  std::string operator[](const std::string& parameter) const;
};

/// The keywords and rows of an Abaqus input file, with its included files in their places.
class AbaqusDeck {
 public:
  explicit AbaqusDeck(const std::filesystem::path& file);

  /// Passes over any rows that are left before it.
  std::optional<Keyword> next_keyword();

  /// Moves to the next row, unless a keyword comes first.
  bool next_row();

  /// The row's fields, without empty ones at its end.
  const std::vector<std::string_view>& row() const { return row_; }

  /// A field of the row; 0 if it is empty or absent.
  double number(std::size_t field) const;
  int label(std::size_t field) const;

  /// Reads on in another file, which must lie in the folder of the first.
  void include(const std::string& name);

  /// The file and line.
  std::string place() const;

  [[noreturn]] void refuse(std::string_view cause_and_remedy) const;

 private:
  struct Source {
    explicit Source(const std::filesystem::path& file) : name(file), input(file), rest(input.text()) {}
    std::string name;
    InputFile input;
    std::string_view rest;
    int line = 0;
  };

  /// The next line that is neither empty nor a comment, in the innermost file that has one.
  std::string_view peek();
  std::string_view take();
  Keyword take_keyword();
  /// As peek(), but beyond any *INCLUDE.
  std::string_view peek_included();

  std::filesystem::path folder_;
  std::list<Source> sources_;     ///< all that were opened
  std::vector<Source*> reading_;  ///< the innermost last
  std::pair<const Source*, int> place_;
  std::vector<std::string_view> row_;
};

/// The number that a field holds, if it holds nothing else.
std::optional<int> as_label(std::string_view field);

}  // namespace sourcefit
