#include "spot_prior.h"

#include <numbers>

namespace sourcefit {
namespace {

constexpr double log_width_std = 1.3;
constexpr double stretch_std = 0.8;
constexpr double log_exponent_mean = 0.6;
constexpr double log_exponent_std = 0.9;

}  // namespace

SpotPrior::SpotPrior(const LinearizedProblem& problem, const ParametricSource& spot) : spot_(spot) {
  const ParameterMesh& nodes = problem.get_nodes();
  Vector means = Vector::Zero(spot.parameters.size());
  Vector all = Vector::Constant(means.size(), spot.is_isotropic ? 0 : stretch_std);
  // This normal distribution has the density of the uniform one on the domain.
  means.segment(1, spot.dimension) = spot.get_centre();
  all.segment(1, spot.dimension)
      .setConstant(std::pow(nodes.measure, 1.0 / nodes.dimension) / std::sqrt(2 * std::numbers::pi));
  means[spot.get_width_index()] =
      std::log((problem.options.prior == PriorKind::points ? 0.02 : 0.04) * nodes.diameter);
  all[spot.get_width_index()] = log_width_std;
  means[spot.get_profile_index()] = log_exponent_mean;
  all[spot.get_profile_index()] = spot.is_gaussian ? 0 : log_exponent_std;
  deviations = all.tail(all.size() - 1);
  standardized = (deviations.array() > 0)
                     .select((spot.parameters - means).tail(deviations.size()).cwiseQuotient(deviations), 0);
}

Vector SpotPrior::compute_step_units() const {
  Vector units = deviations;
  units.head(spot_.dimension) /=
      2 * std::hypot(std::exp(spot_.parameters[spot_.get_width_index()]), 2 * spot_.min_resolved_width);
  return units;
}

std::optional<ParametricSource> SpotPrior::constrain_shape(const Matrix& covariance) const {
  const auto favours_constraint = [&](Index parameter_index, const Vector& values) {
    const Index first = parameter_index - 1;
    const Matrix factor = factorize_gram(covariance.block(first, first, values.size(), values.size()), 0);
    const double distance =
        solve_lower(factor, values - standardized.segment(first, values.size())).squaredNorm();
    return (values.squaredNorm() - distance - log_determinant(factor)) / 2 + search_options.shape_penalty > 0;
  };
  ParametricSource simpler = spot_;
  const Index count_anisotropy_parameters = ParametricSource::count_anisotropy_parameters(spot_.dimension);
  if (!spot_.is_isotropic &&
      favours_constraint(spot_.get_anisotropy_index(), Vector::Zero(count_anisotropy_parameters))) {
    simpler.parameters.segment(spot_.get_anisotropy_index(), count_anisotropy_parameters).setZero();
    simpler.is_isotropic = true;
  }
  if (!spot_.is_gaussian && favours_constraint(spot_.get_profile_index(),
                                               Vector::Constant(1, -log_exponent_mean / log_exponent_std))) {
    simpler.parameters[spot_.get_profile_index()] = 0;
    simpler.is_gaussian = true;
  }
  return simpler.is_isotropic != spot_.is_isotropic || simpler.is_gaussian != spot_.is_gaussian
             ? std::optional(simpler)
             : std::nullopt;
}

}  // namespace sourcefit
