// The products of modes and cosines that a transient's smooth field is expanded in.
#include "field_size.h"
#include "components/field.h"

namespace sourcefit {
namespace {

using Kind = ModelComponent::Kind;

/// The parent with products that are selected for its field's present spectrum.
DenseProposal resize_field(const DensePool::Entry& parent, std::string key, Index size) {
  const auto build = [&fit = *parent.fit, size] {
    CandidateModel model = fit.model;
    ComponentState& field = model.components[model.find_all(Kind::field)[0]];
    field.component = make_field(*fit.problem, size, field.hyperparameters.tail(6));
    return FitRequest{.model = std::move(model), .max_steps = 3};
  };
  return {std::move(key), build, parent.serial};
}

}  // namespace

bool needs_finer_field(const DensePool& pool) {
  const DenseFit& best = pool.get_best();
  const DenseFit& reference = *get_reference(pool).fit;
  const bool is_parsimonious =
      best.model.get_spots().empty() ||
      best.count_source_degrees_of_freedom() <
          2 * search_options.parsimonious_fraction * reference.count_source_degrees_of_freedom();
  const bool rests_on_field = best.model.prior == PriorKind::smooth || is_field_saturated(best);
  return is_field_saturated(reference) && (rests_on_field || !is_parsimonious || !has_white_residuals(best));
}

bool explains_all_signal(const DenseFit& reference) {
  return reference.is_admissible && has_white_residuals(reference);
}

DenseProposals propose_field_products(const DensePool& pool) {
  constexpr Index initial_size = 400;
  constexpr double max_nearly_sufficient_fraction = 0.45;
  const LinearizedProblem& problem = *pool.get_problem();
  if (problem.is_steady() || !(problem.admits(PriorKind::smooth) || problem.admits(PriorKind::compact)))
    return {};
  const DenseFit& reference = *get_reference(pool).fit;
  DenseProposals proposals{resize_field(get_reference(pool), "reselected", initial_size)};
  // A field that is nearly smooth enough for its products costs little to complete.
  if (is_field_saturated(reference) &&
      reference.model.find(Kind::field)->degrees_of_freedom < max_nearly_sufficient_fraction * initial_size)
    proposals.push_back(resize_field(get_reference(pool), "doubled", 2 * initial_size));
  return proposals;
}

// Spots near an unknown boundary would otherwise stand for the detail that its values lack.
DenseProposals propose_larger_boundary_field(const DensePool& pool) {
  const DensePool::Entry& best = pool.get_best_entry();
  const std::vector<std::size_t> indices = best.fit->model.find_all(Kind::boundary);
  if (pool.get_problem()->is_steady() || indices.empty()) return {};
  CandidateModel model = best.fit->model;
  ComponentState& field = model.components[indices.back()];
  const Index size = 2 * field.coefficients.size();
  if (size > max_field_size ||
      field.degrees_of_freedom < search_options.saturated_product_fraction * static_cast<double>(size) / 4)
    return {};
  field = {make_boundary_field(*pool.get_problem(), size), field.hyperparameters};
  return {make_proposal(pool, best, fmt::format("{} products in {}", size, best.fit->lineage),
                        {.model = std::move(model), .is_screened = true})};
}

// Further spots would otherwise stand for the detail that the field lacks.
DenseProposals propose_larger_background(const DensePool& pool) {
  const DensePool::Entry& best = pool.get_best_entry();
  const CandidateModel& model = best.fit->model;
  if (!is_field_saturated(*best.fit) || model.prior == PriorKind::smooth || model.has(Kind::adaptive_field))
    return {};
  const Index size = std::min(2 * model.find(Kind::field)->coefficients.size(), max_field_size / 2);
  return {resize_field(best, fmt::format("{} products in {}", size, best.fit->lineage), size)};
}

DenseProposals propose_larger_field(const DensePool& pool) {
  const DenseFit& reference = *get_reference(pool).fit;
  const DenseFit& best = pool.get_best();
  const Index size = reference.model.find(Kind::field)->coefficients.size();
  // Where an adaptive prior leaves much less noise, the source is nothing like a stationary field.
  const bool is_nonstationary =
      best.model.has(Kind::adaptive_field) && best.gaussian.noise.value < reference.gaussian.noise.value - 1;
  if (!reference.is_admissible || size >= max_field_size || is_nonstationary || !needs_finer_field(pool))
    return {};
  return {
      resize_field(get_reference(pool), fmt::format("from {}", size), std::min(2 * size, max_field_size))};
}

}  // namespace sourcefit
