#include "ensemble.h"

#include <atomic>

#include "sourcefit/base/parallel.h"
#include "sourcefit/network/train.h"

namespace sourcefit {
namespace {

/// The rows that a member leaves out.
auto fold(Index member, Index members, Index rows) {
  return Eigen::seqN(member, (rows - member + members - 1) / members, members);
}

TrainingSet without_fold(const Sample& sample, Index member, Index members) {
  std::vector<Index> rows;
  for (Index row = 0; row < sample.count(); ++row)
    if (row % members != member) rows.push_back(row);
  TrainingSet set;
  set.labelled = sample.labelled(Eigen::all, rows);
  set.values = sample.values(rows).cast<float>();
  set.weights.setOnes(std::ssize(rows));
  set.unlabelled = sample.unlabelled;
  return set;
}

Network train_member(const Sample& sample, const EnsembleOptions& options, Index member,
                     const std::function<void()>& tick) {
  const TrainingSet set = without_fold(sample, member, options.shape.members);
  const Index count = set.labelled.cols();
  Random random = random_stream(options.seed, member + 1);
  Eigen::MatrixXf sites(sample.dimension(), std::min<Index>(count, 400) + 100);
  sites << set.labelled.leftCols(sites.cols() - 100), set.unlabelled.leftCols(100);
  Network network = random_network(sites, options.shape.depth, options.shape.width, random);

  // The priors scale with the noise, which is judged on the fold: the misfit would fall with the priors.
  const auto watched =
      fold(member, options.shape.members, std::min<Index>(sample.count(), 256L * options.shape.members));
  const Eigen::VectorXf watched_values = sample.values(watched).cast<float>();
  Batch watch(network, watched.size(), 0);
  watch.inputs() = sample.labelled.transpose()(watched, Eigen::all);
  const auto steer = [&](double done, const Terms& /*running*/) {
    tick();
    const double variance =
        std::fmin((watch.forward(network).col(0) - watched_values).array().square().mean(), 1);
    const double uncertainty = variance / static_cast<double>(count);
    // Pure interactions grow from a saddle, and the lasso must wait until they have left it.
    return Terms{.gradient = options.lambda,
                 .size = options.decay * uncertainty,
                 .inputs = options.sparsity * std::sqrt(uncertainty) * std::min(3 * done, 1.0)};
  };
  const TrainingOptions training{.steps = options.shape.steps,
                                 .rate = 0.02F,
                                 .batch = {.labelled = std::min<Index>(count, count > 4000 ? 256 : 128),
                                           .unlabelled = options.lambda > 0 ? 32 : 0}};
  train(network, set, training, steer, random);
  return network;
}

}  // namespace

Ensemble::Ensemble(const Sample& sample, const EnsembleOptions& options, std::string_view stage,
                   const Progress& progress)
    : members_(options.shape.members) {
  const double all_ticks =
      options.shape.members * std::ceil(static_cast<double>(options.shape.steps) / steering_period);
  std::atomic<int> ticks = 0;
  parallel_for(options.shape.members, [&](Index member) {
    members_[member] = train_member(sample, options, member, [&] { progress(stage, ++ticks / all_ticks); });
  });
}

Vector Ensemble::held_out(const Eigen::MatrixXf& rows) const {
  Vector predictions(rows.cols());
  parallel_for(std::ssize(members_), [&](Index member) {
    const auto unseen = fold(member, std::ssize(members_), rows.cols());
    predictions(unseen) = evaluate_sum({members_[member]}, rows(Eigen::all, unseen), 0).value;
  });
  return predictions;
}

}  // namespace sourcefit
