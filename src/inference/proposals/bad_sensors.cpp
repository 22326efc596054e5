// A bad sensor has an error with a broad Gaussian prior: one number in a steady problem, and a history in a
// log.
#include <fmt/ranges.h>

#include <Eigen/Eigenvalues>

#include "proposals.h"
#include "sourcefit/inference/subsets.h"

namespace sourcefit {
namespace {

/// What toggling each suspect between good and bad does to a fit's score, with its hyperparameters fixed. The
/// marginal covariance S gains or loses C·Cᵀ, where C is the response to the sensor's error.
class SensorTests {
 public:
  explicit SensorTests(const DenseFit& fit)
      : problem_(*fit.problem),
        suspects_(problem_.select_suspects(fit)),
        signs_(Vector::Ones(std::ssize(suspects_))) {
    const double noise_variance = fit.gaussian.get_noise_variance();
    const Matrix columns =
        problem_.project_errors(problem_.make_fault_errors(suspects_)) / std::sqrt(noise_variance);
    block_size_ = columns.cols() / signs_.size();
    const Matrix whitened = fit.get_covariance().whiten(columns);
    overlaps_ = compute_column_gram(whitened).selfadjointView<Eigen::Lower>();
    scores_ =
        whitened.transpose() * fit.get_covariance().whiten(subtract_offsets(problem_.data.z, fit.terms));
    variances_.setConstant(
        signs_.size(), std::max(noise_variance,
                                std::pow(search_options.discretization_error_fraction * problem_.spread, 2)));
    if (problem_.element_error_variances.size() > 0)
      variances_ = variances_.cwiseMax(problem_.element_error_variances);
    for (Index index = 0; index < signs_.size(); ++index) {
      if (std::ranges::binary_search(fit.model.bad_sensors, suspects_[index])) signs_[index] = -1;
    }
  }

  /// With `adapts_noise`, σ is taken to follow the squares that a bad sensor removes.
  Vector compute_score_changes(bool adapts_noise) const {
    const Index bad_count = (signs_.array() < 0).count();
    const double present = compute_bad_sensor_penalty(problem_, bad_count);
    // Bad sensors are a minority. If half of the sensors disagree with the model, the model is in error.
    const double added = 2 * (bad_count + 1) < problem_.forward->get_sensors().count()
                             ? compute_bad_sensor_penalty(problem_, bad_count + 1) - present
                             : HUGE_VAL;
    const double removed = compute_bad_sensor_penalty(problem_, std::max<Index>(bad_count - 1, 0)) - present;
    const double count = problem_.data.count();
    return Vector::NullaryExpr(signs_.size(), [&](Index index) {
      const auto [root, log_determinant] = invert_pivot(index);
      double gain = signs_[index] * (root * scores_.segment(index * block_size_, block_size_)).squaredNorm() /
                    variances_[index];
      if (adapts_noise) gain = -count * std::log1p(-std::min(gain / count, 0.99));
      return (log_determinant - gain) / 2 + (signs_[index] > 0 ? added : removed);
    });
  }

  void toggle(Index index) {
    const Matrix root = invert_pivot(index).first;
    const Matrix columns = overlaps_.middleCols(index * block_size_, block_size_) * root.transpose();
    scores_ -= signs_[index] * columns * (root * scores_.segment(index * block_size_, block_size_));
    overlaps_ -= signs_[index] * product(columns, columns, Transposed::right);
    signs_[index] *= -1;
  }

  std::vector<int> get_bad_sensors() const {
    std::vector<int> sensors = where(signs_.array() < 0);
    for (int& index : sensors) index = suspects_[index];
    return sensors;
  }

 private:
  /// R with RᵀR = M⁻¹, and log det M, for M = I ± CᵀS⁻¹C.
  std::pair<Matrix, double> invert_pivot(Index index) const {
    Matrix pivot =
        signs_[index] * overlaps_.block(index * block_size_, index * block_size_, block_size_, block_size_);
    pivot.diagonal().array() += 1;
    const Eigen::SelfAdjointEigenSolver<Matrix> solver(pivot);
    const Eigen::ArrayXd values = solver.eigenvalues().cwiseMax(1e-12);
    return {values.rsqrt().matrix().asDiagonal() * solver.eigenvectors().transpose(), values.log().sum()};
  }

  const LinearizedProblem& problem_;
  std::vector<int> suspects_;
  Vector signs_;  ///< −1 for a bad sensor
  Index block_size_ = 1;
  Vector variances_;
  Matrix overlaps_;  ///< CᵀS⁻¹C
  Vector scores_;    ///< CᵀS⁻¹z
};

/// The list that toggling sensors greedily leads to or, if that is the fit's own, those one toggle away that
/// might be as good once the hyperparameters are optimised, the best first.
std::vector<std::vector<int>> find_alternative_bad_sensors(const DenseFit& fit) {
  constexpr std::size_t max_count = 3;
  SensorTests tests(fit);
  for (Index step = 0, index = 0; step < std::ssize(fit.problem->suspects); ++step) {
    if (tests.compute_score_changes(false).minCoeff(&index) > -0.01) break;
    tests.toggle(index);
  }
  if (tests.get_bad_sensors() != fit.model.bad_sensors) return {tests.get_bad_sensors()};
  const Vector changes = tests.compute_score_changes(true);
  std::vector<int> close = where(changes.array() < search_options.pruning_log_odds);
  std::ranges::stable_sort(close, {}, [&](int index) { return changes[index]; });
  std::vector<std::vector<int>> lists;
  for (const int index : std::span(close).first(std::min(max_count, close.size()))) {
    SensorTests other = tests;
    other.toggle(index);
    lists.push_back(other.get_bad_sensors());
  }
  return lists;
}

/// The heads that may get further bad sensors. Those of a transient may lose them in any case.
using HeadFilter = std::function<bool(const DenseFit&)>;

DenseProposals propose_sensor_lists(const DensePool& pool, const HeadFilter& may_gain_faults) {
  constexpr std::size_t max_cleared_count = 8;
  const LinearizedProblem& problem = *pool.get_problem();
  if (problem.suspects.empty() || problem.are_bad_sensors_fixed) return {};
  DenseProposals proposals;
  const std::vector<DensePool::Entry> active_heads = get_active_heads(pool);
  const auto parametric = std::ranges::find_if(
      active_heads, [](const DensePool::Entry& head) { return head.fit->model.is_parametric(); });
  const int parametric_serial = parametric != active_heads.end() ? parametric->serial : -1;
  for (const DensePool::Entry& head : pool.get_heads()) {
    const DenseFit& fit = *head.fit;
    // A fit in time is costly, and one that fit.prior excludes is only a reference for its scale.
    if (!fit.is_admissible && !problem.is_steady()) continue;
    const auto propose = [&](const std::vector<int>& bad_sensors, const std::string& key) {
      CandidateModel model = fit.model;
      model.bad_sensors = bad_sensors;
      proposals.push_back(make_proposal(pool, head, key, {.model = std::move(model), .is_screened = true}));
    };
    const bool is_near = is_near_best(pool, fit);
    // A candidate far behind would explain its misfit by ever more bad sensors.
    const bool is_pursued =
        is_near || (problem.is_steady() ? head.serial == get_reference(pool).serial ||
                                              (fit.model.is_parametric() && head.slow_step_count == 0 &&
                                               fit.model.bad_sensors.empty())
                                        : head.serial == parametric_serial);
    const bool may_extend =
        problem.is_steady() || (may_gain_faults(fit) && (is_near || fit.model.bad_sensors.empty()));
    if (!is_pursued || (!may_extend && fit.model.bad_sensors.empty())) continue;
    for (const std::vector<int>& sensors :
         fit.alternative_bad_sensors.get([&] { return find_alternative_bad_sensors(fit); })) {
      if (!may_extend && sensors.size() > fit.model.bad_sensors.size()) continue;
      propose(sensors, fmt::format("{} in {}", sensors, fit.model.make_source_key()));
      if (!is_near) break;
    }
    // Sensors that one model finds bad may be the ones that locate a spot in another.
    if (is_near && !fit.model.bad_sensors.empty() && fit.model.bad_sensors.size() <= max_cleared_count)
      propose({}, "none in " + fit.lineage);
  }
  return proposals;
}

}  // namespace

// A history in a sensor's error can imitate any source that is still missing near it. So in a transient, only
// the best parametric candidates get bad sensors at first, and a saturated field gets them last.
// It can imitate a wrong parameter too, so none is proposed at the prior means of the parameters.
DenseProposals propose_initial_bad_sensors(const DensePool& pool) {
  const LinearizedProblem& problem = *pool.get_problem();
  if (!problem.is_steady() && problem.parameters.size() > 0 && problem.parameters.isZero(0)) return {};
  return propose_sensor_lists(
      pool, [&](const DenseFit& fit) { return fit.model.is_parametric() && is_near_best(pool, fit); });
}
DenseProposals propose_bad_sensors(const DensePool& pool) {
  return propose_sensor_lists(pool, [](const DenseFit& fit) { return !is_field_saturated(fit); });
}
DenseProposals propose_further_bad_sensors(const DensePool& pool) {
  return propose_sensor_lists(pool, [](const DenseFit& /*fit*/) { return true; });
}

// A spot that lies at one sensor may be that sensor's fault.
DenseProposals propose_bad_sensor_for_spot(const DensePool& pool) {
  constexpr double max_distance_ratio = 0.35;  // to the nearest sensor, over that to the third nearest
  const LinearizedProblem& problem = *pool.get_problem();
  const Points& positions = problem.experiment->positions;
  const DensePool::Entry& best = pool.get_best_entry();
  DenseProposals proposals;
  if (problem.are_bad_sensors_fixed || positions.cols() < 3) return proposals;
  for (const std::size_t index : best.fit->model.find_all(ModelComponent::Kind::spot)) {
    CandidateModel model = best.fit->model;
    Vector distances =
        (positions.colwise() - model.components[index].get_source()->definition.spot.value().get_centre())
            .colwise()
            .norm();
    int sensor = 0;
    const double nearest = distances.minCoeff(&sensor);
    std::nth_element(distances.begin(), distances.begin() + 2, distances.end());
    if (nearest > max_distance_ratio * distances[2] || !std::ranges::binary_search(problem.suspects, sensor))
      continue;
    model.components.erase(model.components.begin() + Index(index));
    model.bad_sensors = unite(model.bad_sensors, {sensor});
    if (model.prior == PriorKind::points && !model.has(ModelComponent::Kind::spot)) continue;
    // Other spots may only have cancelled the effect of that one on the neighbouring sensors.
    const auto remove_weak_spots = [model, parent = best.fit] {
      const FitPtr fit =
          DenseSolver::fit_candidate(parent->problem, {.model = model, .is_screened = true}, parent->score);
      std::vector<std::size_t> weak = find_weak_spots(*fit);
      if (weak.size() == fit->model.get_spots().size()) weak.clear();
      std::ranges::sort(weak, std::greater());
      FitRequest request{.model = fit->model, .is_screened = weak.empty()};
      for (const std::size_t spot : weak)
        request.model.components.erase(request.model.components.begin() + Index(spot));
      return std::optional(std::move(request));
    };
    proposals.push_back(make_proposal(pool, best, fmt::format("sensor {}", sensor), remove_weak_spots));
  }
  return proposals;
}

}  // namespace sourcefit
