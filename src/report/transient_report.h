#pragma once

#include "json.h"
#include "run_text.h"
#include "sourcefit/base/ranks.h"
#include "sourcefit/report/report.h"

namespace sourcefit {

/// The report of a transient.
class TransientReport {
 public:
  /// Every rank makes the call. The recovery must outlive this.
  TransientReport(const Recovery& recovery, const Ranks& ranks);

  /// `settings` are the keys that the problem set.
  void write(const std::filesystem::path& file, const std::string& title, const Json& settings,
             const SensorTally& tally) const;

 private:
  const Recovery& recovery_;
  std::vector<std::pair<std::string, Report>> moments_;  ///< the mean over time, then some snapshots
};

}  // namespace sourcefit
