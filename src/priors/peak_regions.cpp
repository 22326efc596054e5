#include "sourcefit/priors/peak_regions.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace sourcefit {
namespace {

constexpr double min_relative_height = 0.003;  // of the highest peak
constexpr std::size_t max_peak_regions = 64;

/// Returns the nodes in the watershed region of each peak of `height`, by decreasing height.
std::map<int, std::vector<int>> compute_watershed(const SparseMatrix& neighbours, const Vector& height,
                                                  double saddle_fraction, double min_height) {
  std::vector<int> order;
  for (int node = 0; node < height.size(); ++node) {
    if (height[node] > min_height) order.push_back(node);
  }
  std::ranges::sort(order, [&](int left, int right) { return height[left] > height[right]; });
  std::vector<int> parent(height.size(), -1);
  const auto find_peak = [&](int node) {
    while (parent[node] != node) node = parent[node] = parent[parent[node]];
    return node;
  };
  for (const int node : order) {
    int highest = -1;
    for (SparseMatrix::InnerIterator entry(neighbours, node); entry; ++entry) {
      const auto other = static_cast<int>(entry.row());
      if (parent[other] >= 0 && (highest < 0 || height[other] > height[highest])) highest = other;
    }
    parent[node] = highest < 0 ? node : highest;
    for (SparseMatrix::InnerIterator entry(neighbours, node); entry; ++entry) {
      if (parent[entry.row()] < 0) continue;
      int lower = find_peak(static_cast<int>(entry.row()));
      int upper = find_peak(node);
      if (height[lower] > height[upper]) std::swap(lower, upper);
      if (height[node] > saddle_fraction * height[lower]) parent[lower] = upper;
    }
  }
  std::map<int, std::vector<int>> basins;
  for (const int node : order) basins[find_peak(node)].push_back(node);
  return basins;
}

PeakRegion summarise_peak_region(const ParameterMesh& nodes, const Vector& field, std::vector<int> members) {
  PeakRegion region;
  region.peak = field[members.front()];
  const Eigen::ArrayXd values = field(members);
  const Eigen::ArrayXd volumes = nodes.volumes(members);
  region.strength = (values * volumes).sum();
  // The centroid of the part above 30% of the peak, since the extent of the rest depends on the neighbouring
  // regions.
  const Vector centroid_weights = volumes * (values / region.peak - 0.3).max(0);
  const Points positions = nodes.positions(Eigen::all, members);
  region.centre = positions * centroid_weights / centroid_weights.sum();
  const Vector squares = (positions.colwise() - region.centre).colwise().squaredNorm();
  region.width = std::sqrt((squares.array() * values * volumes).sum() / region.strength / nodes.dimension);
  region.nodes = std::move(members);
  return region;
}

/// Whether two regions are adjacent above 10% of the higher peak. Below that, their extent depends on the
/// background.
bool are_adjacent(const ParameterMesh& nodes, const Vector& field, const PeakRegion& region,
                  const PeakRegion& other) {
  const double threshold = 0.1 * std::max(std::abs(region.peak), std::abs(other.peak));
  std::vector<bool> is_in_other(nodes.count(), false);
  for (const int node : other.nodes) is_in_other[node] = std::abs(field[node]) > threshold;
  return std::ranges::any_of(region.nodes, [&](int node) {
    for (SparseMatrix::InnerIterator entry(nodes.mass, node); entry; ++entry) {
      if (is_in_other[entry.row()] && std::abs(field[node]) > threshold) return true;
    }
    return false;
  });
}

}  // namespace

void merge_close_peak_regions(const ParameterMesh& nodes, const Vector& field, double max_relative_distance,
                              std::vector<PeakRegion>& regions) {
  constexpr double max_height_ratio = 5;
  for (std::size_t first = 0; first < regions.size(); ++first) {
    for (std::size_t second = first + 1; second < regions.size(); ++second) {
      const PeakRegion& region = regions[first];
      const PeakRegion& other = regions[second];
      const double ratio = region.peak / other.peak;
      if (ratio < 1 / max_height_ratio || ratio > max_height_ratio ||
          (region.centre - other.centre).norm() > max_relative_distance * (region.width + other.width) ||
          !are_adjacent(nodes, field, region, other))
        continue;
      std::vector<int> members;
      std::ranges::merge(
          region.nodes, other.nodes, std::back_inserter(members), std::greater(),
          [&](int node) { return std::abs(field[node]); }, [&](int node) { return std::abs(field[node]); });
      regions[first] = summarise_peak_region(nodes, field, std::move(members));
      regions.erase(regions.begin() + static_cast<Index>(second));
      second = first;
    }
  }
}

std::vector<PeakRegion> find_peak_regions(const ParameterMesh& nodes, const Vector& field,
                                          double saddle_fraction) {
  std::vector<PeakRegion> regions;
  for (const double sign : {1.0, -1.0}) {
    for (auto& basin : compute_watershed(nodes.mass, sign * field, saddle_fraction,
                                         min_relative_height * field.cwiseAbs().maxCoeff())) {
      regions.push_back(summarise_peak_region(nodes, field, std::move(basin.second)));
    }
  }
  std::ranges::sort(regions, std::greater(),
                    [](const PeakRegion& region) { return std::abs(region.strength); });
  regions.resize(std::min(regions.size(), max_peak_regions));
  return regions;
}

}  // namespace sourcefit
