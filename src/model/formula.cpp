#include "sourcefit/model/formula.h"

#include <fmt/format.h>
#include <muParser.h>

#include <mutex>
#include <numbers>
#include <regex>

#include "sourcefit/base/error.h"
#include "sourcefit/base/text.h"
#include "sourcefit/model/comparisons.h"

namespace sourcefit {
namespace {

/// What muParser calls a symbol, so that it may share its name with a function, or differ from another in
/// case.
std::string alias(std::size_t index) { return fmt::format("_symbol{}", index); }

/// A word is the symbol of that very name or else, unless it is a coordinate, the one in another letter case.
/// A capital T is never the time.
std::string with_aliases(const std::string& text, const std::vector<Symbol>& symbols) {
  const auto is_in_word = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '.';
  };
  std::string result;
  for (auto at = text.begin(); at != text.end();) {
    const auto end = is_in_word(*at) ? std::find_if_not(at, text.end(), is_in_word) : at + 1;
    const std::string word(at, end);
    auto symbol = std::ranges::find(symbols, word, &Symbol::name);
    if (symbol == symbols.end() && word.find_first_not_of("xyz") != std::string::npos)
      symbol = std::ranges::find(symbols, lower_case(word), [](const Symbol& each) {
        return each.is_time ? "" : lower_case(each.name);
      });
    const bool is_call = trim({end, text.end()}).starts_with('(');
    result += symbol == symbols.end() || is_call ? word : alias(symbol - symbols.begin());
    at = end;
  }
  return result;
}

bool assigns(std::string expression) {
  for (const char* comparison : {"==", "<=", ">=", "!="})
    expression = replace_all(expression, comparison, " ");
  return expression.find('=') != std::string::npos;
}

}  // namespace

/// A muParser object holds its variables and its stack, so each evaluation borrows one of its own.
class Formula::Parsers {
 public:
  struct Parser {
    Parser(const std::string& expression, const std::vector<Symbol>& symbols) : parameters(symbols.size()) {
      for (std::size_t index = 0, next = 0; index < symbols.size(); ++index) {
        if (const std::optional<double> value = symbols[index].constant) {
          parser.DefineConst(alias(index), *value);
        } else {
          parser.DefineVar(alias(index), symbols[index].is_time ? &time : &parameters[next++]);
        }
      }
      parser.DefineConst("pi", std::numbers::pi);
      parser.DefineFun(
          "floor", +[](double value) { return std::floor(value); });
      parser.DefineFun(
          "erf", +[](double value) { return std::erf(value); });
      for (int axis = 0; axis < 3; ++axis) parser.DefineVar(std::string(1, "xyz"[axis]), &position[axis]);
      parser.SetExpr(expression);
    }

    std::array<double, 3> position{};
    double time = 0;
    std::vector<double> parameters;
    mu::Parser parser;
  };

  Parsers(std::string expression, std::vector<Symbol> symbols)
      : expression_(std::move(expression)), symbols_(std::move(symbols)) {}

  std::unique_ptr<Parser> borrow() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) return std::make_unique<Parser>(expression_, symbols_);
    auto parser = std::move(idle_.back());
    idle_.pop_back();
    return parser;
  }

  const std::vector<Symbol>& get_symbols() const { return symbols_; }

  void give_back(std::unique_ptr<Parser> parser) {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(parser));
  }

 private:
  std::string expression_;
  std::vector<Symbol> symbols_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Parser>> idle_;
};

Formula::Formula(double value) : text_(fmt::format("{}", value)), constant_(value) {}

Formula::Formula(const std::string& text, const std::string& origin, const std::vector<Symbol>& symbols)
    : text_(trim(text)), origin_(origin) {
  const auto refuse = [&](const std::string& cause) {
    return InputError("{}: the formula {} {}", origin, quote(text), cause);
  };
  if (text.size() > formula_length_limit) {
    throw refuse(fmt::format("is longer than the limit of {} characters.", formula_length_limit));
  }
  std::string expression =
      replace_all(replace_all(lower_case(with_aliases(text, symbols)), "**", "^"), "\u2212", "-");
  expression = replace_all(replace_all(expression, "\n", " "), "\u00A0", " ");
  if (assigns(expression))
    throw refuse("holds a single =. Write only the right-hand side, and == to compare.");
  const std::optional<Comparisons> comparisons = find_comparisons(expression);
  if (!comparisons) throw refuse("chains comparisons in a way that has no plain meaning. Join them with &&.");
  parsers_ = std::make_shared<Parsers>(comparisons->expression, symbols);
  try {
    const auto first = parsers_->borrow();
    const double value = first->parser.Eval();
    if (first->parser.GetNumResults() != 1)
      throw refuse("holds a stray comma. Write decimals with a point, as in 1.5.");
    const mu::varmap_type used = first->parser.GetUsedVar();
    if (used.empty()) constant_ = value;
    uses_axis_ = {used.contains("x"), used.contains("y"), used.contains("z")};
    varies_in_time_ =
        used.contains(alias(std::ranges::find(symbols, true, &Symbol::is_time) - symbols.begin()));
    has_parameters_ = std::ssize(used) > std::ranges::count(uses_axis_, true) + (varies_in_time_ ? 1 : 0);
  } catch (const mu::ParserError& error) {
    throw refuse(
        fmt::format("cannot be read: {} Use x, y, z, pi, the names in [parameters], + - * / ^ and functions "
                    "such as exp(x).",
                    error.GetMsg() + (error.GetMsg().ends_with('.') ? "" : ".")));
  }
  if (constant_ && !std::isfinite(*constant_)) throw refuse("is not a finite number.");
}

Vector Formula::evaluate(const Points& points, const std::array<double, 3>& beyond, const Vector& parameters,
                         double time, const Vector& times) const {
  if (constant_) return Vector::Constant(points.cols(), *constant_);
  Vector values(points.cols());
  auto borrowed = parsers_->borrow();
  borrowed->position = beyond;
  std::copy_n(parameters.begin(), std::min(parameters.size(), std::ssize(borrowed->parameters)),
              borrowed->parameters.begin());
  for (Index point = 0; point < points.cols(); ++point) {
    for (Index axis = 0; axis < std::min<Index>(points.rows(), 3); ++axis)
      borrowed->position[axis] = points(axis, point);
    borrowed->time = times.size() > 0 ? times[point] : time;
    values[point] = borrowed->parser.Eval();
  }
  parsers_->give_back(std::move(borrowed));
  return values;
}

Vector Formula::operator()(const Points& points, const std::array<double, 3>& beyond,
                           const Vector& parameters, double time) const {
  Vector values = evaluate(points, beyond, parameters, time, {});
  if (values.allFinite()) return values;
  const Index point =
      std::ranges::find_if(values, [](double value) { return !std::isfinite(value); }) - values.begin();
  throw InvalidValueError(
      "{}: the formula {} is not a finite number at {}{}. It must be defined on the whole domain.", origin_,
      quote(text_), point_text(points.col(point)), varies_in_time_ ? fmt::format(" and t = {:g}", time) : "");
}

Vector Formula::sample(const Points& points, const Vector& parameters, const Vector& times) const {
  const Eigen::ArrayXd values = evaluate(points, {}, parameters, 0, times);
  return values.isFinite().select(values, 0);
}

std::vector<Formula> Formula::parse_parts(const std::vector<std::string>& texts) const {
  std::vector<Formula> parts;
  for (const std::string& text : texts) {
    try {
      parts.emplace_back(text, origin_, parsers_->get_symbols());
    } catch (const InputError&) {
      continue;  // such as a function's name, or an infinite constant
    }
  }
  return parts;
}

std::vector<Formula> Formula::list_switches() const {
  return constant_ ? std::vector<Formula>()
                   : parse_parts(find_comparisons(text_).value_or(Comparisons()).switches);
}

std::vector<double> Formula::list_constants(const Vector& parameters) const {
  if (constant_) return {};
  static const std::regex token(R"([0-9.]+([eE][-+]?[0-9]+)?|[A-Za-z_][A-Za-z_0-9]*(?![A-Za-z_0-9]|\s*\())");
  std::vector<std::string> texts = find_comparisons(text_).value_or(Comparisons()).operands;
  texts.insert(texts.end(), std::sregex_token_iterator(text_.begin(), text_.end(), token),
               std::sregex_token_iterator());
  std::ranges::sort(texts);
  texts.erase(std::unique(texts.begin(), texts.end()), texts.end());
  std::vector<double> constants;
  for (const Formula& part : parse_parts(texts)) {
    if (part.varies_in_space() || part.varies_in_time()) continue;
    const double value = part.sample(Points::Zero(1, 1), parameters)[0];
    constants.insert(constants.end(), {value, -value});
  }
  return constants;
}

}  // namespace sourcefit
