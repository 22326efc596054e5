#pragma once

#include "solver/dense_solver.h"

// The moves of the dense model search. registry.cpp gives their order.
namespace sourcefit {

using DenseProposals = std::vector<DenseProposal>;

// initial_models.cpp
DenseProposals propose_smooth_field(const DensePool& pool);
DenseProposals propose_warm_start(const DensePool& pool);
DenseProposals propose_named_sources(const DensePool& pool);
// backgrounds.cpp
DenseProposals propose_backgrounds(const DensePool& pool);
DenseProposals propose_outlying_regions(const DensePool& pool);
DenseProposals propose_sensor_offsets(const DensePool& pool);
// field_size.cpp
DenseProposals propose_field_products(const DensePool& pool);
DenseProposals propose_larger_background(const DensePool& pool);
DenseProposals propose_larger_field(const DensePool& pool);
DenseProposals propose_larger_boundary_field(const DensePool& pool);
// new_spots.cpp
DenseProposals propose_seeded_spots(const DensePool& pool);
DenseProposals propose_added_spot(const DensePool& pool);
DenseProposals propose_spot_on_field(const DensePool& pool);
// spot_changes.cpp
DenseProposals propose_removed_spot(const DensePool& pool);
DenseProposals propose_split_spot(const DensePool& pool);
DenseProposals propose_spot_outline(const DensePool& pool);
DenseProposals propose_heavy_tails(const DensePool& pool);
DenseProposals propose_field_for_weak_spots(const DensePool& pool);
// histories.cpp
DenseProposals propose_change_points(const DensePool& pool);
DenseProposals propose_revised_change_points(const DensePool& pool);
DenseProposals propose_history_kind(const DensePool& pool);
DenseProposals propose_finer_histories(const DensePool& pool);
// bad_sensors.cpp
DenseProposals propose_initial_bad_sensors(const DensePool& pool);
DenseProposals propose_bad_sensors(const DensePool& pool);
DenseProposals propose_further_bad_sensors(const DensePool& pool);
DenseProposals propose_bad_sensor_for_spot(const DensePool& pool);
// adaptive_priors.cpp
DenseProposals propose_adaptive_priors(const DensePool& pool);

// What they share.

/// The indices of the spots whose strength is uncertain, the weakest first.
std::vector<std::size_t> find_weak_spots(const DenseFit& fit);

/// Whether successive residuals are as uncorrelated as a fit of white noise leaves them.
bool has_white_residuals(const DenseFit& fit);

/// The admissible heads of the pool that are near the best, or parametric and still gaining on it.
std::vector<DensePool::Entry> get_active_heads(const DensePool& pool);

/// Whether a fit is so near the best that it contributes to the posterior.
inline bool is_near_best(const DensePool& pool, const DenseFit& fit) {
  return fit.score < pool.get_best().score + search_options.pruning_log_odds;
}

/// The reference's nuisance components, stated sources, noise and bad sensors, under another prior.
CandidateModel make_base_model(const DenseFit& reference, PriorKind prior);

/// A change of a parent, which is tried once for each `key` until the next major update.
DenseProposal make_proposal(const DensePool& pool, const DensePool::Entry& parent, std::string_view key,
                            std::function<std::optional<FitRequest>()> build);
DenseProposal make_proposal(const DensePool& pool, const DensePool::Entry& parent, std::string_view key,
                            FitRequest request);

/// A key that is new for each successor of the parent.
inline std::string make_serial_key(const DensePool::Entry& parent) {
  return fmt::format("candidate {}", parent.serial);
}

/// A spot that has no coefficients yet, with the strength prior of the model's other spots.
ComponentState make_spot_state(const DensePool& pool, const CandidateModel& model, ParametricSource spot);

/// Whether a spot is so wide that, among others, it only approximates a field.
bool is_wide(const ParametricSource& spot, const ParameterMesh& nodes);
/// Whether a fit that is behind the best has several spots, of which one is wide.
bool approximates_field(const DensePool& pool, const DenseFit& fit);

/// Whether a field, less its median, is concentrated in a small part of the volume.
bool is_localized(const Vector& field, const Vector& volumes);

/// Whether the smooth field has so many degrees of freedom that it resolves any spot.
bool is_reference_high_rank(const DensePool& pool);

/// Adds a faint smooth field to a model.
void add_background_field(const DensePool& pool, CandidateModel& model);

/// `count` of the points, each the furthest from those before it under a distance times its `weights`. Sets
/// `squared_gap` to the last such squared distance.
std::vector<int> select_farthest_points(const Points& points, const Vector& weights, Index count,
                                        double& squared_gap);

}  // namespace sourcefit
