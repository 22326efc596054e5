#include "sourcefit/network/sdore.h"

#include <atomic>

#include "evidence.h"
#include "field_units.h"
#include "sourcefit/base/error.h"
#include "sourcefit/base/order_statistics.h"
#include "sourcefit/base/parallel.h"
#include "sourcefit/network/statistics.h"
#include "sourcefit/network/train.h"

namespace sourcefit {
namespace {

constexpr double boundary_factor = 0.005;

/// The size of the ensemble and of its training.
struct Plan {
  int depth, width, members;
  std::optional<double> lambda;  ///< in the network's units; absent when the data choose it
  TrainingOptions training;
};

struct Member {
  Network network;
  Terms terms;
  double lambda = 0;
};

Plan make_plan(const SdoreData& data, const Options& options, const FieldUnits& units) {
  const auto count = static_cast<double>(data.labelled.cols());
  const auto dimension = static_cast<double>(data.labelled.rows());
  Plan plan{.depth = 3, .width = 32, .members = 6, .lambda = {}, .training = {}};
  if (options.lambda) plan.lambda = *options.lambda / (units.length * units.length);
  if (options.theory_lambda) {
    // The theory gives the exponents; the constants are ours.
    const double exponent = 1 / (dimension + 4 * options.smoothness);
    plan.lambda = 0.01 * std::pow(count, -options.smoothness * exponent);
    plan.width = static_cast<int>(std::min(12 * std::pow(count, dimension * exponent / 2), 128.0));
    plan.depth = std::clamp(static_cast<int>(std::log10(count)), 2, 4);
  }
  plan.depth = options.depth.value_or(plan.depth);
  plan.width = options.width.value_or(plan.width);
  plan.members = options.members.value_or(plan.members);
  check_shape(plan.depth, plan.width, plan.members);

  // Past 20,000 readings the steps and the batches each grow as the cube root of their number.
  const double growth = std::cbrt(std::max(count / 20'000, 1.0));
  plan.training = {.steps = static_cast<int>(1600 * growth),
                   .rate = 0.02F,
                   .batch = {.labelled = static_cast<Index>(std::min(count, 256 * growth)),
                             .unlabelled = plan.lambda ? 48 : 24,
                             .boundary = std::min<Index>(data.boundary.points.cols(), 56),
                             .curvature = true},
                   .robust = data.downweight_outliers};
  return plan;
}

/// 0 up to begin, 1 from end, and a line between.
double ramp(double done, double begin, double end) {
  return std::clamp((done - begin) / (end - begin), 0.0, 1.0);
}

/// Training starts from the guesses, which put a jump across a slit into the slit, and the boundary rows
/// then squeeze it between the walls. The penalties would smooth it away, so they come in last.
void train_member(Member& member, const TrainingSet& set, const Plan& plan, const Evidence& evidence,
                  Random& random, const std::function<void()>& tick) {
  member.lambda = plan.lambda.value_or(1e-6);
  const auto steer = [&](double done, const Terms& running) {
    tick();
    if (!plan.lambda && done > 0.2) member.lambda = evidence.improve(member.lambda, running);
    const double penalised = ramp(done, 0.2, 0.3);
    return Terms{.gradient = penalised * member.lambda,
                 .curvature = plan.lambda ? 0 : penalised * member.lambda,
                 .boundary = boundary_factor * (2 * ramp(done, 0.05, 0.15) - ramp(done, 0.4, 0.6)),
                 .guesses = 8 * std::pow(1 - ramp(done, 0, 0.3), 2)};
  };
  member.terms = train(member.network, set, plan.training, steer, random);
}

/// Gives every rank the members that the others trained.
void share(Member& member, bool trained_here, const Ranks& ranks) {
  const auto each_number = [&](const auto& visit) {
    for (auto& layer : member.network.layers)
      for (float& weight : layer.reshaped()) visit(weight);
    for (const auto term : running_terms) visit(member.terms.*term);
    visit(member.lambda);
  };
  std::vector<double> numbers;
  each_number([&](double number) { numbers.push_back(trained_here ? number : 0); });
  ranks.sum(numbers);
  auto next = numbers.begin();
  each_number([&]<typename Number>(Number& number) { number = static_cast<Number>(*next++); });
}

std::vector<Member> train_members(const TrainingSet& set, const Plan& plan, const Evidence& evidence,
                                  std::uint64_t seed, const Progress& progress, const Ranks& ranks) {
  std::vector<Member> members(plan.members);
  const auto is_mine = [&](Index k) { return k % ranks.count == ranks.rank; };
  const int mine = (plan.members - ranks.rank + ranks.count - 1) / ranks.count;
  const double all_ticks = mine * std::ceil(static_cast<double>(plan.training.steps) / steering_period);
  std::atomic<int> ticks = 0;
  const Eigen::MatrixXf sites = set.unlabelled.leftCols(std::min<Index>(set.unlabelled.cols(), 512));
  parallel_for(plan.members, [&](Index k) {
    Random random = random_stream(seed, k + 1);
    members[k].network = random_network(sites, plan.depth, plan.width, random);
    if (is_mine(k))
      train_member(members[k], set, plan, evidence, random,
                   [&] { progress("training", ++ticks / all_ticks); });
  });
  for (Index k = 0; k < plan.members; ++k) share(members[k], is_mine(k), ranks);
  return members;
}

/// Leaves out the members that stuck far above the best one's loss.
void drop_failures(std::vector<Member>& members) {
  const auto loss = [](const Member& member) {
    return member.terms.misfit + boundary_factor * member.terms.boundary;
  };
  double best = HUGE_VAL;
  for (const Member& member : members) best = std::fmin(best, loss(member));
  std::erase_if(members, [&](const Member& member) { return !(loss(member) <= 3 * best + 1e-5); });
  if (members.empty() || std::isinf(best))
    throw std::runtime_error("the training of every network diverged; lower fit.depth");
}

/// Sets the noise level and the outliers from the weighted residuals.
void judge_residuals(const SdoreData& data, double freedom, double spread, SdoreFit& fit) {
  Eigen::ArrayXd sizes = (fit.evaluate(data.labelled, 0).value - data.values).array().abs();
  if (!sizes.allFinite()) throw InputError("the networks overflow at some measurements; lower fit.depth");
  if (data.weights.size() > 0) sizes *= data.weights.array().sqrt();
  const auto count = static_cast<double>(sizes.size());
  const double inflation = std::sqrt(count / std::max(count - freedom, count / 4));
  // Gaussian noise passes the first bound in about one data set of 100. The second spares clean data.
  const double deviation = inflation * robust_deviation(sizes);
  const double bound = std::max(deviation * std::sqrt(2 * std::log(50 * count)), 0.02 * spread);
  for (Index k = 0; data.downweight_outliers && k < sizes.size(); ++k)
    if (sizes[k] > bound) fit.outliers.push_back(k);
  sizes(fit.outliers).setZero();
  fit.summary.sigma =
      inflation * std::sqrt(sizes.square().sum() / (count - static_cast<double>(fit.outliers.size())));
}

std::string explain(const Plan& plan, const Options& options, std::size_t members) {
  const char* penalty = options.theory_lambda ? "a gradient penalty on the theory's schedule"
                        : !plan.lambda        ? "gradient and curvature penalties that the data chose"
                        : *plan.lambda > 0    ? "the given gradient penalty"
                                              : "no penalty";
  return fmt::format("The mean of {} ReQU networks of depth {} and width {}, with {}.", members, plan.depth,
                     plan.width, penalty);
}

void check(const SdoreData& data, const Options& options) {
  if (data.labelled.cols() < 3)
    throw InputError("a network needs at least 3 measurements, and has {}", data.labelled.cols());
  if (data.unlabelled.cols() < 2)
    throw InputError("a network needs at least 2 unlabelled points; raise fit.unlabelled");
  if (!(options.lambda.value_or(0) >= 0)) throw InputError("fit.lambda must not be negative");
}

}  // namespace

SdoreFit fit_sdore(const SdoreData& data, const Options& options, std::uint64_t seed,
                   const Progress& progress, const Ranks& ranks) {
  check(data, options);
  const FieldUnits units(data);
  const Plan plan = make_plan(data, options, units);
  Random random = random_stream(seed, 0);
  const TrainingSet set = units.training_set(data, random);
  const Evidence evidence(set.unlabelled, set.labelled.cols());
  std::vector<Member> members = train_members(set, plan, evidence, seed, progress, ranks);
  drop_failures(members);

  std::vector<Network> networks(members.size());
  std::ranges::transform(members, networks.begin(), &Member::network);
  SdoreFit fit;
  fit.evaluate = [mean = scaled(networks, 1 / static_cast<double>(networks.size())), units](
                     const Points& points, int order) {
    return units.restored(evaluate_sum(mean, units.scaled(points), order));
  };

  // Each member chose its own factors; the summary gives those of the member with the median λ.
  std::ranges::sort(members, {}, [](const Member& member) { return member.lambda; });
  const Member& typical = members[members.size() / 2];
  const double area = units.length * units.length;
  FitSummary& summary = fit.summary;
  summary.estimator = "network";
  summary.prior = "gradient";
  summary.explanation = explain(plan, options, members.size());
  summary.lambda = options.lambda.value_or(typical.lambda * area);
  summary.details = {{"depth", plan.depth},
                     {"width", plan.width},
                     {"members", members.size()},
                     {"steps", plan.training.steps},
                     {"unlabelled", data.unlabelled.cols()}};
  if (!plan.lambda) {
    summary.details.emplace_back("curvature_factor", typical.lambda * area * area);
    summary.curve = evidence.curve(typical.lambda, typical.terms);
    for (double& lambda : summary.curve.lambda) lambda *= area;
  }
  judge_residuals(data, plan.lambda ? 0 : evidence.freedom(typical.lambda), units.spread, fit);
  return fit;
}

}  // namespace sourcefit
