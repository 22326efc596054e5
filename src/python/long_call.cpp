#include "long_call.h"

#include <cblas.h>
#include <pybind11/pybind11.h>
#include <tbb/task_group.h>

#include <future>

namespace sourcefit {
namespace {

// Both change under the interpreter's lock only.
int blas_threads = 1;
int running_calls = 0;

/// Its priority puts it before the libraries' own initialisers, one of which makes BLAS serial.
[[gnu::constructor(101)]] void remember_blas_threads() { blas_threads = openblas_get_num_threads(); }

struct SerialBlas {
  SerialBlas() {
    if (running_calls++ == 0) remember_blas_threads();
    openblas_set_num_threads(1);
  }
  SerialBlas(const SerialBlas&) = delete;
  SerialBlas& operator=(const SerialBlas&) = delete;
  ~SerialBlas() {
    if (--running_calls == 0) restore_blas_threads();
  }
};

}  // namespace

void restore_blas_threads() { openblas_set_num_threads(blas_threads); }

void run_unlocked(const std::function<void(const Progress&)>& work) {
  const SerialBlas serial;
  tbb::task_group tasks;
  const Progress progress = [](std::string_view /*stage*/, double /*fraction*/) {
    if (tbb::is_current_task_group_canceling()) throw std::runtime_error("the work was cancelled");
  };
  // Python handles signals on the calling thread alone, so that one only waits.
  std::future<void> done =
      std::async(std::launch::async, [&] { tasks.run_and_wait([&] { work(progress); }); });
  const auto is_done = [&] {
    const pybind11::gil_scoped_release unlocked;
    return done.wait_for(std::chrono::milliseconds(50)) == std::future_status::ready;
  };
  bool is_interrupted = false;
  while (!is_done()) {
    is_interrupted = is_interrupted || PyErr_CheckSignals() != 0;
    if (is_interrupted) tasks.cancel();
  }
  if (is_interrupted) throw pybind11::error_already_set();
  done.get();
}

}  // namespace sourcefit
