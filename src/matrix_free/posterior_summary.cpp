// The posterior of a fit over the sites, the patches and the parameters, and its restriction to the parameter
// mesh.
#include <fmt/core.h>

#include "field_fit.h"
#include "sourcefit/base/parallel.h"
#include "sourcefit/inference/sparse_blocks.h"
#include "sourcefit/inference/subsets.h"

namespace sourcefit {
namespace {

/// Errors of the sites and the patches, by conjugate gradients, then of the parameters, which keep their
/// prior, and last of some functionals of x.
class SolvedErrors : public ImplicitErrors {
 public:
  SolvedErrors(std::shared_ptr<const MatrixFreeOperator> system, const FieldFit& fit, Index parameter_count)
      : system_(std::move(system)),
        posterior_(fit.posterior),
        // The degrees of freedom of an adapted penalty inflate the variance in proportion.
        variance_(fit.variance *
                  (1 + fit.adaptation_degrees_of_freedom / std::max(fit.degrees_of_freedom, 1.0))),
        patches_{system_->graph.size, system_->known_strengths.size()},
        parameters_{patches_.end(), parameter_count},
        functionals_(system_->size, 0) {
    ranges = {{parameters_.end(), {Role::background}}};
  }

  /// The same with the columns of `functionals` as further unknowns.
  SolvedErrors(SolvedErrors errors, Matrix functionals) : SolvedErrors(std::move(errors)) {
    functionals_ = std::move(functionals);
    ranges[0].end += functionals_.cols();
  }

  /// The unknowns that x gives, with 0 for the parameters.
  Vector make_unknowns(const Vector& x) const {
    Vector unknowns = Vector::Zero(ranges[0].end);
    unknowns.head(patches_.first) = system_->evaluate_field(x);
    unknowns(patches_.indices())(system_->free_patches) = x.tail(system_->count_levels());
    unknowns.tail(functionals_.cols()) = functionals_.transpose() * x;
    return unknowns;
  }

  Matrix multiply_by_covariance(const Matrix& functionals) const override {
    Matrix loads = functionals_ * functionals.rightCols(functionals_.cols()).transpose();
    for (Index row = 0; row < functionals.rows(); ++row) {
      const Vector functional = functionals.row(row);
      loads.col(row) += system_->apply_field_transpose(functional.head(patches_.first));
      loads.col(row).tail(system_->count_levels()) += functional(patches_.indices())(system_->free_patches);
    }
    return make_rows(
        posterior_->solve(loads, {.relative = functionals_.size() > 0 ? 1e-10 : 1e-4}).take_converged(),
        variance_, functionals(Eigen::all, parameters_.indices()));
  }

  Matrix draw(Index count, WhiteNoise& white) const override {
    const Matrix parameters = white(count, parameters_.size);
    return make_rows(posterior_->draw(count, white), std::sqrt(variance_), parameters);
  }

 private:
  Matrix make_rows(const Matrix& solutions, double factor, const Matrix& parameters) const {
    Matrix rows(solutions.cols(), ranges[0].end);
    for (Index row = 0; row < rows.rows(); ++row) rows.row(row) = factor * make_unknowns(solutions.col(row));
    rows(Eigen::all, parameters_.indices()) = parameters;
    return rows;
  }

  std::shared_ptr<const MatrixFreeOperator> system_;
  std::shared_ptr<const IterativeGaussian> posterior_;
  double variance_;
  Block patches_;
  Block parameters_;
  Matrix functionals_;
};

/// Errors with the covariance rootᵀ·root.
class LowRankErrors : public ImplicitErrors {
 public:
  LowRankErrors(Matrix root, std::vector<RoleRange> roles) : root_(std::move(root)) {
    ranges = std::move(roles);
  }

  Matrix multiply_by_covariance(const Matrix& functionals) const override {
    return product(product(functionals, root_, Transposed::right), root_);
  }
  Matrix draw(Index count, WhiteNoise& white) const override {
    return product(white(count, root_.rows()), root_);
  }

 private:
  Matrix root_;
};

std::shared_ptr<const Posterior> make_posterior(const Vector& mean,
                                                std::shared_ptr<const ImplicitErrors> errors) {
  Posterior::Component component;
  for (Index first = 0; const auto& [end, role] : errors->ranges) {
    Vector part = Vector::Zero(mean.size());
    part.segment(first, end - first) = mean.segment(first, end - first);
    component.mean.add_constant(role, part.transpose());
    first = end;
  }
  component.implicit_errors = std::move(errors);
  return std::make_shared<const Posterior>(std::vector{std::move(component)},
                                           CompatibilityConstraint::make_empty(mean.size()));
}

/// ∂f by each parameter at fixed u, which the data determine: nodes × parameters.
Matrix differentiate_source(const Experiment& experiment, const Vector& u) {
  constexpr double step = 0.05;
  const Discretisation& here = experiment.forward->get_discretisation();
  const Index count = experiment.forward->get_unknowns().parameters.size;
  Vector densities = (here.linear.unknown_boundary_mass.diagonal().array() > 0)
                         .select(0, here.get_geometry().volumes.cwiseInverse());
  densities(here.linear.dirichlet_unknowns).setZero();
  Matrix effects(u.size(), count);
  for (Index index = 0; index < count; ++index) {
    const auto moved = experiment.make_forward_map(step * Vector::Unit(count, index));
    const StateEquation& there = moved->get_discretisation().linear;
    effects.col(index) = densities.cwiseProduct((there.matrix - here.linear.matrix) * u - there.known_load +
                                                here.linear.known_load) /
                         step;
  }
  return effects;
}

SparseMatrix compute_patch_densities(const ForwardMap& forward) {
  return forward.get_discretisation().get_geometry().volumes.cwiseInverse().asDiagonal() *
         forward.get_patches().loads;
}

/// Sets the maps from the unknowns to f on the mesh and to its integrals.
void set_readouts(const ForwardMap& forward, const MatrixFreeOperator& system, const Matrix& effects,
                  FineSource& fine) {
  const SourcePatches& patches = forward.get_patches();
  const auto join_rows = [](const SparseMatrix& sites, const SparseMatrix& levels, const Matrix& parameters) {
    return SparseMatrix(join_columns(join_columns(sites, levels), parameters.sparseView()).transpose());
  };
  fine.on_mesh = join_rows(system.to_mesh.transpose(), compute_patch_densities(forward), effects);
  const Matrix totals =
      join_rows(system.volumes.transpose().sparseView(), Matrix::Ones(1, patches.count()).sparseView(),
                forward.get_discretisation().get_geometry().volumes.transpose() * effects);
  const Matrix means = SparseMatrix(patches.loads.leftCols(patches.region_count)).transpose() * effects;
  fine.integrals =
      join_columns(totals.sparseView(), join_rows(system.in_regions.transpose(), patches.overlaps.transpose(),
                                                  patches.measures.asDiagonal() * means));
}

/// Rows of unknowns as those of the forward map.
Matrix restrict_to_parameter_mesh(const ForwardMap& forward, const MatrixFreeOperator& system,
                                  const Matrix& effects, const Matrix& rows) {
  const Unknowns& unknowns = forward.get_unknowns();
  Matrix result = Matrix::Zero(rows.rows(), unknowns.size());
  result(Eigen::all, unknowns.patches.indices()) = rows.middleCols(system.graph.size, unknowns.patches.size);
  result.rightCols(effects.cols()) = rows.rightCols(effects.cols());
  const Matrix fields = sparse_product(rows.leftCols(system.graph.size), system.to_mesh).transpose() +
                        effects * rows.rightCols(effects.cols()).transpose();
  parallel_for(rows.rows(), [&](Index row) {
    result.row(row).head(unknowns.nodes.size) =
        forward.assemble_coarse_load(fields.col(row)).cwiseQuotient(forward.get_nodes().volumes);
  });
  return result;
}

/// Each further sensor costs one solve by conjugate gradients.
FurtherSensors describe_further_sensors(const std::shared_ptr<const Space>& space,
                                        const std::shared_ptr<const MatrixFreeOperator>& system,
                                        const SolvedErrors& errors) {
  const auto observe = [=](Locations positions) {
    const SparseMatrix loads = make_point_operator(std::move(positions)).assemble_transpose(*space);
    Matrix functionals(system->size, loads.cols());
    for (Index sensor = 0; sensor < loads.cols(); ++sensor)
      functionals.col(sensor) = system->apply_state_transpose(loads.col(sensor));
    const auto extended = std::make_shared<const SolvedErrors>(errors, std::move(functionals));
    const Index size = extended->ranges[0].end;
    const auto posterior = make_posterior(Vector::Zero(size), extended);
    return FurtherSensors::Observed{
        posterior, posterior->make_basis_functionals(
                       make_selection(size, Block{size - loads.cols(), loads.cols()}).transpose())};
  };
  return {.observe = observe, .relative_cost = 16};
}

FitSummary summarize_fit(const MatrixFreeTask& task, const FieldFit& fit, bool has_regions) {
  const bool is_sharp = fit.penalty.jump_weights.size() > 0;
  FitSummary summary;
  summary.prior = has_regions && task.options.prior == PriorKind::automatic ? "regions"
                  : is_sharp                                                ? "sharp"
                                                                            : "smooth";
  summary.weights = {{summary.prior, 1}};
  summary.explanation = fmt::format("{}{}", has_regions ? "a level in each region, and " : "",
                                    is_sharp ? "a field with sharp edges" : "a smooth field");
  summary.explanation = explain_choice(task.options.prior, summary);
  summary.sigma = std::sqrt(fit.variance / fit.correlation.gain);
  summary.lambda = fit.penalty.strength / task.observations.weights.sum();
  if (const Vector& shape = fit.penalty.shape; shape.size() > 0) {
    summary.lambda = 1 / (fit.penalty.spectrum.tail(fit.penalty.spectrum.size() - 1).cwiseInverse().sum());
    summary.details = {{"order", std::exp(shape[3])}, {"length", std::exp(shape[2])}};
  }
  summary.details.emplace_back("degrees_of_freedom",
                               fit.degrees_of_freedom + fit.adaptation_degrees_of_freedom);
  return summary;
}

}  // namespace

bool do_regions_dominate(const ForwardMap& forward, const MatrixFreeOperator& system, const Vector& x) {
  const SourcePatches& patches = forward.get_patches();
  Vector strengths = Vector::Zero(patches.count());
  strengths(system.free_patches) = x.tail(system.count_levels());
  const Vector levels =
      (system.in_regions * strengths.head(patches.region_count).cwiseQuotient(patches.measures))
          .cwiseQuotient(system.volumes);
  const auto compute_variation = [&](const Vector& field) {
    return (field.array() - field.dot(system.volumes) / system.get_volume())
        .square()
        .matrix()
        .dot(system.volumes);
  };
  const Vector field = system.evaluate_field(x);
  return patches.region_count > 0 && 2 * compute_variation(field) < compute_variation(field + levels);
}

Inference summarize_posterior(const MatrixFreeTask& task,
                              const std::shared_ptr<const MatrixFreeOperator>& system, const FieldFit& fit) {
  const ForwardMap& forward = *task.experiment.forward;
  const Geometry& geometry = forward.get_discretisation().get_geometry();
  const Unknowns& unknowns = forward.get_unknowns();
  const Index sites = system->graph.size;
  const auto errors = std::make_shared<const SolvedErrors>(system, fit, unknowns.parameters.size);
  Vector mean = errors->make_unknowns(fit.x);
  mean.head(sites) += system->known_field;
  mean.segment(sites, unknowns.patches.size) += system->known_strengths;

  Inference result;
  result.forward = task.experiment.forward;
  result.parameters.setZero(unknowns.parameters.size);
  const Vector solution = system->compute_state(
      fit.x, geometry.mass * (system->to_mesh.transpose() * mean.head(sites)) +
                 forward.get_patches().loads * mean.segment(sites, unknowns.patches.size));
  const Matrix effects = differentiate_source(task.experiment, solution);
  result.solve = [solution](const Vector& /*times*/, const auto& visit) { visit(0, solution); };
  result.further_sensors = describe_further_sensors(geometry.linear, system, *errors);
  auto fine = std::make_shared<FineSource>();
  fine->posterior = make_posterior(mean, errors);
  set_readouts(forward, *system, effects, *fine);

  // The parameters' covariance is exact, and not estimated from the draws.
  const Index count = std::clamp<Index>(4'000'000 / sites / 16 * 16, 24, 128);
  WhiteNoise white(0);
  Matrix root = errors->draw(count, white) / std::sqrt(double(count));
  root.conservativeResize(count + effects.cols(), Eigen::NoChange);
  root.bottomRows(effects.cols()).setZero();
  root.rightCols(effects.cols()).setZero();
  root.bottomRightCorner(effects.cols(), effects.cols()).setIdentity();
  const ParameterMesh nodes{{}, geometry.volumes, {}, geometry.mass};
  const Vector variances = sparse_product(root, fine->on_mesh).colwise().squaredNorm();
  fine->deviations = (nodes.compute_local_means(variances) +
                      estimate_interpolation_variance(nodes, fine->on_mesh.transpose() * mean))
                         .cwiseSqrt();
  result.fine = std::move(fine);

  const bool has_regions = do_regions_dominate(forward, *system, fit.x);
  result.regions_weight = has_regions ? 1 : 0;
  const std::vector<ImplicitErrors::RoleRange> roles{
      {unknowns.nodes.end(), {has_regions ? Role::background : Role::field}},
      {unknowns.patches.first + forward.get_patches().region_count, {Role::regions}},
      {unknowns.patches.end(), {Role::stated}},
      {unknowns.size(), {Role::nuisance}}};
  result.posterior =
      make_posterior(restrict_to_parameter_mesh(forward, *system, effects, mean.transpose()).transpose(),
                     std::make_shared<const LowRankErrors>(
                         restrict_to_parameter_mesh(forward, *system, effects, root), roles));

  const Observations& observations = task.observations;
  result.fitted = system->known_values + system->apply_observation(fit.x);
  for (const int observation : where(observations.weights.array() > 0 && fit.noise->weights.array() == 0))
    result.bad_sensor_probabilities[observation] = 1;
  result.residual_sigma = std::sqrt(fit.residual_variance);
  // Of successive observations, since a sample of the whole image would hold no neighbours.
  const auto some = Eigen::seqN(std::max<Index>(fit.residuals.size() / 2 - 2000, 0),
                                std::min<Index>(fit.residuals.size(), 4000));
  if (const Observations part{observations.values(some), fit.noise->weights(some)}; part.weights.sum() > 0) {
    result.residual_correlation = estimate_neighbour_correlation(
        task.experiment.positions(Eigen::all, some),
        standardize_residuals(part,
                              (result.fitted.col(0) + fit.noise->estimate_offsets(fit.residuals))(some)));
  }
  result.summary = summarize_fit(task, fit, has_regions);
  result.noise.sigma = result.summary.sigma;
  result.noise.correlation = fit.correlation.length > 0 ? 1 : 0;
  result.noise.length = fit.correlation.length;
  result.noise.offsets = std::sqrt(fit.variance * fit.noise->offset_variances.sum());
  return result;
}

}  // namespace sourcefit
