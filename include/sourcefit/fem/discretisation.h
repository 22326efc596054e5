#pragma once

#include <memory>

#include "sourcefit/fem/stabilisation.h"
#include "sourcefit/fem/state_equation.h"

namespace sourcefit {

/// A PDE discretised on a mesh, with linear elements and with elements of the requested degree.
class Discretisation {
 public:
  Discretisation(std::shared_ptr<const Geometry> geometry, Pde equation, int degree)
      : pde(relax_outflow_conditions(*geometry->mesh, std::move(equation))),
        linear(*geometry, pde),
        geometry_(std::move(geometry)),
        quadratic_(degree == 2 ? std::make_unique<const StateEquation>(*geometry_, pde, linear) : nullptr) {}

  const Geometry& get_geometry() const { return *geometry_; }
  const Mesh& get_mesh() const { return *geometry_->mesh; }
  const StateEquation& get_highest_order_equation() const { return quadratic_ ? *quadratic_ : linear; }

  const Pde pde;
  const StateEquation linear;

 private:
  std::shared_ptr<const Geometry> geometry_;
  std::unique_ptr<const StateEquation> quadratic_;
};

}  // namespace sourcefit
