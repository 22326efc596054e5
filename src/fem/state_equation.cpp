#include "sourcefit/fem/state_equation.h"

#include <algorithm>

#include "sourcefit/base/extent.h"

namespace sourcefit {
namespace {

/// A subdomain is floating if its Biot number, the ratio of the loss by reaction and Robin transfer to that
/// by diffusion, is below this value.
constexpr double max_floating_biot_number = 0.05;

/// The centres of about a thousand cells.
Locations sample_cell_centres(const Mesh& mesh) {
  const Index stride = mesh.cell_count() / 1000 + 1;
  Locations centres;
  for (int cell = 0; cell < mesh.cell_count(); cell += static_cast<int>(stride))
    centres.cells.push_back(cell);
  centres.weights.setConstant(mesh.cells.rows(), centres.count(),
                              1.0 / static_cast<double>(mesh.cells.rows()));
  return centres;
}

/// Returns the integral of each shape function. Scaling the integrals over the reference cell is several
/// times faster than a pass of the assembler, and is exact because the axisymmetric weight is linear.
Vector integrate_shape_functions(const Space& space) {
  const Mesh& mesh = *space.mesh;
  const SimplexRule rule = make_gauss_rule(mesh.dimension(), select_quadrature(space));
  // Entry (i, k) is the mean of shape function i times barycentric coordinate k.
  Matrix reference = Matrix::Zero(space.element.size(), mesh.cells.rows());
  for (Index point = 0; point < rule.weights.size(); ++point) {
    const Element::Values shapes = space.element.evaluate_shapes(rule.points.col(point).data());
    for (Index local = 0; local < reference.rows(); ++local)
      reference.row(local) += rule.weights[point] * shapes[local] * rule.points.col(point).transpose();
  }
  const Vector measures = cell_measures(mesh);
  Vector integrals = Vector::Zero(space.size);
  for (Index cell = 0; cell < mesh.cell_count(); ++cell) {
    for (Index corner = 0; corner < reference.cols(); ++corner) {
      const double weight =
          measures[cell] * compute_revolution_weight(mesh, mesh.nodes(0, mesh.cells(corner, cell)));
      for (Index local = 0; local < reference.rows(); ++local)
        integrals[space.get_unknown_index(local, cell)] += weight * reference(local, corner);
    }
  }
  return integrals;
}

Solver make_system_solver(std::shared_ptr<const LinearSystem> system) {
  return [system = std::move(system)](const Matrix& loads) { return system->solve(loads); };
}

}  // namespace

StateEquation::StateEquation(const Geometry& geometry, const Pde& pde)
    : StateEquation(geometry, pde, nullptr) {}

StateEquation::StateEquation(const Geometry& geometry, const Pde& pde, const StateEquation& linear)
    : StateEquation(geometry, pde, &linear) {}

StateEquation::StateEquation(const Geometry& geometry, const Pde& pde, const StateEquation* linear)
    : space(linear != nullptr ? geometry.assembler->make_space(2) : geometry.linear),
      unknown_boundary_mass(space->size, space->size),
      known_load(Vector::Zero(space->size)),
      dirichlet_values(Vector::Zero(space->size)) {
  PdeTerms terms = make_pde_terms({geometry, pde, space}, TermArgument::state);
  assemble_terms(terms);
  const Locations centres = sample_cell_centres(*geometry.mesh);
  const Points points = positions_of(*geometry.mesh, centres);
  mean_diffusion = std::exp(pde.diffusion(points, centres.cells).colwise().maxCoeff().array().log().mean());
  mean_reaction = pde.reaction(points, centres.cells).mean();
  interpolate_dirichlet_values(pde);
  lifted_load_ = known_load - space->sum_over_ranks(matrix * dirichlet_values);

  is_floating_ = linear != nullptr ? linear->is_floating_ : find_floating_subdomains(geometry);
  std::vector<FloatingSubdomain> floating_subdomains = build_floating_subdomains(geometry, terms);
  terms.clear();  // releases their matrices before the factorisation
  const auto make_system = [&](SparseMatrix rows,
                               const std::shared_ptr<const LinearSystem> StateEquation::*coarse) {
    decouple_unknowns(rows, dirichlet_unknowns);
    InverseOperator::pin_floating_subdomains(rows, floating_subdomains);
    return std::make_shared<const LinearSystem>(space, std::move(rows), symmetric, dirichlet_unknowns,
                                                linear != nullptr ? linear->*coarse : nullptr, adjoint_);
  };
  adjoint_ = make_system(matrix, &StateEquation::adjoint_);
  forward_ = symmetric ? adjoint_ : make_system(matrix.transpose(), &StateEquation::forward_);
  inverse = InverseOperator(make_system_solver(forward_), make_system_solver(adjoint_), dirichlet_unknowns,
                            std::move(floating_subdomains),
                            symmetric ? Vector() : space->apply_transpose(matrix, Vector::Ones(space->size)),
                            space->size);
}

std::pair<Locations, std::vector<int>> find_boundary_unknowns(const Space& space, const Pde& pde,
                                                              int condition) {
  const Matrix& support = space.element.get_support_points();
  Locations locations;
  std::vector<Index> shapes;
  std::vector<int> unknowns;
  for (std::size_t facet = 0; facet < pde.condition_of_facet.size(); ++facet) {
    for (Index shape = 0; pde.condition_of_facet[facet] == condition && shape < support.cols(); ++shape) {
      if (support(pde.boundary.opposite[facet], shape) > 0) continue;
      locations.cells.push_back(pde.boundary.cells[facet]);
      shapes.push_back(shape);
      unknowns.push_back(space.get_unknown_index(shape, locations.cells.back()));
    }
  }
  locations.weights = support(Eigen::all, shapes);
  return {std::move(locations), std::move(unknowns)};
}

void StateEquation::interpolate_dirichlet_values(const Pde& pde) {
  for (int condition = 0; condition < std::ssize(pde.conditions); ++condition) {
    if (pde.conditions[condition].type != BoundaryType::value) continue;
    const auto [locations, unknowns] = find_boundary_unknowns(*space, pde, condition);
    dirichlet_values(unknowns) = pde.conditions[condition]
                                     .value(positions_of(*space->mesh, locations), locations.cells)
                                     .row(0)
                                     .transpose();
    dirichlet_unknowns.insert(dirichlet_unknowns.end(), unknowns.begin(), unknowns.end());
  }
  std::ranges::sort(dirichlet_unknowns);
  dirichlet_unknowns.erase(std::unique(dirichlet_unknowns.begin(), dirichlet_unknowns.end()),
                           dirichlet_unknowns.end());
}

void StateEquation::assemble_terms(const PdeTerms& terms) {
  const Vector zero_state = Vector::Zero(space->size);
  assemble_state_jacobian(terms, zero_state).swap(matrix);
  Vector residual = Vector::Zero(space->size);
  for (const auto& term : terms) {
    symmetric = symmetric && term->get_traits().is_symmetric;
    term->add_residual(zero_state, residual);
    term->add_unknown_boundary_mass(unknown_boundary_mass);
  }
  known_load -= residual;
}

std::vector<bool> StateEquation::find_floating_subdomains(const Geometry& geometry) const {
  std::vector<std::vector<int>> subdomains(geometry.pieces.count);
  for (int node = 0; node < space->size; ++node) subdomains[geometry.pieces.of_node[node]].push_back(node);
  // The loss is K·1, minus a bound on its rounding error.
  const Vector losses = space->sum_over_ranks(matrix * Vector::Ones(space->size) - 1e-14 * matrix.diagonal());
  std::vector<bool> is_floating;
  for (const std::vector<int>& nodes : subdomains) {
    const double conduction = mean_diffusion * geometry.volumes(nodes).sum() /
                              extent_of(geometry.mesh->nodes(Eigen::all, nodes)).squaredNorm();
    is_floating.push_back(losses(nodes).sum() < max_floating_biot_number * conduction);
  }
  for (const int node : dirichlet_unknowns) is_floating[geometry.pieces.of_node[node]] = false;
  return is_floating;
}

std::vector<FloatingSubdomain> StateEquation::build_floating_subdomains(const Geometry& geometry,
                                                                        const PdeTerms& terms) const {
  if (std::ranges::count(is_floating_, true) == 0) return {};
  const Mesh& mesh = *geometry.mesh;
  std::vector<int> subdomain_of_unknown(space->size);
  for (Index cell = 0; cell < mesh.cell_count(); ++cell) {
    for (Index local = 0; local < space->element.size(); ++local)
      subdomain_of_unknown[space->get_unknown_index(local, cell)] =
          geometry.pieces.of_node[mesh.cells(0, cell)];
  }
  std::vector<FloatingSubdomain> subdomains(is_floating_.size());
  for (int unknown = 0; unknown < space->size; ++unknown) {
    if (is_floating_[subdomain_of_unknown[unknown]])
      subdomains[subdomain_of_unknown[unknown]].unknowns.push_back(unknown);
  }
  std::erase_if(subdomains, [](const FloatingSubdomain& subdomain) { return subdomain.unknowns.empty(); });
  const Vector volumes = integrate_shape_functions(*space);
  const Vector zero_state = Vector::Zero(space->size);
  Vector row_sums = Vector::Zero(space->size);
  for (const auto& term : terms) term->add_jacobian_row_sums(zero_state, row_sums);
  for (FloatingSubdomain& subdomain : subdomains) {
    subdomain.volumes = volumes(subdomain.unknowns);
    subdomain.row_sums = row_sums(subdomain.unknowns);
  }
  return subdomains;
}

Vector StateEquation::solve(const Vector& load, const Vector& means) const {
  Vector u = inverse.apply((load + lifted_load_).transpose()).transpose() + dirichlet_values;
  for (Index index = 0; const FloatingSubdomain& subdomain : inverse.get_floating_subdomains())
    u(subdomain.unknowns) += means[index++] * subdomain.constant_mode;
  return u;
}

bool StateEquation::is_solution(const Vector& u, const Vector& load) const {
  Vector residual = (load + known_load - space->sum_over_ranks(matrix * u))
                        .cwiseQuotient(space->sum_over_ranks(matrix.diagonal()));
  residual(dirichlet_unknowns) = dirichlet_values(dirichlet_unknowns) - u(dirichlet_unknowns);
  return residual.cwiseAbs().maxCoeff() <= 1e-12 * u.cwiseAbs().maxCoeff();
}

Vector StateEquation::solve(const Vector& load) const {
  Vector means = Vector::Zero(std::ssize(inverse.get_floating_subdomains()));
  for (Index index = 0; index < means.size(); ++index) {
    const FloatingSubdomain& subdomain = inverse.get_floating_subdomains()[index];
    if (subdomain.loss_coefficient > 0)
      means[index] = subdomain.constraint_weights.dot((load + known_load)(subdomain.unknowns)) /
                     subdomain.loss_coefficient;
  }
  return solve(load, means);
}

}  // namespace sourcefit
