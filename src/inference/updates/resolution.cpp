// Updates that make the discretisation suffice for the data.
#include "updates.h"

namespace sourcefit {
namespace {

/// The fit that the basis and the mesh must resolve: the smooth field, while a larger basis may make it the
/// best.
const DenseFit& select_fit_to_resolve(const DensePool& pool) {
  const DenseFit& reference = *get_reference(pool).fit;
  const DensePool::Entry* const best = pool.find_best([](const DenseFit& fit) {
    return fit.is_admissible && !fit.model.has(ModelComponent::Kind::adaptive_field);
  });
  const bool is_reference_limited =
      pool.get_problem()->is_basis_saturated(reference) && !is_best_parsimonious(pool);
  return best == nullptr || is_reference_limited ? reference : *best->fit;
}

// In the dual norm, linear elements cost a relative error of about 0.3·ε^1.5 where they cost ε in L2.
bool has_large_interpolation_error(const DenseFit& fit, const DenseFit& reference) {
  const LinearizedProblem& problem = *fit.problem;
  const ParameterMesh& nodes = problem.get_nodes();
  const Vector& unknowns = fit.get_prediction().unknowns;
  const Vector source = problem.forward->get_readout().transpose() * unknowns;
  const double squared_error =
      estimate_interpolation_variance(nodes, unknowns.head(nodes.count())).dot(nodes.volumes) /
      source.cwiseAbs2().dot(nodes.volumes);
  const double degrees_of_freedom =
      std::max(fit.count_source_degrees_of_freedom(), reference.count_source_degrees_of_freedom());
  const double noise_error =
      std::sqrt(fit.gaussian.get_noise_variance() * (1 + degrees_of_freedom) / problem.data.count()) /
      problem.spread;
  return 0.3 * std::pow(squared_error, 0.75) > search_options.element_error_fraction * noise_error;
}

}  // namespace

OptionalUpdate try_mesh_modes(const DensePool& pool) {
  const DenseFit& best = pool.get_best();
  const OptionalUpdate update =
      make_update(best.problem->initial_models ? nullptr : best.problem->use_mesh_modes(), best);
  return update && update->fit->score >= best.score ? DenseUpdate() : update;
}

OptionalUpdate correct_defect(const DensePool& pool, double tolerance) {
  const DenseFit& best = pool.get_best();
  return make_update(best.problem->correct_defect(best, tolerance), best);
}

OptionalUpdate check_resolution(const DensePool& pool, const ResolutionLimits& limits) {
  const DenseFit& fit = select_fit_to_resolve(pool);
  const double degrees_of_freedom = fit.count_source_degrees_of_freedom();
  if (degrees_of_freedom > limits.max_dense_degrees_of_freedom && fit.problem->data.residual_dimension > 0)
    return DenseUpdate{.termination = TerminationReason::needs_other_solver};
  if (degrees_of_freedom > limits.max_mesh_degrees_of_freedom ||
      (limits.checks_interpolation_error && !fit.problem->is_basis_saturated(fit) &&
       has_large_interpolation_error(fit, *get_reference(pool).fit)))
    return DenseUpdate{.termination = TerminationReason::needs_finer_mesh};
  return std::nullopt;
}

OptionalUpdate enlarge_basis(const DensePool& pool, const ResolutionLimits& limits) {
  const DenseFit& fit = select_fit_to_resolve(pool);
  const double max_degrees_of_freedom =
      std::min(limits.max_dense_degrees_of_freedom, limits.max_mesh_degrees_of_freedom);
  return make_update(fit.problem->enlarge_basis(fit, max_degrees_of_freedom), fit);
}

OptionalUpdate enrich_basis(const DensePool& pool) {
  const DenseFit& fit = select_fit_to_resolve(pool);
  return make_update(
      fit.problem->enrich_basis(fit, fit.problem->is_basis_saturated(*get_reference(pool).fit)), fit);
}

}  // namespace sourcefit
