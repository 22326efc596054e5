#include "estimators.h"
#include "network_rows.h"
#include "sourcefit/fem/weak_form.h"
#include "sourcefit/network/sdore.h"
#include "sourcefit/recovery/sensors.h"

namespace sourcefit {
namespace {

constexpr double boundary_row_count = 1024;

/// The value and the derivatives up to an order, one below the other.
Field make_jet_field(const SdoreFit& network, int order) {
  return [evaluate = network.evaluate, order](const Points& points, std::span<const int>) {
    const Jet jet = evaluate(points, order);
    const Index dimension = points.rows();
    Matrix rows(1 + dimension + (order == 2 ? dimension * dimension : 0), points.cols());
    rows.topRows(1 + dimension) << jet.value.transpose(), jet.gradient;
    if (order == 2) rows.bottomRows(dimension * dimension) = jet.hessian;
    return rows;
  };
}

}  // namespace

std::vector<NodalField> evaluate_pointwise_fields(const Discretisation& discretisation, const Field& u) {
  const Mesh& mesh = discretisation.get_mesh();
  const Matrix jet = evaluate_at_nodes(mesh, u);
  const Matrix gradient = jet.middleCols(1, mesh.space_dimension());
  const Matrix flux = -apply_diffusion(evaluate_at_nodes(mesh, discretisation.pde.diffusion).transpose(),
                                       gradient.transpose());
  return {{"u", jet.col(0)}, {"grad_u", gradient}, {"flux", flux.transpose()}};
}

Estimate fit_with_network(const Experiment& experiment, const Observations& observations,
                          const Options& options, const Progress& progress) {
  const Discretisation& discretisation = experiment.forward->get_discretisation();
  const Mesh& mesh = discretisation.get_mesh();
  const Points& positions = experiment.positions;
  std::vector<int> present;
  for (int sensor = 0; sensor < observations.weights.size(); ++sensor) {
    if (observations.weights[sensor] > 0) present.push_back(sensor);
  }
  SdoreData data;
  data.labelled = positions(Eigen::all, present);
  data.values = observations.values(present);
  if (observations.stated_sigma) data.weights = observations.weights(present);
  data.unlabelled =
      positions_of(mesh, draw_locations(mesh, options.unlabelled.value_or(default_unlabelled_count),
                                        Sampling::stratified, options.seed));
  data.boundary = sample_boundary_rows(discretisation, boundary_row_count);
  data.downweight_outliers = !options.keep_outliers;
  const SdoreFit network =
      fit_sdore(data, options, options.seed, progress, discretisation.get_geometry().linear->ranks);

  Estimate estimate;
  estimate.u = make_jet_field(network, 1);
  estimate.source =
      discretisation.get_geometry().project(assemble_weak_source_load(discretisation, estimate.u));
  estimate.fields = evaluate_pointwise_fields(discretisation, estimate.u);
  estimate.fields.push_back(
      {"source_strong",
       evaluate_at_nodes(mesh, make_strong_source_field(discretisation, make_jet_field(network, 2)))});
  estimate.fitted = network.evaluate(positions, 0).value;
  for (const Index outlier : network.outliers) estimate.outliers.push_back(present[outlier]);
  estimate.summary = network.summary;
  estimate.summary.estimator = "network";
  estimate.residual_sigma = network.summary.sigma;
  estimate.correlation =
      estimate_neighbour_correlation(positions, standardize_residuals(observations, estimate.fitted));
  return estimate;
}

}  // namespace sourcefit
