#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <memory>

#include "raw_mesh.h"
#include "sourcefit/base/error.h"

namespace sourcefit {
namespace {

/// One end of a pipe. The same calls send on one side and receive on the other.
class Channel {
 public:
  Channel(int descriptor, bool sends)
      : stream_(fdopen(descriptor, sends ? "w" : "r"), std::fclose), sends_(sends) {}

  bool is_intact() const { return intact_; }

  template <typename Sequence>
  void pass(Sequence& items) {
    items.resize(passed(items.size()));
    pass_bytes(items.data(), items.size() * sizeof(items[0]));
  }

  void pass(std::map<std::string, Matrix>& fields) {
    auto next = fields.begin();
    for (std::size_t left = passed(fields.size()); left > 0; --left) {
      std::string name = sends_ ? next++->first : "";
      pass(name);
      Matrix& values = fields[name];
      const Index rows = passed(values.rows());
      values.resize(rows, passed(values.cols()));
      pass_bytes(values.data(), values.size() * sizeof(double));
    }
  }

  void pass(std::map<std::pair<int, int>, RawMesh::Group>& groups) {
    auto next = groups.begin();
    for (std::size_t left = passed(groups.size()); left > 0; --left) {
      const auto [dimension, number] = sends_ ? next++->first : std::pair(0, 0);
      RawMesh::Group& group = groups[{passed(dimension), passed(number)}];
      pass(group.name);
      pass(group.elements);
    }
  }

  void pass(RawMesh& raw, std::string& refusal) {
    pass(refusal);
    pass(raw.nodes);
    pass(raw.shapes);
    pass(raw.corners);
    pass(raw.groups);
    pass(raw.node_fields);
    pass(raw.element_fields);
  }

 private:
  template <typename Size>
  Size passed(Size size) {
    pass_bytes(&size, sizeof size);
    return intact_ ? size : 0;
  }

  void pass_bytes(void* data, std::size_t size) {
    if (size == 0 || !intact_) return;
    intact_ =
        (sends_ ? std::fwrite(data, size, 1, stream_.get()) : std::fread(data, size, 1, stream_.get())) == 1;
  }

  std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream_;
  bool sends_;
  bool intact_ = true;
};

[[noreturn]] void serve(int descriptor, const std::function<RawMesh()>& read, unsigned seconds) noexcept {
  for (const int signal : {SIGSEGV, SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGALRM}) std::signal(signal, SIG_DFL);
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  close(STDERR_FILENO);
  alarm(seconds);
  RawMesh raw;
  std::string refusal;
  try {
    raw = read();
  } catch (const InputError& error) {
    refusal = error.what();
  }
  Channel(descriptor, true).pass(raw, refusal);
  _exit(0);
}

}  // namespace

std::optional<RawMesh> run_in_isolation(const std::string& file, unsigned timeout_seconds,
                                        const std::function<RawMesh()>& read) {
  std::array<int, 2> ends{};
  const pid_t child = pipe(ends.data()) == 0 ? fork() : -1;
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start reading " + file);
  close(ends[child == 0 ? 0 : 1]);
  if (child == 0) serve(ends[1], read, timeout_seconds);

  RawMesh raw;
  raw.file = file;
  std::string refusal;
  Channel channel(ends[0], false);
  channel.pass(raw, refusal);
  waitpid(child, nullptr, 0);
  if (!refusal.empty()) throw InputError("{}", refusal);
  return channel.is_intact() ? std::optional(std::move(raw)) : std::nullopt;
}

}  // namespace sourcefit
