#include <fmt/compile.h>

#include <cmath>

#include "sourcefit/base/parallel.h"
#include "sourcefit/base/text.h"
#include "sourcefit/io/file/atomic_file.h"
#include "sourcefit/io/table/table.h"
#include "table_syntax.h"

namespace sourcefit {
namespace {

void append_text(std::string_view text, std::string& out) {
  const std::string guarded = guard_formulas(text);
  const auto is_special = [](char c) {
    return c == ',' || c == ';' || c == '"' || c == '\t' || c == '\r' || c == '\n';
  };
  if (guarded == text && !is_comment(text) && std::none_of(text.begin(), text.end(), is_special)) {
    out += text;
  } else {
    out += '"' + replace_all(guarded, "\"", "\"\"") + '"';
  }
}

void append_row(const std::vector<CsvColumn>& columns, Index row, std::string& out) {
  for (const CsvColumn& column : columns) {
    if (column.text) {
      append_text(column.text(row), out);
    } else if (const double value = column.number(row); !std::isnan(value)) {
      std::array<char, 32> digits;
      out.append(digits.data(), fmt::format_to(digits.data(), FMT_COMPILE("{}"), value) - digits.data());
    }
    out += ',';
  }
  out.back() = '\n';
}

}  // namespace

void write_csv(const std::filesystem::path& file, Index row_count, const std::vector<CsvColumn>& columns) {
  OutputFile output(file);
  std::string header;
  for (const CsvColumn& column : columns) {
    append_text(column.name, header);
    header += &column == &columns.back() ? '\n' : ',';
  }
  output.write(header);

  const Index block_rows = 1 + 8192 / std::ssize(columns);
  std::vector<std::string> blocks(16);
  const Index batch_rows = block_rows * std::ssize(blocks);
  for (Index first = 0; first < row_count; first += batch_rows) {
    parallel_blocks(std::min(batch_rows, row_count - first), block_rows, [&](Index begin, Index size) {
      // Moved out while it grows: neighbouring strings share a cache line.
      std::string block = std::move(blocks[begin / block_rows]);
      for (Index row = first + begin; row < first + begin + size; ++row) append_row(columns, row, block);
      blocks[begin / block_rows] = std::move(block);
    });
    for (std::string& block : blocks) {
      output.write(block);
      block.clear();
    }
  }
  output.close();
}

}  // namespace sourcefit
