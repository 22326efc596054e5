#include "sourcefit/io/problem/candidates.h"

#include "columns.h"
#include "sourcefit/base/error.h"
#include "sourcefit/model/projection.h"

namespace sourcefit {

Data candidates_in(const Table& table, const MeasurementSettings& settings, const Data& measurements) {
  const bool has_their_names = std::ranges::all_of(
      settings.coordinates, [&](const std::string& name) { return table.find(name).has_value(); });
  const auto [axes, geographic] =
      find_coordinates(table, has_their_names ? settings.coordinates : std::vector<std::string>(),
                       {static_cast<int>(measurements.positions.rows()), table.find("r").has_value()});
  Data candidates;
  candidates.file = table.file;
  candidates.lines = table.lines;
  candidates.positions.resize(std::ssize(axes), table.row_count());
  for (Index axis = 0; const std::size_t column : axes)
    candidates.positions.row(axis++) = table.numbers(column);
  const auto names = table.find("name") ? table.find("name") : find_labels(table, axes, table.row_count());
  for (Index row = 0; row < table.row_count(); ++row) {
    if (candidates.positions.col(row).hasNaN())
      throw InputError("{}:{}: this candidate lacks a coordinate. Mend the row or remove it.", table.file,
                       table.lines[row]);
    if (names) candidates.labels.emplace_back(table.cell(*names, row));
  }
  if (geographic && measurements.map_centre)
    candidates.positions = to_metres(candidates.positions, *measurements.map_centre, table.file);
  return candidates;
}

}  // namespace sourcefit
