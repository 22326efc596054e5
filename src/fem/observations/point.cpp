#include "sourcefit/fem/observation_operator.h"

namespace sourcefit {

ObservationOperator make_point_operator(Locations sensors) { return {std::move(sensors), Vector::Ones(1)}; }

}  // namespace sourcefit
