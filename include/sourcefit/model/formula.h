#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sourcefit/base/types.h"

namespace sourcefit {

inline constexpr std::size_t formula_length_limit = 10'000;

/// A name that formulas may use: a constant, or else the time or a parameter, which each evaluation gives.
struct Symbol {
  std::string name;
  std::optional<double> constant;
  bool is_time = false;
};

/// A number, or an expression in x, y, z, pi and some symbols. Safe to evaluate from several threads.
class Formula {
 public:
  explicit Formula(double value = 0);

  /// Throws InputError at a fault of syntax. Messages begin with `origin`, as in "a.toml:3: truth.source".
  Formula(const std::string& text, const std::string& origin, const std::vector<Symbol>& symbols = {});

  /// The value at each point; `beyond` gives the coordinates that the points lack, and `parameters`
  /// the values of the symbols that are parameters, in their order.
  /// Throws InvalidValueError where it is infinite or not a number.
  Vector operator()(const Points& points, const std::array<double, 3>& beyond = {},
                    const Vector& parameters = {}, double time = 0) const;

  /// For a search that may leave the formula's domain: its value at each point, with 0 where it is not
  /// finite. `times` has one for each point, or is empty for 0.
  Vector sample(const Points& points, const Vector& parameters = {}, const Vector& times = {}) const;

  /// Formulas that change their sign wherever this one may jump.
  std::vector<Formula> list_switches() const;

  /// The numbers and symbols in the text, and the constant operands of its comparisons. A narrow feature lies
  /// next to one of them.
  std::vector<double> list_constants(const Vector& parameters = {}) const;

  /// The value, if it depends on no coordinate, no parameter and not on the time.
  std::optional<double> constant() const { return constant_; }

  bool uses_axis(int axis) const { return uses_axis_[axis]; }
  bool varies_in_space() const { return uses_axis_[0] || uses_axis_[1] || uses_axis_[2]; }
  bool has_parameters() const { return has_parameters_; }
  bool varies_in_time() const { return varies_in_time_; }

  const std::string& text() const { return text_; }

 private:
  class Parsers;
  Vector evaluate(const Points& points, const std::array<double, 3>& beyond, const Vector& parameters,
                  double time, const Vector& times) const;
  /// Those of the texts that are valid formulas by themselves.
  std::vector<Formula> parse_parts(const std::vector<std::string>& texts) const;

  std::string text_;
  std::string origin_;
  std::optional<double> constant_;
  std::array<bool, 3> uses_axis_{};
  bool has_parameters_ = false;
  bool varies_in_time_ = false;
  std::shared_ptr<Parsers> parsers_;
};

}  // namespace sourcefit
