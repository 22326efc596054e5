#pragma once

#include <memory>

#include "sourcefit/base/ranks.h"
#include "sourcefit/io/problem/problem.h"
#include "sourcefit/model/recovery.h"

namespace sourcefit {

/// Writes the files of a run. Nothing in the folder changes before finish(). Every rank makes every call.
class RunOutput {
 public:
  RunOutput(const Problem& problem, const std::filesystem::path& folder, const Ranks& ranks = {});
  ~RunOutput();

  /// Takes the frames in order.
  void add(const Recovery& recovery);

  /// Puts the files in place, and returns the summary for the terminal.
  std::string finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// What summary.json would hold of these frames, on one rank.
std::string summary_text(const Problem& problem, const std::vector<Recovery>& frames);

/// Every region, then every source that is not one of those. No two have the same name.
std::vector<History> named_histories(const Evolution& evolution);

/// Writes a table with the columns x, y, z, t and u. Without times, it holds the first frame.
void write_measurements(const std::filesystem::path& file, const Data& measurements);

}  // namespace sourcefit
