// The unknowns are u at the nodes, less the known response. The field is f = M⁻¹(K·u − patches) with M
// lumped, so the posterior precision is sparse, and its Cholesky factor is the preconditioner. On Dirichlet
// and unknown boundaries the equation does not determine f, which is a further unknown there.
#include <map>
#include <mutex>

#include "sourcefit/inference/sparse_blocks.h"
#include "sourcefit/inference/subsets.h"
#include "sourcefit/matrix_free/operator.h"

namespace sourcefit {
namespace {

/// rowsᵀ·diag(weights)·rows.
SparseMatrix compute_weighted_gram(const SparseMatrix& rows, const Vector& weights) {
  return SparseMatrix(rows.transpose()) * SparseMatrix(weights.asDiagonal() * rows);
}

/// A row for each edge.
SparseMatrix differences(const std::vector<JumpGraph::Edge>& edges, Index nodes) {
  std::vector<Eigen::Triplet<double>> entries;
  for (Index row = 0; const auto& [from, to] : edges) {
    entries.emplace_back(row, from, -1);
    entries.emplace_back(row++, to, 1);
  }
  SparseMatrix matrix(std::ssize(edges), nodes);
  matrix.setFromTriplets(entries.begin(), entries.end());
  return matrix;
}

class MeshOperator : public MatrixFreeOperator {
 public:
  MeshOperator(std::shared_ptr<const ForwardMap> forward, const ObservationOperator& sensors)
      : forward_(std::move(forward)), equation_(forward_->get_discretisation().linear) {
    const Geometry& geometry = forward_->get_discretisation().get_geometry();
    const SourcePatches& patches = forward_->get_patches();
    batch_size = 16;
    sites = geometry.mesh->nodes;
    volumes = geometry.volumes;
    to_mesh = make_selection(sites.cols(), Block{0, sites.cols()});
    in_regions = patches.loads.leftCols(patches.region_count) * patches.measures.asDiagonal();
    find_edges(geometry);
    select_free_patches();
    number_unknowns();

    const SparseMatrix observation_matrix = sensors.assemble_transpose(*geometry.linear);
    const std::vector<int> observed =
        where(Vector(observation_matrix * Vector::Ones(sensors.count())).array() > 0);
    observed_site_count = std::ssize(observed);
    observed_volume = volumes(observed).sum();
    const SparseMatrix correction = assemble_interpolation_correction(observation_matrix);
    observation_matrix_ = observation_matrix.transpose();
    to_observed_ = correction * to_state_;
    known_values = observation_matrix_ * (correction * known_state_);
  }

  Vector apply_observation(const Vector& x) const override {
    return observation_matrix_ * Vector(to_observed_ * x);
  }
  Vector apply_observation_transpose(const Vector& values) const override {
    return to_observed_.transpose() * Vector(observation_matrix_.transpose() * values);
  }
  Vector evaluate_field(const Vector& x) const override { return to_field_ * x; }
  Vector apply_field_transpose(const Vector& loads) const override { return to_field_.transpose() * loads; }

  Vector apply_smooth_precision(const Penalty& penalty, const Vector& x) const override {
    const Vector source = evaluate_field(x);
    Vector curvatures = (laplacian_ * source).cwiseQuotient(volumes);
    if (penalty.third_order_weight > 0)
      curvatures +=
          penalty.third_order_weight * graph.apply_laplacian(conductances, curvatures).cwiseQuotient(volumes);
    return apply_field_transpose(
        penalty.strength *
            (laplacian_ * curvatures + get_gradient_weight() * graph.apply_laplacian(conductances, source)) +
        compute_ridge_precisions(penalty).cwiseProduct(source));
  }
  Vector draw_smooth_load(const Penalty& penalty, WhiteNoise& white) const override {
    const auto draw_slopes = [&](double weight) {
      return graph.apply_jump_transpose(
          (weight * conductances).cwiseSqrt().cwiseProduct(white(conductances.size(), 1)));
    };
    Vector curvatures = white(graph.size, 1).col(0).cwiseProduct(volumes.cwiseSqrt());
    if (penalty.third_order_weight > 0) curvatures += draw_slopes(penalty.third_order_weight);
    const Vector loads = laplacian_ * curvatures.cwiseQuotient(volumes) + draw_slopes(get_gradient_weight());
    return apply_field_transpose(
        std::sqrt(penalty.strength) * loads +
        compute_ridge_precisions(penalty).cwiseSqrt().cwiseProduct(white(graph.size, 1)));
  }

  void add_boundary_precision(const Penalty& penalty, const Vector& x, Vector& product) const override {
    product += boundary_root_.transpose() * (penalty.boundary * (boundary_root_ * x));
  }
  void add_boundary_draw(const Penalty& penalty, WhiteNoise& white, Vector& draw) const override {
    draw += boundary_root_.transpose() * (std::sqrt(penalty.boundary) * white(boundary_root_.rows(), 1));
  }

  Preconditioner make_preconditioner(const std::shared_ptr<const FixedPatternNoise>& noise,
                                     const Penalty& penalty) const override {
    SparseMatrix matrix =
        assemble_field_precision(penalty) +
        compute_weighted_gram(boundary_root_, Vector::Constant(boundary_root_.rows(), penalty.boundary));
    matrix.conservativeResize(size + noise->lines.cols(), size + noise->lines.cols());
    matrix += *assemble_data_precision(noise);
    Vector own = Vector::Ones(matrix.rows());
    own.head(size).setZero();
    own.segment(size - count_levels(), count_levels()).setConstant(compute_level_precision(penalty));
    matrix += SparseMatrix(own.asDiagonal());
    // Far from all observations the matrix is numerically singular. Conjugate gradients correct the shift.
    for (double shift = 1e-14;; shift *= 30) {
      matrix.diagonal() *= 1 + shift;
      Preconditioner solve = [this, solver = make_ordered_solver(matrix, get_ordering(matrix)),
                              width = matrix.rows()](const Matrix& loads) -> Matrix {
        Matrix rows = Matrix::Zero(loads.cols(), width);
        rows.leftCols(size) = loads.transpose();
        return solver(rows).leftCols(size).transpose();
      };
      try {
        solve(Matrix(size, 0));
        return solve;
      } catch (const SingularMatrix&) {
        if (shift > 1e-8) throw;
      }
    }
  }

  Vector compute_state(const Vector& x, const Vector& /*load*/) const override {
    return known_state_ + to_state_ * x;
  }

  Vector apply_state_transpose(const Vector& load) const override { return to_state_.transpose() * load; }

  /// The linear interpolation error of a parabola has the standard deviation h²u″/√180; here on both axes,
  /// and M is about h².
  double estimate_element_error(const Vector& x) const override {
    const Eigen::ArrayXd curvatures =
        (laplacian_ * compute_state(x, {})).cwiseQuotient(laplacian_.diagonal());
    return std::sqrt((curvatures.square() * is_inner_.array()).sum() / double(observed_site_count)) / 5;
  }

 private:
  void find_edges(const Geometry& geometry) {
    laplacian_ = geometry.assembler->assemble_matrix(*geometry.linear,
                                                     {make_constant_field(1), make_constant_field(0)});
    laplacian_.prune([&, diagonal = Vector(laplacian_.diagonal())](Index row, Index, double value) {
      return std::abs(value) > 1e-12 * diagonal[row];
    });
    std::vector<double> values;
    for (int node = 0; node < laplacian_.cols(); ++node) {
      for (SparseMatrix::InnerIterator entry(laplacian_, node); entry; ++entry) {
        if (entry.row() <= node || entry.value() >= 0) continue;
        graph.edges.push_back({node, static_cast<int>(entry.row())});
        values.push_back(-entry.value());
      }
    }
    conductances = Vector::Map(values.data(), std::ssize(values));
    complete_graph();
    is_inner_.setOnes(graph.size);
    is_inner_(forward_->get_discretisation().pde.boundary.facets.reshaped()).setZero();
  }

  /// Linear elements are superconvergent at the nodes, and between them have the mean error Δu·Σ|edge|²/(2d(d
  /// + 1)(d + 2)). That jumps where f does, and would bias the level of every region. This map adds it to u.
  SparseMatrix assemble_interpolation_correction(const SparseMatrix& observation_matrix) const {
    const Discretisation& discretisation = forward_->get_discretisation();
    const Geometry& geometry = discretisation.get_geometry();
    const Mesh& mesh = *geometry.mesh;
    const double d = mesh.dimension();
    Eigen::Array2Xd sums = Eigen::Array2Xd::Zero(2, graph.size);
    for (const auto& cell : mesh.cells.colwise()) {
      double squares = 0;
      for (Index one = 1; one < cell.size(); ++one) {
        for (Index other = 0; other < one; ++other)
          squares += (sites.col(cell[one]) - sites.col(cell[other])).squaredNorm();
      }
      for (const int node : cell) sums.col(node) += Eigen::Array2d(squares / (2 * d * (d + 1) * (d + 2)), 1);
    }
    // An observation at a node has no interpolation error.
    const double between = std::min(
        (1 - observation_matrix.squaredNorm() / double(observation_matrix.cols())) * (d + 2) / d, 1.0);
    // Δu is weighted by the diffusion, so that a kink between materials adds no curvature. Thin cells count
    // as square.
    const Eigen::ArrayXd fractions =
        (sums.row(0) / sums.row(1)).transpose() * laplacian_.diagonal().array() / volumes.array();
    const SparseMatrix diffusion = geometry.assembler->assemble_matrix(
        *geometry.linear, {discretisation.pde.diffusion, make_constant_field(0)});
    const Vector factors = between * is_inner_.array() * fractions.min(d / 6) / diffusion.diagonal().array();
    // The boundary nodes take the mean of their interior neighbours.
    const Vector inner_mass = geometry.mass * is_inner_;
    const Vector extrapolation_weights = (1 - is_inner_.array()) / inner_mass.array().max(1e-300);
    const SparseMatrix identity = make_selection(graph.size, Block{0, graph.size});
    const SparseMatrix extrapolation =
        SparseMatrix(extrapolation_weights.asDiagonal() * geometry.mass).pruned(0, 0);
    const SparseMatrix curvatures = SparseMatrix(factors.asDiagonal() * diffusion).pruned(1, 1e-12);
    return identity + SparseMatrix(identity + extrapolation) * curvatures;
  }

  /// A region that is the whole mesh, or a stated source, has no level of its own.
  void select_free_patches() {
    const SourcePatches& patches = forward_->get_patches();
    known_strengths.setZero(patches.count());
    for (int region = 0; region < patches.region_count; ++region) {
      if (patches.measures[region] < 0.999 * get_volume() && !patches.has_matching_source(region))
        free_patches.push_back(region);
    }
    for (auto patch = static_cast<int>(patches.region_count);
         const StatedSource& source : forward_->get_discretisation().pde.sources) {
      if (!source.strength) free_patches.push_back(patch);
      known_strengths[patch++] = source.strength.value_or(0);
    }
  }

  void number_unknowns() {
    const SourcePatches& patches = forward_->get_patches();
    const Index nodes = graph.size;
    Eigen::Array<bool, Eigen::Dynamic, 1> is_free = Eigen::Array<bool, Eigen::Dynamic, 1>::Ones(nodes);
    is_free(equation_.dirichlet_unknowns).setZero();
    const Vector boundary_mass = equation_.unknown_boundary_mass.diagonal();
    const Eigen::Array<bool, Eigen::Dynamic, 1> is_unknown_boundary =
        is_free && boundary_mass.array() > 1e-12 * boundary_mass.maxCoeff();
    const std::vector<int> free = where(is_free);
    const std::vector<int> undetermined = where(is_unknown_boundary || !is_free);
    const Block states{0, std::ssize(free)};
    const Block sources{states.end(), std::ssize(undetermined)};
    const Block levels{sources.end(), count_levels()};
    size = levels.end();

    const auto select_block = [&](Block block) {
      return SparseMatrix(make_selection(size, block).transpose());
    };
    Vector densities = volumes.cwiseInverse();
    densities(undetermined).setZero();
    to_state_ = make_selection(nodes, free) * select_block(states);
    const SparseMatrix loads =
        equation_.matrix * to_state_ -
        patches.loads * make_selection(patches.count(), free_patches) * select_block(levels);
    to_field_ = SparseMatrix(densities.asDiagonal() * loads).pruned(0, 0) +
                make_selection(nodes, undetermined) * select_block(sources);

    const Vector known_load = patches.loads * known_strengths;
    known_state_ =
        equation_.solve(known_load, Vector::Zero(std::ssize(equation_.inverse.get_floating_subdomains())));
    known_field = densities.cwiseProduct(equation_.matrix * known_state_ - equation_.known_load - known_load);
    build_boundary_prior(is_unknown_boundary);
  }

  /// The unknown values are a random walk along the boundary, which covers the observations' spread over a
  /// tenth of the diameter.
  void build_boundary_prior(const Eigen::Array<bool, Eigen::Dynamic, 1>& is_unknown_boundary) {
    const double diameter = forward_->get_nodes().diameter;
    std::vector<JumpGraph::Edge> edges;
    std::vector<double> weights;
    for (const int node : where(is_unknown_boundary)) {
      for (SparseMatrix::InnerIterator entry(equation_.unknown_boundary_mass, node); entry; ++entry) {
        if (entry.row() <= node || !is_unknown_boundary[entry.row()]) continue;
        edges.push_back({node, static_cast<int>(entry.row())});
        weights.push_back(std::sqrt(0.1 * diameter / (sites.col(node) - sites.col(entry.row())).norm()));
      }
    }
    const Vector roots = Vector::Map(weights.data(), std::ssize(weights));
    boundary_root_ = SparseMatrix(roots.asDiagonal() * differences(edges, graph.size)) * to_state_;
  }

  /// With ∫(Δf)² this makes the Matérn field of order 1, whose length is an eighth of the diameter.
  double get_gradient_weight() const { return 8 / std::pow(forward_->get_nodes().diameter / 8, 2); }
  Vector compute_ridge_precisions(const Penalty& penalty) const {
    return penalty.ridge / get_volume() * volumes;
  }

  SparseMatrix assemble_field_precision(const Penalty& penalty) const {
    const bool is_smooth = penalty.jump_weights.size() == 0;
    const Vector jump_precisions = is_smooth ? Vector(get_gradient_weight() * conductances)
                                             : conductances.cwiseProduct(penalty.jump_weights);
    SparseMatrix on_sites = compute_weighted_gram(differences(graph.edges, graph.size), jump_precisions);
    if (is_smooth) on_sites += compute_weighted_gram(laplacian_, volumes.cwiseInverse());
    if (penalty.third_order_weight > 0) {
      const SparseMatrix bending = volumes.cwiseInverse().asDiagonal() * laplacian_;
      on_sites += compute_weighted_gram(differences(graph.edges, graph.size) * bending,
                                        penalty.third_order_weight * conductances);
    }
    on_sites = penalty.strength * on_sites + SparseMatrix(compute_ridge_precisions(penalty).asDiagonal());
    return SparseMatrix(to_field_.transpose()) * SparseMatrix(on_sites * to_field_);
  }

  /// Over the unknowns and then the offsets. It is cached, since the noise changes less often than the
  /// penalty.
  std::shared_ptr<const SparseMatrix> assemble_data_precision(
      const std::shared_ptr<const FixedPatternNoise>& noise) const {
    const std::scoped_lock lock(mutex_);
    if (noise != latest_noise_) {
      const Index offsets = noise->lines.cols();
      SparseMatrix spread = to_observed_;
      spread.conservativeResize(graph.size + offsets, size);
      spread = join_columns(spread, make_selection(graph.size + offsets, Block{graph.size, offsets}));
      const SparseMatrix at_nodes =
          compute_weighted_gram(join_columns(observation_matrix_, noise->lines), noise->weights);
      latest_precision_ = std::make_shared<const SparseMatrix>(SparseMatrix(spread.transpose()) *
                                                               SparseMatrix(at_nodes * spread));
      latest_noise_ = noise;
    }
    return latest_precision_;
  }

  std::vector<int> get_ordering(const SparseMatrix& matrix) const {
    const std::scoped_lock lock(mutex_);
    std::vector<int>& order = orders_[{matrix.rows(), matrix.nonZeros()}];
    if (order.empty()) order = compute_elimination_order(matrix);
    return order;
  }

  std::shared_ptr<const ForwardMap> forward_;
  const StateEquation& equation_;
  SparseMatrix laplacian_;
  Vector is_inner_;
  SparseMatrix to_state_;
  SparseMatrix to_field_;
  SparseMatrix to_observed_;         ///< u at the nodes, with the interpolation correction
  SparseMatrix observation_matrix_;  ///< observations × nodes
  SparseMatrix boundary_root_;
  Vector known_state_;
  mutable std::mutex mutex_;
  mutable std::map<std::array<Index, 2>, std::vector<int>> orders_;  ///< by size and number of entries
  mutable std::shared_ptr<const FixedPatternNoise> latest_noise_;
  mutable std::shared_ptr<const SparseMatrix> latest_precision_;
};

}  // namespace

std::shared_ptr<const MatrixFreeOperator> make_mesh_operator(std::shared_ptr<const ForwardMap> forward,
                                                             const ObservationOperator& sensors) {
  return std::make_shared<const MeshOperator>(std::move(forward), sensors);
}

}  // namespace sourcefit
