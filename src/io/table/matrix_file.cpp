#include "sourcefit/io/table/matrix_file.h"

#include <cmath>
#include <span>

#include "dialect.h"
#include "sourcefit/base/error.h"
#include "sourcefit/base/order_statistics.h"
#include "sourcefit/base/parallel.h"
#include "sourcefit/base/text.h"
#include "table_text.h"

namespace sourcefit {
namespace {

constexpr Index min_side = 3;

struct Line {
  std::string_view text;
  int number = 0;
  Vector values = {};
  Index number_count = 0;
  Index empty_count = 0;
  Index word_count = 0;  ///< cells of text after the first
  std::string_view label = {};
  std::string_view first_word = {};

  void parse(const Dialect& dialect) {
    std::vector<std::string_view> cells;
    split_record(text, dialect.separator, cells);
    values.setConstant(std::ssize(cells), std::nan(""));
    for (Index index = 0; index < values.size(); ++index) {
      const Cell cell = read_cell(cells[index], dialect.decimal_mark);
      empty_count += cells[index].empty() ? 1 : 0;
      if (cell.kind == Cell::Kind::number) {
        values[index] = cell.value;
        ++number_count;
      } else if (cell.kind == Cell::Kind::text && index == 0) {
        label = cells[index];
      } else if (cell.kind == Cell::Kind::text && word_count++ == 0) {
        first_word = cells[index];
      }
    }
  }

  bool has_label() const { return !label.empty(); }
  bool is_blank() const { return empty_count == values.size() || is_comment(text); }
  bool is_full() const { return 2 * number_count > values.size(); }
  bool is_row(Index width) const {
    return values.size() == width && !is_blank() && (is_full() || (word_count == 0 && !has_label()));
  }
  /// A line of bare separators may be a row of masked pixels.
  bool may_be_masked_row(Index width) const { return empty_count == width && values.size() == width; }
  bool is_title(Index width) const {
    return !is_blank() && !is_row(width) && (has_label() || word_count > number_count || values.size() == 1);
  }
};

using Lines = std::span<const Line>;

/// Cameras write no thousands marks, but a spreadsheet that quotes its numbers may.
Dialect resolve_decimal_mark(const TextSample& sample, const std::string& file) {
  Dialect dialect = sample.dialect;
  for (const Record& record : sample.records) {
    for (const std::string_view cell : record.cells) {
      if (dialect.decimal_mark != 0 || !sample.is_data_row(record) ||
          read_cell(cell, 0).kind != Cell::Kind::ambiguous)
        continue;
      if (dialect.separator == ',') {
        throw InputError(
            "{}:{}: {} may have a decimal comma or a thousands mark. Save the image with decimal points and "
            "no thousands marks.",
            file, record.line, quote(cell));
      }
      dialect.decimal_mark = ',';
    }
  }
  if (dialect.decimal_mark == 0) dialect.decimal_mark = '.';
  return dialect;
}

/// Whether the values count 0, 1, 2, ... or 1, 2, 3, ...
bool counts_up(const Vector& values) {
  const Index steps = values.size() - 1;
  return steps > 1 && (values[0] == 0 || values[0] == 1) &&
         ((values.tail(steps) - values.head(steps)).array() == 1).all();
}

class MatrixReader {
 public:
  MatrixReader(std::string file, Index width, std::optional<double> aspect_ratio)
      : file_(std::move(file)), width_(width), aspect_ratio_(aspect_ratio) {}

  MatrixFile read(Lines lines) && {
    const Lines body = trim_to_rows(lines);
    if (width_ < min_side || std::ssize(body) < min_side) {
      throw InputError(
          "{}: found no matrix of at least 3 × 3 numbers. An image has a line for each row of pixels, with "
          "commas, semicolons, tabs or spaces between them.",
          file_);
    }
    check_lines(lines, body);
    matrix_.has_names = body.begin() != lines.begin() && 2 * body.begin()[-1].word_count > width_;
    std::vector<Lines> blocks = split_at_titles(lines, body);
    if (blocks.size() == 1) blocks = split_at_blank_lines(lines, body);
    for (const Lines block : blocks) add_frame(block);
    if (matrix_.frames.size() == 1) split_at_seams();
    if (matrix_.frames.size() > 1)
      matrix_.notes.push_back(
          fmt::format("{}: holds {} frames, one below the other.", file_, matrix_.frames.size()));
    return std::move(matrix_);
  }

 private:
  /// From the first row of pixels to the last. Empty rows at the rim are masked pixels if the mask goes on in
  /// the next row, and otherwise spacing.
  Lines trim_to_rows(Lines lines, bool keeps_masked_rim = true) const {
    const auto is_row = [&](const Line& line) { return line.is_row(width_); };
    auto first = std::ranges::find_if(lines, is_row);
    auto end = std::find_if(lines.rbegin(), lines.rend(), is_row).base();
    if (first >= end) return {};
    const bool is_top_masked = keeps_masked_rim && !first->is_full(),
               is_bottom_masked = keeps_masked_rim && !end[-1].is_full();
    while (is_top_masked && first != lines.begin() && first[-1].may_be_masked_row(width_)) --first;
    while (is_bottom_masked && end != lines.end() && end->may_be_masked_row(width_)) ++end;
    return {first, end};
  }

  void check_lines(Lines lines, Lines body) {
    std::vector<int> title_lines;
    for (const Line& line : lines) {
      if (line.is_blank()) continue;
      const bool is_inside = line.number >= body.front().number && line.number <= body.back().number;
      // A row of numbers that was cut short is no title or footer.
      if (is_inside ? line.values.size() != width_ && !line.is_title(width_)
                    : line.number_count > 8 && line.word_count == 0) {
        throw InputError(
            "{}:{}: the line has {} cells, and the image {} columns. Give every row the same number.", file_,
            line.number, line.values.size(), width_);
      }
      if (!is_inside || line.is_title(width_)) {
        title_lines.push_back(line.number);
      } else if (line.word_count > 0) {
        throw InputError(
            "{}:{}: {} is not a number. Write a plain number, or leave the cell empty to mask the pixel.",
            file_, line.number, quote(as_utf8(line.first_word)));
      }
    }
    if (!title_lines.empty())
      matrix_.notes.push_back(fmt::format("{}: took {} for titles.", file_, line_list(title_lines)));
  }

  /// Splits the lines before each one of the body that satisfies the predicate.
  template <typename Predicate>
  std::vector<Lines> split_before(Lines lines, Lines body, Predicate starts_block) const {
    std::vector<Lines> blocks;
    auto begin = lines.begin();
    for (auto line = body.begin() + 1; line != body.end(); ++line) {
      if (!starts_block(*line) || trim_to_rows({begin, line}).empty()) continue;
      blocks.emplace_back(begin, line);
      begin = line;
    }
    blocks.emplace_back(begin, lines.end());
    return blocks;
  }

  /// A title starts a frame. So does a label in a first column that is otherwise empty.
  std::vector<Lines> split_at_titles(Lines lines, Lines body) const {
    const bool labels_mark_frames =
        std::ranges::none_of(
            body, [&](const Line& line) { return line.is_row(width_) && !std::isnan(line.values[0]); }) &&
        2 * std::ranges::count_if(body, [&](const Line& line) {
          return line.is_row(width_) && line.has_label();
        }) < std::ssize(body);
    return split_before(lines, body, [&](const Line& line) {
      return line.is_title(width_) || (labels_mark_frames && line.has_label());
    });
  }

  /// How far from square the pixels are if the area shows so many columns and rows.
  double compute_distortion(Index columns, Index rows) const {
    return std::abs(
        std::log(static_cast<double>(rows) / (static_cast<double>(columns) * aspect_ratio_.value())));
  }

  /// Blank lines separate frames if the blocks have one height, and squarer pixels than the whole.
  std::vector<Lines> split_at_blank_lines(Lines lines, Lines body) const {
    std::vector<Lines> blocks = split_before(body, body, std::mem_fn(&Line::is_blank));
    for (Lines& block : blocks) block = trim_to_rows(block, false);
    const Index height = std::ssize(blocks.front());
    const bool are_frames =
        aspect_ratio_ && blocks.size() > 1 && height >= min_side &&
        std::ranges::count(blocks, blocks.front().size(), &Lines::size) == std::ssize(blocks) &&
        compute_distortion(width_, height) < compute_distortion(width_, height * std::ssize(blocks));
    return are_frames ? blocks : std::vector{lines};
  }

  void add_frame(Lines block) {
    std::vector<const Line*> rows;
    for (const Line& line : trim_to_rows(block))
      if (line.is_row(width_) || line.may_be_masked_row(width_)) rows.push_back(&line);
    MatrixFrame frame{Matrix(width_, std::ssize(rows)), {}, {}};
    for (const Line* row : rows) {
      frame.values.col(std::ssize(frame.lines)) = row->values;
      frame.lines.push_back(row->number);
    }
    for (const Line& line : block) {
      if (line.number <= rows.front()->number && lower_case(line.label).starts_with("frame"))
        frame.label = cell_text(line.label);
    }
    remove_margins(frame, rows);
    remove_spacing_rows(frame, rows);
    if (!matrix_.frames.empty() && (frame.values.cols() != matrix_.frames[0].values.cols() ||
                                    frame.values.rows() != matrix_.frames[0].values.rows())) {
      throw InputError(
          "{}:{}: a title or a label starts a frame of {} × {} pixels here, and the first has {} × {}. Give "
          "frames of one size, or remove the line.",
          file_, block.front().number, frame.values.rows(), frame.values.cols(),
          matrix_.frames[0].values.rows(), matrix_.frames[0].values.cols());
    }
    matrix_.frames.push_back(std::move(frame));
  }

  /// Takes off the labels and numbers of rows and columns, and the empty column that a last separator makes.
  void remove_margins(MatrixFrame& frame, std::vector<const Line*>& rows) {
    Matrix& values = frame.values;
    const auto is_empty = [&](Index column) { return values.row(column).array().isNaN().all(); };
    const auto is_full = [&](Index column) {
      return 2 * values.row(column).array().isNaN().count() < values.cols();
    };
    Index width = values.rows();
    const bool ends_blank = std::ranges::all_of(rows, [](const Line* row) { return row->empty_count > 0; });
    const bool is_square_with_it = aspect_ratio_ && compute_distortion(width, values.cols()) < 1e-4;
    if (ends_blank && is_empty(width - 1) && is_full(width - 2) && !is_square_with_it) --width;
    const Index top =
        counts_up(values.col(0).head(width)) || counts_up(values.col(0).segment(1, width - 1)) ? 1 : 0;
    const bool has_labels = is_empty(0) && std::ranges::any_of(rows, &Line::has_label);
    const Index left = has_labels || counts_up(values.row(0).tail(values.cols() - top)) ? 1 : 0;
    if (top > 0 && matrix_.frames.empty())
      matrix_.notes.push_back(
          fmt::format("{}: took line {} for the numbers of the columns.", file_, frame.lines[0]));
    if (left > 0 && matrix_.frames.empty())
      matrix_.notes.push_back(fmt::format("{}: took the first column for the names of the rows.", file_));
    rows.erase(rows.begin(), rows.begin() + top);
    if (const auto labelled = std::ranges::find_if(rows, &Line::has_label);
        left == 0 && labelled != rows.end())
      throw InputError("{}:{}: the first cell is not a number. Write a plain number, or leave it empty.",
                       file_, (*labelled)->number);
    values = values.block(left, top, width - left, values.cols() - top).eval();
    frame.lines.erase(frame.lines.begin(), frame.lines.begin() + top);
  }

  /// Lines of bare separators are spacing, and no masked rows, if the pixels are square only without them.
  void remove_spacing_rows(MatrixFrame& frame, const std::vector<const Line*>& rows) {
    std::vector<int> kept, kept_lines, spacing_lines;
    for (int index = 0; const Line* row : rows) {
      (row->is_blank() ? spacing_lines : kept_lines).push_back(row->number);
      if (!row->is_blank()) kept.push_back(index);
      ++index;
    }
    if (!aspect_ratio_ || spacing_lines.empty() ||
        std::lround(static_cast<double>(frame.values.rows()) * *aspect_ratio_) != std::ssize(kept))
      return;
    frame.values = frame.values(Eigen::all, kept).eval();
    frame.lines = std::move(kept_lines);
    if (matrix_.frames.empty())
      matrix_.notes.push_back(
          fmt::format("{}: took the empty {} for spacing.", file_, line_list(spacing_lines)));
  }

  /// Frames that were appended with nothing between them: the height is a multiple of the one that gives
  /// square pixels, and at each multiple the rows differ more than neighbours do.
  void split_at_seams() {
    const MatrixFrame& whole = matrix_.frames.front();
    const Index height = std::lround(static_cast<double>(whole.values.rows()) * aspect_ratio_.value_or(0));
    const Index row_count = whole.values.cols();
    if (height < min_side || row_count == height || row_count % height != 0) return;
    const Eigen::ArrayXXd steps =
        (whole.values.rightCols(row_count - 1) - whole.values.leftCols(row_count - 1)).array().abs();
    const Vector jumps = steps.isNaN().select(0, steps).colwise().sum();
    Vector ratios(row_count / height - 1);
    for (Index seam = 0; seam < ratios.size(); ++seam) {
      const Index row = (seam + 1) * height - 1;
      ratios[seam] = jumps[row] / (std::max(jumps[row - 1], jumps[row + 1]) + 1e-300);
    }
    if (median(ratios) < 2) return;
    std::vector<MatrixFrame> frames;
    for (Index first = 0; first < row_count; first += height)
      frames.push_back({whole.values.middleCols(first, height),
                        {whole.lines.begin() + first, whole.lines.begin() + first + height},
                        {}});
    matrix_.frames = std::move(frames);
  }

  std::string file_;
  Index width_;
  std::optional<double> aspect_ratio_;
  MatrixFile matrix_;
};

}  // namespace

MatrixFile read_matrix(const std::filesystem::path& path, std::optional<double> aspect_ratio) {
  const std::string file = path.string();
  std::vector<std::string> notes;
  const TableText input(path, notes);
  std::string_view text = input.get_text();
  const TextSample sample = detect_dialect(text, file);
  const Dialect dialect = resolve_decimal_mark(sample, file);
  const auto width = static_cast<Index>(sample.width);
  if (std::max<Index>(width, min_side) * std::ranges::count(text, dialect.line_end) > pixel_limit)
    throw InputError(
        "{}: a file may have at most {} pixels. Crop it, average its pixels, or give each frame a file.",
        file, pixel_limit);
  std::vector<Line> lines;
  for (int next = 1; !text.empty();) {
    const int number = next;
    lines.push_back({take_record(text, dialect, next), number});
  }
  parallel_for(std::ssize(lines), [&](Index line) { lines[line].parse(dialect); });
  MatrixFile matrix = MatrixReader(file, width, aspect_ratio).read(lines);
  matrix.notes.insert(matrix.notes.begin(), notes.begin(), notes.end());
  return matrix;
}

}  // namespace sourcefit
