#include "radial_basis_prior.h"

#include "field_size.h"
#include "sourcefit/base/parallel.h"

namespace sourcefit {
namespace {

using Kind = ModelComponent::Kind;

/// Means over neighbours, with Gaussian weights: each row sums to 1.
Matrix make_smoother(const Points& positions, const Vector& widths) {
  Matrix weights(positions.cols(), positions.cols());
  for (Index row = 0; row < weights.rows(); ++row) {
    weights.row(row) = (-(positions.colwise() - positions.col(row)).colwise().squaredNorm() /
                        (2 * widths[row] * widths[row]))
                           .array()
                           .exp();
    weights.row(row) /= weights.row(row).sum();
  }
  return weights;
}

/// Round Gaussians that cover the mesh, more densely where it is finer.
struct RadialBasis {
  RadialBasis(const ParameterMesh& nodes, Index count) {
    double squared_gap = 0;
    const std::vector<int> selected =
        select_farthest_points(nodes.positions, nodes.spacing.cwiseInverse(), count, squared_gap);
    centres = nodes.positions(Eigen::all, selected);
    widths.resize(centres.cols());
    shapes.setZero(nodes.count(), centres.cols());
    parallel_for(centres.cols(), [&](Index index) {
      ParametricSource spot(1, centres.col(index),
                            0.7 * std::sqrt(squared_gap * nodes.spacing[selected[index]]));
      spot.clamp_to_mesh(nodes);
      widths[index] = std::sqrt(spot.compute_covariance()(0, 0));
      const DiscretisedSource footprint = discretise_source(spot, nodes);
      shapes(footprint.nodes, index) = footprint.derivatives.col(0);
    });
  }

  Points centres;
  Vector widths;
  Matrix shapes;  ///< nodes × functions, each of integral 1
};

}  // namespace

std::optional<AdaptiveModel> initialize_radial_basis_prior(PriorKind prior, const DenseFit& reference) {
  constexpr Index max_size = 4500;
  constexpr Index max_design_entries = 40'000'000;
  constexpr int round_count = 6;
  // The variances have about one parameter for every four degrees of freedom, which costs about two nats.
  constexpr double optimism_per_degree = 0.5;
  const LinearizedProblem& problem = *reference.problem;
  const ParameterMesh& nodes = problem.get_nodes();
  const Index hat_count = std::clamp<Index>(problem.span_times.size(), 2, 30);
  const Index size = std::min(max_size, max_design_entries / problem.data.z.size());
  const RadialBasis radial(nodes, std::min(size / hat_count, 80 * Index{nodes.dimension}));
  const Vector times = Vector::LinSpaced(hat_count, 0, problem.duration);

  // The smooth field's mean under each function: hats × Gaussians.
  const BasisExpansion source = reference.make_mean();
  Matrix means(hat_count, radial.shapes.cols());
  TensorProductBasis basis{
      make_feature_prior(
          Matrix(radial.shapes * radial.shapes.colwise().maxCoeff().cwiseInverse().asDiagonal())
              .sparseView()),
      {}};
  for (Index hat = 0; hat < hat_count; ++hat) {
    basis.functions.push_back({TemporalFunction::Kind::hat, times[hat], 1 / times[1]});
    const Matrix field =
        source.evaluate([&](const TemporalFunction& function) { return function.evaluate(times[hat]); }, 1,
                        problem.count_unknowns(), [](const Role& role) { return role.kind == Role::field; });
    means.row(hat) = field.leftCols(nodes.count()) * nodes.volumes.asDiagonal() * radial.shapes;
  }
  if (explains_all_signal(reference) &&
      !is_localized(means.reshaped().array() - median(means.reshaped()), Vector::Ones(means.size())))
    return std::nullopt;
  const Matrix initial_squares = means.cwiseAbs2().array() + 0.1 * means.cwiseAbs2().mean();

  // All rounds share one design.
  const ComponentPtr unweighted = make_linear_component(
      Kind::adaptive_field, "",
      [basis](const LinearizedProblem& in) {
        return make_term(in, basis, {Role::field}, make_white_prior(basis.size()));
      },
      [](const LinearizedProblem&, GaussianTerm&) {});
  const auto reweight = [unweighted, variance = initial_squares.mean() / 4,
                         in_space = make_smoother(radial.centres, radial.widths),
                         in_time =
                             make_smoother(times.transpose(), Vector::Constant(hat_count, 0.6 * times[1]))](
                            const Matrix& squares) {
    constexpr double exponent = 0.85;  // at 1, the variances would collapse to single functions
    const Eigen::ArrayXd variances =
        (in_time * squares * in_space.transpose()).reshaped().array().pow(exponent);
    return make_linear_component(
        Kind::adaptive_field, "adaptive",
        [unweighted](const LinearizedProblem& in) { return unweighted->build_term(in); },
        [variance, weights = make_diagonal_prior((variances / variances.mean()).max(1e-12).log())](
            const LinearizedProblem& in, GaussianTerm& term) {
          term.prior = weights;
          in.set_amplitude(term, variance);
        });
  };
  const auto adapt = [reweight, hat_count](const DenseFit& fit, WhiteNoise& white) {
    constexpr Index draw_count = 32;
    const std::size_t index = fit.model.components.size() - 1;
    const Vector squares =
        fit.gaussian.coefficients[index].cwiseAbs2() +
        fit.gaussian.draw_errors(draw_count, white)[index].cwiseAbs2().colwise().mean().transpose();
    return reweight(squares.reshaped(hat_count, Eigen::AutoSize));
  };
  CandidateModel model = reference.model;
  model.prior = prior;
  model.components[model.find_all(Kind::field)[0]].hyperparameters[0] -= std::log(30);
  model.components.push_back({reweight(initial_squares)});
  return AdaptiveModel{std::move(model), round_count, adapt, optimism_per_degree};
}

}  // namespace sourcefit
