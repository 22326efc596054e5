#include "sourcefit/app/recover.h"

#include "sourcefit/base/error.h"
#include "sourcefit/base/stopwatch.h"
#include "sourcefit/fem/weak_form.h"
#include "sourcefit/inference/subsets.h"
#include "sourcefit/io/problem/inputs.h"
#include "sourcefit/mesh/partition.h"
#include "sourcefit/model/snapshots.h"
#include "sourcefit/recovery/frames.h"
#include "sourcefit/verification/truth_in_time.h"
#include "synthetic.h"

namespace sourcefit {
namespace {

/// The true source of a problem, which gives the readings if it has none, and scores each frame.
class Scorer {
 public:
  Scorer(const Problem& problem, const Context& context) : problem_(problem), context_(context) {}

  std::shared_ptr<const Data> sample(const MeshLevel& level, const Vector& times) {
    context_.progress("Solving for the truth", 0);
    truth_ = ground_truth(problem_, level, times, context_.ranks);
    return std::make_shared<const Data>(synthetic_readings(problem_, level, times, *truth_).measurements);
  }

  void score(Recovery& recovery, const MeshLevel& level, const Discretisation& discretisation,
             const Field& u) {
    if (recovery.evolution) return score_in_time(recovery, level, discretisation);
    // Ranks that divide the frames do not call this together.
    const Ranks& ranks = discretisation.linear.space->ranks;
    if (!dual_norm_) {
      context_.progress("Measuring the error", 0);
      if (!truth_) truth_ = ground_truth(problem_, level, {}, ranks);
      dual_norm_.emplace(discretisation.get_geometry(), discretisation.pde);
      first_mesh_ = level.mesh;
    }
    // A later frame may have chosen another mesh.
    if (level.mesh != first_mesh_)
      return Scorer(problem_, context_).score(recovery, level, discretisation, u);
    const Field source = bind_truth(problem_, level.mesh);
    const Vector estimate = std::ranges::find(recovery.fields, "source", &NodalField::name)->values;
    const Vector exact = evaluate_at_nodes(*level.mesh, source);
    recovery.fields.push_back({"source_true", exact});
    recovery.fields.push_back({"source_error", estimate - exact});
    recovery.errors = source_errors(discretisation.get_geometry(), *dual_norm_, estimate, source);
    const Truth* const solution = truth_.value().solution.get();
    if (solution == nullptr) return;
    recovery.fields.push_back({"u_true", truth_.value().at_nodes});
    solution->measure_errors(*level.mesh, u, *recovery.errors);
  }

 private:
  void score_in_time(Recovery& recovery, const MeshLevel& level, const Discretisation& discretisation) {
    context_.progress("Measuring the error", 0);
    const Vector& times = recovery.measurements->times;
    if (!truth_) truth_ = ground_truth(problem_, level, times(snapshot_frames(times.size())), context_.ranks);
    score_evolution(recovery, discretisation, bind_truth_in_time(problem_, level.mesh), truth_->at_nodes);
  }

  const Problem& problem_;
  const Context& context_;
  std::optional<GroundTruth> truth_;
  std::optional<DualNorm> dual_norm_;
  std::shared_ptr<const Mesh> first_mesh_;  ///< of those two
};

/// Restricts the mesh and the fields to this rank's cells, which it writes.
void keep_own_part(Recovery& recovery, const Ranks& ranks) {
  const std::vector<int> owners = partition_cells(*recovery.mesh, ranks.count);
  MeshPart part = extract_cells(
      *recovery.mesh, where(IndexVector::Map(owners.data(), std::ssize(owners)).array() == ranks.rank));
  const auto cut = [&](std::vector<NodalField>& fields) {
    for (NodalField& field : fields) field.values = field.values(part.nodes, Eigen::all).eval();
  };
  cut(recovery.fields);
  if (recovery.evolution) std::ranges::for_each(recovery.evolution->snapshots, cut, &Snapshot::fields);
  recovery.mesh = std::make_shared<const Mesh>(std::move(part.mesh));
  recovery.sample = {};
  recovery.suggest = {};
}

void run(const Problem& stated, const std::function<bool(Recovery)>& receive, const Progress& progress,
         const Ranks& ranks) {
  Stopwatch stopwatch;
  Stopwatch::Seconds reading;
  progress("Reading", 0);
  Inputs inputs = load_inputs(stated);
  const Problem problem = inputs.measurements ? settled_by(*inputs.measurements, stated) : stated;
  const Model model = model_of(problem, std::make_shared<const Mesh>(std::move(inputs.mesh)));
  stopwatch.finished(reading, "read");

  Context context{progress, ranks};
  Scorer scorer(problem, context);
  if (!inputs.measurements) {
    inputs.measurements = synthetic_sensors(problem, *model.mesh);
    context.resample = [&, times = inputs.measurements->times](const MeshLevel& level) {
      return scorer.sample(level, times);
    };
  }
  context.inspect = [&](Recovery& recovery, const MeshLevel& level, const Discretisation& discretisation,
                        const Field& u) {
    if (problem.truth) scorer.score(recovery, level, discretisation, u);
  };
  const auto complete = [&](Recovery recovery) {
    recovery.notes.insert(recovery.notes.begin(), inputs.notes.begin(), inputs.notes.end());
    if (recovery.frame == 0) recovery.seconds.insert(recovery.seconds.begin(), reading.front());
    if (ranks.count > 1) keep_own_part(recovery, ranks);
    return receive(std::move(recovery));
  };
  recover_frames(model, std::make_shared<const Data>(std::move(*inputs.measurements)), options_of(problem),
                 complete, context);
}

}  // namespace

void recover_frames(const Problem& problem, const std::function<void(Recovery)>& receive,
                    const Progress& progress, const Ranks& ranks) {
  const auto take_all = [&](Recovery recovery) {
    receive(std::move(recovery));
    return true;
  };
  run(problem, take_all, progress, ranks);
}

void check_can_suggest(const Problem& problem) {
  if (!has_posterior(options_of(problem))) {
    throw InputError(
        "{}: a suggestion needs a posterior, which the network and the priors \"l2\" and \"gradient\" do not "
        "have. "
        "Use the default estimator and prior.",
        problem.name);
  }
}

Recovery recover(const Problem& problem, const Progress& progress) {
  Recovery first;
  const auto take_first = [&](Recovery recovery) {
    first = std::move(recovery);
    return false;
  };
  run(problem, take_first, progress, {});
  return first;
}

}  // namespace sourcefit
