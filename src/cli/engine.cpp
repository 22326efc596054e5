#include "engine.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include "progress_bar.h"
#include "sourcefit/base/parallel.h"
#include "sourcefit/fem/mpi.h"

namespace sourcefit {
namespace {

/// Dense blocks come and go by the thousand, and page faults would take a quarter of a run. So the heap
/// starts large, on huge pages, and keeps what is freed. Only the pages that are used take memory.
void keep_memory() {
  constexpr int heap = 512 << 20;
  constexpr std::uintptr_t page = 4096;
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 2 * heap);
  mallopt(M_TOP_PAD, heap);
  char* const start = static_cast<char*>(sbrk(0));
  void* volatile grown = std::malloc(8 << 20);
  std::free(grown);
  mallopt(M_TOP_PAD, 1 << 20);
  madvise(start - reinterpret_cast<std::uintptr_t>(start) % page, static_cast<char*>(sbrk(0)) - start,
          MADV_HUGEPAGE);
}

}  // namespace

void perform(const std::string& command, const Invocation& given, char** /*words*/) {
  const std::map<std::string, void (*)(const Invocation&)> actions{
      {"list", list_command},         {"run", run_command},           {"suggest", suggest_command},
      {"simulate", simulate_command}, {"study", study_command},       {"regress", regress_command},
      {"predict", predict_command},   {"examples", examples_command}, {"reference", reference_command}};
  keep_memory();
  Invocation invocation = given;
  set_thread_count(invocation.threads);
  invocation.ranks = initialise_ranks();
  std::optional<ProgressLog> progress_log;
  if (!invocation.quiet && !invocation.verbose && invocation.ranks.rank == 0) {
    invocation.progress = show_progress;
    if (isatty(STDERR_FILENO) == 0)
      invocation.progress =
          std::bind_front(&ProgressLog::report, &progress_log.emplace(std::chrono::seconds(20)));
  }
  actions.at(command)(invocation);
}

}  // namespace sourcefit
