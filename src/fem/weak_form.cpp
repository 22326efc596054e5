#include "sourcefit/fem/weak_form.h"

#include "sourcefit/base/parallel.h"

namespace sourcefit {
namespace {

Vector compute_boundary_inflow(const Pde& pde, const BoundaryCondition& condition,
                               const BoundaryPoints& boundary, const Field& u) {
  if (condition.type == BoundaryType::flux) return boundary.evaluate(condition.value).transpose();
  const Matrix jet = boundary.evaluate(u);
  if (condition.type == BoundaryType::robin) {
    return boundary.evaluate(condition.transfer)
        .cwiseProduct(boundary.evaluate(condition.value) - jet.topRows(1))
        .transpose();
  }
  const Matrix flux =
      apply_diffusion(boundary.evaluate(pde.diffusion), jet.middleRows(1, boundary.normals.rows()));
  return flux.cwiseProduct(boundary.normals).colwise().sum().transpose();
}

/// b·∇u + c(u − ambient).
Matrix evaluate_lower_order_terms(const Pde& pde, const Matrix& jet, const Points& points,
                                  std::span<const int> cells) {
  Matrix terms = jet.topRows(1);
  if (pde.ambient) terms -= pde.ambient(points, cells);
  terms.array() *= pde.reaction(points, cells).array();
  if (pde.velocity)
    terms += pde.velocity(points, cells).cwiseProduct(jet.middleRows(1, points.rows())).colwise().sum();
  return terms;
}

Vector assemble_weak_residual(const Geometry& geometry, const Pde& pde, const Field& u, bool has_rate) {
  Vector load = geometry.assembler->assemble_weak_load(
      *geometry.linear, [&](const Points& points, std::span<const int> cells) {
        const Matrix components = u(points, cells);
        Matrix jet = components.topRows(1 + points.rows());
        jet.topRows(1) = evaluate_lower_order_terms(pde, jet, points, cells);
        if (has_rate) jet.topRows(1) += pde.capacity(points, cells).cwiseProduct(components.bottomRows(1));
        jet.bottomRows(points.rows()) =
            apply_diffusion(pde.diffusion(points, cells), jet.bottomRows(points.rows()));
        return jet;
      });
  for (int index = 0; index < std::ssize(pde.conditions); ++index) {
    if (pde.conditions[index].type == BoundaryType::insulated) continue;
    const BoundaryPoints boundary = geometry.make_boundary_quadrature(pde, index);
    if (boundary.locations.count() == 0) continue;
    load -= assemble_point_loads(*geometry.linear, boundary.locations,
                                 Vector(boundary.weights.cwiseProduct(
                                     compute_boundary_inflow(pde, pde.conditions[index], boundary, u))));
  }
  return load;
}

}  // namespace

Vector assemble_weak_source_load(const Discretisation& discretisation, const Field& u) {
  return assemble_weak_residual(discretisation.get_geometry(), discretisation.pde, u, false);
}

Vector assemble_weak_source_load(const Discretisation& discretisation, const Field& u, double time) {
  Pde pde = discretisation.pde;
  if (pde.ambient_in_time) pde.ambient = pde.ambient_in_time(time);
  for (BoundaryCondition& condition : pde.conditions)
    if (condition.value_in_time) condition.value = condition.value_in_time(time);
  return assemble_weak_residual(discretisation.get_geometry(), pde, u, true);
}

Field make_strong_source_field(const Discretisation& discretisation, Field u_with_hessian) {
  return [&discretisation, u = std::move(u_with_hessian)](const Points& points, std::span<const int> cells) {
    const Pde& pde = discretisation.pde;
    const Index dimension = points.rows();
    const double step = 1e-7 * discretisation.get_geometry().diameter;
    const Matrix jet = u(points, cells);
    const Matrix diffusion = pde.diffusion(points, cells);
    Matrix source = evaluate_lower_order_terms(pde, jet, points, cells);
    if (discretisation.get_mesh().axisymmetric) {
      // (a∇u)ₓ/x, which on the axis is its derivative along x.
      const Matrix flux = apply_diffusion(diffusion, jet.middleRows(1, dimension)).topRows(1);
      const Matrix flux_derivative =
          apply_diffusion(diffusion, jet.middleRows(1 + dimension, dimension)).topRows(1);
      source -=
          (points.topRows(1).array() > step).select(flux.cwiseQuotient(points.topRows(1)), flux_derivative);
    }
    for (Index axis = 0; axis < dimension; ++axis) {
      Points perturbed_points = points;
      perturbed_points.row(axis).array() += step;
      // ∂ₖ(a∇u)ₖ = (∂ₖa·∇u + a·∂ₖ∇u)ₖ
      source -= apply_diffusion((pde.diffusion(perturbed_points, cells) - diffusion) / step,
                                jet.middleRows(1, dimension))
                    .row(axis);
      source -= apply_diffusion(diffusion, jet.middleRows(1 + dimension * (axis + 1), dimension)).row(axis);
    }
    return source;
  };
}

Matrix evaluate_at_nodes(const Mesh& mesh, const Field& field) {
  std::vector<int> cells(mesh.node_count());
  for (int cell = 0; cell < mesh.cell_count(); ++cell) {
    for (const int node : mesh.cells.col(cell)) cells[node] = cell;
  }
  Matrix values(mesh.node_count(), field(mesh.nodes.leftCols(1), std::span(cells).first(1)).rows());
  parallel_blocks(mesh.node_count(), 2048, [&](Index begin, Index count) {
    values.middleRows(begin, count) =
        field(mesh.nodes.middleCols(begin, count), std::span(cells).subspan(begin, count)).transpose();
  });
  return values;
}

NodalGradients compute_nodal_gradients(const Discretisation& discretisation, const Field& u) {
  const Geometry& geometry = discretisation.get_geometry();
  const Index dimension = geometry.mesh->space_dimension();
  const Field gradient_and_flux = [&](const Points& points, std::span<const int> cells) {
    Matrix values(2 * dimension, points.cols());
    values.topRows(dimension) = u(points, cells).bottomRows(dimension);
    values.bottomRows(dimension) =
        -apply_diffusion(discretisation.pde.diffusion(points, cells), values.topRows(dimension));
    return values;
  };
  const Matrix means =
      geometry.volumes.cwiseInverse().asDiagonal() *
      geometry.assembler->assemble_moments(*geometry.linear, gradient_and_flux, Quadrature::cubic)
          .transpose();
  return {means.leftCols(dimension), means.rightCols(dimension)};
}

}  // namespace sourcefit
