#include "field.h"

#include "sourcefit/inference/sparse_blocks.h"

namespace sourcefit {
namespace {

/// For each mode, the number of cosines whose products with it are among the strongest in the observations.
std::vector<int> select_products(const LinearizedProblem& problem, Index max_size, Vector shape) {
  if (problem.is_steady()) return {};
  const SpectralAxis space = problem.get_space_axis();
  const SpectralAxis time = problem.get_time_axis().value();
  if (shape.size() == 0)
    shape = get_hyperparameter_values(make_product_spectrum(space, time, {1})->get_shape_hyperparameters());
  const StateEquation& equation = problem.forward->get_discretisation().linear;
  const double capacity = problem.get_nodes().compute_weighted_median(problem.capacity);
  const Eigen::ArrayXd decay_rates = equation.mean_diffusion * space.squared_wavenumbers.array() +
                                     equation.mean_reaction + capacity / problem.duration;
  const Eigen::ArrayXd of_modes =
      compute_matern_log_variances(space.squared_wavenumbers, space.dimension, shape.head(3));
  const Vector of_cosines = compute_matern_log_variances(time.squared_wavenumbers, 1, shape.tail(3));
  Eigen::ArrayXXd log_signals(of_modes.size(), of_cosines.size());
  for (Index cosine = 0; cosine < log_signals.cols(); ++cosine)
    log_signals.col(cosine) =
        of_modes + of_cosines[cosine] -
        (decay_rates.square() + capacity * capacity * time.squared_wavenumbers[cosine]).log();

  Vector ranked = log_signals.reshaped();
  const auto last = ranked.begin() + std::min(max_size, ranked.size()) - 1;
  std::nth_element(ranked.begin(), last, ranked.end(), std::greater());
  const double threshold = *last - 1e-6;  // so that rounding does not separate equal products
  std::vector<int> counts;
  for (Index mode = 0; mode < log_signals.rows() && log_signals(mode, 0) >= threshold; ++mode)
    counts.push_back(static_cast<int>((log_signals.row(mode) >= threshold).count()));
  return counts;
}

GaussianTerm make_product_term(const LinearizedProblem& problem, SharedPrior space, const SpectralAxis& axis,
                               const std::vector<int>& counts, Role role) {
  const auto first = problem.cosines.begin();
  return make_term(
      problem, {std::move(space), {first, first + (counts.empty() ? 1 : counts[0])}, counts}, role,
      make_product_spectrum(axis, problem.get_time_axis(),
                            counts.empty() ? std::vector<int>(problem.modes->size(), 1) : counts));
}

}  // namespace

ComponentPtr make_field(const LinearizedProblem& problem, Index max_size, const Vector& shape) {
  return make_linear_component(
      ModelComponent::Kind::field, "field",
      [counts = select_products(problem, max_size, shape)](const LinearizedProblem& in) {
        return make_product_term(in, in.field_space, in.get_space_axis(), counts, {Role::field});
      },
      [](const LinearizedProblem& in, GaussianTerm& term) { set_estimated_variance(in, term); });
}

ComponentPtr make_boundary_field(const LinearizedProblem& problem, Index max_size) {
  return make_linear_component(
      ModelComponent::Kind::boundary, "",
      [counts = select_products(problem, max_size, {})](const LinearizedProblem& in) {
        const SparseMatrix to_boundary =
            make_selection(in.get_nodes().count(), in.forward->get_unknown_boundary()) *
            SparseMatrix(
                make_selection(in.count_unknowns(), in.forward->get_unknowns().boundary).transpose());
        SpectralAxis axis = in.get_space_axis();
        axis.settings = {3 * in.get_nodes().diameter};
        return make_product_term(in, make_mapped_prior(in.field_space, to_boundary), axis, counts, {});
      },
      [](const LinearizedProblem& in, GaussianTerm& term) {
        in.set_amplitude(term, in.spread * in.spread + std::exp(in.noise_prior.lower));
      });
}

ComponentPtr make_pooled_regions(const LinearizedProblem& problem) {
  constexpr Index max_coefficient_count = 2400;
  const SourcePatches& patches = problem.forward->get_patches();
  // A part's power hardly follows its size, and a rate of recharge does not depend on it: this lies between.
  Vector deviations = patches.measures.array().pow(0.25);
  for (Index region = 0; region < patches.region_count; ++region) {
    if (patches.has_matching_source(region)) deviations[region] = 0;
  }
  if (deviations.isZero(0)) return nullptr;
  const auto cosine_count =
      std::clamp<Index>(max_coefficient_count / patches.region_count, 1, std::ssize(problem.cosines));
  return make_linear_component(
      ModelComponent::Kind::pooled_regions, "regions",
      [deviations = deviations.normalized().eval(), cosine_count](const LinearizedProblem& in) {
        const Block regions{in.forward->get_unknowns().patches.first, deviations.size()};
        return make_term(
            in,
            {make_feature_prior(make_selection(in.count_unknowns(), regions) * deviations.asDiagonal()),
             {in.cosines.begin(), in.cosines.begin() + cosine_count}},
            {Role::regions},
            in.is_steady()
                ? nullptr
                : make_product_spectrum({}, in.get_time_axis(),
                                        std::vector(regions.size, static_cast<int>(cosine_count))));
      },
      [](const LinearizedProblem& in, GaussianTerm& term) {
        in.set_amplitude(term, std::pow(in.source_scale, 2) / 10);
      });
}

}  // namespace sourcefit
