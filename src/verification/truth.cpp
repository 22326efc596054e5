#include "sourcefit/verification/truth.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "sourcefit/base/error.h"

namespace sourcefit {
namespace {

Pde riesz_problem(const Pde& pde) {
  Pde riesz = with_values_for_unknowns(pde);
  riesz.diffusion = riesz.reaction = make_constant_field(1);
  riesz.ambient = riesz.velocity = {};
  for (BoundaryCondition& condition : riesz.conditions) {
    condition.value = make_constant_field(0);
    if (condition.type != BoundaryType::value) condition.type = BoundaryType::insulated;
  }
  return riesz;
}

void require_balance(const StateEquation& problem, const Vector& load) {
  constexpr double quadrature_error = 0.01;
  for (const FloatingSubdomain& piece : problem.inverse.get_floating_subdomains()) {
    const Vector inflow = piece.constraint_weights.cwiseProduct((load + problem.known_load)(piece.unknowns));
    if (piece.loss_coefficient > 0 || std::abs(inflow.sum()) <= quadrature_error * inflow.cwiseAbs().sum())
      continue;
    throw InputError(
        "truth.source has no steady solution: with no reaction and no boundary that lets anything out, the "
        "source and the inflow must add up to 0, and they add up to {:.4g}. Balance the source, or add a "
        "reaction or a boundary of type \"value\" or \"robin\".",
        inflow.sum());
  }
}

}  // namespace

Pde with_values_for_unknowns(Pde pde) {
  for (BoundaryCondition& condition : pde.conditions) {
    if (condition.type == BoundaryType::unknown) condition.type = BoundaryType::value;
  }
  return pde;
}

Truth::Truth(std::shared_ptr<const Mesh> mesh, Pde pde, const Field& source, const Ranks& ranks)
    : discretisation_(std::make_shared<const Geometry>(std::move(mesh), ranks),
                      with_values_for_unknowns(std::move(pde)), 2) {
  const StateEquation& problem = discretisation_.get_highest_order_equation();
  const Vector load =
      discretisation_.get_geometry().assembler->assemble_moments(*problem.space, source).transpose();
  require_balance(problem, load);
  u_ = problem.solve(load);
}

bool Truth::is_determined(const Pde& pde) {
  return std::ranges::all_of(pde.condition_of_facet, [&](int index) {
    return pde.conditions[index].type != BoundaryType::unknown || pde.conditions[index].value;
  });
}

Vector Truth::at(const Locations& locations) const {
  return evaluate_at_points(*discretisation_.get_highest_order_equation().space, locations, u_);
}

void Truth::measure_errors(const Mesh& estimate_mesh, const Field& estimate, Errors& errors) const {
  const Geometry& geometry = discretisation_.get_geometry();
  const auto children = static_cast<int>(mesh().cell_count() / estimate_mesh.cell_count());
  const Field exact = make_value_and_gradient_field(discretisation_.get_highest_order_equation().space, u_);
  const Matrix moments = geometry.assembler->assemble_moments(
      *geometry.linear, [&](const Points& points, std::span<const int> cells) {
        std::vector<int> parents(cells.size());
        std::ranges::transform(cells, parents.begin(), [&](int cell) { return cell / children; });
        const Matrix miss = estimate(points, parents) - exact(points, cells);
        Matrix values(4, points.cols());
        values << Matrix::Ones(1, points.cols()), miss.row(0), miss.row(0).cwiseAbs2(),
            miss.bottomRows(points.rows()).colwise().squaredNorm();
        return values;
      });
  Matrix integrals = Matrix::Zero(4, geometry.pieces.count);
  for (Index node = 0; node < moments.cols(); ++node)
    integrals.col(geometry.pieces.of_node[node]) += moments.col(node);
  for (const FloatingSubdomain& loose : discretisation_.linear.inverse.get_floating_subdomains()) {
    const int piece = geometry.pieces.of_node[loose.unknowns.front()];
    if (loose.loss_coefficient == 0)
      integrals(2, piece) -= std::pow(integrals(1, piece), 2) / integrals(0, piece);
  }
  errors.u_l2 = std::sqrt(std::max(0.0, integrals.row(2).sum()));
  errors.gradient_l2 = std::sqrt(integrals.row(3).sum());
  errors.u_h1 = std::hypot(errors.u_l2, errors.gradient_l2);
}

DualNorm::DualNorm(const Geometry& geometry, const Pde& pde)
    : geometry_(geometry),
      riesz_(riesz_problem(pde)),
      linear_(geometry, riesz_),
      quadratic_(geometry, riesz_, linear_) {}

double DualNorm::operator()(const Field& field) const {
  const Matrix load = geometry_.assembler->assemble_moments(*quadratic_.space, field);
  return std::sqrt(std::max(0.0, load.cwiseProduct(quadratic_.inverse.apply(load)).sum()));
}

Errors source_errors(const Geometry& geometry, const DualNorm& dual_norm, const Vector& source,
                     const Field& truth) {
  const Field estimate = make_value_and_gradient_field(geometry.linear, source);
  const Field miss = [&](const Points& points, std::span<const int> cells) -> Matrix {
    return estimate(points, cells).topRows(1) - truth(points, cells);
  };
  const Field squared = [&](const Points& points, std::span<const int> cells) -> Matrix {
    return miss(points, cells).cwiseAbs2();
  };
  Errors errors;
  errors.source_dual_h1 = dual_norm(miss);
  errors.source_dual_h1_relative = errors.source_dual_h1 / dual_norm(truth);
  errors.source_l2 = std::sqrt(geometry.assembler->assemble_moments(*geometry.linear, squared).sum());
  errors.u_l2 = errors.u_h1 = errors.gradient_l2 = std::numeric_limits<double>::quiet_NaN();
  return errors;
}

}  // namespace sourcefit
