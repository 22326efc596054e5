#include <Eigen/Cholesky>
#include <catch2/catch.hpp>

#include "../../src/priors/graph_field.h"
#include "sourcefit/base/tensor_grid.h"
#include "sourcefit/priors/fields.h"
#include "sourcefit/priors/parametric_source.h"
#include "sourcefit/priors/peak_regions.h"

using namespace sourcefit;

namespace {

TensorGrid make_unit_grid(int dimension, Index knots) {
  return {std::vector(dimension, Vector::LinSpaced(knots, 0, 1).eval())};
}

/// Returns the nodes of a Cartesian grid, each adjacent to its neighbours along every axis.
ParameterMesh make_grid_mesh(int dimension, Index knots) {
  const TensorGrid grid = make_unit_grid(dimension, knots);
  ParameterMesh nodes;
  nodes.dimension = dimension;
  nodes.positions.resize(dimension, grid.size());
  nodes.mass.resize(grid.size(), grid.size());
  nodes.mass.reserve(IndexVector::Constant(grid.size(), 6));
  for (Index node = 0; node < grid.size(); ++node) {
    nodes.positions.col(node) = grid.position(node);
    for (Index stride = 1; stride < grid.size(); stride *= knots) {
      if (node / stride % knots > 0)
        nodes.mass.insert(node, node - stride) = nodes.mass.insert(node - stride, node) = 1;
    }
  }
  nodes.spacing.setConstant(grid.size(), 1 / static_cast<double>(knots - 1));
  nodes.volumes = nodes.spacing.array().pow(dimension);
  return nodes;
}

}  // namespace

TEST_CASE("cubic interpolation from a grid is exact for cubics") {
  const ParameterMesh nodes = make_grid_mesh(2, 7);
  const Points points = (Points::Random(2, 50).array() + 1) / 2;
  const auto cubic = [](const Points& argument) -> Matrix {
    return argument.row(0).array().cube() * (1 - argument.row(1).array()).square();
  };
  CHECK(sparse_product(cubic(nodes.positions), make_unit_grid(2, 7).interpolation(points, 3))
            .isApprox(cubic(points), 1e-9));
}

TEST_CASE("every prior's analysis is the transpose of its synthesis") {
  const ParameterMesh nodes = make_grid_mesh(GENERATE(1, 2, 3), 9);
  const std::shared_ptr<const Modes> modes = make_cosine_modes(nodes, nodes.count());
  const ReferenceFit reference_fit{
      nodes, modes, {}, Vector::Random(nodes.count()), Vector::Ones(nodes.count())};
  const SharedPrior matern = std::make_shared<const Matern>(modes, MaternSettings());
  for (const SharedPrior& prior :
       {matern, make_compact_prior(reference_fit).prior, make_sharp_prior(reference_fit).prior,
        make_mapped_prior(matern, Matrix(Matrix::Random(nodes.count(), 5)).sparseView())}) {
    const Matrix features = prior->synthesise(Matrix::Identity(prior->size(), prior->size()));
    const Matrix loads = Matrix::Random(20, prior->get_field_size());
    CHECK(prior->analyse(loads).isApprox(loads * features.transpose()));
  }
  const Matrix rows = Matrix::Random(20, modes->size());
  CHECK(modes->compute_sum_of_squares(rows).isApprox(
      modes->synthesise(rows).colwise().squaredNorm().transpose()));
  CHECK(matern->compute_log_variances(get_hyperparameter_values(matern->get_shape_hyperparameters()))
            .array()
            .exp()
            .sum() == Approx(1));
}

TEST_CASE("a hyperprior integrates to 1 and its derivatives agree with finite differences") {
  Hyperparameter hyperparameter{
      .distribution = GENERATE(Hyperparameter::Distribution::normal, Hyperparameter::Distribution::logistic),
      .centre = 1,
      .scale = 2};
  double mass = 0;
  for (int step = -600; step < 600; ++step) {
    hyperparameter.value = 0.1 * step;
    const Eigen::Vector3d expected = hyperparameter.compute_negative_log_density();
    mass += 0.1 * std::exp(-expected[0]);
    hyperparameter.value += 1e-6;
    REQUIRE(((hyperparameter.compute_negative_log_density() - expected).head(2) / 1e-6 - expected.tail(2))
                .norm() < 1e-5);
  }
  CHECK(mass == Approx(1));
}

TEST_CASE("a graph field has the inverse of its precision as covariance") {
  std::vector<GraphField::Edge> edges;
  for (int node = 0; node < 30; ++node)
    edges.insert(edges.end(), {{node, (node + 1) % 30}, {node, (node + 7) % 30}});
  const Vector stiffness = Vector::Random(60).array().exp();
  Matrix precision = 0.1 * Matrix::Identity(30, 30);
  for (Index edge = 0; edge < 60; ++edge) {
    const Vector jump = Vector::Unit(30, edges[edge][0]) - Vector::Unit(30, edges[edge][1]);
    precision += stiffness[edge] * jump * jump.transpose();
  }
  const Matrix covariance = precision.llt().solve(Matrix::Identity(30, 30));
  const GraphField field(30, edges, stiffness, 0.1);
  CHECK(field.synthesise(field.analyse(Matrix::Identity(30, 30))).isApprox(covariance));
}

TEST_CASE("the derivatives of a parametric source agree with finite differences") {
  const int dimension = GENERATE(1, 2, 3);
  const ParameterMesh nodes = make_grid_mesh(dimension, 15);
  ParametricSource source(1, Vector::Constant(dimension, 0.4), 0.2);
  source.parameters += 0.2 * Vector::LinSpaced(source.parameters.size(), -1, 1);
  source.min_resolved_width = 0.03;
  source.is_rectangular = GENERATE(false, true);
  source.has_heavy_tails = GENERATE(false, true);
  const auto evaluate_column = [&](const ParametricSource& argument, Index index) {
    const DiscretisedSource discretised = discretise_source(argument, nodes);
    Vector field = Vector::Zero(nodes.count());
    field(discretised.nodes) = discretised.derivatives.col(index);
    return field;
  };
  CHECK(evaluate_column(source, 0).dot(nodes.volumes) == Approx(1));
  for (Index index = 1; index < source.parameters.size(); ++index) {
    ParametricSource perturbed = source;
    perturbed.parameters[index] += 1e-7;
    CHECK(((evaluate_column(perturbed, 0) - evaluate_column(source, 0)) / 1e-7)
              .isApprox(evaluate_column(source, index), 1e-4));
  }
}

TEST_CASE("peak regions split at deep saddles and not at small oscillations") {
  const ParameterMesh nodes = make_grid_mesh(1, 401);
  const Eigen::ArrayXd x = nodes.positions.row(0);
  const auto evaluate_gaussian = [&](double centre) -> Eigen::ArrayXd {
    return (-(x - centre).square() / 0.002).exp();
  };
  const std::vector<PeakRegion> regions =
      find_peak_regions(nodes,
                        (3 * evaluate_gaussian(0.2) + 2 * evaluate_gaussian(0.4) - evaluate_gaussian(0.8)) *
                            (1 + 0.02 * (300 * x).sin()),
                        0.7);
  REQUIRE(regions.size() == 3);
  CHECK(regions[1].centre[0] == Approx(0.4).margin(0.003));
  CHECK(regions[2].strength == Approx(-std::sqrt(0.002 * M_PI)).epsilon(0.01));
}
