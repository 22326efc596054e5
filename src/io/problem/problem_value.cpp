#include <charconv>
#include <sstream>

#include "problem_keys.h"
#include "sourcefit/base/text.h"

namespace sourcefit {
namespace {

std::string printed(const toml::node& node) {
  if (const auto text = node.value_exact<std::string>()) return *text;
  if (const auto number = node.value_exact<double>()) return fmt::format("{}", *number);
  std::ostringstream stream;
  stream << toml::toml_formatter(node);
  return stream.str();
}

Coefficient::Part read_part(const Value& value, const std::string& region, Value::Lists lists) {
  if (auto* table = value.node.as_table()) {
    if (table->size() != 1 || !(*table)["field"].is_string()) throw value.misfit();
    return {region, {}, printed(*table->get("field"))};
  }
  if (!value.node.is_array()) return {region, {value.formula()}};
  Coefficient::Part part{region, {}};
  const std::vector<Value> rows = value.list();
  for (const Value& row : rows) {
    if (row.list().size() != (lists == Value::Lists::matrix ? rows.size() : 1)) throw value.misfit();
    for (const Value& entry : row.list()) part.formulas.push_back(entry.formula());
  }
  if (rows.empty()) throw value.misfit();
  return part;
}

}  // namespace

InputError Value::misfit() const {
  return InputError("{} cannot be {}. It takes {}.", origin, quote(printed(node)),
                    replace_all(key.takes, "`", ""));
}

std::optional<double> Value::as_number() const {
  std::optional<double> number = node.value<double>();
  if (const auto* string = node.as_string()) {
    const std::string_view digits = trim(string->get());
    double parsed = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), parsed);
    if (error == std::errc() && end == digits.end()) number = parsed;
  }
  if (number && !std::isfinite(*number)) throw misfit();
  return number;
}

double Value::non_negative() const {
  const double number = as_number().value_or(-1);
  if (number < 0) throw misfit();
  return number;
}

double Value::positive() const {
  if (non_negative() == 0) throw misfit();
  return non_negative();
}

std::int64_t Value::whole(std::int64_t least, std::int64_t most) const {
  const double number = as_number().value_or(-1);
  const bool is_whole = number == std::floor(number) && std::abs(number) < 1e18;
  const std::int64_t integer =
      node.value_exact<std::int64_t>().value_or(is_whole ? std::llround(number) : -1);
  if (integer < least || integer > most) {
    throw InputError("{} cannot be {}. It takes a whole number from {} to {}.", origin, quote(printed(node)),
                     least, most);
  }
  return integer;
}

std::string Value::text() const {
  std::string content(trim(printed(node)));
  if (!node.is_value() || (content.empty() && key.name != "title")) throw misfit();
  return content;
}

std::string Value::choice() const {
  std::string word = lower_case(text());
  if (word.find(' ') != std::string::npos ||
      ("| " + key.takes + " |").find("| " + word + " |") == std::string::npos)
    throw misfit();
  return word;
}

std::filesystem::path Value::path(Problem& problem) const {
  std::filesystem::path file = folder / text();
  if (auto* string = node.as_string()) *string = std::filesystem::absolute(file).string();
  problem.files.push_back(file);
  return file;
}

std::vector<Value> Value::list() const {
  if (!node.is_array()) return {*this};
  std::vector<Value> elements;
  for (toml::node& element : *node.as_array()) elements.push_back({element, origin, folder, key, symbols});
  return elements;
}

std::vector<std::string> Value::texts() const {
  std::vector<std::string> words;
  for (const Value& element : list()) words.push_back(element.text());
  return words;
}

Formula Value::formula() const {
  if (!node.is_string() && !as_number()) throw misfit();
  return as_number() ? Formula(*as_number()) : Formula(text(), origin, symbols);
}

Vector Value::point() const {
  const std::vector<Value> coordinates = list();
  if (coordinates.empty() || coordinates.size() > 3) throw misfit();
  return Vector::NullaryExpr(std::ssize(coordinates), [&](Index axis) {
    const std::optional<double> coordinate = coordinates[axis].formula().constant();
    if (!coordinate) throw misfit();
    return *coordinate;
  });
}

Matrix Value::box() const {
  const std::vector<Value> ranges = list();
  if (ranges.empty() || ranges.size() > 3) throw misfit();
  Matrix corners(ranges.size(), 2);
  for (Index axis = 0; axis < corners.rows(); ++axis) {
    const std::vector<Value> ends = ranges[axis].list();
    if (ends.size() != 2 || !ends[0].as_number() || ends[0].as_number() >= ends[1].as_number())
      throw misfit();
    corners.row(axis) << *ends[0].as_number(), *ends[1].as_number();
  }
  return corners;
}

Coefficient Value::coefficient(Lists lists) const {
  auto* table = node.as_table();
  if (table == nullptr || table->contains("field")) return {{read_part(*this, "", lists)}, origin};
  Coefficient by_region{{}, origin};
  for (auto&& [name, entry] : *table) {
    const std::string region(name.str());
    by_region.parts.push_back(
        read_part({entry, origin, folder, key, symbols}, region == "default" ? "" : region, lists));
  }
  if (by_region.parts.empty()) throw misfit();
  return by_region;
}

}  // namespace sourcefit
