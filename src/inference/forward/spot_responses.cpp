#include "spot_responses.h"

#include <Eigen/Eigenvalues>
#include <Eigen/QR>
#include <array>
#include <span>

#include "sourcefit/base/parallel.h"
#include "sourcefit/inference/subsets.h"
#include "sourcefit/mesh/partition.h"

namespace sourcefit {
namespace {

// By dimension.
constexpr std::array<Index, 4> cubic_count{0, 4, 10, 20};
constexpr std::array<Index, 4> max_tile_size{0, 48, 96, 160};

/// Bisects a range of the spatial order until each part has at most `max_size` nodes.
void split_into_tiles(std::span<const int> order, Index max_size, std::vector<std::vector<int>>& tiles) {
  if (std::ssize(order) <= max_size) {
    tiles.emplace_back(order.begin(), order.end());
    return;
  }
  split_into_tiles(order.first(order.size() / 2), max_size, tiles);
  split_into_tiles(order.subspan(order.size() / 2), max_size, tiles);
}

/// points × monomials up to degree 3, along the points' longest axes: those of a surface's own plane.
Matrix evaluate_cubics(const Points& points, int dimension) {
  const Matrix offsets = points.colwise() - points.rowwise().mean();
  const Eigen::SelfAdjointEigenSolver<Matrix> axes(offsets * offsets.transpose());
  const Eigen::ArrayXXd factors =
      joined(Matrix::Ones(points.cols(), 1), offsets.transpose() * axes.eigenvectors().rightCols(dimension));
  Matrix cubics(points.cols(), cubic_count[dimension]);
  for (Index first = 0, next = 0; first <= dimension; ++first) {
    for (Index second = 0; second <= first; ++second) {
      for (Index third = 0; third <= second; ++third)
        cubics.col(next++) = factors.col(first) * factors.col(second) * factors.col(third);
    }
  }
  return cubics;
}

}  // namespace

SpotResponses::Tiles::Tiles(const ParameterMesh& nodes, const Matrix& map) : of_node(nodes.count()) {
  const Index count = cubic_count[nodes.dimension];
  std::vector<std::vector<int>> tiles;
  split_into_tiles(order_in_space(nodes.positions), max_tile_size[nodes.dimension], tiles);
  moments.resize(count, nodes.count());
  responses.resize(map.rows(), count * std::ssize(tiles));
  remainders.resize(std::ssize(tiles));
  parallel_for(std::ssize(tiles), [&](Index tile) {
    const std::vector<int>& members = tiles[tile];
    for (const int node : members) of_node[node] = static_cast<int>(tile);
    const Vector roots = nodes.volumes(members).cwiseMax(1e-200).cwiseSqrt();
    const Matrix cubics =
        roots.asDiagonal() * evaluate_cubics(nodes.positions(Eigen::all, members), nodes.dimension);
    const Matrix basis = cubics.householderQr().householderQ() * Matrix::Identity(cubics.rows(), count);
    const Matrix scaled = map(Eigen::all, members) * roots.cwiseInverse().asDiagonal();
    auto own = responses.middleCols(tile * count, count);
    sourcefit::multiply(scaled, basis, own);
    moments(Eigen::all, members) = basis.transpose() * roots.asDiagonal();
    remainders[tile] = std::abs(scaled.squaredNorm() - own.squaredNorm());
  });
}

template <int dimension>
Matrix SpotResponses::multiply(const DiscretisedSource& footprint, double tolerance) const {
  constexpr int results = ParametricSource::count_parameters(dimension);
  const Matrix derivatives = footprint.derivatives.transpose();
  if (tolerance == 0 || derivatives.cols() < 2 * max_tile_size[nodes_.dimension])
    return product_of_columns(map_, footprint.nodes, derivatives);

  std::call_once(once_, [&] { tiles_.emplace(nodes_, map_); });
  const Tiles& tiles = tiles_.value();
  const Index cubics = tiles.moments.rows();
  Eigen::Matrix<double, results, Eigen::Dynamic> moments = Matrix::Zero(results, tiles.responses.cols());
  Vector squares = Vector::Zero(tiles.remainders.size());
  IndexVector counts = IndexVector::Zero(squares.size());
  for (Index index = 0; const int node : footprint.nodes) {
    const int tile = tiles.of_node[node];
    const Eigen::Matrix<double, results, 1> values = derivatives.col(index++);
    for (Index cubic = 0; cubic < cubics; ++cubic)
      moments.col(tile * cubics + cubic) += tiles.moments(cubic, node) * values;
    squares[tile] += nodes_.volumes[node] * values[0] * values[0];
    ++counts[tile];
  }
  squares -= moments.row(0).reshaped(cubics, squares.size()).colwise().squaredNorm().transpose();
  const Eigen::Array<bool, Eigen::Dynamic, 1> is_smooth =
      counts.array() > cubics && squares.array().abs() * tiles.remainders.array() < tolerance * tolerance;

  const std::vector<int> by_moments = where(is_smooth.transpose().replicate(cubics, 1).reshaped().eval());
  const IndexVector all = IndexVector::Map(footprint.nodes.data(), derivatives.cols());
  const std::vector<int> rough_indices = where((!is_smooth(tiles.of_node(all))).eval());
  const IndexVector by_nodes = all(rough_indices);
  return product_of_columns(tiles.responses, by_moments, moments(Eigen::all, by_moments)) +
         product_of_columns(map_, {by_nodes.data(), rough_indices.size()},
                            derivatives(Eigen::all, rough_indices));
}

Matrix SpotResponses::operator()(const DiscretisedSource& footprint, double tolerance) const {
  const Index dimension = nodes_.positions.rows();
  return dimension == 1   ? multiply<1>(footprint, tolerance)
         : dimension == 2 ? multiply<2>(footprint, tolerance)
                          : multiply<3>(footprint, tolerance);
}

}  // namespace sourcefit
