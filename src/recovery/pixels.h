#pragma once

#include "sourcefit/recovery/sensors.h"

namespace sourcefit {

/// The pixels that lie in the mesh with their blur, given the locations of their centres. Throws InputError
/// when under 2% do.
SensorPlacement place_pixels(const Mesh& mesh, const Data& measurements, Located located);

}  // namespace sourcefit
