#include <algorithm>
#include <set>
#include <sstream>

#include "problem_keys.h"
#include "sourcefit/base/text.h"
#include "sourcefit/io/file/input_file.h"
#include "sourcefit/io/table/time_stamps.h"

namespace sourcefit {
namespace {

constexpr std::size_t size_limit = 1 << 20;

/// Keys of which a problem has at most one. A setting of one replaces the others.
const std::vector<std::vector<std::string>> alternatives{{"domain.mesh", "domain.box", "domain.outline"},
                                                         {"measurements.file", "measurements.count"}};

/// The table that holds a dotted key, made if need be, and the key's last word.
std::pair<toml::table*, std::string> holder_of(toml::table& root, std::string key) {
  toml::table* table = &root;
  for (auto dot = key.find('.'); dot != std::string::npos; dot = key.find('.')) {
    const std::string word = key.substr(0, dot);
    if (!(*table)[word].is_table()) table->insert_or_assign(word, toml::table{});
    table = (*table)[word].as_table();
    key.erase(0, dot + 1);
  }
  return {table, key};
}

/// Whether a key's value is a name, which must keep its spelling even if that is a number's.
bool takes_text(const std::string& name) {
  return std::ranges::any_of(problem_keys(), [&](const Key& key) {
    const std::string& takes = key.description.takes;
    return key.description.name == name &&
           (takes == "text" || takes.starts_with("a column") || takes.starts_with("a path"));
  });
}

/// The names that a parameter's formulas may refer to, in lower case.
std::set<std::string> collect_words(const toml::node& node) {
  std::set<std::string> words;
  if (const toml::table* table = node.as_table()) {
    for (const auto& entry : *table) words.merge(collect_words(entry.second));
  }
  std::string text = lower_case(node.value_or(std::string()));
  std::ranges::replace_if(
      text, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; }, ' ');
  std::istringstream stream(text);
  for (std::string word; stream >> word;) words.insert(word);
  return words;
}

void apply_setting(toml::table& root, const std::string& setting) {
  const auto equals = setting.find('=');
  const std::string key(trim(setting.substr(0, equals)));
  if (equals == std::string::npos || key.empty() || std::ranges::count(key, '.') > 4) {
    throw InputError("--set {}: write KEY=VALUE, as in fit.prior=smooth.", quote(setting));
  }
  if (key.starts_with("source.")) {
    throw InputError("--set {}: set the whole list, as in 'source=[{{on=\"CPU\", strength=3}}]'.", key);
  }
  if (key.starts_with("boundary.")) {
    throw InputError(
        "--set {}: set the whole list, as in 'boundary=[{{on=\"all\", type=\"value\", value=0}}]'.", key);
  }
  for (const auto& group : alternatives) {
    if (std::ranges::count(group, key) == 0) continue;
    for (const std::string& other : group) {
      const auto [table, word] = holder_of(root, other);
      table->erase(word);
    }
  }
  const auto [table, word] = holder_of(root, key);
  const std::string text = setting.substr(equals + 1);
  try {
    // A copied node forgets its line, which marks it as set on the command line.
    const toml::table parsed = toml::parse("value = " + text);
    if (parsed.get("value")->is_number() && takes_text(key)) {
      table->insert_or_assign(word, text);
    } else {
      table->insert_or_assign(word, *parsed.get("value"));
    }
  } catch (const toml::parse_error&) {
    table->insert_or_assign(word, text);
  }
}

class Reader {
 public:
  Reader(Problem& problem, std::filesystem::path folder) : problem_(problem), folder_(std::move(folder)) {}

  /// In the order of the file, except that each follows the constants that it uses.
  void read_parameters(toml::node& section) {
    constexpr std::size_t max_parameters = 1000;
    if (!section.is_table())
      throw InputError("{}: parameters is a table. Write [parameters] above its keys.", place(section));
    std::vector<std::pair<std::string, toml::node*>> entries;
    for (auto&& [word, node] : *section.as_table()) entries.emplace_back(word.str(), &node);
    if (entries.size() > max_parameters)
      throw InputError("{}: there are {} parameters, and the limit is {}.", place(section), entries.size(),
                       max_parameters);
    std::ranges::stable_sort(entries, {}, [](const auto& entry) {
      return std::pair{entry.second->source().begin.line, entry.second->source().begin.column};
    });
    const Key& key = *std::ranges::find(problem_keys(), "parameters.NAME",
                                        [](const Key& known) { return known.description.name; });
    std::vector<bool> is_visited(entries.size());
    const auto visit = [&](const auto& self, std::size_t index) -> void {
      if (is_visited[index]) return;
      is_visited[index] = true;
      const auto& [name, node] = entries[index];
      const std::set<std::string> words = collect_words(*node);
      for (std::size_t other = 0; other < entries.size(); ++other)
        if (words.contains(lower_case(entries[other].first))) self(self, other);
      add_parameter(name,
                    {*node, place(*node) + ": parameters." + name, "", key.description, problem_.symbols},
                    problem_);
    };
    for (std::size_t index = 0; index < entries.size(); ++index) visit(visit, index);
  }

  void read(toml::table& table, const std::string& prefix) {
    for (auto&& [word, node] : table) {
      const std::string name = prefix + std::string(word.str());
      if (name == "parameters") continue;
      const auto& keys = problem_keys();
      const auto key =
          std::ranges::find_if(keys, [&](const Key& known) { return known.description.name == name; });
      const bool is_section = std::ranges::any_of(
          keys, [&](const Key& known) { return known.description.name.starts_with(name + "."); });
      if (key != keys.end() && word.str().find('.') == std::string_view::npos) {
        key->apply({node, place(node) + ": " + name, is_from_file(node) ? folder_ : "", key->description,
                    problem_.symbols},
                   problem_);
      } else if (name == "boundary" || name == "source") {
        read_entries(node, name);
      } else if (is_section && node.is_table()) {
        read(*node.as_table(), name + ".");
      } else if (is_section) {
        throw InputError("{}: {} is a table. Write [{}] above its keys.", place(node), name, name);
      } else {
        refuse_unknown(node, name);
      }
    }
  }

 private:
  static bool is_from_file(const toml::node& node) { return node.source().begin.line > 0; }

  std::string place(const toml::node& node) const {
    return is_from_file(node) ? fmt::format("{}:{}", problem_.name, node.source().begin.line)
                              : "command line";
  }

  void read_entries(toml::node& node, const std::string& name) {
    if (auto* entries = node.as_array()) {
      for (toml::node& entry : *entries) read_entries(entry, name);
      return;
    }
    if (!node.is_table() && name == "source") refuse_unknown(node, name);
    if (!node.is_table()) throw InputError("{0}: write each {1} entry under [[{1}]].", place(node), name);
    (name == "source" ? problem_.sources.emplace_back().origin : problem_.boundaries.emplace_back().origin) =
        place(node);
    read(*node.as_table(), name + ".");
  }

  [[noreturn]] void refuse_unknown(const toml::node& node, const std::string& name) const {
    const auto last_word = [](const std::string& key) { return lower_case(key.substr(key.rfind('.') + 1)); };
    std::vector<std::string> known;
    std::vector<std::string> misplaced;
    for (const KeyDescription& key : describe_keys()) {
      const bool wants_section = node.is_table() || node.is_array_of_tables();
      known.push_back(wants_section && name.find('.') == std::string::npos
                          ? key.name.substr(0, key.name.find('.'))
                          : key.name);
      if (last_word(key.name) == last_word(name)) misplaced.push_back(key.name);
    }
    throw InputError("{}: unknown key {}. The nearest known key is {}.", place(node), quote(name),
                     quote(nearest(name, misplaced.empty() ? known : misplaced)));
  }

  Problem& problem_;
  std::filesystem::path folder_;
};

void check_boundary(const BoundarySettings& entry) {
  if (entry.on.empty() || !entry.type)
    throw InputError("{}: a [[boundary]] entry needs both on and type.", entry.origin);
  const auto check = [&](const char* key, bool given, bool needed) {
    if (given != needed)
      throw InputError("{}: this type of boundary {} {}.", entry.origin, needed ? "needs a" : "takes no",
                       key);
  };
  if (entry.type != BoundaryType::unknown)
    check("value", entry.value.has_value(),
          entry.type != BoundaryType::insulated && entry.type != BoundaryType::unknown);
  check("transfer", entry.transfer.has_value(), entry.type == BoundaryType::robin);
}

void complete_sources(std::vector<SourceSettings>& sources) {
  for (int number = 1; SourceSettings & entry : sources) {
    if (entry.on.empty() == (entry.at.size() == 0))
      throw InputError("{}: a [[source]] entry needs either on or at.", entry.origin);
    const bool is_group = !entry.on.empty() && entry.on.find_first_of("<>=") == std::string::npos;
    if (entry.name.empty()) entry.name = is_group ? entry.on : fmt::format("source {}", number);
    if (std::ranges::count(sources, entry.name, &SourceSettings::name) > 1)
      throw InputError("{}: two sources are called {}. Give each its own name.", entry.origin,
                       quote(entry.name));
    ++number;
  }
}

/// Only what drives the equation may vary in time, and only in a transient.
void check_times(const Problem& problem, const toml::table& root) {
  const auto check = [&](bool uses_time, bool drives, const std::string& origin) {
    if (uses_time && !drives) {
      throw InputError(
          "{} cannot depend on the time t. Only ambient, boundary values, strengths and truth.source can.",
          origin);
    }
    if (uses_time && !problem.capacity) {
      throw InputError(
          "{} uses the time t, and the problem is steady. Set equation.capacity to make it transient.",
          origin);
    }
  };
  const auto check_field = [&](const std::optional<Coefficient>& field, bool drives) {
    if (field) check(field->varies_in_time(), drives, field->origin);
  };
  for (const auto& fixed : std::initializer_list<std::optional<Coefficient>>{
           problem.diffusion, problem.reaction, problem.velocity, problem.capacity, problem.initial.value})
    check_field(fixed, false);
  check_field(problem.ambient, true);
  check_field(problem.truth, true);
  for (const BoundarySettings& entry : problem.boundaries) {
    check_field(entry.value, true);
    check_field(entry.transfer, false);
  }
  for (const SourceSettings& entry : problem.sources)
    check(entry.strength && entry.strength->varies_in_time(), true, entry.origin + ": source.strength");
  if (problem.initial.stamp && !is_time_stamp(*problem.initial.stamp, problem.measurements.time_format)) {
    throw InputError(
        "{}: equation.start cannot be {}. It takes a number, or a date as in 2024-03-01 12:30:00.",
        problem.name, quote(*problem.initial.stamp));
  }
  for (const char* key :
       {"equation.initial", "equation.start", "measurements.duration", "measurements.times"}) {
    if (root.at_path(key) && !problem.capacity)
      throw InputError("{}: {} belongs to a transient. Set equation.capacity too, or remove it.",
                       problem.name, key);
  }
  if (problem.capacity && std::ranges::all_of(problem.capacity->parts, [](const Coefficient::Part& part) {
        return part.field.empty() && part.formulas.front().constant() == 0.0;
      }))
    throw InputError("{} is 0 everywhere. For a steady problem, remove it.", problem.capacity->origin);
}

void check_together(const Problem& problem, const toml::table& root) {
  for (const auto& group : alternatives) {
    if (std::ranges::count_if(group, [&](const std::string& key) { return bool(root.at_path(key)); }) > 1) {
      throw InputError("{}: give only one of {}.", problem.name, quote_list(group));
    }
  }
  std::ranges::for_each(problem.boundaries, check_boundary);
  const auto require = [&](bool holds, const char* remedy) {
    if (!holds) throw InputError("{}: {}", problem.name, remedy);
  };
  const MeasurementSettings& readings = problem.measurements;
  require(
      readings.image || (readings.blur == 0 && !readings.interval && readings.further_files.empty()),
      "measurements.blur, measurements.interval and several files are for images. Set measurements.image.");
  require(!readings.image || !readings.count,
          "measurements.image describes a file, so it cannot go with measurements.count.");
  require(problem.domain.holes.empty() || problem.domain.outline, "domain.holes needs domain.outline.");
  require(!problem.domain.cell_size || !problem.domain.mesh,
          "domain.cell_size does not apply to a mesh file. Use domain.refine.");
  require(!problem.measurements.sensors || !problem.measurements.count,
          "measurements.sensors places the columns of measurements.file, and measurements.count draws places "
          "of its own. Remove one.");
  require(!problem.measurements.count || problem.truth,
          "measurements.count samples the truth, so it needs truth.source.");
}

Problem make_problem(std::string_view text, const std::filesystem::path& file,
                     const std::vector<std::string>& settings) {
  Problem problem;
  problem.name = file.empty() ? "the problem" : file.string();
  problem.title = file.filename().string();
  if (!file.empty()) problem.files.push_back(file);
  if (text.size() > size_limit)
    throw InputError("{}: a problem file may have at most {} bytes.", problem.name, size_limit);
  toml::table root;
  try {
    root = toml::parse(replace_all(as_utf8(text), "\u00A0", " "));
  } catch (const toml::parse_error& error) {
    throw InputError("{}:{}: this is not valid TOML. {}. Text and formulas go in straight quotes.",
                     problem.name, error.source().begin.line, error.description());
  }
  for (const std::string& setting : settings) apply_setting(root, setting);
  Reader reader(problem, file.parent_path());
  const Symbol time{"t", std::nullopt, true};
  const bool is_transient = bool(root.at_path("equation.capacity"));
  if (is_transient) problem.symbols.push_back(time);
  if (toml::node* const parameters = root.get("parameters")) reader.read_parameters(*parameters);
  // A steady problem knows the time only to refuse it, so there a parameter may take the letter.
  if (std::ranges::none_of(problem.symbols,
                           [](const Symbol& symbol) { return lower_case(symbol.name) == "t"; }))
    problem.symbols.push_back(time);
  reader.read(root, "");
  complete_sources(problem.sources);
  if (is_transient && !problem.measurements.file && problem.measurements.duration)
    problem.initial.time = problem.initial.time.value_or(0);
  check_together(problem, root);
  check_times(problem, root);

  std::ostringstream json;
  json << toml::json_formatter(root);
  problem.settings_json = json.str();
  return problem;
}

}  // namespace

Problem read_problem(const std::filesystem::path& file, const std::vector<std::string>& settings) {
  return make_problem(InputFile(file).text(), file, settings);
}

Problem parse_problem(const std::string& text, const std::vector<std::string>& settings) {
  return make_problem(text, "", settings);
}

std::string text_setting(const std::string& key, const std::string& text) {
  return fmt::format("{}=\"{}\"", key, replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\""));
}

}  // namespace sourcefit
