#include "region_table.h"

#include "sourcefit/base/error.h"
#include "sourcefit/base/text.h"
#include "sourcefit/io/table/table.h"

namespace sourcefit {
namespace {

/// A name such as 12 among others is kept as text only if most are text.
std::string name_in(const Column& column, Index row) {
  if (!column.text.empty()) return std::string(trim(column.text[row]));
  return std::isnan(column.values[row]) ? "" : fmt::format("{}", column.values[row]);
}

}  // namespace

std::vector<NamedBox> read_boxes(const std::filesystem::path& file, int dimension) {
  const Table table = read_table(file, TextCells::keep);
  Matrix lower(dimension, table.row_count());
  Matrix upper(dimension, table.row_count());
  for (int axis = 0; axis < 3; ++axis) {
    const std::string letter(1, "xyz"[axis]);
    if (axis < dimension) {
      lower.row(axis) = table.numbers(table.index_of(letter + "0"));
      upper.row(axis) = table.numbers(table.index_of(letter + "1"));
    } else if (table.find(letter + "0")) {
      throw InputError("{}: the boxes have a range of {}, and the domain is {}D. Remove those columns.",
                       table.file, letter, dimension);
    }
  }
  const Column& names = table.columns[table.index_of("name")];
  std::vector<NamedBox> boxes;
  for (Index row = 0; row < table.row_count(); ++row) {
    const NamedBox& box = boxes.emplace_back(NamedBox{name_in(names, row), lower.col(row), upper.col(row),
                                                      fmt::format("{}:{}", table.file, table.lines[row])});
    if (box.name.empty())
      throw InputError("{}: this box has no name. Name every box, with words rather than numbers.",
                       box.origin);
    if (!(box.lower.array() < box.upper.array()).all()) {
      throw InputError("{}: the box {} runs from {} to {}. Give each range with its lower end first.",
                       box.origin, quote(box.name), point_text(box.lower), point_text(box.upper));
    }
  }
  return boxes;
}

}  // namespace sourcefit
