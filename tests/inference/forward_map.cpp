#include <catch2/catch.hpp>

#include "forward/mesh_modes.h"
#include "noise/correlation.h"
#include "problems/steady_problem.h"
#include "sourcefit/inference/sparse_blocks.h"
#include "support/manufactured.h"
#include "support/slit.h"

using namespace sourcefit;
using namespace sourcefit::testing;

namespace {

Points draw_points(Index count) {
  std::srand(1);
  return (Points::Random(2, count).array() + 1) / 2;
}

std::shared_ptr<const ForwardMap> make_forward_map(const std::shared_ptr<const Mesh>& mesh, const Pde& pde,
                                                   const Points& points, double position_std = 0,
                                                   int degree = 2) {
  const Locations sensors = locate(*mesh, pde.boundary, points).locations;
  return std::make_shared<const ForwardMap>(
      std::make_shared<const Discretisation>(std::make_shared<const Geometry>(mesh), pde, degree),
      std::make_shared<const ObservationOperator>(
          position_std > 0 ? make_misplaced_sensor_operator(*mesh, pde.boundary, sensors, position_std)
                           : make_point_operator(sensors)));
}

Precision make_precision(const Points& points, double correlation) {
  NoiseModel noise({Vector::Random(points.cols()), Vector::LinSpaced(points.cols(), 0.5, 1.5)});
  noise.summary.correlation = correlation;
  noise.summary.length = 0.05;
  return noise.make_precision(points, {3});
}

}  // namespace

TEST_CASE("the projected map is the adjoint of the forward map, in every block of unknowns") {
  const BoundaryType type = GENERATE(BoundaryType::insulated, BoundaryType::value, BoundaryType::unknown);
  const Index size = GENERATE(0, 30);
  const bool is_plain = GENERATE(true, false);
  Mesh box = *unit_box(2, 12);
  box.regions = {{"part", 1, {5, 6, 7, 30}}};
  const auto mesh = std::make_shared<const Mesh>(box);
  Pde pde = tilted_equation(*mesh, type);
  pde.reaction = make_constant_field(1e-4);
  pde.sources = {{"point", {}, {}, {}, Eigen::Vector2d(0.3, 0.4), {}, ""},
                 {"edge", {}, {}, {0, 1, 2}, {}, {}, ""}};
  if (!is_plain)
    pde.velocity = pointwise([](const Vector& x) -> Vector { return Eigen::Vector2d(4 * x[1], 1); });
  const Points points = draw_points(120);
  const auto forward = make_forward_map(mesh, pde, points, is_plain ? 0 : 0.02);
  const DataProjection projection(forward, make_precision(points, is_plain ? 0 : 0.5),
                                  {size, {7, 9}, {}, Fidelity::accurate});

  CAPTURE(type, size, is_plain);
  const Vector unknowns = Vector::Random(forward->get_unknowns().size());
  const Vector observations = forward->apply_jacobian(unknowns.transpose()).transpose();
  CHECK(observations.isApprox(
      forward->apply_observation(forward->solve(unknowns) - forward->solve(0 * unknowns)), 1e-8));
  const Vector projected = projection.project(observations);
  CHECK((projection.get_map() * unknowns)
            .head(projection.size())
            .isApprox(projected.head(projection.size()), 1e-7));

  // The basis is orthonormal, and spans each suspect.
  const Vector noise = Vector::Random(120);
  CHECK(projection.project(noise).squaredNorm() +
            projection.compute_residual_squares(noise, projection.project(noise)) ==
        Approx(noise.dot(projection.get_precision() * noise)));
  CHECK(projection.compute_residual_squares(Vector::Unit(120, 7),
                                            projection.project(make_selection(120, std::vector{7}))) < 1e-7);
}

TEST_CASE("on a large mesh, coarse sensitivities are near the accurate ones") {
  const auto mesh = unit_box(2, 150);
  const Points points = draw_points(300);
  const auto forward = make_forward_map(
      mesh, equation_on(*mesh, make_constant_field(1), make_constant_field(GENERATE(1e-6, 5.0))), points, 0,
      1);
  REQUIRE(forward->get_nodes().count() < mesh->node_count());
  const auto map = [&](Fidelity fidelity) {
    return DataProjection(forward, make_precision(points, 0), {20, {}, {}, fidelity}).get_map();
  };
  CHECK(map(Fidelity::coarse).isApprox(map(Fidelity::accurate), 0.01));
}

TEST_CASE("Vecchia's factor whitens correlated noise, whose fraction and length are recovered") {
  const Points points = draw_points(800);
  const Matrix covariance = Matrix::NullaryExpr(800, 800, [&](Index row, Index column) {
    const double r = 1.678 * (points.col(row) - points.col(column)).norm() / 0.04;
    return row == column ? 1 : 0.6 * (1 + r) * std::exp(-r);
  });
  const Matrix root = cholesky(covariance).value();
  const Matrix white = make_vecchia_whitener(points, {0.6, 0.04}) * root;
  CHECK((white * white.transpose() - Matrix::Identity(800, 800)).cwiseAbs().maxCoeff() < 0.15);
  const Vector normal = WhiteNoise(1, WhiteNoise::Kind::normal)(800, 1);
  const Correlation estimate = estimate_correlation(points, root * normal);
  CHECK(estimate.fraction == Approx(0.6).margin(0.12));
  CHECK(estimate.length == Approx(0.04).epsilon(0.35));
  CHECK(estimate_correlation(points, normal).fraction == 0);
}

TEST_CASE("the mesh's Matern field is no more correlated across a slit than its geodesic distance gives") {
  const auto mesh = slit_square();
  const Points points = draw_points(400).array() * Eigen::Array2d(0.48, 1).replicate(1, 400);
  const auto forward = make_forward_map(mesh, cosine_equation(*mesh), points);
  REQUIRE(has_gaps(forward->get_nodes()));
  CHECK_FALSE(
      has_gaps(make_forward_map(unit_box(2, 40), cosine_equation(*unit_box(2, 40)), points)->get_nodes()));
  const auto projection =
      std::make_shared<const DataProjection>(forward, make_precision(points, 0), BasisPlan{100, {}, {}});
  const auto correlation = [&](bool on_mesh_modes, const Eigen::Vector2d& one, const Eigen::Vector2d& other) {
    const Matern prior(SteadyJacobian(*projection, on_mesh_modes, nullptr).modes, {1, 2, 0.15});
    Matrix loads = Matrix::Zero(2, prior.get_field_size());
    for (Index row = 0; const Eigen::Vector2d& point : {one, other}) {
      Index node = 0;
      (mesh->nodes.colwise() - point).colwise().norm().minCoeff(&node);
      loads(row++, node) = 1;
    }
    const Matrix roots =
        prior.analyse(loads) *
        (prior.compute_log_variances(get_hyperparameter_values(prior.get_shape_hyperparameters())) / 2)
            .array()
            .exp()
            .matrix()
            .asDiagonal();
    return roots.row(0).normalized().dot(roots.row(1).normalized());
  };
  // The slit ends at y = 0.3, so the way round it is 0.6 long from y = 0.6.
  const double geodesic_correlation = correlation(false, {0.2, 0.2}, {0.8, 0.2});
  CHECK(correlation(false, {0.5, 0.6}, {0.525, 0.6}) > 0.9);
  CHECK(correlation(true, {0.5, 0.6}, {0.525, 0.6}) <= geodesic_correlation);
  CHECK(correlation(true, {0.2, 0.6}, {0.225, 0.6}) > 0.9);
}

TEST_CASE("moments on tiles give a spot's response to within their tolerance") {
  const auto mesh = unit_box(2, 60);
  const Points points = draw_points(400);
  const auto forward =
      make_forward_map(mesh, equation_on(*mesh, make_constant_field(1), make_constant_field(5)), points);
  const DataProjection projection(forward, make_precision(points, 0), {60, {}, {}, Fidelity::accurate});
  const SpotResponses responses(forward->get_nodes(), projection.get_map());
  ParametricSource spot(1, Eigen::Vector2d(0.4, 0.55), GENERATE(0.06, 0.25));
  spot.parameters[spot.get_profile_index()] = GENERATE(0.0, 1.5);
  spot.clamp_to_mesh(forward->get_nodes());
  const DiscretisedSource footprint = discretise_source(spot, forward->get_nodes());
  const Matrix exact = projection.get_map()(Eigen::all, footprint.nodes) * footprint.derivatives;
  CHECK(responses(footprint).isApprox(exact, 1e-12));

  const double tolerance = 1e-4 * exact.col(0).norm();
  const Matrix errors = responses(footprint, tolerance) - exact;
  constexpr double tiles = 64;
  CHECK(errors.col(0).norm() < std::sqrt(tiles) * tolerance);
  if (std::ssize(footprint.nodes) > mesh->node_count() / 4) CHECK(errors.col(0).norm() > 1e-5 * tolerance);
  CHECK(errors.norm() < 1e-3 * exact.norm());
}
