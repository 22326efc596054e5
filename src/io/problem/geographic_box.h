#pragma once

#include "sourcefit/mesh/boxes.h"

namespace sourcefit {

/// The size in metres of a degree of longitude, of one of latitude, and of a unit of height, in a box of
/// these: dimension × 2, the lower and upper corner.
Vector metres_per_unit(const Matrix& box);

/// The mesh of such a box in metres from a map's centre, with the inner boxes as regions. It closes around a
/// pole and across 360 degrees of longitude.
Mesh geographic_box_mesh(const Matrix& box, double cell_size, const std::vector<NamedBox>& inner,
                         const Eigen::Vector2d& centre, const std::string& file);

}  // namespace sourcefit
