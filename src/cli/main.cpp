#include <fmt/format.h>

#include <boost/program_options.hpp>
#include <csignal>

#include "command.h"
#include "progress_bar.h"
#include "sourcefit/base/error.h"
#include "sourcefit/base/text.h"

namespace sourcefit {
namespace {

namespace po = boost::program_options;

void print_overview() {
  fmt::print(
      "Recovers f in -div(a grad u) + c u = f from noisy readings of u.\n\nUsage: sourcefit COMMAND "
      "[OPTION]...\n\n");
  for (const Command& command : commands()) fmt::print("  {:11}{}\n", command.name, command.summary);
  fmt::print("\nTry `sourcefit run plumes`. `sourcefit COMMAND --help` shows options and examples.\n");
}

void print_help(const Command& command) {
  fmt::print("Usage: sourcefit {} [OPTION]...\n{}\n", trim(command.name + " " + command.argument),
             command.summary);
  for (const auto* options : {&command.options, &common_options()}) {
    if (!options->empty()) fmt::print("\n");
    for (const Option& option : *options)
      fmt::print("  --{:22}{}\n", option.name + " " + option.value, option.help);
  }
  fmt::print("\nFor example:\n  {}\n", fmt::join(command.examples, "\n  "));
}

const Command& find_command(const std::string& name) {
  std::vector<std::string> known;
  for (const Command& command : commands()) {
    if (command.name == name) return command;
    known.push_back(command.name);
  }
  throw InputError("there is no command {}. The nearest is {}; see `sourcefit --help`.", quote(name),
                   quote(nearest(name, known)));
}

po::variables_map parse(const Command& command, const std::vector<std::string>& words) {
  po::options_description known;
  for (const auto* options : {&command.options, &common_options()}) {
    for (const Option& option : *options) {
      const char* name = option.name.c_str();
      if (option.name == "set") {
        known.add_options()(name, po::value<std::vector<std::string>>());
      } else if (option.name == "threads") {
        known.add_options()(name, po::value<int>());
      } else if (option.value.empty()) {
        known.add_options()(option.name == "help" ? "help,h" : name, "");
      } else {
        known.add_options()(name, po::value<std::string>());
      }
    }
  }
  known.add_options()("argument", po::value<std::string>());
  po::positional_options_description positional;
  if (!command.argument.empty()) positional.add("argument", 1);
  po::variables_map given;
  try {
    const int style = po::command_line_style::unix_style ^ po::command_line_style::allow_guessing;
    po::store(po::command_line_parser(words).options(known).positional(positional).style(style).run(), given);
  } catch (const po::error& error) {
    throw InputError("{}. See `sourcefit {} --help`.", error.what(), command.name);
  }
  return given;
}

Invocation make_invocation(const Command& command, const po::variables_map& given) {
  const auto text = [&](const std::string& name) { return given[name].as<std::string>(); };
  Invocation invocation;
  if (given.contains("argument")) {
    invocation.argument = text("argument");
  } else if (!command.argument.empty() && !command.argument.starts_with('[')) {
    throw InputError("`sourcefit {}` needs a {}, as in `{}`.", command.name, command.argument,
                     command.examples.front());
  }
  for (const Option& option : command.options) {
    if (given.contains(option.name))
      invocation.options[option.name] = option.value.empty() ? "" : text(option.name);
  }
  if (given.contains("set")) invocation.settings = given["set"].as<std::vector<std::string>>();
  if (given.contains("seed")) invocation.settings.push_back("seed=" + text("seed"));
  invocation.out = given.contains("out") ? text("out") : "sourcefit-out";
  invocation.quiet = given.contains("quiet");
  invocation.verbose = given.contains("verbose");
  if (given.contains("threads")) {
    invocation.threads = given["threads"].as<int>();
    if (invocation.threads < 1) throw InputError("--threads takes a whole number from 1.");
  }
  return invocation;
}

void dispatch(int count, char** line) {
  const std::vector<std::string> words(line + 1, line + count);
  if (std::ranges::count(words, "--version") > 0) return fmt::print("sourcefit " SOURCEFIT_VERSION "\n");
  if (words.empty() || words[0] == "--help" || words[0] == "-h" || words[0] == "help")
    return print_overview();
  const Command& command = find_command(words[0]);
  const po::variables_map given = parse(command, {words.begin() + 1, words.end()});
  if (given.contains("help")) return print_help(command);
  perform(command.name, make_invocation(command, given), line);
}

int fail(const char* message, int status) {
  clear_progress();
  std::fprintf(stderr, "error: %s\n", message);
  return status;
}

}  // namespace
}  // namespace sourcefit

int main(int count, char** words) {
  using namespace sourcefit;
  std::signal(SIGXFSZ, SIG_IGN);  // a file past the size limit is then an ordinary failure to write
  try {
    dispatch(count, words);
    return std::fflush(stdout) == 0 ? 0 : fail("cannot write to standard output", 1);
  } catch (const InputError& error) {
    return fail(error.what(), 2);
  } catch (const std::bad_alloc&) {
    return fail("out of memory. Use a coarser mesh, or several machines under mpirun.", 1);
  } catch (const std::exception& error) {
    return fail(error.what(), 1);
  }
}
