#pragma once

#include <optional>
#include <vector>

#include "sourcefit/base/dense.h"
#include "sourcefit/mesh/mesh.h"
#include "sourcefit/model/image.h"

namespace sourcefit {

/// Observations that lie on a regular grid, which may have holes.
struct PixelGrid {
  Image image;                     ///< the bounding box of the observations
  std::vector<int> pixel_indices;  ///< of each observation
  bool are_means = false;          ///< over their pixels, and not values at points

  Index size() const { return image.columns * image.rows; }
  /// An observation's column for axis 0, and its row for axis 1.
  Index get_line(Index observation, int axis) const {
    return axis == 0 ? pixel_indices[observation] % image.columns
                     : pixel_indices[observation] / image.columns;
  }
  /// Whether the pixels together are the mesh's bounding box.
  bool covers(const Mesh& mesh) const;
  /// The observations in the eight pixels around each, and −1 where there is none.
  IndexMatrix find_neighbours() const;
};

/// A cheap necessary condition for a large grid of observations.
bool may_be_large_image(const Data& data);

/// The grid of `rows` of `data`: that of its image, or else one that the positions fill. The rows of a table
/// are pixel means if their pixels tile the mesh.
std::optional<PixelGrid> find_pixel_grid(const Data& data, const std::vector<int>& rows, const Mesh& mesh);

/// The exact fraction of each pixel that some triangles cover.
Vector compute_covered_fractions(const Image& image, const Mesh& mesh, const std::vector<int>& cells);

}  // namespace sourcefit
