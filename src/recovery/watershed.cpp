#include "watershed.h"

#include <queue>

#include "sourcefit/inference/search_options.h"

namespace sourcefit {

namespace {

constexpr double core_fraction = 0.1;  // of the peak
constexpr double margin = 1.5;         // in widths: with the core, 99.9% of a Gaussian

}  // namespace

void remove_side_lobes(const ParameterMesh& nodes, const Vector& field, std::vector<PeakRegion>& peaks) {
  const std::vector<PeakRegion> all = peaks;
  std::erase_if(peaks, [&](const PeakRegion& small) {
    return std::ranges::any_of(all, [&](const PeakRegion& large) {
      if (std::abs(small.strength) > search_options.side_lobe_fraction * std::abs(large.strength) ||
          small.peak / large.peak > core_fraction)
        return false;
      return std::ranges::any_of(large.nodes, [&](int node) {
        return field[node] / large.peak > core_fraction &&
               (nodes.positions.col(node) - nodes.positions.col(small.nodes.front())).norm() <
                   margin * large.width;
      });
    });
  });
}

std::vector<int> assign_watershed_regions(const ParameterMesh& nodes, const Vector& field,
                                          const std::vector<PeakRegion>& peaks) {
  using Candidate = std::tuple<double, int, int>;  // distance as a fraction of the margin, node, peak
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> queue;
  for (int peak = 0; peak < std::ssize(peaks); ++peak) {
    for (const int node : peaks[peak].nodes) {
      if (field[node] / peaks[peak].peak > core_fraction) queue.emplace(0, node, peak);
    }
  }
  std::vector<int> owners(nodes.count(), -1);
  while (!queue.empty()) {
    const auto [distance, node, peak] = queue.top();
    queue.pop();
    if (owners[node] >= 0) continue;
    owners[node] = peak;
    const double radius = margin * std::max(peaks[peak].width, nodes.spacing[node]);
    for (SparseMatrix::InnerIterator entry(nodes.mass, node); entry; ++entry) {
      const double further =
          distance + (nodes.positions.col(entry.row()) - nodes.positions.col(node)).norm() / radius;
      if (owners[entry.row()] < 0 && further <= 1)
        queue.emplace(further, static_cast<int>(entry.row()), peak);
    }
  }
  return owners;
}

std::optional<double> find_background_level(const ParameterMesh& nodes, const Vector& field) {
  constexpr double flat_fraction = 0.07;  // of the largest departure
  const double level = nodes.compute_weighted_median(field);
  const Eigen::ArrayXd departures = (field.array() - level).abs();
  const double flat_volume =
      (departures <= flat_fraction * departures.maxCoeff()).select(nodes.volumes, 0).sum();
  const bool is_offset = std::abs(level) > 2 * nodes.compute_weighted_median(departures);
  return is_offset || flat_volume > nodes.volumes.sum() / 2 ? std::optional(level) : std::nullopt;
}

}  // namespace sourcefit
