#include "sourcefit/io/file/atomic_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "ledger.h"
#include "regular_expression.h"
#include "sourcefit/base/error.h"

namespace sourcefit {
namespace {

namespace fs = std::filesystem;

/// While it lives, a request to stop the process waits.
class DeferredInterrupts {
 public:
  DeferredInterrupts() {
    struct sigaction remember {};
    remember.sa_handler = [](int signal) { received = signal; };
    remember.sa_flags = SA_RESTART;
    for (std::size_t k = 0; k < signals.size(); ++k) sigaction(signals[k], &remember, &previous_[k]);
  }
  DeferredInterrupts(const DeferredInterrupts&) = delete;
  DeferredInterrupts& operator=(const DeferredInterrupts&) = delete;
  ~DeferredInterrupts() {
    for (std::size_t k = 0; k < signals.size(); ++k) sigaction(signals[k], &previous_[k], nullptr);
    if (const int signal = std::exchange(received, 0); signal != 0) std::raise(signal);
  }

 private:
  static constexpr std::array signals{SIGINT, SIGTERM, SIGHUP};
  static inline volatile std::sig_atomic_t received = 0;
  std::array<struct sigaction, signals.size()> previous_{};
};

std::vector<std::string> names_in(const fs::path& folder) {
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(folder)) names.push_back(entry.path().filename());
  return names;
}

}  // namespace

OutputSet::OutputSet(fs::path folder, std::vector<fs::path> inputs, Ranks ranks)
    : folder_(std::move(folder)),
      staging_(folder_ / ".sourcefit-partial"),
      inputs_(std::move(inputs)),
      ranks_(std::move(ranks)) {
  if (ranks_.rank == 0) {
    std::error_code error;
    made_folder_ = fs::create_directories(folder_, error);
    if (error || access(folder_.c_str(), W_OK) != 0) {
      throw InputError("{}: cannot write to this folder ({}). Choose another with --out.", folder_.string(),
                       error ? error.message() : "permission denied");
    }
    lock_ = open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (flock(lock_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      close(lock_);
      throw InputError("{}: another run is writing to this folder. Choose another with --out.",
                       folder_.string());
    }
    fs::remove_all(staging_);  // left by a run that was interrupted
    fs::create_directory(staging_);
  }
  wait_for_ranks();
}

OutputSet::~OutputSet() {
  if (ranks_.rank != 0) return;
  std::error_code ignored;
  fs::remove_all(staging_, ignored);
  if (made_folder_) fs::remove(folder_, ignored);  // which fails unless it is empty
  close(lock_);
}

void OutputSet::claim(const std::vector<std::string>& names) const {
  const Ledger ledger(folder_);
  for (const std::string& name : names) {
    check_target(name);
    if (!fs::exists(fs::symlink_status(folder_ / name)) || ledger.owns(name)) continue;
    throw InputError(
        "{}: the results would overwrite this file, which {}. Move it, or choose another folder with --out.",
        (folder_ / name).string(),
        ledger.lists(name) ? "has changed since sourcefit wrote it" : "is not known to be sourcefit's");
  }
}

fs::path OutputSet::stage(const std::string& name) const {
  check_target(name);
  return staging_ / name;
}

void OutputSet::commit(const std::string& outdated) {
  wait_for_ranks();
  if (ranks_.rank != 0) return;
  const std::vector<std::string> staged = names_in(staging_);
  claim(staged);
  Ledger ledger(folder_);
  const RegularExpression pattern("^(" + outdated + ")$");
  std::vector<std::string> removed = names_in(folder_);
  std::erase_if(removed, [&](const std::string& name) {
    return !pattern.is_found_in(name) || fs::exists(staging_ / name) || is_input(folder_ / name) ||
           !ledger.owns(name);
  });
  for (const std::string& name : removed) ledger.strike(name);
  for (const std::string& name : staged) ledger.enter(staging_ / name);
  write_file(staging_ / Ledger::file_name, ledger.text());

  const DeferredInterrupts deferred;
  for (const std::string& name : removed) fs::remove(folder_ / name);
  for (const std::string& name : names_in(staging_)) fs::rename(staging_ / name, folder_ / name);
}

void OutputSet::check_target(const std::string& name) const {
  const fs::path target = folder_ / name;
  if (is_input(target) || fs::is_directory(target)) {
    throw InputError("{}: the results would overwrite this {}. Choose another folder with --out.",
                     target.string(), is_input(target) ? "input" : "folder");
  }
}

bool OutputSet::is_input(const fs::path& file) const {
  std::error_code absent;
  return std::ranges::any_of(inputs_,
                             [&](const fs::path& input) { return fs::equivalent(input, file, absent); });
}

void OutputSet::wait_for_ranks() const {
  std::array nothing{0.0};
  ranks_.sum(nothing);
}

OutputFile::OutputFile(fs::path file) : file_(std::move(file)), stream_(file_, std::ios::binary) { check(); }

void OutputFile::write(std::string_view bytes) {
  stream_.write(bytes.data(), std::ssize(bytes));
  check();
}

void OutputFile::close() {
  stream_.close();
  check();
}

void OutputFile::check() const {
  if (!stream_) throw std::system_error(errno, std::generic_category(), "cannot write " + file_.string());
}

void write_file(const fs::path& file, std::string_view content) {
  OutputFile output(file);
  output.write(content);
  output.close();
}

}  // namespace sourcefit
