#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <vector>

#include "sourcefit/base/ranks.h"

namespace sourcefit {

/// Files that replace a folder's earlier results all together or not at all. They are written to a hidden
/// folder first, so a full disk or an interrupt leaves the earlier results whole. Only files that
/// sourcefit wrote there, and that have not changed since, are ever replaced or removed.
class OutputSet {
 public:
  /// Creates and locks the folder. Every rank constructs the set, and every rank commits it.
  OutputSet(std::filesystem::path folder, std::vector<std::filesystem::path> inputs, Ranks ranks = {});
  OutputSet(const OutputSet&) = delete;
  OutputSet& operator=(const OutputSet&) = delete;
  ~OutputSet();

  /// Throws InputError unless the files of these names may be replaced. commit() checks as much; a command
  /// calls this so as to stop before its work.
  void claim(const std::vector<std::string>& names) const;

  /// Where to write the file of that name. Throws InputError if it would replace an input.
  std::filesystem::path stage(const std::string& name) const;

  /// Moves the staged files into place. Earlier results whose names match `outdated`, a regular expression,
  /// are removed unless they are inputs.
  void commit(const std::string& outdated = "");

  const std::filesystem::path& folder() const { return folder_; }

 private:
  void check_target(const std::string& name) const;
  bool is_input(const std::filesystem::path& file) const;
  void wait_for_ranks() const;

  std::filesystem::path folder_;
  std::filesystem::path staging_;
  std::vector<std::filesystem::path> inputs_;
  Ranks ranks_;
  int lock_ = -1;
  bool made_folder_ = false;
};

/// A file whose every failure to write throws std::system_error with its name and the cause.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path file);
  void write(std::string_view bytes);
  void close();

 private:
  void check() const;

  std::filesystem::path file_;
  std::ofstream stream_;
};

void write_file(const std::filesystem::path& file, std::string_view content);

}  // namespace sourcefit
