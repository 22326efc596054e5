#include "images.h"

#include <fnmatch.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "frame_numbers.h"
#include "frames.h"
#include "sourcefit/io/table/matrix_file.h"
#include "sourcefit/model/image.h"

namespace sourcefit {
namespace {

/// The files that fit the last part of a path, with frame9 before frame10.
std::vector<std::filesystem::path> files_like(const std::filesystem::path& pattern) {
  std::vector<std::filesystem::path> files;
  std::error_code unreadable;
  for (const auto& entry :
       std::filesystem::directory_iterator(std::filesystem::absolute(pattern).parent_path(), unreadable)) {
    const std::filesystem::path name = entry.path().filename();
    if (fnmatch(pattern.filename().c_str(), name.c_str(), FNM_PERIOD) == 0)
      files.push_back(pattern.parent_path() / name);
  }
  std::ranges::sort(
      files, [](const auto& one, const auto& other) { return strverscmp(one.c_str(), other.c_str()) < 0; });
  return files;
}

/// The pixels from the lowest row up, without the codes that cameras write for "no reading".
Table pixels_of(const MatrixFrame& matrix, const std::string& file, std::vector<std::string>& notes) {
  Table table{file, false, {Column()}, {}, {}};
  Column& column = table.columns.front();
  column.name = "the image";
  column.values = matrix.values.rowwise().reverse().reshaped();
  column.number_count = column.values.size();
  for (auto line = matrix.lines.rbegin(); line != matrix.lines.rend(); ++line)
    table.lines.insert(table.lines.end(), matrix.values.rows(), *line);
  remove_placeholders(table, {0}, notes);
  return table;
}

/// The transient's solver marches once for each place, so it takes a large image in square blocks of pixels.
/// Those at the right and the top that fill no block are left out.
Image in_blocks(Image image) {
  constexpr Index most_places = 200;
  const Eigen::Array2d pitch = pitch_of(image);
  Index& side = image.binning;
  while ((image.columns / side) * (image.rows / side) > most_places &&
         side < std::min(image.columns, image.rows))
    ++side;
  image.columns /= side;
  image.rows /= side;
  image.upper =
      image.lower.array() + pitch * Eigen::Array2d(double(side * image.columns), double(side * image.rows));
  return image;
}

/// Of pixels that stand in so many columns. The mean of a block that lacks many would not be that of its
/// area.
Vector block_means(const Vector& pixels, Index columns, const Image& blocks) {
  constexpr double least_share = 0.9;
  const Index side = blocks.binning;
  const auto all = Eigen::ArrayXXd::Map(pixels.data(), columns, pixels.size() / columns);
  return Vector::NullaryExpr(blocks.columns * blocks.rows, [&](Index index) {
    const auto block = all.block(index % blocks.columns * side, index / blocks.columns * side, side, side);
    // A masked pixel takes the opposite one with it, so that the slope of u cancels.
    const auto pairs = (block + block.reverse()) / 2;
    const auto count = static_cast<double>(pairs.isFinite().count());
    return count < least_share * double(pairs.size()) ? std::nan("")
                                                      : pairs.isFinite().select(pairs, 0).sum() / count;
  });
}

void check_settings(const Problem& problem, std::optional<int> dimension) {
  const MeasurementSettings& settings = problem.measurements;
  if (dimension.value_or(2) != 2 || settings.image->rows() != 2) {
    throw InputError(
        "{}: measurements.image takes the ranges of x and y, and needs a 2D domain. For a thin part, put its "
        "thickness into the coefficients; for a solid, give the pixels as a table of x, y, z and readings.",
        problem.name);
  }
  if (!settings.coordinates.empty() || !settings.values.empty() || settings.sigma_column || settings.time ||
      settings.position_std > 0 || settings.given_table) {
    throw InputError(
        "{}: an image is a file with no columns to name, and its pixels' places are known. Remove "
        "measurements.image, or else coordinates, value, time, position_std and any column of sigma.",
        problem.name);
  }
}

}  // namespace

void set_measurement_files(const Value& value, Problem& problem) {
  std::vector<std::filesystem::path> files;
  for (const Value& each : value.list()) {
    const std::filesystem::path path = each.path(problem);
    const bool is_pattern =
        path.filename().string().find('*') != std::string::npos && !std::filesystem::exists(path);
    const std::vector<std::filesystem::path> found = is_pattern ? files_like(path) : std::vector{path};
    if (found.empty()) throw InputError("{}: no file is named like {}.", value.origin, path.string());
    files.insert(files.end(), found.begin(), found.end());
    problem.measurements.is_file_pattern = is_pattern && value.list().size() == 1;
    if (is_pattern) problem.files.pop_back();
    if (is_pattern) problem.files.insert(problem.files.end(), found.begin(), found.end());
  }
  if (files.empty()) throw value.misfit();
  problem.measurements.file = files.front();
  problem.measurements.further_files.assign(files.begin() + 1, files.end());
}

Data load_images(const Problem& problem, std::optional<int> dimension, std::vector<std::string>& notes) {
  check_settings(problem, dimension);
  const MeasurementSettings& settings = problem.measurements;
  std::vector<std::filesystem::path> files{*settings.file};
  files.insert(files.end(), settings.further_files.begin(), settings.further_files.end());

  Data data;
  data.file = files.front().string();
  Image camera;
  const Vector extent = settings.image->col(1) - settings.image->col(0);
  std::vector<Vector> frames;
  for (const std::filesystem::path& file : files) {
    const MatrixFile matrix = read_matrix(file, extent[1] / extent[0]);
    const Matrix& first = matrix.frames.front().values;
    if (first.size() * std::ssize(matrix.frames) * std::ssize(files) > table_cell_limit) {
      throw InputError("{}: {} images of this size have more than {} pixels in all. Give fewer at a time.",
                       data.file, files.size(), table_cell_limit);
    }
    if (frames.empty()) {
      camera = {first.rows(), first.cols(), settings.image->col(0), settings.image->col(1), settings.blur};
      data.image = problem.capacity ? in_blocks(camera) : camera;
      notes.insert(notes.end(), matrix.notes.begin(), matrix.notes.end());
      for (Index row = 0; row < data.image->rows; ++row)
        data.lines.insert(data.lines.end(), data.image->columns,
                          matrix.frames.front().lines.rbegin()[row * data.image->binning]);
    } else if (first.rows() != camera.columns || first.cols() != camera.rows) {
      throw InputError("{}: the image has {} × {} pixels, and {} has {} × {}. Give images of one size.",
                       file.string(), first.rows(), first.cols(), data.file, camera.columns, camera.rows);
    }
    for (int number = 1; const MatrixFrame& frame : matrix.frames) {
      const std::string label = frame.label.empty() ? fmt::format("frame {}", number++) : frame.label;
      data.frame_names.push_back(file.stem().string() + (matrix.frames.size() > 1 ? " " + label : ""));
      frames.push_back(block_means(pixels_of(frame, file.string(), notes).columns.front().values,
                                   camera.columns, *data.image));
    }
  }
  data.values.resize(frames.front().size(), std::ssize(frames));
  for (Index index = 0; Vector & frame : frames) data.values.col(index++) = std::exchange(frame, {});
  const Image& image = *data.image;
  data.positions = pixel_centres(image);
  if (settings.sigma) data.sigma.setConstant(data.positions.cols(), *settings.sigma / double(image.binning));
  if (image.binning > 1) {
    notes.push_back(
        fmt::format("{0}: a transient is fitted to the means of blocks of {1} × {1} pixels, which hold {2} × "
                    "{3} of the {4} × {5}.",
                    data.file, image.binning, image.columns * image.binning, image.rows * image.binning,
                    camera.columns, camera.rows));
  }
  if (settings.interval) {
    const bool is_numbered = settings.is_file_pattern || files.size() == 1;
    data.times = *settings.interval *
                 (is_numbered ? find_frame_positions(data.frame_names, data.file, notes)
                              : Vector::LinSpaced(data.values.cols(), 0, double(data.values.cols() - 1)));
    for (Index frame = 0; std::string & name : data.frame_names)
      name += fmt::format(", t = {:g}", data.times[frame++]);
  }
  if (const Eigen::Array2d pitch = pitch_of(camera); pitch.maxCoeff() > 1.02 * pitch.minCoeff()) {
    notes.push_back(fmt::format(
        "{}: its {} × {} pixels measure {:.3g} × {:.3g}. If they should be square, check measurements.image.",
        data.file, camera.columns, camera.rows, pitch[0], pitch[1]));
  }
  if (image.blur > (image.upper - image.lower).minCoeff() / 10) {
    throw InputError(
        "{}: measurements.blur is {:g}, over a tenth of the image. Give it in the unit of the mesh, and not "
        "in pixels.",
        problem.name, image.blur);
  }
  drop_dead_frames(data, notes);
  return data;
}

void refuse_bare_matrix(const std::filesystem::path& file) {
  constexpr Index fewest_lines = 8;
  MatrixFile matrix;
  try {
    matrix = read_matrix(file);
  } catch (const InputError&) {
    return;
  }
  const Matrix& values = matrix.frames.front().values;
  if (matrix.has_names || std::min(values.rows(), values.cols()) < fewest_lines) return;
  throw InputError(
      "{}: this is a matrix of {} × {} numbers with no names of columns. If it is an image, state the box "
      "that it shows, "
      "as in measurements.image = [[0, 0.016], [0, 0.012]]. If it is a table, head its columns.",
      file.string(), values.rows(), values.cols());
}

}  // namespace sourcefit
