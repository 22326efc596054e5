#include "forward/step_response_operator.h"

#include "known_source.h"
#include "sourcefit/base/order_statistics.h"
#include "sourcefit/fem/weak_form.h"
#include "sourcefit/inference/subsets.h"
#include "sourcefit/model/knots.h"

namespace sourcefit {
namespace {

double compute_initial_level(const TimeSeries& series) {
  for (Index times = 1;; times = std::min(2 * times, series.times.size())) {
    const Vector values = series.values.leftCols(times).reshaped();
    const std::vector<int> present = where(values.array().isFinite());
    if (!present.empty()) return median(values(present));
  }
}

template <typename Entry, typename Function>
bool has_time_function(const std::vector<Entry>& entries, Function Entry::*function) {
  return std::ranges::any_of(entries, [&](const Entry& entry) { return static_cast<bool>(entry.*function); });
}

bool is_forced_constantly(const Pde& pde) {
  return !has_time_function(pde.sources, &StatedSource::strength_in_time) && !pde.ambient_in_time &&
         !has_time_function(pde.conditions, &BoundaryCondition::value_in_time);
}

/// The shortest time in which a source can switch on and off again.
double find_shortest_pulse(const BasisExpansion& source, double duration) {
  double shortest = duration;
  for (const BasisExpansion::Part& part : source.parts) {
    std::optional<double> last_change;
    for (const TemporalFunction& function : part.basis->functions) {
      if (function.frequency > 0) shortest = std::min(shortest, 2 / function.frequency);
      if (function.kind != TemporalFunction::Kind::step || function.time == 0) continue;
      if (last_change) shortest = std::min(shortest, function.time - *last_change);
      last_change = function.time;
    }
  }
  return shortest;
}

}  // namespace

StepResponseOperator::StepResponseOperator(std::shared_ptr<const ForwardMap> forward,
                                           const TimeSeries& series, const Timeline& timeline,
                                           const StepResponseOperator* base)
    : forward_(std::move(forward)),
      equation_(forward_->get_discretisation(), series.start, series.start + series.duration()),
      start_(series.start),
      duration_(series.duration()),
      level_(compute_initial_level(series)),
      steps_(base != nullptr ? base->steps_ : choose_time_steps(0, series.times)) {
  const Discretisation& discretisation = forward_->get_discretisation();
  capacity_ =
      forward_
          ->assemble_coarse_load(evaluate_at_nodes(discretisation.get_mesh(), discretisation.pde.capacity))
          .cwiseQuotient(forward_->get_nodes().volumes);
  // The initial state is stored as capacity·u, and is divided by the capacity again where that is 0.
  capacity_ = capacity_.cwiseMax(1e-9 * capacity_.maxCoeff());
  known_ = [map = forward_, start = start_, level = level_](double time) {
    return make_known_unknowns(*map, level, start + time);
  };
  known_values_ = compute_known_values(timeline, steps_);
  tabulate(base);
}

Vector StepResponseOperator::compute_known_average() const {
  std::vector<double> knots = equation_.get_knots();
  for (double& knot : knots) knot -= start_;
  // An equation that is built in C++ may have no knots.
  constexpr int uniform_pieces = 1000;
  for (int subdomain = 0; equation_.get_knots().empty() && subdomain < uniform_pieces; ++subdomain)
    knots.push_back(duration_ * subdomain / uniform_pieces);
  return compute_mean(known_, 0, duration_, knots);
}

Vector StepResponseOperator::compute_known_initial_state() const {
  if (get_initial_kind() == InitialState::Kind::stated) return equation_.compute_initial_state({});
  const StateEquation& steady = forward_->get_discretisation().get_highest_order_equation();
  Vector unknowns = known_(0);
  if (get_initial_kind() == InitialState::Kind::unknown)
    unknowns(forward_->get_unknowns().patches.indices()).setZero();
  const Vector load = assemble_load(unknowns);
  Vector levels = Vector::Constant(forward_->get_unknowns().levels.size, level_);
  for (Index index = 0; index < levels.size() && get_initial_kind() == InitialState::Kind::steady; ++index) {
    const FloatingSubdomain& subdomain = steady.inverse.get_floating_subdomains()[index];
    if (subdomain.loss_coefficient > 0)
      levels[index] = subdomain.constraint_weights.dot((load + steady.known_load)(subdomain.unknowns)) /
                      subdomain.loss_coefficient;
  }
  return steady.solve(load, levels);
}

Matrix StepResponseOperator::compute_known_values(const Timeline& timeline, TimeStepOptions& steps) const {
  std::vector<double> times;
  std::vector<std::pair<Index, double>> fractions;
  for (Index span = 0; span < timeline.size(); ++span) {
    for (const auto& [time, weight] : timeline.make_quadrature(span)) {
      times.push_back(start_ + time);
      fractions.emplace_back(span, weight);
    }
  }
  const Pde& pde = forward_->get_discretisation().pde;
  const bool has_varying_sources = has_time_function(pde.sources, &StatedSource::strength_in_time);
  const bool is_constant = is_forced_constantly(pde);
  const Vector first_load = assemble_load(known_(0));
  const Vector initial = compute_known_initial_state();
  Matrix observations = Matrix::Zero(forward_->get_sensors().count(), timeline.size());
  if (is_constant &&
      forward_->get_discretisation().get_highest_order_equation().is_solution(initial, first_load))
    return observations.colwise() + forward_->apply_observation(initial);

  TimeStepOptions own = steps;
  if (is_constant) own.max_step = duration_ / 4;
  steps.prescribed_steps = equation_.solve(
      initial,
      [&](double time) { return has_varying_sources ? assemble_load(known_(time - start_)) : first_load; },
      start_, Vector::Map(times.data(), std::ssize(times)), own,
      [&](Index index, const Vector& u) {
        observations.col(fractions[index].first) += fractions[index].second * forward_->apply_observation(u);
      });
  return observations;
}

Matrix StepResponseOperator::solve_steady_adjoint(const Matrix& functionals) const {
  const InverseOperator& inverse = forward_->get_discretisation().get_highest_order_equation().inverse;
  Matrix states = inverse.apply_transpose(functionals);
  for (const FloatingSubdomain& subdomain : inverse.get_floating_subdomains()) {
    if (subdomain.loss_coefficient > 0 && get_initial_kind() == InitialState::Kind::steady)
      states(Eigen::all, subdomain.unknowns) += functionals(Eigen::all, subdomain.unknowns) *
                                                subdomain.constant_mode / subdomain.loss_coefficient *
                                                subdomain.constraint_weights.transpose();
  }
  return states;
}

void StepResponseOperator::tabulate(const StepResponseOperator* base) {
  const SparseMatrix functionals = forward_->get_sensors().assemble_transpose(
      *forward_->get_discretisation().get_highest_order_equation().space);
  reduction_ = equation_.compute_step_responses(
      functionals, duration_, steps_.min_step,
      [&](const Matrix& adjoints) { return forward_->apply_load_transpose(adjoints); },
      base != nullptr ? &base->reduction_ : nullptr);
  convolution_.emplace(reduction_.lags, reduction_.temporal_basis,
                       get_initial_kind() == InitialState::Kind::steady);

  const Index size = convolution_->size();
  table_.setZero(size * functionals.cols(), forward_->get_unknowns().size());
  for (Index sensor = 0; const Matrix& coefficients : std::exchange(reduction_.coefficients, {}))
    table_.middleRows(size * sensor++, size - 1) = coefficients;
  if (get_initial_kind() != InitialState::Kind::stated)
    table_(Eigen::seqN(size - 1, functionals.cols(), size), Eigen::all) =
        forward_->apply_load_transpose(solve_steady_adjoint(functionals.transpose()));
}

void StepResponseOperator::solve(const BasisExpansion& source, const Vector& times,
                                 const std::function<void(Index, const Vector&)>& visit) const {
  const auto evaluate_source = [&](const TimeFunctional& functional) -> Vector {
    return source.evaluate(functional, 1, forward_->get_unknowns().size()).transpose();
  };
  const StateEquation& steady = forward_->get_discretisation().get_highest_order_equation();
  Vector initial = compute_known_initial_state();
  if (get_initial_kind() != InitialState::Kind::stated) {
    const Vector past = assemble_load(evaluate_source(
        [&](const TemporalFunction& function) { return convolution_->evaluate_before_start(function); }));
    initial += get_initial_kind() == InitialState::Kind::steady
                   ? Vector(steady.solve(past) - steady.solve(0 * past))
                   : Vector(steady.inverse.apply(past.transpose()).row(0));
    const Vector stored = evaluate_source([](const TemporalFunction& function) {
      return function.kind == TemporalFunction::Kind::impulse ? 1 : 0;
    });
    initial += assemble_linear_embedding(*steady.space).transpose() *
               forward_->prolong_to_mesh(stored.head(capacity_.size()).cwiseQuotient(capacity_));
  }
  TimeStepOptions steps = get_step_limits();
  steps.tolerance = 1e-3;
  if (is_forced_constantly(forward_->get_discretisation().pde))
    steps.max_step =
        std::max(steps.max_step, std::min(find_shortest_pulse(source, duration_) / 2, duration_ / 16));
  // The data determine u better than the time of a change point, so its uncertainty is not averaged over.
  const auto load = [&](double time) {
    const auto at_time = [&](TemporalFunction function) {
      function.time_std = 0;
      return function.evaluate(time - start_);
    };
    return assemble_load(evaluate_source(at_time) + known_(time - start_));
  };
  equation_.solve(initial, load, start_, times.array() + start_, steps, visit);
}

}  // namespace sourcefit
