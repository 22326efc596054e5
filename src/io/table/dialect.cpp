#include "dialect.h"

#include <map>
#include <set>

#include "sourcefit/base/error.h"
#include "sourcefit/io/table/table.h"

namespace sourcefit {
namespace {

using Kind = Cell::Kind;

Kind classify_cell(std::string_view cell, std::string_view time_format) {
  const Kind kind = read_cell(cell, '.').kind;
  return kind == Kind::text && is_time_stamp(cell, time_format) ? Kind::number : kind;
}

/// Records without a digit, such as the masked top of an image, do not count towards the sample's size.
TextSample take_sample(std::string_view text, const Dialect& dialect, const std::string& file,
                       std::string_view time_format) {
  constexpr Index min_rows = 8, max_rows = 200, max_cells = 20'000, max_records = 5000;
  TextSample sample{dialect, {}, {}};
  std::map<std::size_t, Index> numbers_by_width;
  Index row_count = 0, cell_count = 0;
  for (int line = 1; !text.empty() && row_count < max_rows && std::ssize(sample.records) < max_records &&
                     (cell_count < max_cells || row_count < min_rows);) {
    Record record{text, line, {}, {}};
    std::string_view content = take_record(text, dialect, line);
    if (content.size() > 100 * column_limit) {
      throw InputError("{}:{}: the line is too long for a table of at most {} columns.", file, record.line,
                       column_limit);
    }
    const bool comment = is_comment(content);
    if (comment) content.remove_prefix(std::min(content.size(), content.find_first_not_of("#%/ ")));
    split_record(content, dialect.separator, record.cells);
    if (comment && dialect.separator == ' ') record.cells = join_words(record.cells);
    if (std::ranges::all_of(record.cells, &std::string_view::empty)) continue;
    for (const std::string_view cell : record.cells) record.kinds.push_back(classify_cell(cell, time_format));
    if (!comment && content.find_first_of("0123456789") != std::string_view::npos) {
      numbers_by_width[record.cells.size()] += record.count(Kind::number);
      cell_count += std::ssize(record.cells);
      ++row_count;
    }
    (comment ? sample.comments : sample.records).push_back(std::move(record));
  }
  for (const auto& [width, count] : numbers_by_width) {
    if (count > 0 && count >= sample.number_count)
      std::tie(sample.width, sample.number_count) = std::pair{width, count};
  }
  return sample;
}

Index count_data_rows(const TextSample& sample) {
  return std::ranges::count_if(sample.records,
                               [&](const Record& record) { return sample.is_data_row(record); });
}

/// Whether a cell is several numbers between spaces, as "5 1234" is where a comma splits "0,5 1234,5".
bool is_number_sequence(std::string_view cell) {
  std::vector<std::string_view> words;
  split_record(cell, ' ', words);
  return words.size() > 1 && std::ranges::all_of(words, [](std::string_view word) {
           return read_cell(word, '.').kind != Kind::text;
         });
}

/// Spaces also stand inside names and time stamps, so they separate only where no other character does.
bool is_space_separated(const TextSample& by_spaces, const TextSample& by_other) {
  if (by_spaces.number_count <= by_other.number_count) return false;
  const Index unsplit_rows = std::ranges::count_if(by_other.records, [&](const Record& record) {
    return by_other.is_data_row(record) && std::ranges::any_of(record.cells, is_number_sequence);
  });
  return 2 * (count_data_rows(by_other) - unsplit_rows) <= count_data_rows(by_spaces);
}

/// The mark that the data rows show. Failing that, commas between semicolons are decimal marks: the locales
/// that separate by semicolons do so for that reason.
char detect_decimal_mark(const TextSample& sample) {
  std::set<char> marks;
  bool has_comma = false;
  for (const Record& record : sample.records) {
    for (std::size_t column = 0; sample.is_data_row(record) && column < sample.width; ++column) {
      if (record.kinds[column] != Kind::number) continue;
      marks.insert(evident_decimal_mark(record.cells[column]));
      has_comma = has_comma || read_cell(record.cells[column], 0).kind == Kind::ambiguous;
    }
  }
  marks.erase(0);
  if (marks.empty() && has_comma && sample.dialect.separator == ';') return ',';
  return marks.size() == 1 ? *marks.begin() : 0;
}

}  // namespace

std::vector<std::string_view> Record::select_cells(const std::vector<std::size_t>& columns, Kind kind) const {
  std::vector<std::string_view> found;
  for (const std::size_t column : columns) {
    if (column < cells.size() && kinds[column] == kind) found.push_back(cells[column]);
  }
  return found;
}

std::vector<std::string_view> join_words(const std::vector<std::string_view>& words) {
  std::vector<std::string_view> names;
  for (const std::string_view word : words) {
    const std::string_view name = names.empty() ? "" : names.back();
    const bool has_case = name.find(" @") != std::string_view::npos;
    const bool is_open = std::ranges::count(name, '(') > std::ranges::count(name, ')') ||
                         (has_case && name.find_last_of("@,:") == name.size() - 1);
    if (!name.empty() && (word.find_first_of("([@") == 0 || is_open)) {
      names.back() = {name.data(), word.end()};
    } else {
      names.push_back(word);
    }
  }
  return names;
}

TextSample detect_dialect(std::string_view text, const std::string& file, std::string_view time_format) {
  const std::string_view top = text.substr(0, 1 << 16);
  const char line_end = std::ranges::count(top, '\r') > 2 * std::ranges::count(top, '\n') + 1 ? '\r' : '\n';
  TextSample best;
  for (const char separator : {'\t', ';', ',', '|'}) {
    // Tabs are tried even where there are none, for a single column whose cells hold spaces.
    if (separator != '\t' && top.find(separator) == std::string_view::npos) continue;
    TextSample sample = take_sample(text, {line_end, separator}, file, time_format);
    if (sample.number_count > best.number_count) best = std::move(sample);
  }
  if (TextSample by_spaces = take_sample(text, {line_end, ' '}, file, time_format);
      is_space_separated(by_spaces, best))
    best = std::move(by_spaces);
  best.dialect.decimal_mark = detect_decimal_mark(best);
  return best;
}

}  // namespace sourcefit
