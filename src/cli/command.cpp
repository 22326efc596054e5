#include "command.h"

#include "progress_bar.h"
#include "sourcefit/base/error.h"
#include "sourcefit/base/text.h"

namespace sourcefit {

std::optional<std::string> Invocation::option(const std::string& name) const {
  const auto found = options.find(name);
  return found == options.end() ? std::nullopt : std::optional(found->second);
}

void Invocation::print(const std::string& text) const {
  clear_progress();
  if (!quiet && ranks.rank == 0) fmt::print("{}", text);
}

void Invocation::warn(const std::string& warning) const {
  clear_progress();
  if (ranks.rank == 0) fmt::print(stderr, "warning: {}\n", warning);
}

std::map<std::string, std::filesystem::path> named_cases() {
  namespace fs = std::filesystem;
  const fs::path home = fs::read_symlink("/proc/self/exe").parent_path();
  std::map<std::string, fs::path> cases;
  // Where the installation puts them, and where the build links to them.
  for (const fs::path& folder : {home / SOURCEFIT_INSTALLED_PROBLEMS, home / "problems"}) {
    std::error_code absent;
    for (const auto& entry : fs::directory_iterator(folder, absent)) {
      if (entry.path().extension() == ".toml") cases[entry.path().stem()] = fs::canonical(entry);
    }
  }
  return cases;
}

Problem read_settings(const Invocation& invocation, const std::vector<std::string>& keys) {
  for (const std::string_view setting : invocation.settings) {
    const std::string_view key = trim(setting.substr(0, setting.find('=')));
    if (std::ranges::count(keys, key) == 0)
      throw InputError("{} does not apply to this command, which takes {}.", quote(key), quote_list(keys));
  }
  return parse_problem("", invocation.settings);
}

Problem read_case(const std::string& name, const std::vector<std::string>& settings) {
  if (name.find_first_of("./") != std::string::npos) return read_problem(name, settings);
  std::vector<std::string> known;
  for (const auto& [other, file] : named_cases()) {
    if (other == name) return read_problem(file, settings);
    known.push_back(other);
  }
  throw InputError("no case is named {}.{} Give a name from `sourcefit list`, or the path of a .toml file.",
                   quote(name), known.empty() ? "" : " The nearest is " + quote(nearest(name, known)) + ".");
}

}  // namespace sourcefit
