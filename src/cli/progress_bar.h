#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>

namespace sourcefit {

/// Draws a bar on standard error, at most ten times a second and not in the first half second.
void show_progress(std::string_view stage, double fraction);

/// Erases the bar, if one is showing.
void clear_progress();

/// For a standard error that is no terminal: writes a line with the latest stage at a fixed period, however
/// seldom the work reports.
class ProgressLog {
 public:
  explicit ProgressLog(std::chrono::milliseconds period);

  void report(std::string_view stage, double fraction);

 private:
  std::mutex mutex_;
  std::condition_variable_any wakeup_;
  std::string status_ = "Reading the inputs";
  std::jthread writer_;
};

}  // namespace sourcefit
