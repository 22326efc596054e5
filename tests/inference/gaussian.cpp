#include <Eigen/Cholesky>
#include <catch2/catch.hpp>

#include "gaussian/marginal_covariance.h"
#include "sourcefit/inference/posterior.h"

using namespace sourcefit;

namespace {

GaussianTerm make_test_term(const Matrix& columns, Hyperparameter amplitude) {
  return {.design = std::make_shared<const Design>(columns, true),
          .hyperparameters = {amplitude},
          .basis = std::make_shared<const TensorProductBasis>(
              TensorProductBasis{make_white_prior(columns.cols())}),
          .role = {Role::field}};
}

BasisExpansion make_mean(const GaussianFit& fit) {
  return expand_coefficients(fit.terms, {fit.coefficients[0].transpose()});
}

}  // namespace

TEST_CASE("a Gaussian fit is ridge regression, with its covariance and its marginal likelihood") {
  WhiteNoise white(1, WhiteNoise::Kind::normal);
  const Index width = GENERATE(12, 60);
  const Matrix columns = white(40, width);
  const Vector z = columns * white(width, 1) + 0.1 * white(40, 1);
  const GaussianFit fit =
      condition_on_data({make_test_term(columns, Hyperparameter::make_fixed(std::log(2)))},
                        Hyperparameter::make_fixed(std::log(0.01)), {z});
  const Matrix identity = Matrix::Identity(width, width);
  const Matrix covariance = (columns.transpose() * columns / 0.01 + identity / 2).llt().solve(identity);
  CHECK(fit.coefficients[0].isApprox(covariance * columns.transpose() * z / 0.01, 1e-7));

  const Eigen::LLT<Matrix> marginal(2 * columns * columns.transpose() + 0.01 * Matrix::Identity(40, 40));
  CHECK(fit.negative_log_evidence ==
        Approx(z.dot(marginal.solve(z)) / 2 + marginal.matrixLLT().diagonal().array().log().sum()));
  const Posterior posterior({{1, make_mean(fit), {fit}}}, CompatibilityConstraint::make_empty(width));
  CHECK(posterior.compute_moments(identity).covariance.isApprox(covariance, 1e-7));
  CHECK(
      posterior.evaluate(posterior.multiply_by_covariance(posterior.make_basis_functionals(identity)), width)
          .isApprox(covariance, 1e-6));
}

TEST_CASE("the optimiser finds both variances from far away, and reports convergence") {
  WhiteNoise white(2, WhiteNoise::Kind::normal);
  const Matrix columns = white(200, 40);
  const ProjectedData data{3 * columns * white(40, 1) + 0.1 * white(200, 1), 300, 3};
  const Hyperparameter start{
      .value = GENERATE(-12.0, 12.0), .distribution = Hyperparameter::Distribution::logistic, .scale = 2};
  const GaussianFit fit = optimize_hyperparameters(
      {make_test_term(columns, start)},
      {.value = GENERATE(-8.0, 8.0), .distribution = Hyperparameter::Distribution::exponential, .scale = -2},
      data);
  CHECK(fit.termination == GaussianFit::Termination::converged);
  CHECK(std::sqrt(fit.get_noise_variance()) == Approx(0.1).epsilon(0.1));
  CHECK(std::sqrt(fit.terms[0].get_variance()) == Approx(3).epsilon(0.3));
  CHECK(fit.degrees_of_freedom[0] == Approx(40).epsilon(0.01));
  CHECK(fit.log_noise_variance_uncertainty == Approx(2.0 / 460).epsilon(0.15));
  for (const double step : {-0.7, 0.7}) {
    std::vector<GaussianTerm> terms = fit.terms;
    terms[0].hyperparameters[0].value += step;
    CHECK(condition_on_data(terms, fit.noise, data).negative_log_evidence > fit.negative_log_evidence);
  }
}

TEST_CASE("the samples of a mixture have its moments, and meet its constraint") {
  WhiteNoise white(3, WhiteNoise::Kind::normal);
  const Matrix columns = white(4, 6);
  const ProjectedData data{white(4, 1)};
  std::vector<Posterior::Component> components;
  for (const auto& [weight, level] : {std::pair{0.3, -2.0}, {0.7, 1.0}}) {
    const GaussianFit fit =
        optimize_hyperparameters({make_test_term(columns, {level})}, Hyperparameter::make_fixed(0), data, 0);
    components.push_back({weight, make_mean(fit), {fit}, 1.2});
  }
  const Posterior posterior(components,
                            {Matrix::Ones(1, 6), Vector::Constant(1, 5), Matrix::Constant(1, 6, 1.0 / 6)});
  const Posterior::Moments moments = posterior.compute_moments(Matrix(Matrix::Identity(6, 6)));
  const Matrix samples = posterior.sample(40'000, 0);
  const Matrix errors = samples.rowwise() - moments.mean.transpose();
  CHECK((samples.rowwise().sum().array() - 5).abs().maxCoeff() < 1e-9);
  CHECK(errors.colwise().mean().norm() < 0.03);
  CHECK((errors.transpose() * errors / 40'000).isApprox(moments.covariance, 0.04));
}

TEST_CASE("the marginal covariance whitens in its dual and in its primal form") {
  WhiteNoise white(4, WhiteNoise::Kind::normal);
  const Matrix columns = white(30, GENERATE(0, 5, 40));
  const std::vector terms{make_test_term(columns, Hyperparameter::make_fixed(std::log(3)))};
  const MarginalCovariance covariance(terms, std::log(0.5), 30);
  const Matrix identity = Matrix::Identity(30, 30);
  const Matrix expected = identity + 6 * columns * columns.transpose();
  const Matrix root = covariance.whiten(identity);
  CHECK((root * expected * root.transpose()).isApprox(identity, 1e-9));
  CHECK(covariance.whiten_transposed(identity).isApprox(root.transpose(), 1e-9));
  CHECK(covariance.compute_log_determinant() ==
        Approx(log_determinant(cholesky(expected).value())).margin(1e-9));
}

TEST_CASE("the primal and the dual form give the same optimum, evidence and covariance") {
  WhiteNoise white(5, WhiteNoise::Kind::normal);
  const Matrix columns = white(30, 8);
  const Hyperparameter amplitude{.distribution = Hyperparameter::Distribution::logistic, .scale = 2};
  // The second term repeats a column, so the design is rank deficient.
  std::vector terms{make_test_term(columns, amplitude),
                    make_test_term(columns.leftCols(1), Hyperparameter::make_fixed(1))};
  terms[0].prior = make_white_prior(6);
  terms[0].fixed_log_variances = Vector::Constant(2, 0.5);
  terms[1].offset = Vector::Constant(1, 0.7);
  terms[1].scales_with_noise = GENERATE(false, true);
  const ProjectedData data{0.3 * columns * white(8, 1) + white(30, 1), 20, 15};
  const Hyperparameter noise{.distribution = Hyperparameter::Distribution::exponential, .scale = -2};
  const GaussianFit primal = optimize_hyperparameters(terms, noise, data);
  // Columns of 0 change nothing but the form.
  terms.push_back({std::make_shared<const Design>(Matrix::Zero(30, 30))});
  const GaussianFit dual = optimize_hyperparameters(terms, noise, data);
  REQUIRE(primal.covariance->is_primal());
  REQUIRE_FALSE(dual.covariance->is_primal());
  CHECK(primal.negative_log_evidence == Approx(dual.negative_log_evidence).epsilon(1e-9));
  CHECK(primal.laplace_correction == Approx(dual.laplace_correction).epsilon(1e-7));
  CHECK(primal.coefficients[0].isApprox(dual.coefficients[0], 1e-7));
  std::vector<Matrix> functionals{white(3, 8), white(3, 1)};
  const Matrix covariance = primal.compute_covariance(3, functionals);
  const Matrix cross_covariance = primal.compute_cross_covariance(3, functionals)[0];
  functionals.emplace_back(Matrix::Zero(3, 30));
  CHECK(covariance.isApprox(dual.compute_covariance(3, functionals), 1e-7));
  CHECK(cross_covariance.isApprox(dual.compute_cross_covariance(3, functionals)[0], 1e-7));
}

TEST_CASE("moments, covariance products and histories of a transient posterior agree") {
  WhiteNoise white(6, WhiteNoise::Kind::normal);
  using Kind = TemporalFunction::Kind;
  const auto basis = std::make_shared<const TensorProductBasis>(TensorProductBasis{
      make_feature_prior(white(4, 3).sparseView()), {{}, {Kind::step, 0.5}, {Kind::cosine, 0, 3}}, {3, 2}});
  const GaussianTerm source{
      .design = std::make_shared<const Design>(white(6, 5)), .basis = basis, .role = {Role::field}};
  const GaussianTerm scaling{.design = std::make_shared<const Design>(white(6, 1)),
                             .source_scaling = Vector::Constant(1, 0.5)};
  std::vector<Posterior::Component> components;
  for (const double weight : {0.25, 0.75}) {
    const GaussianFit fit =
        condition_on_data({source, scaling}, Hyperparameter::make_fixed(0), {3 * white(6, 1)});
    components.push_back({weight, {{{basis, source.role, fit.coefficients[0].transpose()}}}, {fit}});
  }
  const KnownSource known{Vector::Ones(4), [](double time) { return Vector::Constant(4, time); }};
  const Posterior posterior(components, CompatibilityConstraint::make_empty(4), known, 2);

  Matrix functionals = white(2, 4);
  const std::vector<OptionalTime> times{0.2, 1.3};
  const Posterior::Moments moments = posterior.compute_moments(functionals, times);
  const BasisExpansion covariances =
      posterior.multiply_by_covariance(posterior.make_basis_functionals(functionals, times));
  const Posterior::Histories histories =
      posterior.estimate_histories([&](const Role&) { return functionals; }, Eigen::Vector2d(0.2, 1.3));
  for (const Index row : {0, 1}) {
    CHECK(moments.mean[row] == Approx(functionals.row(row).dot(posterior.compute_mean(times[row]))));
    CHECK((posterior.evaluate(covariances, 2, times[row]) * functionals.row(row).transpose())
              .isApprox(moments.covariance.col(row), 1e-8));
    CHECK(histories.means(row, row) == Approx(moments.mean[row]));
    CHECK(histories.deviations(row, row) == Approx(std::sqrt(moments.covariance(row, row))).epsilon(0.1));
  }
}
