// The registry of the dense search. A new proposal or update is a file in proposals/ or updates/, and a row
// here.
#include "registry.h"

#include "proposals/proposals.h"
#include "updates/updates.h"

namespace sourcefit {

SearchStrategy<DenseSolver> make_dense_strategy(const ResolutionLimits& limits) {
  // The stages. Simple candidates come first, and the noise last: what a poor candidate misses looks like
  // noise.
  enum Stage { reference, initial, sources, refinement, stage_count };
  using enum ProposalRule<DenseSolver>::Mode;
  // In a log, each spot that approximates a field costs a long fit.
  const auto propose_field_beside_spots = [](const DensePool& pool) {
    return pool.get_problem()->is_steady() ? DenseProposals() : propose_field_for_weak_spots(pool);
  };
  std::vector<ProposalRule<DenseSolver>> proposals{
      {"smooth field", {reference, reference}, propose_smooth_field},
      {"field products", {reference, reference}, propose_field_products, sequential},
      {"warm start", {initial, initial}, propose_warm_start},
      {"named sources", {initial, initial}, propose_named_sources},
      {"spot outline", {sources, refinement}, propose_spot_outline, sequential},
      {"remove spot", {initial, refinement}, propose_removed_spot},
      {"bad sensors", {reference, initial}, propose_initial_bad_sensors},
      {"bad sensors", {sources, refinement}, propose_bad_sensors, competing},
      {"larger boundary field", {sources, refinement}, propose_larger_boundary_field},
      {"add spot", {sources, refinement}, propose_added_spot, sequential},
      {"split spot", {sources, refinement}, propose_split_spot},
      {"bad sensor for spot", {sources, refinement}, propose_bad_sensor_for_spot},
      {"change points", {initial, refinement}, propose_change_points, sequential},
      {"seed spots", {initial, refinement}, propose_seeded_spots},
      {"field for weak spots", {initial, initial}, propose_field_beside_spots},
      {"larger background", {initial, refinement}, propose_larger_background},
      {"finer histories", {sources, refinement}, propose_finer_histories},
      {"history kind", {sources, refinement}, propose_history_kind, sequential},
      {"revise change points", {sources, refinement}, propose_revised_change_points},
      {"background", {sources, refinement}, propose_backgrounds},
      {"outlying regions", {sources, refinement}, propose_outlying_regions},
      {"field for weak spots", {sources, refinement}, propose_field_for_weak_spots},
      {"heavy tails", {sources, refinement}, propose_heavy_tails},
      {"spot on field", {sources, refinement}, propose_spot_on_field},
      {"sensor offsets", {sources, refinement}, propose_sensor_offsets},
      {"adaptive prior", {refinement, refinement}, propose_adaptive_priors},
      {"larger field", {refinement, refinement}, propose_larger_field},
      {"bad sensors", {refinement, refinement}, propose_further_bad_sensors},
  };

  const auto screen_gross_outliers = [](const DensePool& pool) {
    const DenseFit& fit = pool.get_best();
    return fit.problem->is_steady() && !fit.problem->is_basis_saturated(fit) ? screen_observations(pool)
                                                                             : std::nullopt;
  };
  const auto check_mesh =
      [mesh_limits = ResolutionLimits{limits.checks_interpolation_error, limits.max_mesh_degrees_of_freedom}](
          const DensePool& pool) { return check_resolution(pool, mesh_limits); };
  const auto revise_noise_early = [](const DensePool& pool) {
    return is_field_saturated(pool.get_best()) ? std::nullopt : revise_noise_by_simpler_candidates(pool);
  };
  // Correlated noise would otherwise be fitted as further spots, change points and bad sensors.
  const auto revise_transient_noise = [](const DensePool& pool) {
    return pool.get_problem()->is_steady() ? std::nullopt : revise_noise(pool, NoiseKinds::any);
  };
  using std::placeholders::_1;
  constexpr int unlimited = search_options.max_updates;
  std::vector<UpdateRule<DenseSolver>> updates{
      {"mesh modes", {reference, reference}, try_mesh_modes, 1},
      {"stuck sensors", {reference, reference}, std::bind(revise_noise, _1, NoiseKinds::stuck), 4},
      {"parameters", {initial, initial}, estimate_parameters_parametrically, 2},
      {"noise of a log", {initial, initial}, revise_transient_noise, 1},
      {"basis for spots", {sources, refinement}, enrich_basis},
      {"defect correction",
       {reference, refinement},
       std::bind(correct_defect, _1, search_options.defect_tolerance),
       unlimited,
       true},
      {"gross outliers", {reference, reference}, screen_gross_outliers, 6},
      {"finer mesh", {reference, reference}, check_mesh},
      {"noise of simpler candidates", {sources, sources}, revise_noise_early, 2},
      {"finer mesh or other solver",
       {sources, refinement},
       std::bind(check_resolution, _1, limits),
       unlimited,
       true},
      {"parameters", {sources, refinement}, estimate_parameters, 8, true},
      {"larger basis", {sources, refinement}, std::bind(enlarge_basis, _1, limits)},
      {"noise of simpler candidates", {refinement, refinement}, revise_noise_by_simpler_candidates, 1},
      {"noise", {refinement, refinement}, std::bind(revise_noise, _1, NoiseKinds::any), 4, true},
      {"outliers", {refinement, refinement}, screen_observations, 8, true},
      {"final defect correction",
       {refinement, refinement},
       std::bind(correct_defect, _1, search_options.defect_tolerance / 4),
       4,
       true},
  };
  return {stage_count, std::move(proposals), std::move(updates)};
}

}  // namespace sourcefit
