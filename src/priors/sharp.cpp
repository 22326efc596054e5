// The sharp prior on a separate Cartesian lattice, as a square root of its covariance.
#include <array>
#include <cmath>

#include "graph_field.h"
#include "sourcefit/base/extent.h"
#include "sourcefit/base/tensor_grid.h"
#include "sourcefit/priors/fields.h"
#include "sourcefit/priors/jumps.h"

namespace sourcefit {
namespace {

/// The nodes of a grid that touch the domain, and the edges between them.
struct Lattice : JumpGraph {
  SparseMatrix to_nodes;  ///< lattice nodes × nodes of the parameter mesh
  SparseMatrix from_nodes;
};

Lattice make_lattice(const ParameterMesh& nodes, Index count) {
  const TensorGrid grid = uniform_grid(nodes.positions, count);
  const SparseMatrix interpolation = grid.interpolation(nodes.positions);
  const Vector volumes = interpolation * nodes.volumes;
  std::vector<int> lattice_index(grid.size(), -1);
  SparseMatrix selection((volumes.array() > 0).count(), grid.size());
  for (int node = 0, next = 0; node < grid.size(); ++node) {
    if (volumes[node] > 0) selection.insert(lattice_index[node] = next++, node) = 1;
  }
  Lattice lattice;
  lattice.to_nodes = selection * interpolation;
  lattice.size = selection.rows();
  lattice.from_nodes = lattice.to_nodes.transpose();
  Index stride = 1;
  for (const Vector& knots : grid.knots) {
    for (Index node = 0; node < grid.size(); ++node) {
      if (node / stride % knots.size() + 1 == knots.size() || lattice_index[node] < 0 ||
          lattice_index[node + stride] < 0)
        continue;
      lattice.edges.push_back({lattice_index[node], lattice_index[node + stride]});
    }
    stride *= knots.size();
  }
  // A mesh of one cell may select only grid corners, no two of which are adjacent.
  const bool is_disconnected = lattice.edges.empty();
  for (int node = 0; is_disconnected && node < lattice.size; ++node)
    for (int other = 0; other < node; ++other) lattice.edges.push_back({other, node});
  return lattice;
}

class SharpPrior : public Prior {
 public:
  /// The jumps have a mean variance of 1. `diagonal_precision` shrinks each value towards 0.
  SharpPrior(std::shared_ptr<const Lattice> lattice, const Vector& squares, double diagonal_precision)
      : lattice_(std::move(lattice)),
        diagonal_precision_(diagonal_precision),
        field_(lattice_->size, lattice_->edges, compute_jump_precisions(*lattice_, squares),
               diagonal_precision) {}

  Index size() const override { return lattice_->size; }
  Index get_field_size() const override { return lattice_->to_nodes.cols(); }
  Matrix synthesise(const Matrix& coefficients) const override {
    return sparse_product(field_.synthesise(coefficients), lattice_->to_nodes);
  }
  Matrix analyse(const MatrixView& loads) const override {
    return field_.analyse(sparse_product(loads, lattice_->from_nodes));
  }

  SharedPrior adapt_to_fit(const Vector& coefficients,
                           const std::function<Matrix()>& /*errors*/) const override {
    const Vector squares =
        lattice_->compute_jumps(field_.synthesise(coefficients.transpose()).transpose()).cwiseAbs2();
    return std::make_shared<const SharpPrior>(lattice_, squares.array() + 0.005 * squares.mean() + 1e-300,
                                              diagonal_precision_);
  }

 private:
  std::shared_ptr<const Lattice> lattice_;
  double diagonal_precision_;
  GraphField field_;
};

}  // namespace

AdaptivePrior make_sharp_prior(const ReferenceFit& reference_fit) {
  const ParameterMesh& nodes = reference_fit.parameter_mesh;
  // Several lattice nodes per effective degree of freedom, but no more than the mesh resolves.
  const double fill_fraction =
      nodes.dimension == nodes.positions.rows() ? nodes.measure / extent_of(nodes.positions).prod() : 1;
  const double target_node_count =
      std::min(std::clamp(15 * reference_fit.effective_degrees_of_freedom, 1200.0, 4000.0),
               0.6 * static_cast<double>(nodes.count()));
  const auto lattice = std::make_shared<const Lattice>(
      make_lattice(nodes, static_cast<Index>(target_node_count / std::max(fill_fraction, 0.05))));
  const Vector volumes = lattice->to_nodes * nodes.volumes;
  const Vector initial_field =
      (lattice->to_nodes * nodes.volumes.cwiseProduct(reference_fit.mean)).cwiseQuotient(volumes);
  Vector squares = lattice->compute_jumps(initial_field).cwiseAbs2();
  squares.array() += 0.1 * squares.mean() + 1e-6 * reference_fit.variance.mean();
  const double variance = 3 * squares.mean();
  // The diagonal precision is small enough to leave the mean of f almost unconstrained.
  const double mean_variance = 100 * (initial_field.cwiseAbs2().mean() + reference_fit.variance.mean());
  const double diagonal_precision =
      std::max(variance / mean_variance / static_cast<double>(lattice->size), 1e-9);
  return {std::make_shared<const SharpPrior>(lattice, squares, diagonal_precision), variance, 8};
}

}  // namespace sourcefit
