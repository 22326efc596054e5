#include "run_report.h"

#include <fmt/format.h>

#include <algorithm>

#include "raster.h"
#include "run_equation.h"
#include "run_figures.h"
#include "run_scene.h"

namespace sourcefit {
namespace {

// What the pictured frames share, to keep the page under 5 MB. A pixel takes 14 bytes, and a dot 80.
constexpr Index most_frames = 60;
constexpr double all_pixels = 220'000;
constexpr Index all_dots = 8000;
constexpr Index all_table_rows = 2400;
constexpr std::size_t most_listed = 12;  // warnings, or distrusted readings

Index pictured_count(const Data& data) { return std::min(data.values.cols(), most_frames); }

/// An even choice, with the first and the last.
bool is_pictured(Index frame, Index frames) {
  const auto slot = [&](Index k) { return k * (most_frames - 1) / (frames - 1); };
  return frame == 0 || slot(frame) > slot(frame - 1);
}

std::string with_rest(const std::string& text, Index count, Index shown, const char* where) {
  return count > shown ? fmt::format("{} The other {} are in {}.", text, count - shown, where) : text;
}

void add_source_table(const Recovery& recovery, Report& report) {
  const Index room = all_table_rows / pictured_count(*recovery.measurements) / 2;
  std::vector<std::vector<std::string>> rows;
  for (Index k = 0; k < std::min(room, std::ssize(recovery.sources)); ++k) {
    const Source& source = recovery.sources[k];
    const std::string doubt = source.position_std.size() > 0 && source.position_std.maxCoeff() > 0
                                  ? fmt::format(" ± {:.2g}", source.position_std.maxCoeff())
                                  : "";
    rows.push_back({source_name(source, k), position_text(source.position, *recovery.measurements) + doubt,
                    uncertain_text(source.strength)});
  }
  if (recovery.background && !rows.empty())
    rows.push_back({"Elsewhere", "", uncertain_text(*recovery.background)});
  for (Index k = 0; k < std::min(room, std::ssize(recovery.region_sources)); ++k) {
    const auto& [name, total] = recovery.region_sources[k];
    rows.push_back({"Region " + name, "", uncertain_text(total)});
  }
  const Index left_out = std::max<Index>(std::ssize(recovery.sources) - room, 0) +
                         std::max<Index>(std::ssize(recovery.region_sources) - room, 0);
  rows.push_back({"Whole domain", "", uncertain_text(recovery.total_source)});
  report.add_table(
      {"", "Position", recovery.total_source.std ? "Integral of f ± standard deviation" : "Integral of f"},
      rows);
  if (left_out > 0)
    report.add_paragraph(fmt::format("{} more sources and regions are in summary.json.", left_out));
}

Report frame_part(const Recovery& recovery, const SensorTally& tally, Raster picture) {
  const Data& data = *recovery.measurements;
  Report part;
  if (data.values.cols() > 1) {
    part.add_heading(data.frame_names[recovery.frame]);
    part.add_paragraph(finding(recovery, tally));
    part.add_warnings(recovery.warnings);
  }
  const Scene scene =
      scene_of(recovery, std::move(picture), std::min<Index>(all_dots / pictured_count(data), 1000));
  if (data.positions.rows() > 1) part.add(scene);
  part.add_heading("The source");
  add_source_table(recovery, part);
  add_parameter_table(recovery, part);
  add_source_figures(scene, part);
  part.add_heading("The fit");
  add_fit_figures(scene, recovery, part);
  part.add_heading("What was assumed and chosen");
  part.add_facts(facts(recovery, tally));
  return part;
}

}  // namespace

void add_parameter_table(const Recovery& recovery, Report& report) {
  std::vector<std::vector<std::string>> rows;
  for (const ParameterEstimate& parameter : recovery.parameters)
    rows.push_back({parameter.name, uncertain_text(parameter.estimate),
                    fmt::format("{:.1f}%", 100 * parameter.narrowing)});
  if (!rows.empty())
    report.add_table({"Parameter", "Estimate ± standard deviation", "Share of the stated ± that is left"},
                     rows);
}

Raster shared_picture(const Recovery& recovery, Index pictures, const Ranks& ranks) {
  // A line's pixels go into plots, which take five times the bytes.
  const double pixels = all_pixels / static_cast<double>(pictures);
  return rasterise(recovery, recovery.measurements->positions.rows() == 1 ? pixels / 6 : pixels, ranks);
}

std::optional<Raster> picture_of(const Recovery& recovery, const Ranks& ranks) {
  const Data& data = *recovery.measurements;
  if (!is_pictured(recovery.frame, data.values.cols())) return std::nullopt;
  return shared_picture(recovery, pictured_count(data), ranks);
}

void RunReport::add(const Recovery& recovery, const SensorTally& tally, std::optional<Raster> picture) {
  data_ = recovery.measurements;
  const bool is_series = data_->values.cols() > 1;
  const std::string name = is_series ? data_->frame_names[recovery.frame] : "";
  outlines_.push_back({is_series ? "" : finding(recovery, tally), recovery.total_source,
                       recovery.sources.empty() ? std::nullopt : std::optional(recovery.sources.front())});
  for (const std::string& warning : recovery.warnings) {
    if (++warning_count_ <= Index{most_listed} || !is_series)
      warnings_.push_back(is_series ? name + ": " + warning : warning);
  }
  for (const Index sensor : distrusted_sensors(recovery)) {
    if (++distrusted_count_ > Index{most_listed}) continue;
    distrusted_rows_.push_back({sensor_name(recovery, sensor) + (is_series ? ", " + name : ""),
                                position_text(data_->positions.col(sensor), *data_),
                                fmt::format("{:.6g}", data_->values(sensor, recovery.frame)),
                                fmt::format("{:.6g}", recovery.fitted[sensor])});
  }
  if (!picture) return;
  pictured_.emplace_back(name, frame_part(recovery, tally, std::move(*picture)));
  frame_rows_.push_back({name, uncertain_text(recovery.total_source), std::to_string(recovery.sources.size()),
                         recovery.fit.prior});
}

std::string RunReport::headline() const {
  if (outlines_.size() == 1) return outlines_.front().finding;
  const auto name = [&](auto outline) { return data_->frame_names[outline - outlines_.begin()]; };
  const auto [least, most] =
      std::ranges::minmax_element(outlines_, {}, [](const Outline& of) { return of.total.value; });
  std::string text =
      fmt::format("Over {} frames, the total source ranges from {} ({}) to {} ({}).", outlines_.size(),
                  uncertain_text(least->total), name(least), uncertain_text(most->total), name(most));
  const auto peak = std::ranges::max_element(outlines_, {}, [](const Outline& of) {
    return of.strongest ? std::abs(of.strongest->strength.value) : -1;
  });
  if (!peak->strongest) return text + " No single source stands out in any.";
  const Source& source = *peak->strongest;
  return text +
         fmt::format(
             " A source or sink stands out in {} of them. The strongest is {} at {} ({}).",
             std::ranges::count_if(outlines_, [](const Outline& of) { return of.strongest.has_value(); }),
             uncertain_text(source.strength), position_text(source.position, *data_), name(peak));
}

void RunReport::add_distrusted(Report& report) const {
  if (distrusted_rows_.empty()) return;
  report.add_warnings(
      {with_rest("These readings are too far from the fit to be trusted. The pictures mark them in orange.",
                 distrusted_count_, std::ssize(distrusted_rows_), "the table of residuals")});
  report.add_table({"Distrusted sensor", "Position", "Reading", "Fit"}, distrusted_rows_);
}

void RunReport::add_history(Report& report) const {
  const Index count = std::ssize(outlines_);
  const auto of_totals = [&](auto part) -> Vector {
    return Vector::NullaryExpr(count, [&](Index k) { return part(outlines_[k].total); });
  };
  const bool has_times = data_->times.size() == count;
  // No clock but the calendar's, in seconds since 1970, reads so high.
  const bool are_dates = has_times && data_->times[0] > 1e8;
  const Vector x = has_times ? Vector(data_->times.array() - (are_dates ? data_->times[0] : 0))
                             : Vector::LinSpaced(count, 1, static_cast<double>(count));
  report.add(Plot{
      "Total source",
      {are_dates   ? "seconds since " + data_->frame_names.front()
       : has_times ? "time"
                   : "frame"},
      {"integral of f"},
      {{.name = "",
        .mark = count > 100 ? Mark::line : Mark::line_and_points,
        .x = x,
        .y = of_totals([](const Uncertain& total) { return total.value; }),
        .deviation = of_totals([](const Uncertain& total) { return total.std.value_or(0); })}},
      count > most_frames
          ? fmt::format("The slider has an even choice of {} frames. ParaView opens all from result.pvd.",
                        most_frames)
          : ""});
}

void RunReport::write(const std::filesystem::path& file, const std::string& title,
                      const Json& settings) const {
  Report report(title, headline());
  report.add_warnings(warnings_);
  if (warning_count_ > std::ssize(warnings_))
    report.add_paragraph(
        fmt::format("{} more warnings are in summary.json.", warning_count_ - std::ssize(warnings_)));
  add_distrusted(report);
  report.add_paragraph(equation_text(settings));
  if (outlines_.size() > 1) add_history(report);
  report.add_frames(pictured_);
  if (outlines_.size() > 1) {
    report.add_heading("The frames");
    report.add_table({"Frame", "Total source", "Sources and sinks", "Prior"}, frame_rows_);
  }
  report.write(file);
}

}  // namespace sourcefit
