#include "graph_field.h"

#include <Eigen/SparseCholesky>

namespace sourcefit {
namespace {

SparseFactor factorise(Index size, const std::vector<GraphField::Edge>& edges, const Vector& stiffness,
                       double diagonal_precision, SparseMatrix& lower) {
  std::vector<Eigen::Triplet<double>> entries;
  entries.reserve(size + 3 * edges.size());
  for (int node = 0; node < size; ++node) entries.emplace_back(node, node, diagonal_precision);
  for (Index edge = 0; edge < stiffness.size(); ++edge) {
    const auto [low, high] = std::minmax(edges[edge][0], edges[edge][1]);
    entries.emplace_back(low, low, stiffness[edge]);
    entries.emplace_back(high, high, stiffness[edge]);
    entries.emplace_back(high, low, -stiffness[edge]);
  }
  SparseMatrix precision(size, size);
  precision.setFromTriplets(entries.begin(), entries.end());
  const Eigen::SimplicialLLT<SparseMatrix> cholesky(precision);
  if (cholesky.info() != Eigen::Success) throw std::runtime_error("the sharp prior's precision is singular");
  lower = cholesky.matrixL();
  std::vector<SparseFactor::Supernode> columns;
  for (const int* start = lower.outerIndexPtr(); start < lower.outerIndexPtr() + size; ++start)
    columns.push_back({1,
                       {lower.innerIndexPtr() + start[0], lower.innerIndexPtr() + start[1]},
                       lower.valuePtr() + start[0]});
  const IndexVector& order = cholesky.permutationPinv().indices();
  return {columns, {order.begin(), order.end()}};
}

}  // namespace

GraphField::GraphField(Index size, const std::vector<Edge>& edges, const Vector& stiffness,
                       double diagonal_precision)
    : factor_(factorise(size, edges, stiffness, diagonal_precision, lower_)) {}

}  // namespace sourcefit
