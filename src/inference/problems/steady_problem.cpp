// The construction of a steady problem, and its linear operators.
#include "steady_problem.h"

#include <array>

#include "forward/known_source.h"
#include "forward/mesh_modes.h"
#include "solver/dense_fit.h"
#include "sourcefit/base/order_statistics.h"
#include "sourcefit/inference/sparse_blocks.h"
#include "sourcefit/inference/subsets.h"

namespace sourcefit {
namespace {

// By dimension.
constexpr std::array<double, 4> initial_basis_size{0, 64, 144, 208};
constexpr std::array<Index, 4> max_basis_size{0, 256, 1280, 1280};

Index choose_site_count(const DataProjection& projection) {
  constexpr std::array<double, 4> sites_per_row{0, 8, 12, 24};
  const auto row_count = static_cast<double>(projection.size());
  const double count = sites_per_row[projection.get_forward().get_nodes().positions.rows()] *
                       std::max(row_count, 150.0) * std::min(projection.get_concentration(), 16.0);
  return static_cast<Index>(std::min(count, 2.5e7 / row_count));
}

}  // namespace

SteadyJacobian::SteadyJacobian(DataProjection data_projection, bool on_mesh_modes,
                               const SteadyJacobian* earlier)
    : projection(std::move(data_projection)),
      uses_mesh_modes(on_mesh_modes),
      row_count_of_modes(projection.size()) {
  const ForwardMap& forward = projection.get_forward();
  if (earlier != nullptr && earlier->uses_mesh_modes == uses_mesh_modes &&
      3 * projection.size() <= 4 * earlier->row_count_of_modes) {
    modes = earlier->modes;
    row_count_of_modes = earlier->row_count_of_modes;
  } else {
    modes = uses_mesh_modes ? compute_laplacian_modes(forward, 5 * projection.size() / 2)
                            : make_cosine_modes(forward.get_nodes(), choose_site_count(projection));
  }
  field_space = std::make_shared<const Matern>(modes, MaternSettings{});
  table.emplace(forward.get_nodes(), projection.get_map(), field_space);
}

SteadyProblem::SteadyProblem(const Experiment& of_frame, const Observations& frame,
                             const Options& fit_options, const std::shared_ptr<const SteadyJacobian>& earlier,
                             const std::vector<ParametricSource>& spots) {
  experiment = &of_frame;
  options = fit_options;
  forward = experiment->forward;
  parameters.setZero(forward->get_unknowns().parameters.size);
  observations = std::make_shared<const Observations>(frame);
  correlation_coordinates = {std::shared_ptr<void>(), &experiment->positions};
  noise = NoiseModel(frame);
  perturb_parameters();
  latest_ = std::make_shared<const Prediction>(
      solve_forward(make_known_unknowns(*forward, median(frame.values(where(frame.weights.array() > 0))))));

  plan_.fidelity = forward->choose_fidelity(count_used_observations());
  // More observations resolve more, though slowly.
  const double growth =
      std::clamp(std::pow(static_cast<double>(count_used_observations()) / 2000, 0.25), 0.7, 4.0);
  plan_basis_size(std::lround(growth * initial_basis_size[get_nodes().dimension]));
  if (earlier && &earlier->projection.get_forward() == forward.get()) {
    plan_ = earlier->projection.get_plan();
    const Precision& precision = earlier->projection.get_precision();
    if (precision.full.size() == 0 && precision.diagonal == noise.weights) {
      set_jacobian(earlier);
      return;
    }
  } else if (earlier) {
    plan_basis_size(earlier->projection.get_plan().size > 0 ? earlier->projection.get_plan().size
                                                            : get_max_basis_size());
    if (plan_.size > 0) plan_spot_responses(spots);
  }
  const bool on_mesh_modes =
      earlier ? earlier->uses_mesh_modes : get_nodes().dimension < get_nodes().positions.rows();
  set_jacobian(std::make_shared<const SteadyJacobian>(
      DataProjection(forward, noise.make_precision(experiment->positions, {}), plan_), on_mesh_modes,
      nullptr));
}

Index SteadyProblem::count_used_observations() const {
  return (noise.weights.array() > 0).count() - std::ssize(removed_sensors);
}

Index SteadyProblem::get_max_basis_size() const {
  return std::min(max_basis_size[get_nodes().dimension], get_nodes().count());
}

void SteadyProblem::perturb_parameters() {
  perturbed_.clear();
  for (Index index = 0; index < parameters.size(); ++index)
    perturbed_.push_back(experiment->make_forward_map(
        parameters + finite_difference_step * Vector::Unit(parameters.size(), index)));
}

void SteadyProblem::plan_basis_size(Index size) {
  plan_.size = std::min(size, get_max_basis_size());
  if (2 * count_used_observations() <= 3 * plan_.size) plan_.size = 0;
}

void SteadyProblem::plan_spot_responses(const std::vector<ParametricSource>& spots) {
  spanned_spot_count_ = spots.size();
  for (const ParametricSource& spot : spots) {
    const Matrix rows = discretise_source(spot, get_nodes()).expand_derivatives(count_unknowns());
    plan_.extra_sources = plan_.extra_sources.rows() > 0 ? stacked(plan_.extra_sources, rows) : rows;
  }
}

void SteadyProblem::rebuild_projection() {
  set_jacobian(std::make_shared<const SteadyJacobian>(
      DataProjection(forward, noise.make_precision(experiment->positions, removed_sensors), plan_),
      jacobian_->uses_mesh_modes, jacobian_.get()));
}

void SteadyProblem::extend_projection() {
  if (plan_.size == 0) return rebuild_projection();
  set_jacobian(std::make_shared<const SteadyJacobian>(DataProjection(get_projection(), plan_),
                                                      jacobian_->uses_mesh_modes, jacobian_.get()));
}

void SteadyProblem::set_jacobian(std::shared_ptr<const SteadyJacobian> jacobian) {
  jacobian_ = std::move(jacobian);
  modes = jacobian_->modes;
  field_space = jacobian_->field_space;
  table = {jacobian_, &jacobian_->table.value()};
  jacobian_identity = {jacobian_, &jacobian_->identity};
  constraint = forward->get_constraint();
  log_precision_determinant = get_projection().get_precision().log_determinant;
  is_linear_model_exact = plan_.fidelity == Fidelity::accurate;
  suspects = options.keep_outliers ? std::vector<int>() : get_projection().get_singles();
  correction_count_ = far_correction_count_ = noise_increase_count_ = 0;

  Vector weights = get_projection().get_precision().diagonal;
  weights(plan_.suspects).setZero();
  level = observations->values.dot(weights) / weights.sum();
  spread = std::sqrt((observations->values.array() - level).square().matrix().dot(weights) / weights.sum());
  known.average = make_known_unknowns(*forward, level);
  update_data();
}

void SteadyProblem::update_data() {
  const DataProjection& projection = get_projection();
  const Vector residuals = (noise.weights.array() > 0).select(noise.values - latest_->values, 0);
  data = {projection.project(residuals), static_cast<double>(count_used_observations() - projection.size())};
  if (data.residual_dimension > 0)
    data.residual_squares = projection.compute_residual_squares(residuals, data.z);
  data.z += projection.get_map() * (latest_->unknowns - known.average);
  data.z.tail(constraint.rows.rows()) =
      projection.get_constraint_weights().cwiseProduct(constraint.targets - constraint.rows * known.average);
  set_noise_prior(search_options.min_relative_noise * spread,
                  data.residual_dimension > 10 ? data.residual_squares / data.residual_dimension
                                               : 1e-3 * spread * spread);
  element_error_variances = (search_options.element_error_factor / search_options.outlier_candidate_z_score *
                             estimate_element_errors(suspects))
                                .cwiseAbs2()
                                .cwiseProduct(noise.weights(suspects));

  const SpectralAxis space = get_space_axis();
  const double field_variance = estimate_variance(
      Design(table->get_field_responses()),
      compute_matern_log_variances(space.squared_wavenumbers, space.dimension,
                                   get_hyperparameter_values(make_matern_hyperparameters(space.settings))));
  const Vector uniform_response = projection.get_map().leftCols(get_nodes().count()).rowwise().sum();
  const Vector signal = data.z + projection.get_map() * make_known_unknowns(*forward, 0);
  const double mean = uniform_response.dot(signal) / uniform_response.squaredNorm();
  source_scale = std::sqrt(mean * mean + field_variance) * get_nodes().volumes.sum();
}

// The means over the connected components are left out: a uniform source explains them.
double SteadyProblem::estimate_variance(const Design& design, const Vector& log_variances) const {
  const auto rows = Eigen::seq(get_projection().count_means(), get_projection().size() - 1);
  const double power =
      design.columns(rows, Eigen::all).colwise().squaredNorm().dot(log_variances.array().exp().matrix());
  const double squared_gain = std::pow(forward->compute_response_scale(), 2);
  const double min_variance = std::exp(noise_prior.lower);
  if (power <= 1e-12 * squared_gain * data.count()) return (spread * spread + min_variance) / squared_gain;
  const Vector signal = data.z + get_projection().get_map() * make_known_unknowns(*forward, 0);
  return (signal(rows).squaredNorm() + min_variance) / power;
}

Matrix SteadyProblem::apply_histories(const TensorProductBasis& basis, const MatrixView& responses) const {
  const Vector histories = basis.evaluate_histories(evaluate_at_start);
  return histories[0] * responses.leftCols(basis.count_shapes());
}

// A bad sensor may read anything within the observations' spread, or as far out as it does.
SparseMatrix SteadyProblem::make_fault_errors(const std::vector<int>& sensors) const {
  const Vector deviations =
      ((observations->values(sensors).array() - level).square() + spread * spread).sqrt();
  return make_selection(observations->values.size(), sensors) * deviations.asDiagonal();
}

Vector SteadyProblem::evaluate_unknowns(const BasisExpansion& source) const {
  return source.evaluate(evaluate_at_start, 1, count_unknowns()).transpose() + known.average;
}

Prediction SteadyProblem::solve_forward(Vector unknowns) const {
  Vector solution = forward->solve(unknowns);
  return {forward->apply_observation(solution), std::move(solution), std::move(unknowns)};
}

Prediction SteadyProblem::predict(const BasisExpansion& source) const {
  return solve_forward(evaluate_unknowns(source));
}

Matrix SteadyProblem::differentiate_known() const {
  Matrix columns(count_unknowns(), parameters.size());
  for (Index index = 0; index < columns.cols(); ++index)
    columns.col(index) =
        (make_known_unknowns(*perturbed_[index], level) - known.average) / finite_difference_step;
  return columns;
}

std::vector<Matrix> SteadyProblem::differentiate(const BasisExpansion& source, Index row_count,
                                                 bool includes_known) const {
  const Matrix unknowns = source.evaluate(evaluate_at_start, row_count, count_unknowns());
  const auto compute_data = [&](const ForwardMap& map) {
    const Matrix all = includes_known ? unknowns + make_known_unknowns(map, level).transpose() : unknowns;
    const Matrix values = includes_known
                              ? Matrix(map.apply_observation(map.solve(all.transpose())).transpose())
                              : map.apply_jacobian(all);
    Matrix z(data.z.size(), row_count);
    for (Index row = 0; row < row_count; ++row) {
      z.col(row) = get_projection().project(Vector(values.row(row)));
      z.col(row).tail(constraint.rows.rows()) = get_projection().get_constraint_weights().cwiseProduct(
          map.get_constraint().rows * all.row(row).transpose() -
          (includes_known ? 1 : 0) * map.get_constraint().targets);
    }
    return z;
  };
  const Matrix unperturbed = compute_data(*forward);
  std::vector<Matrix> derivatives;
  for (const auto& map : perturbed_)
    derivatives.emplace_back((compute_data(*map) - unperturbed) / finite_difference_step);
  return derivatives;
}

}  // namespace sourcefit
