// The updates of a steady problem: defect correction, the projection basis, the parameters and the noise.
#include "forward/mesh_modes.h"
#include "solver/dense_fit.h"
#include "steady_problem.h"

namespace sourcefit {

std::shared_ptr<SteadyProblem> SteadyProblem::copy_at(const DenseFit& fit) const {
  auto copy = std::make_shared<SteadyProblem>(*this);
  copy->latest_ = std::make_shared<const Prediction>(fit.get_prediction());
  return copy;
}

// Anderson acceleration: the next z is the affine combination of the earlier results whose change is least.
bool SteadyProblem::accelerate_correction(const DenseFit& fit, double tolerance) {
  constexpr int max_solves = 8;
  Vector z = fit.problem->data.z;
  Matrix results(z.size(), 0);
  Matrix changes = results;
  for (int solve_count = 0; (data.z - z).norm() > tolerance; ++solve_count) {
    if (solve_count == max_solves) return false;
    results = joined(results, data.z);
    changes = joined(changes, data.z - z);
    const Vector factors =
        solve_factorised(factorize_gram(compute_column_gram(changes), 0), Vector::Ones(solve_count + 1));
    z = results * factors / factors.sum();
    const MarginalCovariance& covariance = fit.get_covariance();
    BasisExpansion source = expand_coefficients(
        fit.terms,
        fit.gaussian.apply_gain(covariance.whiten_transposed(covariance.whiten(z - fit.problem->data.z))));
    source.add(fit.make_mean());
    latest_ = std::make_shared<const Prediction>(predict(source));
    update_data();
  }
  return true;
}

ProblemPtr SteadyProblem::correct_defect(const DenseFit& fit, double tolerance) const {
  constexpr int max_corrections = 10;
  constexpr int max_far_corrections = 6;
  if (correction_count_ == max_corrections) return nullptr;
  const std::shared_ptr<SteadyProblem> next = copy_at(fit);
  next->update_data();
  ++next->correction_count_;
  const double variance = fit.gaussian.get_noise_variance();
  const double max_change = tolerance * std::sqrt(variance);
  if (!is_linear_model_exact && (next->data.z - data.z).norm() > max_change) {
    if (++next->far_correction_count_ > max_far_corrections ||
        !next->accelerate_correction(fit, max_change / 2)) {
      next->plan_.fidelity = forward->get_next_fidelity(plan_.fidelity);
      next->rebuild_projection();
    }
    return next;
  }
  // A fit that saturates the basis may be far off outside it, and a fit with the larger σ that this implies
  // is not. The oscillation between the two ends at the larger σ, or in a larger basis.
  const double increase = (next->data.residual_squares - data.residual_squares) / (data.count() * variance);
  if (std::abs(increase) < tolerance / 30) return nullptr;
  if (increase < 0) return noise_increase_count_ < 2 ? next : nullptr;
  ++next->noise_increase_count_;
  return is_basis_saturated(fit) && tolerance >= search_options.defect_tolerance ? nullptr : next;
}

bool SteadyProblem::is_basis_saturated(const DenseFit& fit) const {
  return plan_.size > 0 && plan_.size < get_max_basis_size() &&
         fit.count_source_degrees_of_freedom() >
             search_options.saturated_fraction * static_cast<double>(plan_.size);
}

ProblemPtr SteadyProblem::enlarge_basis(const DenseFit& fit, double max_degrees_of_freedom) const {
  if (!is_basis_saturated(fit)) return nullptr;
  // The more saturated a basis is, the more signal it hides.
  const double degrees_of_freedom = fit.count_source_degrees_of_freedom();
  const double saturation = degrees_of_freedom / static_cast<double>(plan_.size);
  const double size = (saturation > 0.85 ? 3.4 : saturation > 0.72 ? 2.6 : 2.1) * degrees_of_freedom;
  const double sufficient_size = 1.35 * max_degrees_of_freedom;
  const std::shared_ptr<SteadyProblem> next = copy_at(fit);
  next->plan_basis_size(static_cast<Index>(
      sufficient_size > 1.2 * static_cast<double>(plan_.size) ? std::min(size, sufficient_size) : size));
  next->extend_projection();
  return next;
}

ProblemPtr SteadyProblem::enrich_basis(const DenseFit& fit, bool is_needed) const {
  const std::vector<ParametricSource> spots = fit.model.get_spots();
  if (plan_.size == 0 || spots.size() <= spanned_spot_count_ || (!is_needed && spanned_spot_count_ == 0))
    return nullptr;
  const std::shared_ptr<SteadyProblem> next = copy_at(fit);
  next->plan_spot_responses(spots);
  next->extend_projection();
  return next;
}

ProblemPtr SteadyProblem::use_mesh_modes() const {
  if (jacobian_->uses_mesh_modes || !has_gaps(get_nodes())) return nullptr;
  const auto next = std::make_shared<SteadyProblem>(*this);
  next->set_jacobian(std::make_shared<const SteadyJacobian>(get_projection(), true, nullptr));
  return next;
}

ProblemPtr SteadyProblem::move_parameters(const Vector& standardized, const BasisExpansion& source) const {
  const auto next = std::make_shared<SteadyProblem>(*this);
  next->parameters = standardized;
  next->forward = experiment->make_forward_map(standardized);
  next->perturb_parameters();
  Vector unknowns = evaluate_unknowns(source);
  unknowns.tail(parameters.size()).setZero();
  next->latest_ = std::make_shared<const Prediction>(next->solve_forward(std::move(unknowns)));
  next->rebuild_projection();
  return next;
}

ProblemChange SteadyProblem::replace_noise(NoiseModel model, const DenseFit& fit) const {
  const std::shared_ptr<SteadyProblem> next = copy_at(fit);
  next->noise = std::move(model);
  next->are_bad_sensors_fixed = are_bad_sensors_fixed || next->noise.has_intervals;
  // Only the sensors that are outliers under the new noise too remain suspects.
  const std::vector<int> outliers = find_outlier_candidates(
      standardize_residuals({observations->values, next->noise.weights}, fit.get_prediction().values,
                            compute_one_minus_leverage(fit)));
  std::vector<int> bad_sensors = fit.model.bad_sensors;
  for (std::vector<int>* sensors : {&next->removed_sensors, &next->plan_.suspects, &bad_sensors})
    std::erase_if(*sensors, [&](int sensor) {
      return !next->are_bad_sensors_fixed && !std::ranges::binary_search(outliers, sensor);
    });
  next->rebuild_projection();
  return {next, std::move(bad_sensors)};
}

}  // namespace sourcefit
