#pragma once

#include <set>

#include "sourcefit/io/table/table.h"
#include "table_syntax.h"

namespace sourcefit {

/// What precedes a table's rows.
struct Layout {
  Dialect dialect;
  std::vector<std::string> names;  ///< one for each column; empty where it has none
  std::vector<bool> holds_times;   ///< likewise
  bool has_header = false;
  /// Whether the first column holds numbers or times. A word there then marks a line that is no row.
  bool starts_with_number = false;
  /// The first cells of the titles, the header and the units, which recur where logs are concatenated.
  std::set<std::string_view> preamble_labels;
  std::vector<std::string_view> header_cells;
  std::string_view body;  ///< the text from the first row on
  int first_line = 1;
  std::vector<std::string> notes;
};

Layout find_layout(std::string_view text, const std::string& file, const TimeOptions& time_options);

}  // namespace sourcefit
