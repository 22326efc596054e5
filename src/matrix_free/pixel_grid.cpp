#include "sourcefit/matrix_free/pixel_grid.h"

#include <algorithm>
#include <cmath>

#include "sourcefit/base/extent.h"
#include "sourcefit/base/order_statistics.h"

namespace sourcefit {
namespace {

/// The rounding error that is allowed in a position, in pixels.
constexpr double position_tolerance = 0.1;

/// The spacing of the grid lines that the coordinates lie on; 0 if they are all equal.
double estimate_pitch(Vector coordinates) {
  std::ranges::sort(coordinates);
  const Index count = coordinates.size();
  const double extent = coordinates[count - 1] - coordinates[0];
  std::vector<double> gaps;
  for (Index index = 1; index < count; ++index) {
    if (const double gap = coordinates[index] - coordinates[index - 1]; gap > 1e-5 * extent)
      gaps.push_back(gap);
  }
  if (gaps.empty()) return 0;
  const Vector all = Vector::Map(gaps.data(), std::ssize(gaps));
  return extent / (all / median(all)).array().round().sum();
}

}  // namespace

bool PixelGrid::covers(const Mesh& mesh) const {
  const Eigen::Array2d errors = (mesh.nodes.rowwise().minCoeff() - image.lower)
                                    .cwiseAbs()
                                    .cwiseMax((mesh.nodes.rowwise().maxCoeff() - image.upper).cwiseAbs());
  return (errors < position_tolerance * pitch_of(image)).all();
}

IndexMatrix PixelGrid::find_neighbours() const {
  const auto count = std::ssize(pixel_indices);
  IndexMatrix padded = IndexMatrix::Constant(image.columns + 2, image.rows + 2, -1);
  for (int observation = 0; observation < count; ++observation)
    padded(get_line(observation, 0) + 1, get_line(observation, 1) + 1) = observation;
  IndexMatrix neighbourhood(8, count);
  for (int observation = 0; observation < count; ++observation) {
    const Eigen::Matrix3i square = padded.block<3, 3>(get_line(observation, 0), get_line(observation, 1));
    neighbourhood.col(observation) << square.reshaped().head<4>(), square.reshaped().tail<4>();
  }
  return neighbourhood;
}

bool may_be_large_image(const Data& data) {
  constexpr Index min_pixel_count = 1000;
  const Index count = data.positions.cols();
  if (count < min_pixel_count || data.positions.rows() != 2) return false;
  // Along its shorter side, a grid has far fewer lines than this sample has observations.
  const double side = std::sqrt(double(count));
  const Points some = data.positions(Eigen::all, Eigen::seq(0, count - 1, Index(side / 10)));
  return data.image || (extent_of(some).array() <
                        3 * side * Eigen::Array2d(estimate_pitch(some.row(0)), estimate_pitch(some.row(1))))
                           .any();
}

std::optional<PixelGrid> find_pixel_grid(const Data& data, const std::vector<int>& rows, const Mesh& mesh) {
  constexpr double min_filled_fraction = 0.3;
  if (data.positions.rows() != 2 || mesh.dimension() != 2 || rows.empty()) return std::nullopt;
  const Points positions = data.positions(Eigen::all, rows);
  const Eigen::Array2d pitch =
      data.image ? pitch_of(*data.image)
                 : Eigen::Array2d(estimate_pitch(positions.row(0)), estimate_pitch(positions.row(1)));
  const Eigen::Array2d first = positions.rowwise().minCoeff();
  const Eigen::Array2d counts = (extent_of(positions).array() / pitch).round() + 1;
  if (!(counts > 2).all() || (!data.image && min_filled_fraction * counts.prod() > double(rows.size())))
    return std::nullopt;

  PixelGrid grid{{Index(counts[0]), Index(counts[1]), first - pitch / 2, first + (counts - 0.5) * pitch,
                  data.image ? data.image->blur : 0},
                 {}};
  std::vector<bool> is_taken(grid.size());
  for (const auto& position : positions.colwise()) {
    const Eigen::Array2d index = (position.array() - first) / pitch;
    const auto pixel = static_cast<int>(std::round(index[0]) + counts[0] * std::round(index[1]));
    if ((index - index.round()).abs().maxCoeff() > position_tolerance || is_taken[pixel]) return std::nullopt;
    is_taken[pixel] = true;
    grid.pixel_indices.push_back(pixel);
  }
  grid.are_means = data.image || grid.covers(mesh);
  if (grid.covers(mesh)) {
    grid.image.lower = mesh.nodes.rowwise().minCoeff();
    grid.image.upper = mesh.nodes.rowwise().maxCoeff();
  }
  return grid;
}

Vector compute_covered_fractions(const Image& image, const Mesh& mesh, const std::vector<int>& cells) {
  // By Green's theorem, each piece of an edge adds the signed area between it and the image's left side.
  Matrix fractions = Matrix::Zero(image.columns, image.rows);
  Matrix rises = fractions;
  const Eigen::Array2d last(double(image.columns - 1), double(image.rows - 1));
  const auto in_pixels = [&](int node) -> Eigen::Array2d {
    return (mesh.nodes.col(node) - image.lower).array() / pitch_of(image);
  };
  std::vector<double> cuts;
  for (const int cell : cells) {
    for (int corner = 0; corner < 3; ++corner) {
      const Eigen::Array2d from = in_pixels(mesh.cells(corner, cell));
      const Eigen::Array2d step = in_pixels(mesh.cells((corner + 1) % 3, cell)) - from;
      cuts = {0, 1};
      for (int axis = 0; axis < 2; ++axis) {
        const double low = from[axis] + std::min(step[axis], 0.0);
        for (auto line = Index(std::floor(low)) + 1; double(line) < low + std::abs(step[axis]); ++line)
          cuts.push_back((double(line) - from[axis]) / step[axis]);
      }
      std::ranges::sort(cuts);
      for (std::size_t cut = 1; cut < cuts.size(); ++cut) {
        const Eigen::Array2d middle = from + (cuts[cut - 1] + cuts[cut]) / 2 * step;
        const Eigen::Array2i pixel = middle.max(0).min(last).cast<int>();
        const double rise = (cuts[cut] - cuts[cut - 1]) * step[1];
        fractions(pixel[0], pixel[1]) += rise * (middle[0] - pixel[0]);
        rises(pixel[0], pixel[1]) += rise;
      }
    }
  }
  for (Index row = 0; row < image.rows; ++row) {
    double carried = 0;
    for (Index column = image.columns - 1; column > 0; --column)
      fractions(column - 1, row) += carried += rises(column, row);
  }
  return fractions.reshaped();
}

}  // namespace sourcefit
