#pragma once

#include <cstddef>
#include <functional>

namespace sourcefit {

/// Limits the threads of the whole process; 0 means all cores.
void set_thread_count(int count);
int thread_count();

/// Runs task(0), ..., task(count − 1) on all threads. Calls may nest; an exception reaches the caller.
void parallel_for(std::ptrdiff_t count, const std::function<void(std::ptrdiff_t)>& task);

/// Runs task(begin, size) over [0, count) in blocks of at most block_size. The blocks do not depend on
/// the number of threads, so neither do sums that are taken block by block.
void parallel_blocks(std::ptrdiff_t count, std::ptrdiff_t block_size,
                     const std::function<void(std::ptrdiff_t, std::ptrdiff_t)>& task);

}  // namespace sourcefit
