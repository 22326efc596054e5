#include "sourcefit/inference/forward_map.h"

#include <cmath>

#include "sourcefit/base/parallel.h"

namespace sourcefit {

double ForwardMap::compute_response_scale() const {
  const StateEquation& linear = discretisation_->linear;
  return 1 / (linear.mean_diffusion / std::pow(nodes_.diameter, 2) + linear.mean_reaction);
}

Matrix ForwardMap::assemble_loads(const FidelityLevel& level, const Matrix& unknowns) const {
  const auto source = unknowns.leftCols(nodes_.count());
  Matrix loads = level.space == nullptr ? sparse_product(source, *level.mass)
                                        : coarse_space_.assemble_loads(source, *level.mass, *level.space);
  if (level.others.cols() > 0)
    loads += multiply_by_transpose(unknowns.middleCols(nodes_.count(), level.others.cols()), level.others);
  return loads;
}

Matrix ForwardMap::apply_load_transpose(const FidelityLevel& level, const Matrix& adjoints) const {
  Matrix source = level.space == nullptr
                      ? sparse_product(adjoints, *level.mass)
                      : coarse_space_.apply_load_transpose(adjoints, *level.mass, *level.space);
  source.conservativeResize(Eigen::NoChange, unknowns_.size());
  source.rightCols(unknowns_.size() - nodes_.count()).setZero();
  source.middleCols(nodes_.count(), level.others.cols()) = sparse_product(adjoints, level.others);
  return source;
}

Vector ForwardMap::solve(const Vector& unknowns) const {
  return discretisation_->get_highest_order_equation().solve(
      assemble_loads(get_level(Fidelity::accurate), unknowns.transpose()).transpose(),
      unknowns(unknowns_.levels.indices()));
}

Matrix ForwardMap::apply_jacobian(const Matrix& unknowns) const {
  const FidelityLevel& accurate = get_level(Fidelity::accurate);
  Matrix states = accurate.inverse->apply(assemble_loads(accurate, unknowns));
  for (Index level = unknowns_.levels.first;
       const FloatingSubdomain& subdomain : accurate.inverse->get_floating_subdomains())
    states(Eigen::all, subdomain.unknowns) += unknowns.col(level++) * subdomain.constant_mode.transpose();
  Matrix observations(unknowns.rows(), sensors_->count());
  for (Index row = 0; row < observations.rows(); ++row)
    observations.row(row) = apply_observation(states.row(row));
  return observations;
}

Matrix ForwardMap::solve_on_parameter_mesh(const Matrix& unknowns) const {
  return get_level(Fidelity::coarse).inverse->apply(assemble_loads(get_level(Fidelity::coarse), unknowns));
}

std::function<Matrix(const MatrixView&)> ForwardMap::make_gram_operator(const FidelityLevel& level,
                                                                        const Precision& precision) const {
  const Space& linear = *discretisation_->linear.space;
  const Space* const space = level.space;
  // Under correlated noise BᵀPB has much fill-in, so it is applied as three factors.
  if (precision.full.size() > 0) {
    const auto observation = std::make_shared<const SparseMatrix>(coarse_space_.prolongation *
                                                                  sensors_->assemble_transpose(linear));
    const auto loading = std::make_shared<const SparseMatrix>(
        (space != nullptr ? sensors_->assemble_transpose(*space) : *observation).transpose());
    return [&precision, observation, loading](const MatrixView& fields) {
      return sparse_product(sparse_product(sparse_product(fields, *observation), precision.full), *loading);
    };
  }
  const auto gram = std::make_shared<SparseMatrix>();
  sensors_->assemble_gram(space != nullptr ? *space : linear, precision.diagonal).swap(*gram);
  if (space == nullptr) *gram = coarse_space_.compute_galerkin_product(*gram, linear);
  if (space != nullptr && space->degree == 2) *gram = embedding_ * *gram;
  return [this, space, gram](const MatrixView& fields) {
    return space == nullptr ? sparse_product(fields, *gram)
                            : coarse_space_.multiply_prolonged(fields, *gram, *space);
  };
}

Matrix ForwardMap::compute_sensitivities(const ProjectionBasis& basis, const Precision& precision,
                                         Fidelity fidelity) const {
  const FidelityLevel& level = get_level(fidelity);
  const SparseMatrix weights = precision.extract_columns(basis.singles);
  const SparseMatrix singles = level.space != nullptr ? sensors_->apply_transpose(*level.space, weights)
                                                      : apply_observation_transpose(weights);
  const auto apply_gram = make_gram_operator(level, precision);

  // A small batch fits in the cache. The last one takes the remainder, which alone would not repay a
  // factorisation.
  const Index rows_per_batch = singles.rows() > 300'000 ? 8 : std::max(64, 32 * thread_count());
  Matrix result(basis.fields.rows(), unknowns_.size());
  for (Index begin = 0, count = 0; begin < result.rows(); begin += count) {
    count = result.rows() - begin < rows_per_batch * 7 / 4 ? result.rows() - begin : rows_per_batch;
    Matrix loads = apply_gram(basis.fields.middleRows(begin, count));
    if (!basis.singles.empty())
      loads += multiply_by_transpose(basis.coefficients.middleRows(begin, count), singles);
    Matrix levels(count, unknowns_.levels.size);
    for (Index index = 0; const FloatingSubdomain& subdomain : level.inverse->get_floating_subdomains())
      levels.col(index++) = loads(Eigen::all, subdomain.unknowns) * subdomain.constant_mode;
    result.middleRows(begin, count) =
        apply_load_transpose(level, level.inverse->apply_transpose(std::move(loads)));
    result.block(begin, unknowns_.levels.first, count, levels.cols()) = levels;
  }
  return result;
}

Fidelity ForwardMap::choose_fidelity(Index observations) const {
  constexpr Index typical_row_count = 200;
  const StateEquation& accurate = discretisation_->get_highest_order_equation();
  const bool is_cheap =
      accurate.space->size * std::min(observations, typical_row_count) <= 20'000 * typical_row_count;
  return accurate.is_direct() && is_cheap ? Fidelity::accurate : Fidelity::coarse;
}

Fidelity ForwardMap::get_next_fidelity(Fidelity fidelity) const {
  const bool is_quadratic = discretisation_->get_highest_order_equation().space->degree == 2;
  return fidelity == Fidelity::coarse && is_coarse() && is_quadratic ? Fidelity::linear : Fidelity::accurate;
}

Vector ForwardMap::observe_field(const Vector& field) const {
  return sensors_->apply(*discretisation_->linear.space, prolong_to_mesh(field));
}

Vector ForwardMap::apply_observation_transpose(const Vector& values) const {
  return coarse_space_.prolongation * sensors_->apply_transpose(*discretisation_->linear.space, values);
}

SparseMatrix ForwardMap::apply_observation_transpose(const SparseMatrix& values) const {
  return coarse_space_.prolongation * sensors_->apply_transpose(*discretisation_->linear.space, values);
}

Matrix ForwardMap::apply_observation_gram(const Matrix& fields, const Precision& precision) const {
  constexpr Index rows_per_batch = 128;  // each may be expanded to all observations
  const auto apply_gram = make_gram_operator(get_level(Fidelity::coarse), precision);
  Matrix loads(fields.rows(), fields.cols());
  for (Index begin = 0; begin < loads.rows(); begin += rows_per_batch) {
    const Index count = std::min(rows_per_batch, loads.rows() - begin);
    loads.middleRows(begin, count) = apply_gram(fields.middleRows(begin, count));
  }
  return loads;
}

SparseMatrix ForwardMap::assemble_stiffness() const {
  const Geometry& geometry = discretisation_->get_geometry();
  return coarse_space_.compute_galerkin_product(
      geometry.assembler->assemble_matrix(*geometry.linear, {make_constant_field(1), make_constant_field(0)}),
      *geometry.linear);
}

Matrix ForwardMap::evaluate_source_on_mesh(const Matrix& unknowns) const {
  const Matrix loads = multiply_by_transpose(unknowns(Eigen::all, unknowns_.patches.indices()),
                                             get_level(Fidelity::linear).others.leftCols(patches_.count()));
  return sparse_product(unknowns.leftCols(nodes_.count()), coarse_space_.prolongation) +
         loads * discretisation_->get_geometry().volumes.cwiseInverse().asDiagonal();
}

Vector ForwardMap::assemble_coarse_load(const Vector& field_on_mesh) const {
  const Geometry& geometry = discretisation_->get_geometry();
  return coarse_space_.prolongation * geometry.linear->apply_transpose(geometry.mass, field_on_mesh);
}

Matrix ForwardMap::make_region_functionals(Block regions) const {
  Matrix rows = Matrix::Zero(regions.size, unknowns_.size());
  rows.leftCols(nodes_.count()) =
      patches_.measures(regions.indices()).asDiagonal() *
      Matrix(get_level(Fidelity::coarse).others.middleCols(regions.first, regions.size)).transpose();
  rows(Eigen::all, unknowns_.patches.indices()) =
      Matrix(patches_.overlaps.middleCols(regions.first, regions.size)).transpose();
  return rows;
}

}  // namespace sourcefit
