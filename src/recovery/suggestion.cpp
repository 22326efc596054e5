#include "suggestion.h"

#include <Eigen/Cholesky>
#include <cmath>

#include "sourcefit/base/error.h"
#include "sourcefit/inference/subsets.h"

namespace sourcefit {
namespace {

/// Farthest-point sampling of the nodes.
Points select_spread_nodes(const Mesh& mesh, Index count) {
  // A fine mesh is subsampled first.
  const Index stride = mesh.node_count() / (50 * count) + 1;
  const Points nodes = mesh.nodes(Eigen::all, Eigen::seq(0, Eigen::last, stride));
  Points selected(nodes.rows(), std::min(count, nodes.cols()));
  Vector distances = (nodes.colwise() - nodes.rowwise().mean()).colwise().squaredNorm();
  for (Index index = 0, furthest = 0; index < selected.cols(); ++index) {
    distances.maxCoeff(&furthest);
    selected.col(index) = nodes.col(furthest);
    const Vector latest = (nodes.colwise() - selected.col(index)).colwise().squaredNorm();
    distances = index == 0 ? latest : distances.cwiseMin(latest);
  }
  return selected;
}

/// The A-optimal design criterion ∫Var(f), averaged over time. An observation u_c with the variance s =
/// Var(u_c) + σ² lowers it by ∫Cov(f, u_c)²/s, whatever its value.
class AOptimalCriterion {
 public:
  AOptimalCriterion(const Inference& inference, const Posterior& posterior,
                    const BasisFunctionals& observations, Index candidate_count)
      : block_size_(std::ssize(inference.further_sensors.times)),
        noise_variance_(inference.further_sensors.noise_variance_ratio * std::pow(inference.noise.sigma, 2)) {
    constexpr Index rows_per_batch = 1024;
    const ForwardMap& forward = *inference.forward;
    const std::vector<OptionalTime>& times = inference.further_sensors.times;
    const FineSource* const fine = inference.fine.get();
    const Vector& volumes =
        fine != nullptr ? forward.get_discretisation().get_geometry().volumes : forward.get_nodes().volumes;
    const Vector fractions = volumes / volumes.sum();
    SparseMatrix readout = fine != nullptr ? fine->on_mesh : forward.get_readout();
    readout.conservativeResize(posterior.size(), readout.cols());
    Vector total = readout * volumes;
    if (fine != nullptr) total.head(fine->integrals.rows()) = fine->integrals.col(0);

    const Index size = block_size_ * candidate_count;
    std::vector<Matrix> with_source(times.size(), Matrix(size, fractions.size()));
    covariance_.setZero(size, size);
    with_total_.resize(size);
    for (Index first = 0; first < size; first += rows_per_batch) {
      const Index count = std::min(rows_per_batch, size - first);
      const BasisExpansion covariances =
          posterior.multiply_by_covariance([&](const TensorProductBasis& basis) -> Matrix {
            return observations(basis).middleRows(first, count);
          });
      for (const BasisExpansion::Part& part : covariances.parts)
        covariance_.middleRows(first, count) +=
            product(part.coefficients, observations(*part.basis), Transposed::right);
      with_total_.segment(first, count) = posterior.evaluate(covariances, count) * total;
      for (std::size_t index = 0; index < times.size(); ++index)
        with_source[index].middleRows(first, count) =
            sparse_product(posterior.evaluate(covariances, count, times[index]), readout) *
            fractions.cwiseSqrt().asDiagonal();
    }
    covariance_ = (covariance_ + covariance_.transpose()).eval() / 2;
    for (Index first = 0; first < size; first += block_size_)
      covariance_.block(first, first, block_size_, block_size_).array() +=
          std::pow(inference.noise.offsets, 2);
    source_gram_.setZero(size, size);
    for (const Matrix& rows : with_source)
      source_gram_ += Matrix(gram(rows).selfadjointView<Eigen::Lower>()) / static_cast<double>(times.size());

    const Vector variances = fine != nullptr ? fine->deviations.cwiseAbs2()
                             : times.front()
                                 ? Vector(posterior.estimate_variances(readout, times).rowwise().mean())
                                 : posterior.estimate_variances(readout);
    source_variance = variances.dot(fractions) + inference.truncation_variance;
    total_variance = posterior.compute_moments(Matrix(total.transpose())).covariance(0, 0);
  }

  /// The fraction of the present variance of f that a sensor would remove.
  double compute_gain(Index candidate) const {
    const auto rows = Eigen::seqN(candidate * block_size_, block_size_);
    Matrix covariance = covariance_(rows, rows);
    covariance.diagonal() = covariance.diagonal().array().max(0) + noise_variance_;
    return covariance.ldlt().solve(source_gram_(rows, rows)).trace() / std::max(source_variance, 1e-300);
  }

  /// Conditions every covariance on the observations of some sensors.
  void add_sensors(const std::vector<int>& candidates) {
    std::vector<int> rows;
    for (const int candidate : candidates)
      rows = unite(rows, make_index_range(block_size_, candidate * block_size_));
    const Matrix factor = factorize_gram(covariance_(rows, rows), noise_variance_);
    const Matrix whitened = solve_lower(factor, covariance_(rows, Eigen::all));
    const Matrix gain = solve_upper(factor, whitened);
    const Matrix cross_terms =
        product(gain, source_gram_(rows, Eigen::all) - source_gram_(rows, rows) * gain / 2, Transposed::left);
    source_variance -= solve_factorised(factor, source_gram_(rows, rows)).trace();
    total_variance -= solve_lower(factor, with_total_(rows)).squaredNorm();
    with_total_ -= gain.transpose() * Vector(with_total_(rows));
    source_gram_ -= cross_terms + cross_terms.transpose();
    covariance_ -= product(whitened, whitened, Transposed::left);
  }
  Index get_block_size() const { return block_size_; }

  double source_variance;  ///< its mean over the domain
  double total_variance;

 private:
  Index block_size_;  ///< the observations of one sensor
  double noise_variance_;
  Matrix covariance_;   ///< Cov(u_c, u_d)
  Matrix source_gram_;  ///< the mean of Cov(f, u_c)·Cov(f, u_d) over space and time
  Vector with_total_;   ///< Cov(∫f, u_c)
};

/// Adds the available candidate with the largest sum of gains to all criteria, and removes it from
/// `available`.
int add_best_sensor(std::vector<AOptimalCriterion>& criteria, std::vector<int>& available) {
  Vector gains = Vector::Zero(std::ssize(available));
  for (const AOptimalCriterion& criterion : criteria)
    gains += Vector::NullaryExpr(gains.size(),
                                 [&](Index index) { return criterion.compute_gain(available[index]); });
  Index index = 0;
  gains.maxCoeff(&index);
  const int best = available[index];
  available.erase(available.begin() + index);
  for (AOptimalCriterion& criterion : criteria) criterion.add_sensors({best});
  return best;
}

/// Greedy selection, and then sweeps that exchange each sensor for the best one given the others.
std::vector<int> select_sensors(const std::vector<AOptimalCriterion>& initial, Index candidate_count,
                                Index count) {
  const int sweep_count =
      count * initial[0].get_block_size() <= 50 ? 3 : 0;  // among many observations, an exchange gains little
  std::vector<AOptimalCriterion> criteria = initial;
  std::vector<int> available = make_index_range(candidate_count);
  std::vector<int> selected(count);
  for (int& sensor : selected) sensor = add_best_sensor(criteria, available);
  for (int sweep = 0; sweep < sweep_count; ++sweep) {
    const std::vector<int> previous = selected;
    for (Index exchange = 0; exchange < count; ++exchange) {
      available.push_back(selected.front());
      selected.erase(selected.begin());
      // Undoing one sensor's conditioning would lose all digits for precise observations.
      criteria = initial;
      for (AOptimalCriterion& criterion : criteria) criterion.add_sensors(selected);
      selected.push_back(add_best_sensor(criteria, available));
    }
    if (selected == previous) break;
  }
  return selected;
}

Suggestion suggest_sensors(const Inference& inference, Index count, const std::optional<Points>& candidates) {
  const Discretisation& discretisation = inference.forward->get_discretisation();
  const Mesh& mesh = discretisation.get_mesh();
  const Index relative_cost = inference.further_sensors.relative_cost;
  const Index max_count = most_candidates / relative_cost;
  if (count < 1 || count > most_suggestions)
    throw InputError("the number of sensors to suggest is {}, and must be from 1 to {}.", count,
                     most_suggestions);
  if (candidates && candidates->cols() > max_count)
    throw InputError("there are {} candidates, and the limit is {}. Thin them out.", candidates->cols(),
                     max_count);
  if (candidates && (candidates->rows() != mesh.nodes.rows() || !candidates->allFinite()))
    throw InputError("each candidate needs {} finite coordinates, as the mesh has.", mesh.nodes.rows());
  const Points points =
      candidates
          ? *candidates
          : select_spread_nodes(mesh, std::clamp<Index>(4 * count,
                                                        std::min<Index>(mesh.dimension() == 1 ? 250 : 1000,
                                                                        1000 / relative_cost),
                                                        max_count));
  Locations positions = locate(mesh, discretisation.pde.boundary, points).locations;
  Suggestion suggestion;
  std::vector<int> inside;
  for (int index = 0; index < positions.count(); ++index)
    (positions.cells[index] < 0 ? suggestion.outside : inside).push_back(index);
  if (std::ssize(inside) < count) {
    throw InputError(
        "{} of the {} candidates lie in the mesh, too few for {} sensors. Ask for fewer, or check the "
        "candidates' units.",
        inside.size(), points.cols(), count);
  }
  std::erase(positions.cells, -1);
  positions.weights = positions.weights(Eigen::all, inside).eval();

  // Few observations often favour a localised source that a few more would reject, and its variance would put
  // every sensor at its edges. So the smooth field, which puts them in the gaps, has equal weight.
  const auto [posterior, observations] = inference.further_sensors.observe(positions);
  std::vector<AOptimalCriterion> criteria;
  for (const auto& each : {posterior, inference.smooth_posterior}) {
    if (each) criteria.emplace_back(inference, *each, observations, positions.count());
  }
  std::vector<int> selected = select_sensors(criteria, positions.count(), count);
  while (true) {
    suggestion.source_std.push_back(std::sqrt(std::max(criteria[0].source_variance, 0.0)));
    suggestion.total_std.push_back(std::sqrt(std::max(criteria[0].total_variance, 0.0)));
    if (selected.empty()) break;
    suggestion.chosen.push_back(inside[add_best_sensor(criteria, selected)]);
  }
  suggestion.positions = points(Eigen::all, suggestion.chosen);
  return suggestion;
}

}  // namespace

decltype(Recovery::suggest) make_suggestion_function(Inference inference) {
  // A recovery would otherwise keep these alive.
  inference.fitted.resize(0, 0);
  inference.solve = {};
  return std::bind_front(suggest_sensors, std::move(inference));
}

}  // namespace sourcefit
