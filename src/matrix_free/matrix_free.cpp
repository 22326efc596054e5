// The choice of the operator, and the updates that end the search for a finer mesh or the dense solver.
#include "sourcefit/matrix_free/matrix_free.h"

#include <array>
#include <numbers>

#include "iterative_solver.h"
#include "sourcefit/inference/search_options.h"
#include "sourcefit/priors/peak_regions.h"

namespace sourcefit {
namespace {

/// By dimension: the nodes up to which a mesh is refined for a factorisation. One may have twice as many.
constexpr std::array<double, 4> max_node_count{0, 100'000, 200'000, 30'000};

bool can_factorize(const Mesh& mesh) {
  return double(mesh.node_count()) <= 2 * max_node_count[mesh.dimension()];
}

/// Whether the field, less its median, is a few approximately round peaks.
bool has_few_round_peaks(const MatrixFreeOperator& system, const Vector& x, int dimension) {
  constexpr double min_peak_fraction = 0.12;  // of the highest peak
  constexpr std::size_t max_peak_count = 12;
  ParameterMesh nodes{system.sites, system.volumes, {}, {system.graph.size, system.graph.size}, dimension};
  const Vector field = system.evaluate_field(x);
  const Eigen::ArrayXd heights = field.array() - nodes.compute_weighted_median(field);
  const Vector excess =
      heights.sign() * (heights.abs() - min_peak_fraction * heights.abs().maxCoeff()).max(0);
  if ((excess.array() != 0).select(system.volumes, 0).sum() > 0.3 * system.get_volume()) return false;
  std::vector<Eigen::Triplet<double>> links;
  for (const auto& [from, to] : system.graph.edges) {
    if (excess[from] != 0 && excess[to] != 0) links.insert(links.end(), {{from, to, 1}, {to, from, 1}});
  }
  nodes.mass.setFromTriplets(links.begin(), links.end());
  std::vector<PeakRegion> peaks = find_peak_regions(nodes, excess, search_options.merging_saddle_fraction);
  std::erase_if(peaks, [&](const PeakRegion& peak) {
    return std::abs(peak.peak) < min_peak_fraction * excess.cwiseAbs().maxCoeff();
  });
  // A Gaussian's strength is peak·(2π·width²)^(d/2). A ridge or a ring has far less.
  return peaks.size() <= max_peak_count && std::ranges::all_of(peaks, [&](const PeakRegion& peak) {
           return peak.strength / peak.peak >
                  0.5 * std::pow(2 * std::numbers::pi * peak.width * peak.width, dimension / 2.0);
         });
}

/// The dense solver has parametric sources, correlated noise and parameter estimation, but no line offsets.
bool prefers_dense_solver(const ForwardMap& forward, const MatrixFreeOperator& system, const FieldFit& fit) {
  if ((fit.noise->offset_variances > 0).any()) return false;
  if (forward.get_unknowns().parameters.size > 0) return true;
  return !do_regions_dominate(forward, system, fit.x) &&
         (fit.degrees_of_freedom < search_options.high_rank_degrees_of_freedom / 2 ||
          has_few_round_peaks(system, fit.x, forward.get_nodes().dimension));
}

/// The mesh is used only for output, and an edge needs several nodes.
int count_output_refinements(const Mesh& mesh, const MatrixFreeOperator& system, const FieldFit& fit) {
  const double required_count =
      std::min(0.4 * double(system.observed_site_count), 12 * fit.degrees_of_freedom);
  return std::max(
      0, static_cast<int>(std::ceil(std::log(required_count / double(mesh.node_count())) / std::log(4))));
}

/// The mesh represents u, whose interpolation error must be well below the noise.
int count_solver_refinements(const Mesh& mesh, const MatrixFreeOperator& system, const FieldFit& fit) {
  const double nodes = static_cast<double>(mesh.node_count() << mesh.dimension());
  const double max_count = max_node_count[mesh.dimension()];
  const bool is_saturated = 4 * fit.degrees_of_freedom > double(system.observed_site_count) &&
                            2 * system.observed_site_count < fit.residuals.size();
  const bool is_inexact = system.estimate_element_error(fit.x) > 0.25 * std::sqrt(fit.variance);
  return (is_saturated && nodes <= max_count) ||
                 (is_inexact && nodes <= std::min(max_count / 2, 20 * double(fit.residuals.size())))
             ? 1
             : 0;
}

}  // namespace

bool supports_matrix_free(const Experiment& experiment, const Options& options) {
  const Discretisation& discretisation = experiment.forward->get_discretisation();
  const bool learns_parameters =
      experiment.forward->get_unknowns().parameters.size > 0 &&
      std::ranges::any_of(discretisation.pde.sources,
                          [](const StatedSource& source) { return source.strength.has_value(); });
  return options.estimator == Estimator::fem &&
         (options.prior == PriorKind::automatic || options.prior == PriorKind::smooth ||
          options.prior == PriorKind::sharp) &&
         !options.lambda && !options.order && !options.length && !options.positive && options.degree != 2 &&
         !experiment.has_position_error && !learns_parameters;
}

double get_max_dense_degrees_of_freedom(const Experiment& experiment, const Options& options, bool is_image) {
  // By dimension. For scattered data the dense solver's priors repay a longer run.
  constexpr std::array<double, 4> scattered{0, 200, 450, 600};
  const Mesh& mesh = experiment.forward->get_discretisation().get_mesh();
  if (!supports_matrix_free(experiment, options) || !can_factorize(mesh)) return HUGE_VAL;
  return is_image ? search_options.high_rank_degrees_of_freedom : scattered[mesh.dimension()];
}

MatrixFreeResult infer_matrix_free(const MatrixFreeTask& task, const Progress& progress) {
  progress("Fitting", 0.1);
  const std::shared_ptr<const ForwardMap>& forward = task.experiment.forward;
  const Mesh& mesh = forward->get_discretisation().get_mesh();
  const bool has_cosines = task.grid != nullptr && is_cosine_diagonal(forward->get_discretisation(),
                                                                      *task.grid, task.observations.weights);
  if (!has_cosines && task.may_use_dense_solver && !can_factorize(mesh)) return {};
  const std::shared_ptr<const MatrixFreeOperator> system =
      has_cosines ? make_cosine_operator(forward, *task.grid) : make_mesh_operator(forward, *task.sensors());

  int refinement_count = 0;
  const auto check_solver = [&](const IterativePool& pool) -> std::optional<IterativeUpdate> {
    if (!task.may_use_dense_solver || !prefers_dense_solver(*forward, *system, pool.get_best().field))
      return std::nullopt;
    return IterativeUpdate{.termination = TerminationReason::needs_other_solver};
  };
  const auto check_mesh = [&](const IterativePool& pool) -> std::optional<IterativeUpdate> {
    if (task.may_refine)
      refinement_count = (has_cosines ? count_output_refinements : count_solver_refinements)(
          mesh, *system, pool.get_best().field);
    if (refinement_count == 0) return std::nullopt;
    return IterativeUpdate{.termination = TerminationReason::needs_finer_mesh};
  };
  enum Stage { reference, refinement, stage_count };
  const SearchStrategy<IterativeSolver> strategy{
      stage_count,
      {{"smooth field", {reference, reference}, propose_smooth_penalty},
       {"sharp field", {refinement, refinement}, propose_sharp_penalty},
       {"higher order", {refinement, refinement}, propose_higher_order_penalty}},
      {{"dense solver", {reference, reference}, check_solver},
       {"finer mesh", {reference, reference}, check_mesh}}};
  const auto [pool, termination] =
      search_models(strategy, IterativePool(std::make_shared<const FieldFitter>(task, system)),
                    task.options.log, [&](int stage) { progress("Fitting", 0.1 + 0.2 * stage); });

  MatrixFreeResult result{
      {},
      refinement_count,
      std::make_shared<const FieldWarmStart>(FieldWarmStart{get_smooth_fit(pool)->field.penalty})};
  if (termination != TerminationReason::converged) return result;
  progress("Fitting", 0.6);
  result.inference = summarize_posterior(task, system, pool.get_best().field);
  result.inference->summary.termination = termination;
  progress("Fitting", 1);
  return result;
}

}  // namespace sourcefit
