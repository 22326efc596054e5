#include "entries.h"

#include <algorithm>
#include <cmath>

#include "sourcefit/inference/search_options.h"
#include "watershed.h"

namespace sourcefit {
namespace {

bool is_significant(const Uncertain& strength, double z_score = search_options.significant_z_score) {
  return std::abs(strength.value) > z_score * strength.std.value_or(0);
}

/// The peaks of the source that belong to no region and no stated source, each with its watershed region.
class PeakPartition {
 public:
  /// In a transient they are the peaks of the root mean square over time.
  PeakPartition(const ForwardMap& forward, const Posterior& posterior, bool regions_explain,
                bool is_transient)
      : forward_(forward),
        posterior_(posterior),
        nodes_(forward.get_nodes()),
        regions_explain_(regions_explain) {
    is_transient ? measure_transient_heights() : measure_steady_heights();
    if (heights_.cwiseAbs().maxCoeff() > 0)
      peaks_ = find_peak_regions(nodes_, heights_, search_options.merging_saddle_fraction);
    merge_close_peak_regions(nodes_, heights_, search_options.merging_distance_in_widths, peaks_);
    remove_side_lobes(nodes_, heights_, peaks_);
    assign_nodes();
  }

  Index count() const { return std::ssize(peaks_); }
  const Vector& get_centre(Index peak) const { return peaks_[peak].centre; }

  /// Removes the peaks that are not significant, and reassigns their nodes.
  void remove_insignificant(double z_score) {
    if (peaks_.empty()) return;
    const Posterior::Moments moments =
        posterior_.compute_moments([&](const Role& role) { return make_functionals(role, 0); });
    std::vector<PeakRegion> kept;
    for (Index row = 0; row < count(); ++row) {
      // The remainder of two spots that cancel is no source, though it owns one of them.
      if (is_significant(get_estimate(moments, row), z_score) &&
          peaks_[row].strength / moments.mean[row] > search_options.side_lobe_fraction)
        kept.push_back(std::move(peaks_[row]));
    }
    peaks_ = std::move(kept);
    assign_nodes();
  }

  /// The peak whose region holds most of a spot, if all regions hold at least `min_fraction` of it; otherwise
  /// −1.
  Index find_owner(const Role& role) const {
    constexpr double min_fraction = 0.3;
    if (role.kind != Role::spot || count() == 0) return -1;
    const Vector spot =
        posterior_.compute_mean({}, [&](const Role& each) { return each == role; }).head(nodes_.count());
    const Vector masses = spot.cwiseAbs().cwiseProduct(nodes_.volumes);
    Vector by_peak = Vector::Zero(count());
    for (Index node = 0; node < nodes_.count(); ++node) {
      if (owners_[node] >= 0) by_peak[owners_[node]] += masses[node];
    }
    Index owner = 0;
    by_peak.maxCoeff(&owner);
    return by_peak.sum() > min_fraction * masses.sum() ? owner : -1;
  }

  /// The strength of each peak, and then its first moment about its centre along each of `axis_count` axes. A
  /// spot counts whole; a distributed source counts within the peak's region, above the background level.
  Matrix make_functionals(const Role& role, Index axis_count) const {
    Matrix loads = Matrix::Zero((axis_count + 1) * count(), nodes_.count());
    const auto add_node = [&](Index peak, Index node) {
      loads(peak, node) = nodes_.volumes[node];
      for (Index axis = 0; axis < axis_count; ++axis)
        loads((axis + 1) * count() + peak, node) =
            nodes_.volumes[node] * (nodes_.positions(axis, node) - get_centre(peak)[axis]);
    };
    const Index owner = find_owner(role);
    for (Index node = 0; node < nodes_.count(); ++node) {
      if (owner >= 0) add_node(owner, node);
      if (is_distributed(role) && owners_[node] >= 0) add_node(owners_[node], node);
    }
    if (is_distributed(role) && background_weights_.size() > 0)
      loads -= Vector(loads.rowwise().sum()) * background_weights_.transpose();
    if (role.kind != Role::regions)
      return joined(loads, Matrix::Zero(loads.rows(), forward_.get_unknowns().size() - loads.cols()));
    return sparse_product(loads, forward_.get_readout().transpose());
  }

 private:
  bool is_distributed(const Role& role) const {
    return role.kind == Role::field || (role.kind == Role::regions && !regions_explain_);
  }

  Vector compute_field(OptionalTime time, bool includes_spots) const {
    const auto is_included = [&](const Role& role) {
      return is_distributed(role) || (includes_spots && role.kind == Role::spot);
    };
    return forward_.get_readout().transpose() * posterior_.compute_mean(time, is_included);
  }

  void measure_steady_heights() {
    const std::optional<double> level = find_background_level(nodes_, compute_field({}, false));
    has_background_level_ = level.has_value();
    heights_ = compute_field({}, true).array() - level.value_or(0);
  }

  void measure_transient_heights() {
    constexpr int time_count = 200;
    constexpr double max_background_fraction =
        0.25;  // of the highest peak; waves that fill the domain are no sources
    heights_.setZero(nodes_.count());
    for (int index = 0; index < time_count; ++index)
      heights_ += compute_field((index + 0.5) / time_count * posterior_.get_duration(), true).cwiseAbs2();
    heights_ = heights_.cwiseSqrt();
    const double level = nodes_.compute_weighted_median(heights_);
    heights_ =
        (heights_.array() - (level < max_background_fraction * heights_.maxCoeff() ? 2 * level : HUGE_VAL))
            .max(0);
  }

  void assign_nodes() {
    owners_ = assign_watershed_regions(nodes_, heights_, peaks_);
    const Vector unowned =
        (IndexVector::Map(owners_.data(), nodes_.count()).array() < 0).select(nodes_.volumes, 0);
    background_weights_ = has_background_level_ && unowned.sum() > 0.1 * nodes_.volumes.sum()
                              ? Vector(unowned / unowned.sum())
                              : Vector();
  }

  const ForwardMap& forward_;
  const Posterior& posterior_;
  const ParameterMesh& nodes_;
  bool regions_explain_;
  bool has_background_level_ = false;
  Vector heights_;
  std::vector<PeakRegion> peaks_;
  std::vector<int> owners_;
  Vector background_weights_;  ///< the mean over the nodes of no peak; empty if there is no level to subtract
};

/// The stated sources and, if they explain the data, the regions. One that is most of the mesh is background.
std::vector<Index> select_named_patches(const ForwardMap& forward, bool regions_explain) {
  constexpr Index max_region_count = 400;
  const SourcePatches& patches = forward.get_patches();
  std::vector<Index> selected;
  for (Index patch = regions_explain && patches.region_count <= max_region_count ? 0 : patches.region_count;
       patch < patches.count(); ++patch) {
    if (patch >= patches.region_count || patches.measures[patch] < 0.5 * forward.get_nodes().volumes.sum())
      selected.push_back(patch);
  }
  return selected;
}

/// Their strengths. A region has its own level and, unless a peak owns it, whatever else lies in it.
Matrix make_patch_functionals(const ForwardMap& forward, const std::vector<Index>& selected, bool is_owned) {
  const Unknowns& unknowns = forward.get_unknowns();
  Matrix rows = Matrix::Zero(std::ssize(selected), unknowns.size());
  for (Index row = 0; row < rows.rows(); ++row) {
    if (selected[row] < forward.get_patches().region_count && !is_owned)
      rows.row(row).head(unknowns.nodes.size) =
          forward.make_region_functionals({selected[row], 1}).leftCols(unknowns.nodes.size);
    rows(row, unknowns.patches.first + selected[row]) = 1;
  }
  return rows;
}

/// Moves a source from its peak's centre to its centroid. The rows are those of its strength and first
/// moments.
void set_centroid(Source& source, const Posterior::Moments& moments, Index strength_row, Index row_stride) {
  const double strength = moments.mean[strength_row];
  for (Index axis = 0; axis < source.position.size(); ++axis) {
    const std::array rows{strength_row + (axis + 1) * row_stride, strength_row};
    const double offset = moments.mean[rows[0]] / strength;
    const Eigen::Vector2d gradient = Eigen::Vector2d(1, -offset) / strength;
    source.position[axis] += offset;
    source.position_std[axis] =
        std::sqrt(std::max(0.0, gradient.dot(moments.covariance(rows, rows) * gradient)));
  }
}

}  // namespace

void add_entries(Recovery& recovery, const ForwardMap& forward, const Posterior& posterior,
                 const Options& options, const Vector& times) {
  const bool is_transient = times.size() > 0;
  PeakPartition peaks(forward, posterior, recovery.regions_explain, is_transient);
  // Under the prior `points` every spot is listed, even if its strength is confounded with its position.
  const double z_score = options.prior == PriorKind::points ? search_options.requested_spot_z_score
                                                            : search_options.significant_z_score;
  for (const double factor : {0.7, 1.0}) {
    if (!is_transient) peaks.remove_insignificant(factor * z_score);
  }
  const SourcePatches& patches = forward.get_patches();
  const Index axis_count = forward.get_nodes().positions.rows();
  const std::vector<Index> named = select_named_patches(forward, recovery.regions_explain);
  const Index entry_count = peaks.count() + std::ssize(named);
  const auto make_strengths = [&](const Role& role) {
    return stacked(stacked(peaks.make_functionals(role, 0),
                           make_patch_functionals(forward, named, peaks.find_owner(role) >= 0)),
                   make_total_functional(forward));
  };

  // The position of a transient source is that at the time of its largest z-score.
  const Posterior::Histories histories =
      is_transient ? posterior.estimate_histories(make_strengths, times) : Posterior::Histories();
  Vector peak_z_scores = Vector::Zero(entry_count);
  std::vector<OptionalTime> row_times(entry_count + 1 + (axis_count + 1) * peaks.count());
  for (Index row = 0, time = 0; row < entry_count && is_transient; ++row) {
    peak_z_scores[row] =
        (histories.means.row(row).array().abs() / histories.deviations.row(row).array().max(1e-300))
            .maxCoeff(&time);
    for (Index block = 0; block <= axis_count && row < peaks.count(); ++block)
      row_times[entry_count + 1 + block * peaks.count() + row] = times[time];
  }
  const Posterior::Moments moments = posterior.compute_moments(
      [&](const Role& role) {
        return stacked(make_strengths(role), peaks.make_functionals(role, axis_count));
      },
      row_times);

  std::vector<std::pair<Index, Source>> entries;
  Vector remainder = Vector::Unit(moments.mean.size(), entry_count);
  for (Index row = 0; row < entry_count; ++row) {
    const Uncertain strength = get_estimate(moments, row);
    const Index patch = row < peaks.count() ? -1 : named[row - peaks.count()];
    const bool is_listed_anyway = patch >= patches.region_count || (patch < 0 && !is_transient);
    if (!is_listed_anyway && !is_significant(strength) &&
        peak_z_scores[row] < search_options.significant_peak_z_score)
      continue;
    Source source{patch < 0 ? peaks.get_centre(row) : patches.centres.col(patch), strength,
                  Vector::Zero(axis_count), patch < 0 ? "" : patches.names[patch]};
    if (patch < 0) set_centroid(source, moments, entry_count + 1 + row, peaks.count());
    entries.emplace_back(row, std::move(source));
    remainder[row] = -1;
  }
  recovery.background = {remainder.dot(moments.mean),
                         std::sqrt(std::max(0.0, remainder.dot(moments.covariance * remainder)))};
  std::ranges::stable_sort(entries, std::greater(), [&](const auto& entry) {
    return is_transient ? histories.means.row(entry.first).cwiseAbs().sum()
                        : std::abs(entry.second.strength.value);
  });
  for (auto& [row, source] : entries) {
    if (is_transient)
      recovery.evolution->sources.push_back(
          {source.name, histories.means.row(row), histories.deviations.row(row)});
    recovery.sources.push_back(std::move(source));
  }
}

}  // namespace sourcefit
