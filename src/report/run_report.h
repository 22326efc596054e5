#pragma once

#include "json.h"
#include "run_text.h"
#include "sourcefit/base/ranks.h"
#include "sourcefit/report/report.h"

namespace sourcefit {

void add_parameter_table(const Recovery& recovery, Report& report);

/// The fields in as many pixels as a page with so many pictures has room for. Every rank makes the call.
Raster shared_picture(const Recovery& recovery, Index pictures, const Ranks& ranks);

/// The fields of a frame in as many pixels as the page has room for; nothing if the frame is not pictured.
/// Every rank makes the call.
std::optional<Raster> picture_of(const Recovery& recovery, const Ranks& ranks);

/// The report of a run, which takes its frames in order.
class RunReport {
 public:
  void add(const Recovery& recovery, const SensorTally& tally, std::optional<Raster> picture);

  /// `settings` are the keys that the problem set.
  void write(const std::filesystem::path& file, const std::string& title, const Json& settings) const;

 private:
  /// What is kept of every frame, pictured or not.
  struct Outline {
    std::string finding;
    Uncertain total;
    std::optional<Source> strongest;
  };

  std::string headline() const;
  void add_distrusted(Report& report) const;
  void add_history(Report& report) const;

  std::shared_ptr<const Data> data_;
  std::vector<Outline> outlines_;
  std::vector<std::pair<std::string, Report>> pictured_;
  std::vector<std::vector<std::string>> frame_rows_, distrusted_rows_;
  std::vector<std::string> warnings_;
  Index distrusted_count_ = 0, warning_count_ = 0;
};

}  // namespace sourcefit
