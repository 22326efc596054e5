#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sourcefit/base/progress.h"
#include "sourcefit/base/ranks.h"
#include "sourcefit/io/problem/problem.h"

namespace sourcefit {

/// A command line, parsed.
struct Invocation {
  std::string argument;                        ///< the word after the command, if any
  std::map<std::string, std::string> options;  ///< those of the command's own options that were given
  std::vector<std::string> settings;           ///< each --set, then --seed as seed=N
  std::filesystem::path out;
  bool quiet = false;
  bool verbose = false;
  int threads = 0;  ///< 0 for all cores
  Progress progress = no_progress;
  Ranks ranks;

  std::optional<std::string> option(const std::string& name) const;

  /// To standard output, from the first rank, unless --quiet was given.
  void print(const std::string& text) const;

  /// To standard error, from the first rank.
  void warn(const std::string& warning) const;
};

struct Option {
  std::string name;
  std::string value;  ///< as in FILE; empty for a switch
  std::string help;
};

/// Everything that the help, the reference page and the man page say of a command.
struct Command {
  std::string name;
  std::string argument;  ///< as in CASE; in brackets if it may be left out; empty if there is none
  std::string summary;
  std::vector<Option> options;
  std::vector<std::string> examples;
};

/// The command table. A new command is a file in this folder, a row there and one in engine.cpp.
const std::vector<Command>& commands();

/// The options that every command takes.
const std::vector<Option>& common_options();

void list_command(const Invocation& invocation);
void reference_command(const Invocation& invocation);

/// Carries out a command, whose line is `words`. Each of the two programs has its own.
void perform(const std::string& command, const Invocation& invocation, char** words);

/// The problem files that come with the program, by name.
std::map<std::string, std::filesystem::path> named_cases();

/// The settings of a command that reads no problem file. Throws InputError at any key but those given.
Problem read_settings(const Invocation& invocation, const std::vector<std::string>& keys);

/// Reads a named case or a problem file.
Problem read_case(const std::string& name, const std::vector<std::string>& settings);

}  // namespace sourcefit
