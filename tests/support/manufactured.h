#pragma once

#include <cmath>
#include <memory>
#include <numbers>

#include "sourcefit/fem/discretisation.h"

namespace sourcefit::testing {

inline constexpr double pi = std::numbers::pi;

/// A field from a function of one point that returns a number or a vector.
template <typename Function>
Field pointwise(Function function) {
  return [function](const Points& points, std::span<const int>) {
    const auto at = [&](Index point) -> Vector {
      auto value = function(Vector(points.col(point)));
      if constexpr (std::is_arithmetic_v<decltype(value)>) {
        return Vector::Constant(1, value);
      } else {
        return value;
      }
    };
    Matrix values(at(0).size(), points.cols());
    for (Index point = 0; point < points.cols(); ++point) values.col(point) = at(point);
    return values;
  };
}

inline std::shared_ptr<const Mesh> unit_box(int dimension, int cells_per_side) {
  return std::make_shared<const Mesh>(
      box_mesh(Vector::Zero(dimension), Vector::Ones(dimension), 1.0 / cells_per_side));
}

/// One condition on the whole boundary.
inline Pde equation_on(const Mesh& mesh, Field diffusion, Field reaction, BoundaryCondition condition = {}) {
  Pde pde{std::move(diffusion), std::move(reaction), find_boundary(mesh), {std::move(condition)}, {}};
  pde.condition_of_facet.assign(pde.boundary.cells.size(), 0);
  return pde;
}

/// u = Π cos πxₖ, which has no flux through the unit box, with its gradient and Hessian.
inline Vector cosine_jet(const Vector& x) {
  const Index dimension = x.size();
  const auto derivative = [&](Index first, Index second) {
    double product = 1;
    for (Index axis = 0; axis < dimension; ++axis) {
      const int order = (axis == first ? 1 : 0) + (axis == second ? 1 : 0);
      product *= std::pow(pi, order) * std::cos(pi * x[axis] + order * pi / 2);
    }
    return product;
  };
  Vector jet(1 + dimension + dimension * dimension);
  for (Index entry = 0; entry <= dimension; ++entry) jet[entry] = derivative(entry - 1, -1);
  for (Index entry = 0; entry < dimension * dimension; ++entry) {
    jet[1 + dimension + entry] = derivative(entry % dimension, entry / dimension);
  }
  return jet;
}

inline Vector cosine_with_gradient(const Vector& x) { return cosine_jet(x).head(x.size() + 1); }

/// −∇·((1 + x₀)∇u) + 2u for that u.
inline double cosine_source(const Vector& x) {
  const Vector jet = cosine_jet(x);
  return ((1 + x[0]) * static_cast<double>(x.size()) * pi * pi + 2) * jet[0] - jet[1];
}

inline Pde cosine_equation(const Mesh& mesh) {
  return equation_on(mesh, pointwise([](const Vector& x) { return 1 + x[0]; }), make_constant_field(2));
}

/// u = exp(x)·(1 + y²) under a = [[2, 0.5], [0.5, 1]] and c = 1.
inline Vector tilted(const Vector& x) {
  return std::exp(x[0]) * Eigen::Vector3d(1 + x[1] * x[1], 1 + x[1] * x[1], 2 * x[1]);
}

inline double tilted_source(const Vector& x) { return -std::exp(x[0]) * (3 + 2 * x[1] + x[1] * x[1]); }

inline double tilted_inflow(const Vector& x) {
  const Vector jet = tilted(x);
  const Eigen::Vector2d flux(2 * jet[1] + 0.5 * jet[2], 0.5 * jet[1] + jet[2]);
  const Index axis = std::abs(x[0] - 0.5) > std::abs(x[1] - 0.5) ? 0 : 1;
  return x[axis] > 0.5 ? flux[axis] : -flux[axis];
}

inline Pde tilted_equation(const Mesh& mesh, BoundaryType type) {
  const Field value = pointwise([type](const Vector& x) {
    if (type == BoundaryType::flux) return tilted_inflow(x);
    return tilted(x)[0] + (type == BoundaryType::robin ? tilted_inflow(x) / 3 : 0);
  });
  return equation_on(mesh, pointwise([](const Vector&) -> Vector { return Eigen::Vector4d(2, 0.5, 0.5, 1); }),
                     make_constant_field(1), {type, value, make_constant_field(3), ""});
}

inline Discretisation discretised(const std::shared_ptr<const Mesh>& mesh, Pde pde, int degree) {
  return {std::make_shared<const Geometry>(mesh), std::move(pde), degree};
}

inline Vector solve_for(const Discretisation& discretisation, const Field& source) {
  const StateEquation& problem = discretisation.get_highest_order_equation();
  return problem.solve(
      discretisation.get_geometry().assembler->assemble_moments(*problem.space, source).transpose());
}

/// The L2 errors of u and of its gradient.
inline Eigen::Array2d errors_of(const Discretisation& discretisation, const Vector& u, const Field& exact) {
  const Field estimate = make_value_and_gradient_field(discretisation.get_highest_order_equation().space, u);
  const Field squares = [&](const Points& points, std::span<const int> cells) {
    const Matrix miss = (estimate(points, cells) - exact(points, cells)).cwiseAbs2();
    Matrix both(2, points.cols());
    both << miss.topRows(1), miss.bottomRows(points.rows()).colwise().sum();
    return both;
  };
  return discretisation.get_geometry()
      .assembler->assemble_moments(*discretisation.get_geometry().linear, squares)
      .rowwise()
      .sum()
      .cwiseSqrt();
}

}  // namespace sourcefit::testing
