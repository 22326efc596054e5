#include "sourcefit/base/parallel.h"

#include <cblas.h>
#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <algorithm>
#include <optional>
#include <stdexcept>

namespace sourcefit {
namespace {

// BLAS is called from many of our threads at once, and must start none of its own.
[[maybe_unused]] const bool blas_is_serial = (openblas_set_num_threads(1), true);

}  // namespace

void set_thread_count(int count) {
  static std::optional<tbb::global_control> limit;
  limit.reset();
  if (count > 0) limit.emplace(tbb::global_control::max_allowed_parallelism, count);
}

int thread_count() {
  return static_cast<int>(tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism));
}

void parallel_for(std::ptrdiff_t count, const std::function<void(std::ptrdiff_t)>& task) {
  if (count == 1) task(0);
  // Isolation keeps a waiting thread from starting an outer task, which would hold its memory twice.
  if (count > 1)
    tbb::this_task_arena::isolate(
        [&] { tbb::parallel_for(std::ptrdiff_t{0}, count, task, tbb::simple_partitioner()); });
  // After an interrupt, or an exception in an outer loop, tasks are skipped. The caller must not go on
  // without them.
  if (tbb::is_current_task_group_canceling()) throw std::runtime_error("the work was cancelled");
}

void parallel_blocks(std::ptrdiff_t count, std::ptrdiff_t block_size,
                     const std::function<void(std::ptrdiff_t, std::ptrdiff_t)>& task) {
  parallel_for((count + block_size - 1) / block_size, [&](std::ptrdiff_t block) {
    task(block * block_size, std::min(block_size, count - block * block_size));
  });
}

}  // namespace sourcefit
