#include "sourcefit/report/suggestion_output.h"

#include <fmt/core.h>

#include "run_text.h"
#include "sourcefit/base/text.h"
#include "sourcefit/io/table/table.h"
#include "sourcefit/model/projection.h"

namespace sourcefit {

void write_suggestion(const std::filesystem::path& file, const Suggestion& suggestion,
                      const Data& measurements, const Data& candidates) {
  const Points& positions = suggestion.positions;
  std::vector<CsvColumn> columns;
  for (Index axis = 0; axis < positions.rows(); ++axis)
    columns.push_back({std::string(1, "xyz"[axis]), [&, axis](Index row) { return positions(axis, row); }});
  for (Index axis = 0; measurements.map_centre && axis < 2; ++axis) {
    columns.push_back(
        {axis == 0 ? "longitude" : "latitude", [&, axis, centre = *measurements.map_centre](Index row) {
           return to_degrees(positions.col(row), centre)[axis];
         }});
  }
  columns.push_back({"source_std", [&](Index row) { return suggestion.source_std[row + 1]; }});
  columns.push_back(
      {"share_left", [&](Index row) { return suggestion.source_std[row + 1] / suggestion.source_std[0]; }});
  columns.push_back({"total_std", [&](Index row) { return suggestion.total_std[row + 1]; }});
  if (!candidates.lines.empty())
    columns.push_back({"line", [&](Index row) { return candidates.lines[suggestion.chosen[row]]; }});
  if (!candidates.labels.empty())
    columns.push_back({"label", {}, [&](Index row) -> std::string_view {
                         return candidates.labels[suggestion.chosen[row]];
                       }});
  write_csv(file, positions.cols(), columns);
}

std::string suggestion_text(const Suggestion& suggestion, const Recovery& recovery, const Data& candidates) {
  std::string text = fmt::format(
      "Where more sensors, with noise of {:.3g}, would cut the uncertainty of f most:\n\n"
      "       ± of f   left  ± of total  place\n",
      recovery.fit.sigma);
  for (std::size_t row = 0; row < suggestion.source_std.size(); ++row) {
    text += fmt::format(
        "{:>4} {:8.3g} {:5.0f}% {:11.3g}", row == 0 ? "now" : std::to_string(row), suggestion.source_std[row],
        100 * suggestion.source_std[row] / suggestion.source_std[0], suggestion.total_std[row]);
    if (row > 0)
      text +=
          "  " + position_text(suggestion.positions.col(static_cast<Index>(row - 1)), *recovery.measurements);
    if (row > 0 && !candidates.labels.empty())
      text += " " + quote(candidates.labels[suggestion.chosen[row - 1]]);
    text += "\n";
  }
  return text + "\n";
}

}  // namespace sourcefit
