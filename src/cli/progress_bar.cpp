#include "progress_bar.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <mutex>
#include <utility>

namespace sourcefit {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr const char* erase_line = "\r\033[K";

std::mutex mutex;
Clock::time_point next_drawing = Clock::now() + 500ms;
bool is_showing = false;

}  // namespace

void show_progress(std::string_view stage, double fraction) {
  constexpr int width = 30;
  const std::scoped_lock lock(mutex);
  if (Clock::now() < next_drawing) return;
  next_drawing = Clock::now() + 100ms;
  is_showing = true;
  const int percent = std::clamp(static_cast<int>(100 * fraction), 0, 100);
  fmt::print(stderr, "{}[{:{}}] {:3}% {:.40}", erase_line, std::string(percent * width / 100, '='), width,
             percent, stage);
}

void clear_progress() {
  const std::scoped_lock lock(mutex);
  if (std::exchange(is_showing, false)) fmt::print(stderr, erase_line);
}

ProgressLog::ProgressLog(std::chrono::milliseconds period)
    : writer_([this, period, start = Clock::now()](const std::stop_token& stop) {
        std::unique_lock lock(mutex_);
        while (!wakeup_.wait_for(lock, stop, period, [&] { return stop.stop_requested(); }))
          fmt::print(stderr, "progress: {:.0f} s: {}\n",
                     std::chrono::duration<double>(Clock::now() - start).count(), status_);
      }) {}

void ProgressLog::report(std::string_view stage, double fraction) {
  const std::scoped_lock lock(mutex_);
  status_ = fmt::format("{}, {:.0f}%", stage, 100 * std::clamp(fraction, 0.0, 1.0));
}

}  // namespace sourcefit
