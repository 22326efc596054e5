#include "sourcefit/app/study.h"

#include <boost/math/distributions/students_t.hpp>
#include <chrono>
#include <span>

#include "sourcefit/app/recover.h"
#include "sourcefit/base/parallel.h"

namespace sourcefit {
namespace {

Vector run_trial(const Problem& problem) {
  const auto start = std::chrono::steady_clock::now();
  const Recovery recovery = recover(problem);
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  const Errors errors = recovery.errors.value_or(Errors());
  Vector result(study_columns.size());
  result << errors.u_l2, errors.gradient_l2, errors.source_dual_h1, errors.source_dual_h1_relative,
      errors.source_l2, recovery.fit.lambda, recovery.fit.sigma, seconds.count(),
      recovery.mesh->dimension() + (recovery.evolution ? 1 : 0);
  return result;
}

}  // namespace

void run_trials(std::vector<Trial>& trials, const std::function<void()>& checkpoint, const Progress& progress,
                const Ranks& ranks) {
  std::vector<Trial*> open;
  for (Trial& trial : trials) {
    if (!trial.result) open.push_back(&trial);
  }
  double all_threads = thread_count();
  ranks.sum({&all_threads, 1});
  const auto at_once = static_cast<Index>(all_threads);
  for (Index begin = 0; begin < std::ssize(open); begin += at_once) {
    progress("Running the study", static_cast<double>(begin) / static_cast<double>(open.size()));
    const auto batch = std::span(open).subspan(begin, std::min(at_once, std::ssize(open) - begin));
    Matrix results = Matrix::Zero(study_columns.size(), std::ssize(batch));
    parallel_for(results.cols(), [&](Index index) {
      if (index % ranks.count == ranks.rank) results.col(index) = run_trial(batch[index]->problem);
    });
    ranks.sum({results.data(), results.data() + results.size()});
    for (Index index = 0; index < results.cols(); ++index) batch[index]->result = results.col(index);
    checkpoint();
  }
}

Rate fit_rate(const Vector& counts, const Vector& errors) {
  const Vector x = counts.array().log() - counts.array().log().mean();
  const Vector y = errors.array().log() - errors.array().log().mean();
  const double slope = x.dot(y) / x.squaredNorm();
  const auto freedom = static_cast<double>(x.size() - 2);
  if (freedom < 1) return {slope, std::nan("")};
  const double deviation = (y - slope * x).norm() / std::sqrt(freedom) / x.norm();
  return {slope, quantile(boost::math::students_t(freedom), 0.975) * deviation};
}

Verdict judge_rate(const Rate& rate, double bound) {
  if (rate.slope + rate.margin <= bound) return Verdict::faster;
  return rate.slope - rate.margin > bound ? Verdict::slower : Verdict::cannot_tell;
}

std::array<double, rated_columns> theory_slopes(double smoothness, double dimension) {
  const double exponent = smoothness / (dimension + 4 * smoothness);
  return {-exponent, -exponent / 2, -exponent / 2};
}

}  // namespace sourcefit
