#pragma once

#include <algorithm>

#include "sourcefit/base/types.h"
#include "table_syntax.h"

// The dialect detection of tables and images.
namespace sourcefit {

/// A record near the top of a file.
struct Record {
  std::string_view from_here;  ///< the text from this record to the end of the file
  int line = 0;
  std::vector<std::string_view> cells;
  std::vector<Cell::Kind> kinds;  ///< ambiguous numbers and time stamps count as numbers

  Index count(Cell::Kind kind) const { return std::ranges::count(kinds, kind); }

  /// The cells of a kind among the given columns.
  std::vector<std::string_view> select_cells(const std::vector<std::size_t>& columns, Cell::Kind kind) const;
};

/// The top of a file, split by one separator.
struct TextSample {
  Dialect dialect;
  std::vector<Record> records;
  std::vector<Record> comments;  ///< without their marks
  std::size_t width = 0;         ///< the cell count of the data rows: the records that hold the most numbers
  Index number_count = 0;        ///< in the data rows

  bool is_data_row(const Record& record) const {
    return record.cells.size() == width && record.count(Cell::Kind::number) > 0;
  }
};

/// Detects the line end, the separator and the decimal mark. `width` is 0 if the text holds no number.
TextSample detect_dialect(std::string_view text, const std::string& file, std::string_view time_format = {});

/// Joins the space-separated words of one name: a unit as in "x (m)", and COMSOL's "T (K) @ t=30, k=2".
std::vector<std::string_view> join_words(const std::vector<std::string_view>& words);

}  // namespace sourcefit
