#include <algorithm>
#include <future>
#include <utility>

#include "broadcast.h"
#include "evolution.h"
#include "findings.h"
#include "sourcefit/base/error.h"
#include "sourcefit/base/parallel.h"
#include "sourcefit/base/stopwatch.h"
#include "sourcefit/matrix_free/matrix_free.h"
#include "sourcefit/recovery/frames.h"

namespace sourcefit {
namespace {

/// A result that is not finite is a failure of the numerics, and must not be written as if it were an answer.
void check_finite(const Recovery& recovery) {
  const auto check_fields = [](const std::vector<NodalField>& fields) {
    for (const NodalField& field : fields) {
      if (!field.values.allFinite())
        throw std::runtime_error(
            fmt::format("the field {} of the result is not finite. Check the scales of the coefficients, or "
                        "try another domain.refine.",
                        field.name));
    }
  };
  check_fields(recovery.fields);
  if (recovery.evolution)
    for (const Snapshot& snapshot : recovery.evolution->snapshots) check_fields(snapshot.fields);
  if (!std::isfinite(recovery.total_source.value))
    throw std::runtime_error("the total of the source is not finite.");
}

/// Fits a frame with the solver and on the mesh that it needs. A copy continues with the same solver and
/// mesh.
class FrameFitter {
 public:
  /// Locates the sensors, and assembles on the coarsest mesh.
  FrameFitter(const Model& model, std::shared_ptr<const Data> data, const Options& options,
              const Context& context)
      : model_(model), options_(options), context_(context) {
    Stopwatch stopwatch;
    common_.measurements = std::move(data);
    common_.input_cells = model.mesh->cell_count();
    common_.input_nodes = model.mesh->node_count();
    locate_sensors();
    detect_image();
    discretise();
    stopwatch.finished(common_.seconds, "assemble");
  }

  /// A transient has only frame 0, which holds all its times.
  Recovery fit_frame(Index frame) {
    if (frame > 0) common_.seconds.clear();
    for (Stopwatch stopwatch;; discretise(), stopwatch.finished(common_.seconds, "assemble")) {
      if (context_.resample) {
        common_.measurements = context_.resample(level_);
        stopwatch.finished(common_.seconds, "truth");
      }
      if (experiment_.forward->get_discretisation().pde.capacity) return fit_transient(stopwatch);
      const Observations observations = get_readings(frame);
      const std::optional<Estimate> estimate =
          is_matrix_free_ ? try_matrix_free(observations) : try_dense(observations);
      stopwatch.finished(common_.seconds, "fit");
      if (!estimate) continue;
      Recovery recovery = describe(frame, observations, *estimate);
      stopwatch.finished(recovery.seconds, recovery.errors ? "errors" : "summarise");
      return recovery;
    }
  }

  /// The fitter that a later frame starts from. This one has fitted frame 0, and `unfitted` is its copy from
  /// before that. Only a similar frame is likely to need the same solver and mesh.
  FrameFitter make_warm_start(Index frame, const FrameFitter& unfitted) const {
    const bool is_unchanged = experiment_.forward == unfitted.experiment_.forward && !is_matrix_free_;
    FrameFitter start = is_unchanged || are_similar(get_readings(0), get_readings(frame)) ? *this : unfitted;
    start.field_start_.reset();
    return start;
  }

  bool is_matrix_free() const { return is_matrix_free_; }

 private:
  Observations get_readings(Index frame) const {
    return get_observations(*common_.measurements, placement_, frame);
  }

  Recovery fit_transient(Stopwatch& stopwatch) const {
    Recovery recovery = common_;
    const Field u = recover_evolution(recovery, model_, experiment_, placement_, options_, context_.progress);
    check_finite(recovery);
    stopwatch.finished(recovery.seconds, "fit");
    if (context_.inspect) context_.inspect(recovery, level_, experiment_.forward->get_discretisation(), u);
    stopwatch.finished(recovery.seconds, recovery.errors ? "errors" : "summarise");
    return recovery;
  }

  void locate_sensors() {
    level_.mesh = model_.mesh;
    // Much of both runs on one thread, so the sensors are located during the assembly.
    const auto when =
        thread_count() > 1 && context_.ranks.count == 1 ? std::launch::async : std::launch::deferred;
    pending_placement_ = std::async(when, [this, data = common_.measurements] {
      return place_sensors(*model_.mesh, *data, context_.ranks);
    });
    if (when == std::launch::deferred || needs_refinement(options_, level_)) wait_for_placement();
    level_ = make_initial_level(options_, std::move(level_));
  }

  void wait_for_placement() {
    placement_ = std::exchange(pending_placement_, {}).get();
    level_.sensors = std::move(placement_.locations);
    common_.notes.insert(common_.notes.end(), placement_.notes.begin(), placement_.notes.end());
  }

  /// An image starts with the iterative solver, which is faster at deciding between the two.
  void detect_image() {
    if (context_.resample || !may_be_large_image(*common_.measurements)) return;
    if (model_.equation(model_.mesh, model_.values()).capacity) return;
    if (pending_placement_.valid()) wait_for_placement();
    grid_ = find_pixel_grid(*common_.measurements, placement_.rows, *model_.mesh);
    is_matrix_free_ = may_use_dense_solver_ = grid_.has_value();
  }

  std::shared_ptr<const ObservationOperator> make_observation_operator(const Pde& pde, bool as_pixels) const {
    const Data& data = *common_.measurements;
    if (as_pixels) {
      return std::make_shared<const ObservationOperator>(make_pixel_mean_operator(
          *level_.mesh, pde.boundary, level_.sensors, data.image ? *data.image : grid_->image));
    }
    return std::make_shared<const ObservationOperator>(
        data.position_std > 0
            ? make_misplaced_sensor_operator(*level_.mesh, pde.boundary, level_.sensors, data.position_std)
            : make_point_operator(level_.sensors));
  }

  void discretise() {
    context_.progress("Assembling", 0);
    experiment_ = {};
    const int degree = is_matrix_free_ ? 1 : choose_degree(options_, *level_.mesh);
    // The iterative solver factorises the whole mesh, so every rank repeats it.
    const auto geometry =
        std::make_shared<const Geometry>(level_.mesh, is_matrix_free_ ? Ranks() : context_.ranks);
    const auto make_discretisation = [=, &model = model_](const Vector& standardized) {
      return std::make_shared<const Discretisation>(
          geometry, model.equation(geometry->mesh, model.values(standardized)), degree);
    };
    const auto discretisation = make_discretisation({});
    const Pde& pde = discretisation->pde;
    if (pending_placement_.valid()) wait_for_placement();
    level_.sensors = reach_beyond_boundary(*level_.mesh, pde, std::move(level_.sensors), placement_.snapped);
    const double position_std = common_.measurements->position_std;
    const auto sensors = make_observation_operator(
        pde, (common_.measurements->image || (grid_ && grid_->are_means)) && !is_matrix_free_);
    const Index parameters = std::ssize(model_.parameters);
    experiment_ = {std::make_shared<const ForwardMap>(discretisation, sensors, parameters),
                   [=](const Vector& standardized) {
                     return std::make_shared<const ForwardMap>(make_discretisation(standardized), sensors,
                                                               parameters);
                   },
                   positions_of(*level_.mesh, level_.sensors), position_std > 0};
    check_options(*experiment_.forward, options_);

    common_.mesh = level_.mesh;
    common_.refinements = level_.refinements;
    common_.degree = degree;
    common_.pieces = geometry->pieces.count;
    common_.measure = geometry->volumes.sum();
    common_.boundary.clear();
    for (int index = 0; index < std::ssize(pde.conditions); ++index) {
      if (std::ranges::count(pde.condition_of_facet, index) > 0)
        common_.boundary.push_back(pde.conditions[index].description);
    }
  }

  /// Of an estimator that has no posterior.
  std::optional<Estimate> fit_without_posterior(const Observations& observations) const {
    if (options_.estimator == Estimator::network)
      return fit_with_network(experiment_, observations, options_, context_.progress);
    if (is_baseline(options_.prior)) return fit_baseline(experiment_, observations, options_);
    return std::nullopt;
  }

  MatrixFreeTask make_matrix_free_task(const Observations& observations) const {
    const auto sensors = [this] {
      return make_observation_operator(experiment_.forward->get_discretisation().pde,
                                       grid_ && grid_->are_means);
    };
    return {experiment_, observations, options_, grid_ ? &*grid_ : nullptr, sensors};
  }

  // These return nothing if they have switched to a finer mesh or to the other solver.

  std::optional<Estimate> try_dense(const Observations& observations) {
    if (std::optional<Estimate> estimate = fit_without_posterior(observations)) return estimate;
    ResolutionLimits limits = choose_resolution_limits(options_, level_);
    limits.max_dense_degrees_of_freedom =
        get_max_dense_degrees_of_freedom(experiment_, options_, grid_.has_value());
    InferenceResult result =
        infer(experiment_, observations, options_, limits, warm_start_.get(), context_.progress);
    warm_start_ = result.warm_start;
    if (result.inference) return make_estimate(std::move(*result.inference), observations, options_);
    is_matrix_free_ = result.termination == TerminationReason::needs_other_solver;
    if (is_matrix_free_) {
      warm_start_.reset();
    } else {
      level_ = level_.refine_once();
    }
    return std::nullopt;
  }

  std::optional<Estimate> try_matrix_free(const Observations& observations) {
    MatrixFreeTask task = make_matrix_free_task(observations);
    task.may_refine = !options_.refine;
    task.may_use_dense_solver = std::exchange(may_use_dense_solver_, false);
    task.start = field_start_;
    MatrixFreeResult result;
    if (supports_matrix_free(experiment_, options_)) result = infer_matrix_free(task, context_.progress);
    field_start_ = result.start;
    if (result.inference) return make_estimate(std::move(*result.inference), observations, options_);
    is_matrix_free_ = result.refinements > 0;
    for (int count = 0; count < result.refinements; ++count) level_ = level_.refine_once();
    return std::nullopt;
  }

  Recovery describe(Index frame, const Observations& observations, const Estimate& estimate) const {
    const ForwardMap& forward = estimate.inference ? *estimate.inference->forward : *experiment_.forward;
    Recovery recovery = common_;
    recovery.frame = frame;
    recovery.fit = estimate.summary;
    recovery.fields = estimate.fields;
    recovery.fields.push_back({"source", estimate.source});
    recovery.warnings = estimate.warnings;
    add_figures(recovery, model_, options_, forward, estimate);
    add_sensors(recovery, placement_, observations, estimate);
    check_finite(recovery);
    if (context_.inspect)
      context_.inspect(recovery, level_, experiment_.forward->get_discretisation(), estimate.u);
    return recovery;
  }

  const Model& model_;
  const Options& options_;
  const Context& context_;
  Recovery common_;
  SensorPlacement placement_;
  MeshLevel level_;
  Experiment experiment_;
  std::optional<PixelGrid> grid_;
  bool is_matrix_free_ = false;
  bool may_use_dense_solver_ = false;
  std::shared_ptr<const FieldWarmStart> field_start_;
  std::shared_ptr<const WarmStart> warm_start_;
  std::shared_future<SensorPlacement> pending_placement_;
};

}  // namespace

void recover_frames(const Model& model, const std::shared_ptr<const Data>& data, const Options& options,
                    const std::function<bool(Recovery)>& receive, const Context& context) {
  const Index frames = data->values.cols();
  const bool is_series = frames > 1 && !model.equation(model.mesh, model.values()).capacity;
  Context own_context = context;
  if (is_series) own_context.ranks = {};
  FrameFitter first(model, data, options, own_context);
  if (!is_series) {
    receive(first.fit_frame(0));
    return;
  }
  const FrameFitter unfitted = first;
  if (!receive(first.fit_frame(0))) return;
  // A matrix-free fit has work for all threads, and takes much memory. Ranks may differ in their threads.
  const Ranks& ranks = context.ranks;
  std::array batch_size{first.is_matrix_free() || unfitted.is_matrix_free() ? 1.0 : 2.0 * thread_count()};
  ranks.sum(batch_size);
  for (Index begin = 1; begin < frames; begin += std::lround(batch_size[0])) {
    std::vector<Recovery> recoveries(std::min(std::lround(batch_size[0]), frames - begin));
    // Each starts from the first alone, so that no result depends on which frames run concurrently.
    parallel_for(std::ssize(recoveries), [&](Index index) {
      if (index % ranks.count == ranks.rank)
        recoveries[index] = first.make_warm_start(begin + index, unfitted).fit_frame(begin + index);
    });
    for (int index = 0; Recovery & recovery : recoveries) {
      if (ranks.count > 1) broadcast_recovery(recovery, index++ % ranks.count, ranks);
      if (!recovery.mesh) {
        recovery.measurements = data;
        recovery.mesh = model.mesh;
        for (int count = 0; count < recovery.refinements; ++count)
          recovery.mesh = std::make_shared<const Mesh>(refine(*recovery.mesh));
      }
      if (!receive(std::move(recovery))) return;
    }
  }
}

Recovery recover(const Model& model, Data data, const Options& options, const Progress& progress) {
  if (data.lines.empty()) {
    data.lines.resize(data.positions.cols());
    std::iota(data.lines.begin(), data.lines.end(), 1);
  }
  const Context context{progress};
  return FrameFitter(model, std::make_shared<const Data>(std::move(data)), options, context).fit_frame(0);
}

}  // namespace sourcefit
