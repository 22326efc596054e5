#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace sourcefit {

/// The record, in a hidden file, of what sourcefit wrote to a folder: each file's name and a digest of it.
class Ledger {
 public:
  static constexpr const char* file_name = ".sourcefit-files";

  explicit Ledger(std::filesystem::path folder);

  /// Whether the file of that name is still as sourcefit wrote it.
  bool owns(const std::string& name) const;

  bool lists(const std::string& name) const { return digests_.contains(name); }

  /// Enters a file that is about to move into the folder.
  void enter(const std::filesystem::path& file);

  void strike(const std::string& name) { digests_.erase(name); }

  std::string text() const;

 private:
  std::filesystem::path folder_;
  std::map<std::string, std::string> digests_;
};

}  // namespace sourcefit
