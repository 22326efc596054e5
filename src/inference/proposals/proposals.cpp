#include "proposals.h"

#include "components/field.h"

namespace sourcefit {

using Kind = ModelComponent::Kind;

bool has_white_residuals(const DenseFit& fit) {
  const Vector residual = fit.gaussian.weighted_residual;
  const Index count = residual.size() - 1;
  return residual.head(count).dot(residual.tail(count)) < 3 * residual.squaredNorm() / std::sqrt(count);
}

std::vector<DensePool::Entry> get_active_heads(const DensePool& pool) {
  std::vector<DensePool::Entry> heads = pool.get_heads();
  const DenseFit& best = pool.get_best();
  // Where the best leaves only noise, a candidate can win only by being simpler.
  const double max_degrees_of_freedom = !best.problem->is_steady() && has_white_residuals(best)
                                            ? best.count_source_degrees_of_freedom()
                                            : HUGE_VAL;
  std::erase_if(heads, [&](const DensePool::Entry& head) {
    const CandidateModel& model = head.fit->model;
    if (!head.fit->is_admissible) return true;
    if (is_near_best(pool, *head.fit)) return false;
    // Bad sensors that the same prior does better without are no reason to go on.
    const auto is_fault_free = [&](const DenseFit& fit) {
      return fit.model.prior == model.prior && fit.model.bad_sensors.empty();
    };
    if (const DensePool::Entry* const other = pool.find_best(is_fault_free);
        other != nullptr && other->fit->score < head.fit->score)
      return true;
    return !model.is_parametric() || head.fit->count_source_degrees_of_freedom() > max_degrees_of_freedom ||
           head.slow_step_count >= search_options.max_slow_steps || approximates_field(pool, *head.fit);
  });
  return heads;
}

CandidateModel make_base_model(const DenseFit& reference, PriorKind prior) {
  CandidateModel model = reference.model;
  model.prior = prior;
  model.remove(Kind::field);
  model.remove(Kind::uniform);
  return model;
}

DenseProposal make_proposal(const DensePool& pool, const DensePool::Entry& parent, std::string_view key,
                            std::function<std::optional<FitRequest>()> build) {
  return {fmt::format("{}, epoch {}", key, pool.get_epoch()), std::move(build), parent.serial,
          parent.fit->score + search_options.pruning_log_odds};
}

DenseProposal make_proposal(const DensePool& pool, const DensePool::Entry& parent, std::string_view key,
                            FitRequest request) {
  return make_proposal(pool, parent, key, [request = std::move(request)] { return std::optional(request); });
}

ComponentState make_spot_state(const DensePool& pool, const CandidateModel& model, ParametricSource spot) {
  const LinearizedProblem& problem = *pool.get_problem();
  SeparableSource::Definition definition{.kind = Kind::spot, .history = make_initial_history(problem)};
  if (const ComponentState* const other = model.find(Kind::spot)) {
    definition.strength_std = other->get_source()->definition.strength_std;
  } else if (problem.is_steady()) {
    const ReferenceFit& summary = get_reference(pool).fit->get_spatial_summary();
    definition.strength_std =
        (summary.mean.cwiseAbs2() + summary.variance).cwiseSqrt().dot(problem.get_nodes().volumes) / 2;
  }
  spot.has_heavy_tails = model.has_heavy_tails();
  const double sigma = std::exp(get_initial_noise(problem, model).value / 2);
  const double tolerance =
      compute_response_tolerance(sigma, definition.strength_std.value_or(problem.source_scale));
  return {SeparableSource(std::move(definition)).replace_spot(problem, std::move(spot), tolerance)};
}

bool is_wide(const ParametricSource& spot, const ParameterMesh& nodes) {
  return std::exp(spot.parameters[spot.get_width_index()]) >
         search_options.wide_spot_fraction * nodes.diameter;
}

bool approximates_field(const DensePool& pool, const DenseFit& fit) {
  const std::vector<ParametricSource> spots = fit.model.get_spots();
  return spots.size() > 1 && !is_near_best(pool, fit) && !is_reference_high_rank(pool) &&
         std::ranges::any_of(
             spots, [&](const ParametricSource& spot) { return is_wide(spot, fit.problem->get_nodes()); });
}

// (∫f²)²/(|Ω|∫f⁴) is a third for a random field, and for a patch the fraction of the domain that it covers.
bool is_localized(const Vector& field, const Vector& volumes) {
  const Vector squares = (field / field.cwiseAbs().maxCoeff()).cwiseAbs2();
  return std::pow(squares.dot(volumes), 2) <
         search_options.localized_participation_ratio * squares.cwiseAbs2().dot(volumes) * volumes.sum();
}

bool is_reference_high_rank(const DensePool& pool) {
  const LinearizedProblem& problem = *pool.get_problem();
  return problem.is_steady() &&
         get_reference(pool).fit->count_source_degrees_of_freedom() >
             (problem.get_nodes().dimension == 3 ? search_options.high_rank_degrees_of_freedom_3d
                                                 : search_options.high_rank_degrees_of_freedom);
}

void add_background_field(const DensePool& pool, CandidateModel& model) {
  constexpr Index max_size = 250;
  constexpr double initial_variance_fraction = 1e-4;
  const LinearizedProblem& problem = *pool.get_problem();
  // A steady field has all modes, so the reference's serves with its design.
  const ComponentPtr field = problem.is_steady() ? get_reference(pool).fit->model.find(Kind::field)->component
                                                 : make_field(problem, max_size);
  const double log_variance =
      field->build_term(problem).hyperparameters[0].value + std::log(initial_variance_fraction);
  model.components.push_back({field, Vector::Constant(1, log_variance)});
}

std::vector<int> select_farthest_points(const Points& points, const Vector& weights, Index count,
                                        double& squared_gap) {
  // A small bias breaks the ties of a regular grid the same way whatever the rounding.
  const Vector biased = weights.cwiseProduct(Vector::LinSpaced(weights.size(), 1, 1.001));
  Vector distances = 4 * (points.colwise() - points.rowwise().mean()).colwise().squaredNorm().maxCoeff() *
                     Vector::Ones(points.cols());
  std::vector<int> selected(std::min(count, points.cols()));
  for (int& index : selected) {
    distances.cwiseProduct(biased).maxCoeff(&index);
    squared_gap = distances[index] * biased[index];
    distances =
        distances.cwiseMin((points.colwise() - points.col(index)).colwise().squaredNorm().transpose());
  }
  return selected;
}

}  // namespace sourcefit
