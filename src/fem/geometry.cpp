#include "sourcefit/fem/geometry.h"

#include "sourcefit/base/extent.h"
#include "sourcefit/fem/solvers.h"

namespace sourcefit {

Geometry::Geometry(std::shared_ptr<const Mesh> global_mesh, const Ranks& ranks)
    : mesh(std::move(global_mesh)),
      assembler(make_assembler(mesh, ranks)),
      linear(assembler->make_space(1)),
      mass(assembler->assemble_mass(*linear, *linear)),
      volumes(linear->apply_transpose(mass, Vector::Ones(linear->size))),
      pieces(find_pieces(*mesh)),
      diameter(extent_of(mesh->nodes).norm()) {}

Vector Geometry::project(const Vector& load) const {
  const IterativeSystem system{
      .matrix = [&](const Vector& field) { return linear->apply_transpose(mass, field); },
      .preconditioner = [&](const Vector& residual) -> Vector { return residual.cwiseQuotient(volumes); },
      .diagonal = volumes};
  return system.solve(load).value();  // the preconditioned matrix has a condition number below 5
}

BoundaryPoints Geometry::make_boundary_quadrature(const Pde& pde, int condition) const {
  std::vector<int> facets;
  for (int facet = 0; facet < std::ssize(pde.condition_of_facet); ++facet) {
    if (pde.condition_of_facet[facet] == condition) facets.push_back(facet);
  }
  return assembler->make_boundary_quadrature(pde.boundary, facets);
}

Matrix apply_diffusion(const Matrix& diffusion, const Matrix& vectors) {
  if (diffusion.rows() == 1) return vectors.array().rowwise() * diffusion.row(0).array();
  const Index dimension = vectors.rows();
  Matrix result = Matrix::Zero(dimension, vectors.cols());
  for (Index axis = 0; axis < dimension; ++axis) {
    result.array() +=
        diffusion.middleRows(axis * dimension, dimension).array().rowwise() * vectors.row(axis).array();
  }
  return result;
}

}  // namespace sourcefit
