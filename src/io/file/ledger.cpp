#include "ledger.h"

#include <fmt/core.h>

#include <fstream>

namespace sourcefit {
namespace {

namespace fs = std::filesystem;

/// It tells an edit or another file by chance, and is no defence against forgery.
std::string digest_of(const fs::path& file) {
  std::ifstream stream(file, std::ios::binary);
  std::string block(1 << 18, '\0');
  std::uint64_t digest = 0;
  while (stream.read(block.data(), std::ssize(block)).gcount() > 0)
    digest = 31 * digest + std::hash<std::string_view>()(std::string_view(block).substr(0, stream.gcount()));
  return fmt::format("{:016x}", digest);
}

}  // namespace

Ledger::Ledger(fs::path folder) : folder_(std::move(folder)) {
  std::ifstream stream(folder_ / file_name);
  for (std::string digest, name; stream >> digest >> std::ws && std::getline(stream, name);) {
    if (std::error_code error; fs::exists(folder_ / name, error)) digests_[name] = digest;
  }
}

bool Ledger::owns(const std::string& name) const {
  const fs::path file = folder_ / name;
  if (!lists(name) || !fs::is_regular_file(fs::symlink_status(file))) return false;
  // The user deletes rows of a study's table to have them run again.
  return name == "study.csv" || digests_.at(name) == digest_of(file);
}

void Ledger::enter(const fs::path& file) { digests_[file.filename()] = digest_of(file); }

std::string Ledger::text() const {
  std::string lines;
  for (const auto& [name, digest] : digests_) lines += fmt::format("{} {}\n", digest, name);
  return lines;
}

}  // namespace sourcefit
