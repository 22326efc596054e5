// The model search on a toy forward model: a polynomial of unknown degree, observed with a bias that an
// update removes.
#include "sourcefit/inference/model_search.h"

#include <Eigen/QR>
#include <catch2/catch.hpp>

#include "sourcefit/base/random.h"

using namespace sourcefit;

namespace {

constexpr Index sample_count = 200;
constexpr double noise_sigma = 0.01;

Matrix make_monomials(int degree) {
  const Vector x = Vector::LinSpaced(sample_count, -1, 1);
  return Matrix::NullaryExpr(sample_count, degree + 1,
                             [&](Index row, Index power) { return std::pow(x[row], power); });
}

struct PolynomialProblem {
  Vector observations;
  Vector bias;
  double work_per_fit = 0;
};

struct PolynomialFit {
  std::string describe() const { return key; }
  static double count_observations() { return sample_count; }

  std::shared_ptr<const PolynomialProblem> problem;
  int degree;
  double score;
  double work;
  std::string key = fmt::format("degree {}", degree);
  std::string lineage = "polynomial";
  bool is_admissible = true;
};

struct PolynomialSolver {
  using Candidate = int;
  using Fit = PolynomialFit;

  /// The score is Schwarz's criterion.
  static std::shared_ptr<const Fit> fit_candidate(const std::shared_ptr<const PolynomialProblem>& problem,
                                                  int degree, double /*target_score*/ = HUGE_VAL) {
    const Matrix design = make_monomials(degree);
    const Vector data = problem->observations + problem->bias;
    const double squares =
        (data - design * design.householderQr().solve(data)).squaredNorm() / (noise_sigma * noise_sigma);
    return std::make_shared<const Fit>(
        Fit{problem, degree, (squares + degree * std::log(sample_count)) / 2, problem->work_per_fit});
  }
  static std::shared_ptr<const Fit> refit_candidate(const Fit& fit,
                                                    const ProblemUpdate<PolynomialSolver>& update,
                                                    double /*gap*/) {
    return fit_candidate(update.fit->problem, fit.degree);
  }
};

using PolynomialPool = CandidatePool<PolynomialFit>;
using PolynomialUpdate = std::optional<ProblemUpdate<PolynomialSolver>>;

std::vector<Proposal<PolynomialSolver>> propose_neighbouring_degrees(const PolynomialPool& pool) {
  const int best = pool.get_entries().empty() ? -1 : pool.get_best().degree;
  std::vector<Proposal<PolynomialSolver>> proposals;
  for (const int degree : {best - 1, best + 1}) {
    if (degree >= 0)
      proposals.push_back(
          {fmt::format("to {}, epoch {}", degree, pool.get_epoch()), [degree] { return degree; }});
  }
  return proposals;
}

PolynomialUpdate remove_bias(const PolynomialPool& pool) {
  PolynomialProblem unbiased = *pool.get_problem();
  if (unbiased.bias.isZero(0)) return std::nullopt;
  unbiased.bias.setZero();
  return ProblemUpdate<PolynomialSolver>{
      PolynomialSolver::fit_candidate(std::make_shared<const PolynomialProblem>(unbiased),
                                      pool.get_best().degree),
      true};
}

/// The truth has degree 2, and the bias degree 4.
PolynomialPool make_empty_pool(double work_per_fit = 0) {
  const Vector noise = noise_sigma * WhiteNoise(1, WhiteNoise::Kind::normal)(sample_count, 1);
  return PolynomialPool(std::make_shared<const PolynomialProblem>(PolynomialProblem{
      make_monomials(2).rowwise().sum() + noise, make_monomials(4).rowwise().sum(), work_per_fit}));
}

SearchStrategy<PolynomialSolver> make_toy_strategy(std::vector<UpdateRule<PolynomialSolver>> updates = {}) {
  return {2, {{"degree", {0, 1}, propose_neighbouring_degrees}}, std::move(updates)};
}

}  // namespace

TEST_CASE("the search follows its proposals to the best model, tries each once, and logs every decision") {
  std::vector<std::string> lines;
  const auto [pool, termination] = search_models(make_toy_strategy(), make_empty_pool(),
                                                 [&](std::string_view line) { lines.emplace_back(line); });
  CHECK(termination == TerminationReason::converged);
  CHECK(pool.get_best().degree == 4);
  REQUIRE(lines.size() == 7);  // degrees 0 to 5, and the end
  CHECK_THAT(lines[4],
             Catch::StartsWith("degree [to 4, epoch 0]: degree 4: score") && Catch::EndsWith("kept: best"));
  CHECK_THAT(lines[5], Catch::EndsWith("kept: close to the best"));
  CHECK(lines[6] == "search ended: converged");
  CHECK(pool.find_best([](const PolynomialFit& fit) { return fit.degree < 4; }) == nullptr);
}

TEST_CASE("after a major update the pool is refitted, and proposals are tried again") {
  const auto [pool, termination] =
      search_models(make_toy_strategy({{"bias", {1, 1}, remove_bias}}), make_empty_pool());
  CHECK(termination == TerminationReason::converged);
  CHECK(pool.get_best().degree == 2);
  for (const PolynomialPool::Entry& entry : pool.get_entries()) CHECK(entry.fit->problem->bias.isZero(0));
}

TEST_CASE("an update can end the search") {
  const auto ask_for_mesh = [](const PolynomialPool&) {
    return PolynomialUpdate({.termination = TerminationReason::needs_finer_mesh});
  };
  const auto [pool, termination] = search_models(
      make_toy_strategy({{"mesh", {0, 0}, ask_for_mesh}, {"bias", {0, 1}, remove_bias}}), make_empty_pool());
  CHECK(termination == TerminationReason::needs_finer_mesh);
  CHECK(pool.get_best().degree == 4);
}

TEST_CASE("a rejected update is not repeated for the same best candidate") {
  int call_count = 0;
  const auto reject = [&](const PolynomialPool&) { return ++call_count, PolynomialUpdate(std::in_place); };
  CHECK(search_models(make_toy_strategy({{"rejected", {0, 1}, reject}}), make_empty_pool()).termination ==
        TerminationReason::converged);
  CHECK(call_count == 1);
}

TEST_CASE("updates that never converge end at the iteration limit") {
  const auto copy_problem = [](const PolynomialPool& pool) {
    return PolynomialUpdate(ProblemUpdate<PolynomialSolver>{
        PolynomialSolver::fit_candidate(std::make_shared<const PolynomialProblem>(*pool.get_problem()), 4)});
  };
  CHECK(search_models(make_toy_strategy({{"copy", {0, 1}, copy_problem}}), make_empty_pool()).termination ==
        TerminationReason::iteration_limit);
}

TEST_CASE("beyond the work budget only required updates are applied") {
  const bool is_required = GENERATE(false, true);
  const auto [pool, termination] =
      search_models(make_toy_strategy({{"bias", {0, 1}, remove_bias, 1, is_required}}),
                    make_empty_pool(0.6 * search_options.work_budget));
  CHECK(termination == TerminationReason::budget_exhausted);
  CHECK(pool.get_best().degree == 1);
  CHECK(pool.get_problem()->bias.isZero(0) == is_required);
}

TEST_CASE("a pool refuses a score of another problem") {
  PolynomialPool pool = make_empty_pool();
  CHECK_THROWS_AS(pool.insert(PolynomialSolver::fit_candidate(make_empty_pool().get_problem(), 1)),
                  std::logic_error);
}
