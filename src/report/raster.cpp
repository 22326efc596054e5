#include "raster.h"

#include <Eigen/LU>
#include <algorithm>
#include <span>

#include "sourcefit/base/parallel.h"

namespace sourcefit {
namespace {

/// Along the longest side, by dimension.
constexpr std::array<double, 3> longest_side{1500, 320, 200};

/// Where the sensors and the sources fill only a speck of a line or a plane, the picture is of what surrounds
/// them.
void close_in(Raster& raster, const Recovery& recovery) {
  constexpr double speck = 0.1;  // of the domain's length
  Vector lower = recovery.measurements->positions.rowwise().minCoeff();
  Vector upper = recovery.measurements->positions.rowwise().maxCoeff();
  for (const Source& source : recovery.sources) {
    lower = lower.cwiseMin(source.position);
    upper = upper.cwiseMax(source.position);
  }
  const double width = (upper - lower).maxCoeff();
  if (lower.size() == 3 || width == 0 || width > speck * (raster.upper - raster.lower).maxCoeff()) return;
  const Eigen::ArrayXd middle = (lower + upper) / 2;
  raster.lower = raster.lower.array().max(middle - width);
  raster.upper = raster.upper.array().min(middle + width);
}

Raster blank_raster(const Recovery& recovery, double most_pixels, const Ranks& ranks) {
  const Mesh& mesh = *recovery.mesh;
  Matrix corners = Matrix::Zero(mesh.nodes.rows(), Index{2} * ranks.count);
  corners.col(Index{2} * ranks.rank) = mesh.nodes.rowwise().minCoeff();
  corners.col(Index{2} * ranks.rank + 1) = mesh.nodes.rowwise().maxCoeff();
  ranks.sum({corners.data(), static_cast<std::size_t>(corners.size())});
  Raster raster{corners.rowwise().minCoeff(), corners.rowwise().maxCoeff()};
  close_in(raster, recovery);
  const Eigen::ArrayXd shape = (raster.upper - raster.lower) / (raster.upper - raster.lower).maxCoeff();
  // A thin side keeps enough pixels to show what changes across it.
  const auto size_for = [&](double side) { return (side * shape).max(side / 8).ceil(); };
  double side = longest_side[shape.size() - 1];
  while (size_for(side).prod() > most_pixels) side *= 0.98;
  raster.size.head(shape.size()) = size_for(side).cast<int>();
  return raster;
}

/// In these coordinates the centres of pixels are whole numbers.
Eigen::Matrix3Xd in_pixels(const Raster& raster, const Points& points) {
  Eigen::Matrix3Xd places = Eigen::Matrix3Xd::Zero(3, points.cols());
  for (Index axis = 0; axis < points.rows(); ++axis) {
    const double extent = raster.upper[axis] - raster.lower[axis];
    if (extent > 0)
      places.row(axis) = (points.row(axis).array() - raster.lower[axis]) * (raster.size[axis] / extent) - 0.5;
  }
  return places;
}

Index index_of(const Raster& raster, const Eigen::Vector3d& place) {
  const Eigen::Array3i at = (place.array() + 0.5).max(0).min(raster.size.cast<double>() - 1).cast<int>();
  return at.x() + raster.size.x() * (at.y() + Index{raster.size.y()} * at.z());
}

/// A cell in pixel coordinates. A cell of a lower dimension has edges of zero.
struct Simplex {
  Eigen::Vector3d origin;
  Eigen::Matrix3d edges = Eigen::Matrix3d::Zero();
  int dimension = 0;
};

/// Calls visit(pixel, coordinates along the edges) for each pixel centre in a cell that fills its space.
template <typename Visit>
void visit_centres(const Raster& raster, const Simplex& cell, Visit visit) {
  const Eigen::Array3d low = cell.origin + cell.edges.rowwise().minCoeff().cwiseMin(0);
  const Eigen::Array3d high = cell.origin + cell.edges.rowwise().maxCoeff().cwiseMax(0);
  const Eigen::Array3i first = low.ceil().cast<int>().max(0);
  const Eigen::Array3i last = high.floor().cast<int>().min(raster.size - 1);
  if ((first > last).any()) return;
  Eigen::Matrix3d basis = Eigen::Matrix3d::Identity();
  basis.leftCols(cell.dimension) = cell.edges.leftCols(cell.dimension);
  const Eigen::Matrix3d inverse = basis.inverse();
  for (int z = first.z(); z <= last.z(); ++z) {
    for (int y = first.y(); y <= last.y(); ++y) {
      for (int x = first.x(); x <= last.x(); ++x) {
        const Eigen::Vector3d centre(x, y, z);
        const Eigen::Vector3d along = inverse * (centre - cell.origin);
        if (std::min(along.minCoeff(), 1 - along.sum()) > -1e-9) visit(index_of(raster, centre), along);
      }
    }
  }
}

/// The same for points about a pixel apart all over a cell, so that a wall thinner than a pixel still shows.
template <typename Visit>
void visit_lattice(const Raster& raster, const Simplex& cell, Visit visit) {
  const int steps = static_cast<int>(cell.edges.cwiseAbs().maxCoeff());
  const Eigen::Array3d is_edge = (Eigen::Array3d(0, 1, 2) < cell.dimension).cast<double>();
  for (int k = 0; k <= (cell.dimension > 2 ? steps : 0); ++k) {
    for (int j = 0; j <= (cell.dimension > 1 ? steps - k : 0); ++j) {
      for (int i = 0; i <= steps - k - j; ++i) {
        const Eigen::Vector3d along =
            (Eigen::Array3d(i, j, k) + is_edge / (cell.dimension + 1)) / (steps + 1);
        visit(index_of(raster, cell.origin + cell.edges * along), along);
      }
    }
  }
}

}  // namespace

Raster rasterise(const Recovery& recovery, double most_pixels, const Ranks& ranks) {
  const Mesh& mesh = *recovery.mesh;
  Raster raster = blank_raster(recovery, most_pixels, ranks);
  std::vector<const NodalField*> drawn;
  for (const NodalField& field : recovery.fields) {
    for (const char* name : {"source", "source_std", "source_true", "u", "blindness"})
      if (field.name == name) drawn.push_back(&field);
  }
  // A column a pixel: the fields' weighted sums, then the weight.
  Matrix sums = Matrix::Zero(std::ssize(drawn) + 1, raster.size.prod());
  const Eigen::Matrix3Xd nodes = in_pixels(raster, mesh.nodes);
  for (const auto corners : mesh.cells.colwise()) {
    Simplex cell{.origin = nodes.col(corners[0]), .dimension = static_cast<int>(corners.size()) - 1};
    for (int k = 0; k < cell.dimension; ++k) cell.edges.col(k) = nodes.col(corners[k + 1]) - cell.origin;
    const auto add = [&](double weight) {
      return [&, weight](Index pixel, const Eigen::Vector3d& along) {
        for (Index row = 0; const NodalField* field : drawn) {
          double value = (1 - along.sum()) * field->values(corners[0]);
          for (int k = 0; k < cell.dimension; ++k) value += along[k] * field->values(corners[k + 1]);
          sums(row++, pixel) += weight * value;
        }
        sums(sums.rows() - 1, pixel) += weight;
      };
    };
    if (cell.dimension == mesh.nodes.rows()) visit_centres(raster, cell, add(1));
    if (cell.dimension < mesh.nodes.rows() || cell.dimension == 3) visit_lattice(raster, cell, add(1e-9));
  }
  ranks.sum({sums.data(), static_cast<std::size_t>(sums.size())});
  for (Index row = 0; const NodalField* field : drawn)
    raster.fields[field->name] = sums.row(row++).cwiseQuotient(sums.bottomRows(1));  // 0/0 marks the outside
  return raster;
}

std::vector<Index> pixels_at(const Raster& raster, const Points& points, const std::vector<Index>& chosen) {
  std::vector<Index> pixels(chosen.size());
  parallel_blocks(std::ssize(chosen), 4096, [&](Index begin, Index size) {
    const Eigen::Matrix3Xd places =
        in_pixels(raster, points(Eigen::all, std::span(chosen).subspan(begin, size)));
    for (Index k = 0; k < size; ++k) pixels[begin + k] = index_of(raster, places.col(k));
  });
  return pixels;
}

Vector distances_to(const Raster& raster, const std::vector<Index>& targets) {
  Eigen::ArrayXf squares = Eigen::ArrayXf::Constant(raster.size.prod(), 1e30F);
  for (const Index pixel : targets) squares[pixel] = 0;
  // A squared distance is a sum over the axes, so its minimum is taken along one axis after another.
  const double unit = (raster.upper - raster.lower).maxCoeff();
  for (Index axis = 0, stride = 1; axis < raster.lower.size(); stride *= raster.size[axis++]) {
    const Index count = raster.size[axis];
    const auto step =
        static_cast<float>((raster.upper[axis] - raster.lower[axis]) / unit / raster.size[axis]);
    const Eigen::ArrayXf parabola =
        (step * Eigen::ArrayXf::LinSpaced(2 * count - 1, 1.F - count, count - 1.F)).square();
    for (Index line = 0; line < squares.size() / count; ++line) {
      auto pixels = squares(Eigen::seqN(line % stride + line / stride * stride * count, count, stride));
      const Eigen::ArrayXf before = pixels;
      for (Index k = 0; k < count; ++k)
        pixels[k] = (before + parabola.segment(count - 1 - k, count)).minCoeff();
    }
  }
  return unit * squares.sqrt().cast<double>();
}

}  // namespace sourcefit
