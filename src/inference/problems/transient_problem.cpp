// The construction of a transient problem, and its linear operators.
#include "transient_problem.h"

#include <numbers>

#include "forward/known_source.h"
#include "forward/mesh_modes.h"
#include "noise/series_outliers.h"
#include "solver/dense_fit.h"
#include "sourcefit/base/parallel.h"
#include "sourcefit/inference/subsets.h"

namespace sourcefit {
namespace {

std::shared_ptr<const Modes> choose_modes(const ForwardMap& forward) {
  const ParameterMesh& nodes = forward.get_nodes();
  const Index site_count = std::clamp<Index>(24 * forward.get_sensors().count(), 900, 3000);
  if (nodes.dimension < nodes.positions.rows() || has_gaps(nodes))
    return compute_laplacian_modes(forward, site_count / 3);
  return make_cosine_modes(nodes, nodes.dimension == 1 ? site_count / 4 : site_count);
}

/// On an interval longer than the log, and as many as its spans can tell apart.
std::vector<TemporalFunction> make_cosines(double duration, Index span_count, Index lag_count) {
  constexpr double padding = 0.25;  // on each side, as a fraction of the duration
  constexpr Index max_weight_count = 20'000'000;
  const Index count = std::clamp<Index>(std::lround((1 + 2 * padding) * static_cast<double>(span_count)), 4,
                                        std::max<Index>(64, max_weight_count / lag_count / span_count));
  const double lowest_frequency = std::numbers::pi / ((1 + 2 * padding) * duration);
  std::vector<TemporalFunction> cosines;
  for (Index index = 0; index < count; ++index)
    cosines.push_back({TemporalFunction::Kind::cosine, -padding * duration,
                       static_cast<double>(index) * lowest_frequency, index > 0 ? std::numbers::sqrt2 : 1});
  return cosines;
}

/// The mean of each observation's predecessor and successor at its sensor. As a regressor it follows the
/// signal; the observation itself would also explain its own noise.
Vector average_neighbors(const BinnedObservations& bins) {
  const Vector& values = bins.observations.values;
  return Vector::NullaryExpr(values.size(), [&](Index row) {
    const Index before = row > 0 && bins.sensors[row - 1] == bins.sensors[row] ? row - 1 : row;
    const Index after = row + 1 < values.size() && bins.sensors[row + 1] == bins.sensors[row] ? row + 1 : row;
    return (values[before == row ? after : before] + values[after == row ? before : after]) / 2;
  });
}

}  // namespace

TransientProblem::TransientProblem(const Experiment& of_log, const TimeSeries& series,
                                   const Options& fit_options)
    : series_(&series) {
  experiment = &of_log;
  options = fit_options;
  relative_discretization_error = 1e-3;
  modes = choose_modes(*experiment->forward);
  field_space = std::make_shared<const Matern>(modes, MaternSettings{});
  constraint = CompatibilityConstraint::make_empty(experiment->forward->get_unknowns().size());
  set_bins(std::make_shared<const Mask>(
      options.keep_outliers ? Mask::Zero(series.values.rows(), series.values.cols()) : find_spikes(series)));
  duration = series.duration();
  span_times = (bins_->timeline.begins + bins_->timeline.ends) / 2;
  correlation_coordinates = std::make_shared<const Points>(bins_->make_correlation_coordinates());
  noise = NoiseModel(*observations);
  suspects = make_index_range(options.keep_outliers ? 0 : series.values.rows());
  set_parameters(Vector::Zero(experiment->forward->get_unknowns().parameters.size), false);
}

void TransientProblem::set_bins(std::shared_ptr<const Mask> removed) {
  removed_ = std::move(removed);
  bins_ = std::make_shared<const BinnedObservations>(*series_, *removed_);
  observations = {bins_, &bins_->observations};
  sensor_of_observation = {bins_, &bins_->sensors};
}

void TransientProblem::set_parameters(const Vector& standardized, bool keeps_base) {
  const Timeline& timeline = bins_->timeline;
  parameters = standardized;
  forward = parameters.isZero(0) ? experiment->forward : experiment->make_forward_map(parameters);
  jacobian_ = std::make_shared<const TransientJacobian>(forward, *series_, timeline, field_space,
                                                        keeps_base ? &base_->responses : nullptr);
  if (!keeps_base) {
    base_ = jacobian_;
    base_parameters_ = parameters;
    perturbed_.resize(parameters.size());
    for (Index index = 0; index < parameters.size(); ++index)
      perturbed_[index] = std::make_shared<const TransientJacobian>(
          experiment->make_forward_map(parameters +
                                       finite_difference_step * Vector::Unit(parameters.size(), index)),
          *series_, timeline, field_space, &get_responses());
  }
  table = {jacobian_, &jacobian_->table};
  known = {get_responses().compute_known_average(), get_responses().get_known()};
  capacity = get_responses().get_capacity();

  const Convolution& convolution = get_responses().get_convolution();
  if (is_steady()) cosines = make_cosines(duration, timeline.size(), convolution.size());
  auto weights = std::make_shared<std::vector<Matrix>>(cosines.size());
  parallel_for(std::ssize(cosines), [&](Index index) {
    (*weights)[index] = convolution.compute_weights(cosines[index], timeline);
  });
  cosine_weights_ = std::move(weights);
  update_data();
}

void TransientProblem::update_data() {
  jacobian_identity = std::make_shared<const JacobianIdentity>();
  const auto [whitener, log_determinant] = noise.make_whitener(*correlation_coordinates, {});
  whitener_ = std::make_shared<const RowMajorSparse>(whitener);
  const bool is_diagonal = whitener.rows() == whitener.cols() && whitener.nonZeros() == whitener.rows();
  whitening_scales_ = std::make_shared<const Vector>(is_diagonal ? Vector(whitener.diagonal()) : Vector());
  log_precision_determinant = log_determinant;
  const Vector values = observations->values(where(observations->weights.array() > 0));
  level = values.mean();
  spread = std::sqrt((values.array() - level).square().mean());
  const Matrix& known_values = get_responses().get_known_values();
  data = {whiten(observations->values - bins_->gather_entries(known_values))};
  set_noise_prior(search_options.discretization_error_fraction * spread,
                  1e-2 * data.z.squaredNorm() / data.count());
  discretization_errors = std::make_shared<const Vector>(
      relative_discretization_error * (average_neighbors(*bins_) - known_values.col(0)(bins_->sensors)));

  const Vector uniform =
      table->get_matrix().leftCols(get_nodes().count()).rowwise().sum() / get_nodes().volumes.sum();
  source_scale =
      std::sqrt(estimate_variance(Design(apply_histories({make_white_prior(1)}, uniform)), Vector::Zero(1)));
}

double TransientProblem::estimate_variance(const Design& design, const Vector& log_variances) const {
  const double power =
      design.squared_norms.tail(log_variances.size()).dot(log_variances.array().exp().matrix());
  return (data.z.squaredNorm() + std::exp(noise_prior.lower)) / std::max(power, 1e-150);
}

Matrix TransientProblem::whiten(const Matrix& values) const {
  Matrix whitened(whitener_->rows(), values.cols());
  parallel_blocks(values.cols(), 64, [&](Index begin, Index count) {
    whitened.middleCols(begin, count).noalias() = *whitener_ * values.middleCols(begin, count);
  });
  return whitened;
}

Matrix TransientProblem::compute_history_weights(const TensorProductBasis& basis,
                                                 const Timeline& timeline) const {
  const Convolution& convolution = get_responses().get_convolution();
  const Index span_count = timeline.size();
  Matrix weights = Matrix::Zero(convolution.size(), span_count * basis.count_histories());
  for (Index index = 0; const TemporalFunction& function : basis.functions) {
    auto own = weights.middleCols(basis.is_summed ? 0 : span_count * index++, span_count);
    const Index order = std::lround(function.frequency / cosines[1].frequency);
    if (function.kind == TemporalFunction::Kind::cosine && &timeline == &bins_->timeline &&
        order < std::ssize(cosines)) {
      own += function.height / cosines[order].height * (*cosine_weights_)[order];
    } else {
      own += convolution.compute_weights(function, timeline);
    }
  }
  return weights;
}

Matrix TransientProblem::apply_histories(const TensorProductBasis& basis, const MatrixView& responses) const {
  const Index span_count = bins_->timeline.size();
  const Index sensor_count = forward->get_sensors().count();
  const Matrix weights = compute_history_weights(basis, bins_->timeline);
  std::vector<Index> first_columns{0};
  for (Index shape = 0; shape < basis.count_shapes(); ++shape)
    first_columns.push_back(first_columns.back() + basis.count_histories(shape));
  Matrix columns(whitener_->rows(), basis.size());
  const bool is_sparse = 8 * bins_->size() < span_count * sensor_count;
  parallel_for(basis.count_shapes(), [&](Index shape) {
    const auto by_lag = Matrix::Map(responses.col(shape).data(), weights.rows(), sensor_count);
    Matrix all(span_count, sensor_count);
    Vector values(bins_->size());
    for (Index history = 0; history < basis.count_histories(shape); ++history) {
      const auto own = weights.middleCols(history * span_count, span_count);
      if (!is_sparse) multiply(own, by_lag, all, Transposed::left);
      for (Index row = 0; row < values.size(); ++row)
        values[row] = is_sparse ? own.col(bins_->spans[row]).dot(by_lag.col(bins_->sensors[row]))
                                : all(bins_->spans[row], bins_->sensors[row]);
      auto column = columns.col(first_columns[shape] + history);
      if (whitening_scales_->size() > 0) {
        column = whitening_scales_->cwiseProduct(values);
      } else {
        column.noalias() = *whitener_ * values;
      }
    }
  });
  return columns;
}

Matrix TransientProblem::convolve(const ResponseTable& responses, const BasisExpansion& source,
                                  Index row_count, const Timeline& timeline) const {
  const Index sensor_count = forward->get_sensors().count();
  const Index lag_count = get_responses().get_convolution().size();
  Matrix values = Matrix::Zero(sensor_count * timeline.size(), row_count);
  for (const auto& [basis, role, coefficients] : source.parts) {
    const Matrix by_shape = responses.apply(basis->space).leftCols(basis->count_shapes());
    const Matrix weights = compute_history_weights(*basis, timeline);
    parallel_for(row_count, [&, &basis = basis, &coefficients = coefficients](Index row) {
      const Matrix by_history = product(by_shape, basis->reshape_coefficients(coefficients.row(row)));
      for (Index history = 0; history < by_history.cols(); ++history)
        values.col(row) +=
            product(Matrix::Map(by_history.col(history).data(), lag_count, sensor_count),
                    weights.middleCols(history * timeline.size(), timeline.size()), Transposed::left)
                .reshaped();
    });
  }
  return values;
}

Matrix TransientProblem::gather_entries(const Matrix& by_sensor_and_span) const {
  const Index sensor_count = forward->get_sensors().count();
  return Matrix::NullaryExpr(bins_->size(), by_sensor_and_span.cols(), [&](Index row, Index column) {
    return by_sensor_and_span(bins_->spans[row] * sensor_count + bins_->sensors[row], column);
  });
}

Prediction TransientProblem::predict(const BasisExpansion& source) const {
  return {bins_->gather_entries(get_responses().get_known_values()) +
          gather_entries(convolve(*table, source, 1, bins_->timeline))};
}

std::vector<Matrix> TransientProblem::differentiate(const BasisExpansion& source, Index row_count,
                                                    bool includes_known) const {
  const auto compute_values = [&](const TransientJacobian& jacobian) {
    Matrix values = gather_entries(convolve(jacobian.table, source, row_count, bins_->timeline));
    if (includes_known) values.colwise() += bins_->gather_entries(jacobian.responses.get_known_values());
    return values;
  };
  const Matrix unperturbed = compute_values(*base_);
  std::vector<Matrix> derivatives;
  for (const auto& jacobian : perturbed_)
    derivatives.push_back(whiten((compute_values(*jacobian) - unperturbed) / finite_difference_step));
  return derivatives;
}

// A constant function cannot hold the derivative of a strength that varies in time.
Matrix TransientProblem::differentiate_known() const {
  Matrix columns(count_unknowns(), parameters.size());
  for (Index index = 0; index < columns.cols(); ++index)
    columns.col(index) = (make_known_unknowns(*perturbed_[index]->responses.get_forward(), 0) -
                          make_known_unknowns(*base_->responses.get_forward(), 0)) /
                         finite_difference_step;
  const std::vector<StatedSource>& sources = forward->get_discretisation().pde.sources;
  for (Index row = forward->get_unknowns().patches.end() - std::ssize(sources);
       const StatedSource& source : sources)
    columns.row(row++) *= source.strength_in_time ? 0 : 1;
  return columns;
}

ProblemPtr TransientProblem::move_parameters(const Vector& standardized, const BasisExpansion& source) const {
  // Within both limits the derivatives change by a few percent, which the steps and the ± tolerate.
  constexpr double max_distance = 0.2;
  constexpr double max_signal_fraction = 0.08;
  const Vector distances = (standardized - base_parameters_).cwiseAbs();
  double change = 0;
  for (Index index = 0; const Matrix& derivative : differentiate(source, 1, true))
    change += distances[index++] * derivative.norm();
  const double signal = whiten((observations->values.array() - level).matrix()).norm();
  const auto next = std::make_shared<TransientProblem>(*this);
  next->set_parameters(standardized,
                       distances.maxCoeff() < max_distance && change < max_signal_fraction * signal);
  return next;
}

ProblemChange TransientProblem::replace_noise(NoiseModel model, const DenseFit& fit) const {
  const auto next = std::make_shared<TransientProblem>(*this);
  next->noise = std::move(model);
  next->noise.summary.length =
      std::min(next->noise.summary.length, static_cast<double>(span_times.size()) / 4);
  next->update_data();
  return {next, fit.model.bad_sensors};
}

}  // namespace sourcefit
