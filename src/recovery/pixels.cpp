#include "pixels.h"

#include "sourcefit/base/error.h"
#include "sourcefit/base/text.h"
#include "sourcefit/model/image.h"

namespace sourcefit {

SensorPlacement place_pixels(const Mesh& mesh, const Data& measurements, Located located) {
  const Image& image = measurements.image.value();
  Locations& locations = located.locations;
  for (const int pixel : located.snapped) locations.cells[pixel] = -1;
  // The blur mixes the exterior into the pixels within this radius.
  const Eigen::Array2i radius = (2.5 * image.blur / pitch_of(image)).floor().cast<int>() + 1;
  const auto is_outside =
      (Eigen::ArrayXXi::Map(locations.cells.data(), image.columns, image.rows) < 0).eval();
  const auto dilate = [](const auto& marks, int by) {
    auto dilated = marks.eval();
    for (Index step = 1; step <= std::min<Index>(by, marks.rows() - 1); ++step) {
      const Index rest = marks.rows() - step;
      dilated.topRows(rest) = dilated.topRows(rest) || marks.bottomRows(rest);
      dilated.bottomRows(rest) = dilated.bottomRows(rest) || marks.topRows(rest);
    }
    return dilated;
  };
  const auto is_mixed = dilate(dilate(is_outside, radius[0]).transpose(), radius[1]).eval();

  SensorPlacement placement{{}, {}, std::vector(locations.count(), SensorStatus::outside)};
  for (int pixel = 0; pixel < locations.count(); ++pixel) {
    if (is_mixed(pixel / image.columns, pixel % image.columns)) continue;
    placement.status[pixel] = SensorStatus::used;
    placement.rows.push_back(pixel);
    placement.locations.cells.push_back(locations.cells[pixel]);
  }
  if (50 * std::ssize(placement.rows) < locations.count()) {
    throw InputError(
        "{}: only {} of the {} pixels lie in the mesh, which spans {} to {}. Give measurements.image in the "
        "mesh's coordinates and unit.",
        measurements.file, placement.rows.size(), locations.count(),
        point_text(mesh.nodes.rowwise().minCoeff()), point_text(mesh.nodes.rowwise().maxCoeff()));
  }
  placement.locations.weights = locations.weights(Eigen::all, placement.rows);
  return placement;
}

}  // namespace sourcefit
