#include "candidate_model.h"

#include <fmt/ranges.h>

namespace sourcefit {
namespace {

double compute_log_gamma(double value) {
  int sign = 0;
  return lgamma_r(value, &sign);  // std::lgamma writes to a global
}

/// How the sources of a transient vary with time.
std::string_view describe_histories(const CandidateModel& model) {
  int smooth_count = 0;
  int piecewise_count = 0;
  for (const ComponentState& state : model.components) {
    const SeparableSource* const source = state.get_source();
    if (source == nullptr || source->definition.history.cosine_count == 1) continue;
    const auto& change_points = source->definition.history.change_points;
    if (!change_points || state.varies_smoothly()) ++smooth_count;
    if (change_points && (!change_points->empty() || !state.varies_smoothly())) ++piecewise_count;
  }
  if (piecewise_count == 0) return smooth_count == 0 ? "" : ", changing smoothly";
  return smooth_count == 0 ? ", constant between switches" : ", with switches and smooth changes";
}

}  // namespace

double compute_bad_sensor_penalty(const LinearizedProblem& problem, Index count) {
  const auto total = static_cast<double>(problem.is_steady() ? (problem.noise.weights.array() > 0).count()
                                                             : problem.forward->get_sensors().count());
  const auto compute_log_beta = [&](Index bad_count) {
    const auto bad = static_cast<double>(std::ssize(problem.removed_sensors) + bad_count);
    return compute_log_gamma(search_options.prior_bad_sensor_count + bad) +
           compute_log_gamma(search_options.prior_good_sensor_count + total - bad);
  };
  return compute_log_beta(0) - compute_log_beta(count);
}

const ComponentState* CandidateModel::find(Kind kind) const {
  const std::vector<std::size_t> indices = find_all(kind);
  return indices.empty() ? nullptr : &components[indices.front()];
}

std::vector<std::size_t> CandidateModel::find_all(Kind kind) const {
  std::vector<std::size_t> indices;
  for (std::size_t index = 0; index < components.size(); ++index) {
    if (components[index].component->kind == kind) indices.push_back(index);
  }
  return indices;
}

std::vector<ParametricSource> CandidateModel::get_spots() const {
  std::vector<ParametricSource> spots;
  for (const std::size_t index : find_all(Kind::spot))
    spots.push_back(components[index].get_source()->definition.spot.value());
  return spots;
}

bool CandidateModel::has_heavy_tails() const {
  return std::ranges::any_of(get_spots(), &ParametricSource::has_heavy_tails);
}

void CandidateModel::remove(Kind kind) {
  std::erase_if(components, [&](const ComponentState& state) { return state.component->kind == kind; });
}

void CandidateModel::free_shapes() {
  for (const std::size_t index : find_all(Kind::spot))
    components[index].component = components[index].get_source()->free_shape();
}

std::vector<GaussianTerm> CandidateModel::build_terms(const LinearizedProblem& problem) const {
  std::vector<GaussianTerm> terms(components.size());
  for (std::size_t index = 0; const ComponentState& state : components) {
    GaussianTerm& term = terms[index++] = state.component->build_term(problem);
    for (Index own = 0; own < std::min(state.hyperparameters.size(), std::ssize(term.hyperparameters));
         ++own) {
      Hyperparameter& each = term.hyperparameters[own];
      each.value = std::clamp(state.hyperparameters[own], each.lower, each.upper);
    }
    if (state.component->kind == Kind::uniform && prior == PriorKind::smooth) term.role = {Role::field};
    if (state.component->kind == Kind::field && prior != PriorKind::smooth && prior != PriorKind::compact)
      term.role = {Role::background};
  }
  if (!bad_sensors.empty())
    terms.push_back(
        {std::make_shared<const Design>(problem.project_errors(problem.make_fault_errors(bad_sensors)))});
  return terms;
}

double CandidateModel::compute_penalty(const LinearizedProblem& problem) const {
  double penalty = adaptation_optimism + compute_bad_sensor_penalty(problem, std::ssize(bad_sensors));
  for (const ComponentState& state : components) penalty += state.component->penalty;
  // Spots, and outlying regions, can be numbered in any order.
  for (const Kind kind : {Kind::spot, Kind::outlying_region})
    penalty -= compute_log_gamma(double(find_all(kind).size()) + 1);
  if (prior != PriorKind::smooth && (has(Kind::uniform) || has(Kind::field)))
    penalty += search_options.component_penalty;
  return penalty + (has_heavy_tails() ? search_options.heavy_tail_penalty : 0);
}

std::string CandidateModel::make_source_key() const {
  std::vector<std::string_view> keys;
  for (const ComponentState& state : components) {
    if (!state.component->key.empty()) keys.push_back(state.component->key);
  }
  std::ranges::sort(keys);
  return fmt::format("{}({}{})", get_name(prior), fmt::join(keys, " "),
                     has_heavy_tails() ? ", heavy tails" : "");
}

std::string CandidateModel::make_key() const {
  return bad_sensors.empty() ? make_source_key()
                             : fmt::format("{} bad sensors {}", make_source_key(), bad_sensors);
}

std::string CandidateModel::make_lineage(const LinearizedProblem& problem) const {
  const bool is_pooled_on_level = has(Kind::pooled_regions) && has(Kind::uniform);
  return fmt::format(
      "{}{}{}{}", get_name(prior), has(Kind::field) ? "+field" : "",
      is_pooled_on_level ? fmt::format("+{} outlying", find_all(Kind::outlying_region).size()) : "",
      bad_sensors.empty() || !problem.is_steady() ? "" : "+faults");
}

std::string CandidateModel::describe(const LinearizedProblem& problem) const {
  if (prior == PriorKind::compact)
    return fmt::format("localised sources of free shape{}",
                       problem.is_steady() ? "" : ", which may move or spread");
  if (prior == PriorKind::sharp) return "patches of constant strength with sharp edges";
  if (prior == PriorKind::smooth) {
    const Vector shape = find(Kind::field)->hyperparameters.array().exp();
    return fmt::format("a smooth field of order {:.2g} that varies over lengths of about {:.2g}{}", shape[2],
                       shape[1],
                       problem.is_steady() ? "" : fmt::format(" and times of about {:.2g}", shape[4]));
  }
  if (const auto count = find_all(Kind::outlying_region).size();
      has(Kind::pooled_regions) && has(Kind::uniform))
    return fmt::format("a level in each region, {} much the same",
                       count == 0 ? "all" : fmt::format("all but {}", count));
  std::vector<std::string> parts;
  if (has(Kind::pooled_regions) || has(Kind::region)) parts.emplace_back("a level in each region");
  if (const auto count = get_spots().size(); count > 0 || prior == PriorKind::points)
    parts.push_back(fmt::format("{} spot{}{}", count, count == 1 ? "" : "s",
                                has_heavy_tails() ? " with long tails" : ""));
  if (parts.empty()) parts.emplace_back("nothing but the stated sources");
  return fmt::format("{}{}{}", fmt::join(parts, " and "),
                     has(Kind::field)     ? ", on a smooth background"
                     : has(Kind::uniform) ? ", on a uniform background"
                                          : "",
                     describe_histories(*this));
}

}  // namespace sourcefit
