// Changes of the spots that a candidate has.
#include <Eigen/Eigenvalues>

#include "proposals.h"

namespace sourcefit {
namespace {

using Kind = ModelComponent::Kind;

/// The Mahalanobis distance of a component's coefficients from 0, for each of their degrees of freedom.
double compute_z_score(const DenseFit& fit, std::size_t index) {
  const Vector inverse_deviations =
      (fit.gaussian.get_noise_variance() * fit.get_covariance().weights[index]).cwiseSqrt().cwiseInverse();
  std::vector<Matrix> functionals;
  for (const GaussianTerm& term : fit.terms)
    functionals.emplace_back(Matrix::Zero(inverse_deviations.size(), term.size()));
  functionals[index].diagonal() = inverse_deviations;
  const Matrix covariance =
      fit.gaussian.compute_covariance(inverse_deviations.size(), std::move(functionals));
  const double squares = solve_lower(factorize_gram(covariance, 1e-10),
                                     fit.gaussian.coefficients[index].cwiseProduct(inverse_deviations))
                             .squaredNorm();
  return std::sqrt(squares / std::max(fit.gaussian.degrees_of_freedom[Index(index)], 1.0));
}

/// How much a spot looks like two that overlap.
double measure_elongation(const ParametricSource& spot) {
  if (spot.dimension == 1) return std::abs(spot.parameters[spot.get_profile_index()]);
  return spot.parameters
      .segment(spot.get_anisotropy_index(), ParametricSource::count_anisotropy_parameters(spot.dimension))
      .norm();
}

/// A component with another spot, and without coefficients.
ComponentState replace_spot(const DenseFit& fit, std::size_t index, ParametricSource spot) {
  const ComponentState& state = fit.model.components[index];
  const double tolerance =
      compute_response_tolerance(std::sqrt(fit.gaussian.get_noise_variance()), state.coefficients.norm());
  return {state.get_source()->replace_spot(*fit.problem, std::move(spot), tolerance), state.hyperparameters};
}

}  // namespace

std::vector<std::size_t> find_weak_spots(const DenseFit& fit) {
  std::multimap<double, std::size_t> by_z_score;
  for (const std::size_t index : fit.model.find_all(Kind::spot))
    by_z_score.emplace(compute_z_score(fit, index), index);
  std::vector<std::size_t> indices;
  for (const auto& [z_score, index] : by_z_score) {
    if (z_score < search_options.certain_spot_z_score) indices.push_back(index);
  }
  return indices;
}

DenseProposals propose_removed_spot(const DensePool& pool) {
  DenseProposals proposals;
  for (const DensePool::Entry& head : get_active_heads(pool)) {
    const std::vector<std::size_t> weak = find_weak_spots(*head.fit);
    if (weak.empty()) continue;
    CandidateModel model = head.fit->model;
    const bool is_newest = weak.front() + 1 == model.components.size();
    model.components.erase(model.components.begin() + Index(weak.front()));
    const bool is_known =
        pool.find_best([key = model.make_key()](const DenseFit& fit) { return fit.key == key; }) != nullptr;
    const bool is_empty = model.prior == PriorKind::points && !model.has(Kind::spot) &&
                          pool.get_problem()->options.prior != PriorKind::points;
    if (!is_empty && !(is_newest && is_known))
      proposals.push_back(make_proposal(pool, head, make_serial_key(head), {std::move(model), true}));
  }
  return proposals;
}

DenseProposals propose_split_spot(const DensePool& pool) {
  DenseProposals proposals;
  for (const DensePool::Entry& head : get_active_heads(pool)) {
    const DenseFit& fit = *head.fit;
    const std::vector<ParametricSource> spots = fit.model.get_spots();
    const auto longest = std::ranges::max_element(spots, {}, measure_elongation);
    if (spots.empty() || measure_elongation(*longest) == 0 || std::ssize(spots) >= search_options.max_spots)
      continue;
    const std::size_t index = fit.model.find_all(Kind::spot)[longest - spots.begin()];
    proposals.push_back(make_proposal(pool, head, make_serial_key(head), [&fit, index, whole = *longest] {
      const Eigen::SelfAdjointEigenSolver<Matrix> axes(
          whole.compute_covariance().topLeftCorner(whole.dimension, whole.dimension));
      const Vector offset = 0.7 * std::sqrt(axes.eigenvalues().maxCoeff()) * axes.eigenvectors().rightCols(1);
      const auto make_half = [&](double side) {
        ParametricSource half(0, whole.get_centre() + side * offset,
                              0.7 * std::exp(whole.parameters[whole.get_width_index()]));
        half.has_heavy_tails = whole.has_heavy_tails;
        return replace_spot(fit, index, std::move(half));
      };
      CandidateModel model = fit.model;
      model.components[index] = make_half(1);
      model.components.push_back(make_half(-1));
      return FitRequest{std::move(model), true};
    }));
    proposals.back().is_greedy_step = true;
  }
  return proposals;
}

// A plateau as a rectangle if it is an ellipse, and the reverse.
DenseProposals propose_spot_outline(const DensePool& pool) {
  constexpr double min_log_exponent = 0.25;  // nearer to a Gaussian, the two are the same
  DenseProposals proposals;
  for (const DensePool::Entry& head : get_active_heads(pool)) {
    const DenseFit& fit = *head.fit;
    for (int number = 0; const std::size_t index : fit.model.find_all(Kind::spot)) {
      ++number;
      ParametricSource spot = fit.model.components[index].get_source()->definition.spot.value();
      if (spot.dimension == 1 || spot.parameters[spot.get_profile_index()] < min_log_exponent) continue;
      spot.is_rectangular = !spot.is_rectangular;
      spot.parameters[spot.get_width_index()] += spot.is_rectangular ? -0.1 : 0.1;  // for the same area
      proposals.push_back(
          make_proposal(pool, head, fmt::format("spot {} of {}", number, fit.lineage), [&fit, index, spot] {
            CandidateModel model = fit.model;
            model.components[index] = replace_spot(fit, index, spot);
            return FitRequest{.model = std::move(model), .selects_shapes = true, .is_screened = true};
          }));
    }
  }
  return proposals;
}

DenseProposals propose_heavy_tails(const DensePool& pool) {
  const DensePool::Entry& best = pool.get_best_entry();
  const DenseFit& fit = *best.fit;
  if (fit.model.prior != PriorKind::points || !fit.model.has(Kind::spot) || fit.model.has_heavy_tails())
    return {};
  return {make_proposal(pool, best, "best", [&fit] {
    CandidateModel model = fit.model;
    for (const std::size_t index : model.find_all(Kind::spot)) {
      ParametricSource spot = model.components[index].get_source()->definition.spot.value();
      spot.has_heavy_tails = true;
      model.components[index] = replace_spot(fit, index, std::move(spot));
    }
    model.remove(Kind::uniform);
    model.remove(Kind::field);
    // Tails reach every node, so their steps are slow.
    return FitRequest{.model = std::move(model), .selects_shapes = true, .max_steps = 7};
  })};
}

// Several uncertain or wide spots may stand for one field, though none can be removed alone.
DenseProposals propose_field_for_weak_spots(const DensePool& pool) {
  const DensePool::Entry* const head =
      pool.find_best([](const DenseFit& fit) { return fit.model.prior == PriorKind::points; });
  if (head == nullptr || is_reference_high_rank(pool) ||
      (!is_near_best(pool, *head->fit) && pool.get_best().model.is_parametric()))
    return {};
  const DenseFit& fit = *head->fit;
  std::vector<std::size_t> removed =
      fit.model.has(Kind::field) ? std::vector<std::size_t>() : find_weak_spots(fit);
  if (removed.size() < 2) removed.clear();
  for (const std::size_t index : fit.model.find_all(Kind::spot)) {
    if (is_wide(fit.model.components[index].get_source()->definition.spot.value(),
                fit.problem->get_nodes()) &&
        std::ranges::count(removed, index) == 0)
      removed.push_back(index);
  }
  const bool lacks_signal =
      !fit.problem->is_steady() && !fit.model.has(Kind::field) && !has_white_residuals(fit);
  if ((removed.empty() && !lacks_signal) || removed.size() == fit.model.get_spots().size()) return {};
  std::ranges::sort(removed, std::greater());
  return {make_proposal(pool, *head, fit.lineage, [&, removed] {
    CandidateModel model = fit.model;
    for (const std::size_t index : removed) model.components.erase(model.components.begin() + Index(index));
    if (!model.has(Kind::uniform) && fit.problem->is_steady())
      model.components.push_back({make_source({Kind::uniform})});
    if (!model.has(Kind::field)) add_background_field(pool, model);
    return FitRequest{.model = std::move(model), .selects_shapes = true, .is_screened = true};
  })};
}

}  // namespace sourcefit
