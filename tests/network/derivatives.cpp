#include <catch2/catch.hpp>

#include "sourcefit/network/loss.h"
#include "sourcefit/network/soap.h"

namespace sourcefit {
namespace {

Eigen::MatrixXf uniform(Index rows, Index columns, Random& random) {
  std::uniform_real_distribution<float> draw(-1, 1);
  return Eigen::MatrixXf::NullaryExpr(rows, columns, [&] { return draw(random); });
}

Network some_network(Index dimension, int depth, Random& random) {
  Network network = random_network(uniform(dimension, 200, random), depth, 7, random);
  network.layers.back() = uniform(8, 1, random);
  return network;
}

/// The definition of the network, in double precision, for differences that rounding does not spoil.
double by_definition(const Network& network, Vector point) {
  for (std::size_t layer = 0; layer < network.layers.size(); ++layer) {
    if (layer > 0) point = point.cwiseMax(0).cwiseAbs2();
    const Matrix weights = network.layers[layer].cast<double>();
    point = weights.topRows(point.size()).transpose() * point + weights.bottomRows(1).transpose();
  }
  return point[0];
}

TrainingSet some_data(Index dimension, Random& random) {
  TrainingSet data{.labelled = uniform(dimension, 30, random),
                   .values = uniform(30, 1, random),
                   .weights = uniform(30, 1, random).array() + 1.5F,
                   .unlabelled = uniform(dimension, 20, random),
                   .boundary = uniform(dimension, 10, random),
                   .boundary_directions = uniform(dimension, 10, random),
                   .boundary_factors = uniform(10, 1, random),
                   .boundary_targets = uniform(10, 1, random),
                   .unlabelled_guesses = uniform(20, 1, random),
                   .boundary_guesses = uniform(10, 1, random)};
  data.unlabelled_guesses[3] = NAN;
  return data;
}

using Term = double Terms::*;

/// The distance between central differences of misfit + term and its gradient, spoilt by the given factor
/// in the first layer, as a share of the gradient. The median entry is taken, since a step may cross a kink.
double gradient_error(Term term, int depth, bool curvature, float spoil = 1) {
  Random random(depth);
  const TrainingSet data = some_data(2, random);
  Network network = some_network(2, depth, random);
  SobolevLoss loss(data, network, {30, 20, 10, curvature}, random);
  loss.draw();
  Terms factors;
  factors.*term = 1;
  Layers gradient = zeros_like(network), ignored = gradient;
  loss.evaluate(network, factors, gradient);
  gradient.front() *= spoil;

  double worst = 0;
  for (std::size_t layer = 0; layer < gradient.size(); ++layer) {
    std::vector<double> errors;
    for (Index k = 0; k < gradient[layer].size(); ++k) {
      const auto at = [&](float step) {
        Network moved = network;
        moved.layers[layer](k) += step;
        const Terms terms = loss.evaluate(moved, factors, ignored);
        return terms.misfit + (term == &Terms::misfit ? 0 : terms.*term);
      };
      errors.push_back(std::abs((at(1e-3F) - at(-1e-3F)) / 2e-3 - gradient[layer](k)));
    }
    std::ranges::sort(errors);
    worst = std::max(worst, errors[errors.size() / 2] / gradient[layer].cwiseAbs().mean());
  }
  return worst;
}

TEST_CASE("The value, gradient and Hessian agree with differences") {
  const Index dimension = GENERATE(1, 2, 3);
  const int depth = GENERATE(1, 2, 4);
  Random random = random_stream(1, 0);
  const std::vector networks{some_network(dimension, depth, random), some_network(dimension, 1, random)};
  const Eigen::MatrixXf points = uniform(dimension, 250, random);
  const auto u = [&](const Vector& x) {
    return by_definition(networks[0], x) + by_definition(networks[1], x);
  };

  constexpr double step = 1e-5;
  const Matrix steps = step * Matrix::Identity(dimension, dimension);
  Jet expected{Vector(250), Matrix(dimension, 250), Matrix(dimension * dimension, 250)};
  for (Index k = 0; k < points.cols(); ++k) {
    const Vector x = points.col(k).cast<double>();
    expected.value[k] = u(x);
    for (Index i = 0; i < dimension; ++i) {
      const auto slope = [&](const Vector& y) {
        return (u(y + steps.col(i)) - u(y - steps.col(i))) / (2 * step);
      };
      expected.gradient(i, k) = slope(x);
      for (Index j = 0; j < dimension; ++j)
        expected.hessian(i * dimension + j, k) =
            (slope(x + steps.col(j)) - slope(x - steps.col(j))) / (2 * step);
    }
  }
  CHECK(evaluate_sum(networks, points, 0).value.isApprox(expected.value, 1e-4));
  CHECK(evaluate_sum(networks, points, 1).gradient.isApprox(expected.gradient, 1e-4));
  const Jet jet = evaluate_sum(networks, points, 2);
  CHECK(jet.gradient.isApprox(expected.gradient, 1e-4));
  // A few points lie within a step of a kink, where the Hessian jumps.
  const Eigen::ArrayXd misses = (jet.hessian - expected.hessian).colwise().norm();
  CHECK((misses > 1e-3 * expected.hessian.colwise().norm().mean()).count() <= 5);
}

TEST_CASE("The gradient of every term by the weights agrees with differences") {
  const Term term = GENERATE(as<Term>{}, &Terms::misfit, &Terms::gradient, &Terms::curvature,
                             &Terms::boundary, &Terms::guesses, &Terms::size, &Terms::inputs);
  const int depth = GENERATE(1, 3);
  CHECK(gradient_error(term, depth, true) < (term == &Terms::curvature ? 0.03 : 0.005));
  CHECK(gradient_error(term, depth, false) < 0.005);
}

TEST_CASE("A wrong gradient fails that check") {
  CHECK(gradient_error(&Terms::gradient, 3, true, 1.1F) > 0.03);
}

TEST_CASE("The penalties are the mean squared gradient and Laplacian") {
  Random random = random_stream(2, 0);
  const Index dimension = GENERATE(1, 2, 3);
  const TrainingSet data = some_data(dimension, random);
  const Network network = some_network(dimension, 2, random);
  const Jet jet = evaluate_sum({network}, data.unlabelled, 2);
  const auto diagonal = Eigen::seqN(0, dimension, dimension + 1);
  Layers gradient = zeros_like(network);
  const auto terms = [&](bool curvature) {
    SobolevLoss loss(data, network, {30, 4000, 0, curvature}, random);
    loss.draw();
    return loss.evaluate(network, {}, gradient);
  };
  CHECK(terms(true).gradient == Approx(jet.gradient.squaredNorm() / 20).epsilon(0.01));
  CHECK(terms(false).gradient == Approx(jet.gradient.squaredNorm() / 20).epsilon(0.1));
  CHECK(terms(true).curvature ==
        Approx(jet.hessian(diagonal, Eigen::all).eval().colwise().sum().squaredNorm() / 20).epsilon(0.05));
}

TEST_CASE("The optimiser solves least squares with a condition number of 10,000") {
  Random random = random_stream(3, 0);
  const Eigen::VectorXf mirror = uniform(8, 1, random).normalized();
  Eigen::MatrixXf design = Eigen::MatrixXf::Identity(8, 8) - 2 * mirror * mirror.transpose();
  design = Eigen::VectorXf::LinSpaced(8, 0, -4.6F).array().exp().matrix().asDiagonal() * design;
  const Eigen::MatrixXf solution = uniform(8, 5, random);
  Layers weights{Eigen::MatrixXf::Zero(8, 5)};
  Soap optimiser(weights);
  for (int left = 1500; left > 0; --left) {
    const Layers gradient{design.transpose() * (design * (weights[0] - solution))};
    optimiser.step(gradient, 0.05F * static_cast<float>(left) / 1500, weights);
  }
  CHECK((weights[0] - solution).norm() < 0.05 * solution.norm());
}

}  // namespace
}  // namespace sourcefit
