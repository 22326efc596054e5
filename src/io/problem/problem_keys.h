#pragma once

#include <toml++/toml.h>

#include "sourcefit/base/error.h"
#include "sourcefit/io/problem/problem.h"

namespace sourcefit {

/// The value of one key. Each reading of it throws InputError, naming file, line and key, if it does not fit.
struct Value {
  toml::node& node;
  std::string origin;            ///< as in "plate.toml:7: fit.prior"
  std::filesystem::path folder;  ///< that paths are relative to
  const KeyDescription& key;
  const std::vector<Symbol>& symbols;  ///< that formulas may use

  InputError misfit() const;
  std::optional<double> as_number() const;
  double positive() const;
  double non_negative() const;
  std::int64_t whole(std::int64_t least, std::int64_t most) const;
  std::string text() const;
  /// One of the words that the key takes, which its description lists between bars.
  std::string choice() const;
  /// Also records the file among the problem's inputs, and makes the stored path absolute.
  std::filesystem::path path(Problem& problem) const;
  /// The elements of a list; anything else is a list of one.
  std::vector<Value> list() const;
  std::vector<std::string> texts() const;
  Vector point() const;
  Matrix box() const;
  Formula formula() const;
  /// What a list of formulas stands for.
  enum class Lists { matrix, vector };
  Coefficient coefficient(Lists lists = Lists::matrix) const;
};

struct Key {
  KeyDescription description;
  /// A key of [[boundary]] or [[source]] applies to the problem's last entry.
  void (*apply)(const Value& value, Problem& problem);
};

/// Adds an entry of [parameters].
void add_parameter(const std::string& name, const Value& value, Problem& problem);

/// The one declaration of every key.
const std::vector<Key>& problem_keys();

}  // namespace sourcefit
