#include <catch2/catch.hpp>
#include <numeric>

#include "sourcefit/matrix_free/iterative_gaussian.h"
#include "sourcefit/mesh/boxes.h"
#include "support/manufactured.h"

using namespace sourcefit;
using namespace sourcefit::testing;

namespace {

/// A square with one named part under 12 × 10 blurred pixels.
struct ImageFixture {
  ImageFixture(int cells, BoundaryType type, bool has_flow, int degree = 1, double margin = 0.25) {
    Mesh square = *unit_box(2, cells);
    add_regions(square, {{"part", Eigen::Vector2d(margin, 0.5), Eigen::Vector2d(1 - margin, 1)}},
                cell_centres(square));
    const auto mesh = std::make_shared<const Mesh>(std::move(square));
    Pde pde = type == BoundaryType::insulated
                  ? equation_on(*mesh, make_constant_field(0.3), make_constant_field(4))
                  : tilted_equation(*mesh, type);
    if (has_flow)
      pde.velocity = pointwise([](const Vector& x) -> Vector { return Eigen::Vector2d(4 * x[1], 1); });
    const Locations centres = locate(*mesh, pde.boundary, pixel_centres(grid.image)).locations;
    grid.pixel_indices.resize(grid.size());
    std::iota(grid.pixel_indices.begin(), grid.pixel_indices.end(), 0);
    forward = std::make_shared<const ForwardMap>(
        std::make_shared<const Discretisation>(std::make_shared<const Geometry>(mesh), pde, degree),
        std::make_shared<const ObservationOperator>(
            make_pixel_mean_operator(*mesh, pde.boundary, centres, grid.image)));
  }

  PixelGrid grid{{12, 10, {0, 0}, {1, 1}, 0.03}, {}, true};
  std::shared_ptr<const ForwardMap> forward;
};

Vector draw_vector(Index size, int seed) { return WhiteNoise(seed, WhiteNoise::Kind::normal)(size, 1); }

Penalty make_penalty(const MatrixFreeOperator& system, bool is_sharp) {
  Penalty penalty{is_sharp ? 1e-4 : 1e-7, 1e-3, 1e-2};
  if (!is_sharp) penalty.third_order_weight = 0.01;
  if (is_sharp) penalty.jump_weights = draw_vector(system.conductances.size(), 5).array().exp();
  return penalty;
}

std::shared_ptr<const FixedPatternNoise> make_noise(const PixelGrid& grid, bool has_mask) {
  Vector weights = Vector::Ones(grid.size());
  if (has_mask) weights({17, 18, 63}).setZero();
  return std::make_shared<const FixedPatternNoise>(weights, &grid, Eigen::Array2d(0.5, 2));
}

}  // namespace

TEST_CASE("a block of pixels observes the mean of those pixels") {
  const auto mesh = unit_box(2, 48);
  const Discretisation discretisation =
      discretised(mesh, equation_on(*mesh, make_constant_field(1), make_constant_field(4)), 2);
  const Vector u = solve_for(discretisation, pointwise([](const Vector& x) {
                               return std::exp(-(x.array() - 0.4).square().sum() / 0.005);
                             }));
  const auto apply_observation = [&](const Image& image) {
    const Boundary& boundary = discretisation.pde.boundary;
    return make_pixel_mean_operator(*mesh, boundary, locate(*mesh, boundary, pixel_centres(image)).locations,
                                    image)
        .apply(*discretisation.get_highest_order_equation().space, u);
  };
  const Matrix pixels = apply_observation({40, 40, {0, 0}, {1, 1}}).reshaped(40, 40);
  const Vector blocks = apply_observation({4, 4, {0, 0}, {1, 1}, 0, 10});
  for (Index block = 0; block < blocks.size(); ++block)
    CHECK(blocks[block] ==
          Approx(pixels.block<10, 10>(block % 4 * 10, block / 4 * 10).mean()).epsilon(1e-5).scale(0));
}

TEST_CASE("the cosine operator agrees with quadratic elements") {
  const ImageFixture fixture(48, BoundaryType::insulated, false, 2);
  REQUIRE(is_cosine_diagonal(fixture.forward->get_discretisation(), fixture.grid, Vector::Ones(120)));
  const auto system = make_cosine_operator(fixture.forward, fixture.grid);
  const Unknowns& unknowns = fixture.forward->get_unknowns();
  const Vector exact = fixture.forward->apply_observation(
      fixture.forward->solve(Vector::Unit(unknowns.size(), unknowns.patches.first)));
  const Vector errors = system->apply_observation(Vector::Unit(system->size, system->size - 1)) - exact;
  // The elements' quadrature does not reflect the blur at the boundary.
  CHECK(errors.reshaped(12, 10).block(1, 1, 10, 8).cwiseAbs().maxCoeff() < 4e-4 * exact.maxCoeff());
}

TEST_CASE("the cosine operator is used only where it is diagonal") {
  const auto is_diagonal = [](const ImageFixture& fixture, const Vector& weights) {
    return is_cosine_diagonal(fixture.forward->get_discretisation(), fixture.grid, weights);
  };
  CHECK_FALSE(is_diagonal({8, BoundaryType::robin, false}, Vector::Ones(120)));
  CHECK_FALSE(is_diagonal({8, BoundaryType::insulated, true}, Vector::Ones(120)));
  CHECK_FALSE(is_diagonal({8, BoundaryType::insulated, false}, Vector::Unit(120, 0)));
}

TEST_CASE("on a mesh, the state of any unknowns solves the equation for their source") {
  const BoundaryType type = GENERATE(BoundaryType::insulated, BoundaryType::value, BoundaryType::robin);
  const ImageFixture fixture(8, type, GENERATE(false, true));
  const auto system = make_mesh_operator(fixture.forward, fixture.forward->get_sensors());
  const Vector x = draw_vector(system->size, 1);
  const Vector load = system->volumes.cwiseProduct(system->evaluate_field(x) + system->known_field) +
                      fixture.forward->get_patches().loads * x.tail(1);
  const Vector u = fixture.forward->get_discretisation().linear.solve(load);
  CHECK(u.isApprox(system->compute_state(x, load), 1e-9));
}

TEST_CASE("on a mesh, the interpolation correction halves the error across a region's edge") {
  const auto solve_unit_power = [](const ForwardMap& forward) {
    return forward.solve(Vector::Unit(forward.get_unknowns().size(), forward.get_unknowns().patches.first));
  };
  const auto quadratic = ImageFixture(48, BoundaryType::insulated, false, 2, 0).forward;
  const auto linear = ImageFixture(16, BoundaryType::insulated, false, 1, 0).forward;
  const Vector exact = quadratic->apply_observation(solve_unit_power(*quadratic));
  const Vector u = solve_unit_power(*linear);
  const Vector x = (Vector(u.size() + 1) << u, 1).finished();
  // An error that jumps between the rows of pixels on either side would be attributed to the region's power.
  const auto step = [&](const Vector& observations) {
    const Matrix errors = (observations - exact).reshaped(12, 10);
    return (errors.middleCols(5, 2) - errors.middleCols(3, 2)).rowwise().sum().norm();
  };
  CHECK(step(make_mesh_operator(linear, linear->get_sensors())->apply_observation(x)) <
        0.5 * step(linear->apply_observation(u)));
}

TEST_CASE("the matrix-free posterior is the dense one") {
  const BoundaryType type = GENERATE(BoundaryType::insulated, BoundaryType::value, BoundaryType::unknown);
  const bool is_sharp = GENERATE(false, true);
  const bool has_mask = GENERATE(false, true);
  CAPTURE(type, is_sharp, has_mask);
  const ImageFixture fixture(8, type, type == BoundaryType::value);
  const auto system = type == BoundaryType::insulated
                          ? make_cosine_operator(fixture.forward, fixture.grid)
                          : make_mesh_operator(fixture.forward, fixture.forward->get_sensors());
  const Vector x = draw_vector(system->size, 1);
  const Vector observations = draw_vector(120, 2);
  const Vector loads = draw_vector(system->graph.size, 3);
  CHECK(system->apply_observation(x).dot(observations) ==
        Approx(x.dot(system->apply_observation_transpose(observations))));
  CHECK(system->evaluate_field(x).dot(loads) == Approx(x.dot(system->apply_field_transpose(loads))));

  // The dense solver takes a root of the prior's covariance, and the offsets as one more term.
  const Penalty penalty = make_penalty(*system, is_sharp);
  const auto noise = make_noise(fixture.grid, has_mask);
  const IterativeGaussian posterior(system, noise, penalty);
  Matrix precision(system->size, system->size);
  Matrix map(120, system->size);
  for (Index unknown = 0; unknown < system->size; ++unknown) {
    const Vector unit = Vector::Unit(system->size, unknown);
    Vector column = posterior.apply_penalty(unit);
    system->add_boundary_precision(penalty, unit, column);
    precision.col(unknown) = column;
    map.col(unknown) = noise->weights.cwiseProduct(system->apply_observation(unit));
  }
  precision.bottomRightCorner<1, 1>().array() += system->compute_level_precision(penalty);
  // The level of an unknown boundary has a flat prior, approximated here by a very broad one.
  const Vector mean_reading = map.colwise().mean();
  if (type == BoundaryType::unknown) precision += 1e-6 * mean_reading * mean_reading.transpose();
  const Matrix root = solve_upper(cholesky(precision).value(), Matrix::Identity(system->size, system->size));
  const GaussianTerm source{.design = std::make_shared<const Design>(map * root),
                            .basis = std::make_shared<const TensorProductBasis>(
                                TensorProductBasis{make_feature_prior(root.sparseView())})};
  const GaussianTerm offsets{
      std::make_shared<const Design>(noise->weights.asDiagonal() * Matrix(noise->lines))};
  const GaussianFit fit = condition_on_data({source, offsets}, Hyperparameter::make_fixed(0),
                                            {noise->weights.cwiseProduct(observations)});
  const Posterior dense({{1, {{{source.basis, {}, fit.coefficients[0].transpose()}}}, {fit}}},
                        CompatibilityConstraint::make_empty(system->size));

  const Vector functional =
      system->apply_field_transpose(loads) + Vector::Unit(system->size, system->size - 1);
  const Posterior::Moments moments = dense.compute_moments(Matrix(functional.transpose()));
  const Matrix solved =
      posterior.solve(joined(posterior.assemble_load(observations), functional), {.relative = 1e-16})
          .take_converged();
  IterativeGaussian::SolveResult truncated =
      posterior.solve(functional, {.relative = 1e-16, .max_iterations = 0});
  CHECK_FALSE(truncated.has_converged);
  CHECK_THROWS_WITH(std::move(truncated).take_converged(),
                    Catch::Contains("did not converge in 0 iterations"));
  const double variance = moments.covariance(0, 0);
  // The dense solver omits the columns of negligible signal.
  CHECK(functional.dot(solved.col(0)) == Approx(moments.mean[0]).margin(5e-3 * std::sqrt(variance)));
  CHECK(functional.dot(solved.col(1)) == Approx(variance).epsilon(1e-4));

  // xᵀHx of a correct draw is χ², which fails if a part of its load is missing or doubled.
  WhiteNoise white(4, WhiteNoise::Kind::normal);
  const Matrix draws = posterior.draw(400, white);
  CHECK((draws.transpose() * functional).squaredNorm() / 400 == Approx(variance).epsilon(0.25));
  double energy = 0;
  for (const auto& draw : draws.colwise()) energy += draw.dot(posterior.apply_precision(draw));
  CHECK(energy / 400 == Approx(system->size).epsilon(0.03));
}
