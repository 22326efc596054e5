#include "offset_rule.h"

namespace sourcefit {

ObservationOperator make_misplaced_sensor_operator(const Mesh& mesh, const Boundary& boundary,
                                                   const Locations& sensors, double standard_deviation) {
  // Three points per axis give the exact mean and variance of a quadratic.
  return make_offset_mean_operator(
      mesh, boundary, sensors,
      std::vector(mesh.space_dimension(), make_gauss_hermite_rule(standard_deviation, 3)));
}

}  // namespace sourcefit
