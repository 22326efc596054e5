#include "sourcefit/fem/transient.h"

#include <deque>
#include <utility>

#include "sourcefit/model/knots.h"

namespace sourcefit {
namespace {

/// Halves `min_step` until eight steps fit between the closest discontinuities of the forcing.
double limit_step_by_pulse_width(double min_step, const std::vector<double>& knots) {
  constexpr int max_halvings = 10;
  double width = HUGE_VAL, last_jump = -HUGE_VAL;
  for (std::size_t k = 1; k < knots.size(); ++k) {
    const double rounding = 1e-9 * (knots.back() - knots.front());
    if (knots[k] - knots[k - 1] > rounding) continue;
    if (knots[k] - last_jump > 10 * rounding) width = std::min(width, knots[k] - last_jump);
    last_jump = knots[k];
  }
  for (int halving = 0; halving < max_halvings && 8 * min_step > width; ++halving) min_step /= 2;
  return min_step;
}

}  // namespace

/// The last three states and their Lagrange interpolant.
class TransientEquation::StateHistory {
 public:
  explicit StateHistory(Matrix initial) : states_{{0.0, std::move(initial)}} {}

  double get_time() const { return states_.back().first; }
  const Matrix& get_state() const { return states_.back().second; }
  bool is_full() const { return states_.size() == 3; }

  void add_state(double time, Matrix state) {
    if (is_full()) states_.pop_front();
    states_.emplace_back(time, std::move(state));
  }

  Matrix interpolate(double time) const {
    Matrix sum = Matrix::Zero(get_state().rows(), get_state().cols());
    for (const auto& [node_time, values] : states_) {
      double weight = 1;
      for (const auto& other : states_)
        weight *= other.first == node_time ? 1 : (time - other.first) / (node_time - other.first);
      sum += weight * values;
    }
    return sum;
  }

  /// Estimates step³·u‴ from the state `next` that follows `step`.
  Matrix compute_third_difference(double step, const Matrix& next) const {
    double factor = 6;
    for (const auto& entry : states_) factor *= step / (get_time() + step - entry.first);
    return factor * (next - interpolate(get_time() + step));
  }

 private:
  std::deque<std::pair<double, Matrix>> states_;
};

TimeStepOptions choose_time_steps(double start, const Vector& times) {
  const double duration = times[times.size() - 1] - start;
  double min_interval = duration;
  for (double last = start; const double time : times) {
    if (time > last) min_interval = std::min(min_interval, time - std::exchange(last, time));
  }
  // The limit keeps a step from skipping a change of the load that the observations resolve.
  const double max_step = duration / std::clamp(static_cast<double>(times.size()), 16.0, 1000.0);
  return {std::min(std::max(min_interval, 1e-5 * duration), max_step) / 16, max_step};
}

TransientEquation::TransientEquation(const Discretisation& discretisation, double start, double end)
    : discretisation_(discretisation),
      steady_(discretisation.get_highest_order_equation()),
      mass_(assemble_state_jacobian(
          make_pde_terms({discretisation.get_geometry(), discretisation.pde, steady_.space},
                         TermArgument::time_derivative),
          Vector::Zero(steady_.space->size))),
      forcing_(discretisation) {
  if (discretisation.pde.find_forcing_knots) knots_ = discretisation.pde.find_forcing_knots(start, end);
}

Vector TransientEquation::compute_initial_state(const Vector& load) const {
  const InitialState& initial = discretisation_.pde.initial;
  if (initial.kind != InitialState::Kind::stated) return steady_.solve(load);
  const Locations supports = find_support_points(*steady_.space);
  return initial.value(positions_of(discretisation_.get_mesh(), supports), supports.cells).row(0);
}

Matrix TransientEquation::solve_shifted(double weight, bool transposed, Matrix loads,
                                        Index expected_load_count) const {
  constexpr Index max_cached_unknowns = 1'000'000;
  std::unique_lock lock(mutex_);
  const std::pair key{weight, transposed || steady_.symmetric};
  if (!systems_.contains(key)) {
    if (std::ssize(systems_) > std::max<Index>(2, max_cached_unknowns / mass_.rows())) systems_.clear();
    SparseMatrix rows = mass_ + weight * steady_.matrix;
    if (!key.second) rows = SparseMatrix(rows.transpose());
    decouple_unknowns(rows, steady_.dirichlet_unknowns);
    const auto transpose = systems_.find({weight, !key.second});
    systems_[key] = std::make_shared<const LinearSystem>(
        steady_.space, std::move(rows), steady_.symmetric, steady_.dirichlet_unknowns, nullptr,
        transpose != systems_.end() ? transpose->second : nullptr, expected_load_count);
  }
  const std::shared_ptr<const LinearSystem> system = systems_[key];
  lock.unlock();
  loads(Eigen::all, steady_.dirichlet_unknowns).setZero();
  return system->solve(loads);
}

Matrix TransientEquation::solve_stage(const Matrix& previous, const std::function<Vector(double)>& load,
                                      double begin, double step, bool is_last) const {
  const Space& space = *steady_.space;
  const double end = begin + step, weight = gamma * step;
  // The first stage uses the value that makes the quadrature of the forcing over the step exact.
  const auto evaluate = [&](const auto& function) -> Vector {
    if (is_last || knots_.empty() || !(end > begin)) return function(is_last ? end : begin + weight);
    return (compute_mean(function, begin, end, knots_) - gamma * function(end)) / (1 - gamma);
  };
  const Vector values =
      evaluate([&](double stage_time) { return forcing_.compute_dirichlet_values(stage_time); });
  Vector right_hand_side = space.apply_transpose(mass_, previous.transpose() - values) +
                           weight * evaluate([&](double stage_time) -> Vector {
                             return load(stage_time) + forcing_.compute_load(stage_time);
                           });
  if (!values.isZero(0)) right_hand_side -= weight * space.sum_over_ranks(steady_.matrix * values);
  return solve_shifted(weight, false, right_hand_side.transpose()) + values.transpose();
}

std::vector<double> TransientEquation::solve(const Vector& initial_state,
                                             const std::function<Vector(double)>& load, double start,
                                             const Vector& times, const TimeStepOptions& steps,
                                             const std::function<void(Index, const Vector&)>& visit) const {
  constexpr double error_constant = 0.05;  // covers the local error and the interpolation error
  // The norm is not weighted by volume, since a mesh is finest where u matters most.
  const auto compute_row_norms = [&](const Matrix& rows) -> Eigen::ArrayXd { return rows.rowwise().norm(); };
  const Matrix initial = initial_state.transpose();
  const double duration = times[times.size() - 1] - start;
  const double min_step = limit_step_by_pulse_width(steps.min_step, knots_);
  Index visit_count = 0;
  Eigen::ArrayXd max_displacement = 1e-6 * compute_row_norms(initial) + 1e-300;
  StateHistory history(initial);
  std::vector<double> accepted_steps;
  double previous_error_ratio = 0;
  for (double step = min_step; history.get_time() < duration || !history.is_full();) {
    const bool is_prescribed = accepted_steps.size() < steps.prescribed_steps.size();
    if (is_prescribed) step = steps.prescribed_steps[accepted_steps.size()];
    const Matrix& u = history.get_state();
    const Matrix first_stage = solve_stage(u, load, start + history.get_time(), step, false);
    Matrix next = solve_stage(u + (1 - gamma) / gamma * (first_stage - u), load, start + history.get_time(),
                              step, true);

    const Eigen::ArrayXd displacement = max_displacement.max(compute_row_norms(next - initial));
    const double error_ratio =
        !history.is_full()
            ? 1
            : std::sqrt((compute_row_norms(history.compute_third_difference(step, next)) / displacement)
                            .square()
                            .mean()) *
                  error_constant / steps.tolerance;
    // At a discontinuity of the load, the error is as large as the third difference itself.
    const bool is_discontinuous =
        history.is_full() &&
        error_ratio > 4 * previous_error_ratio * std::pow(step / accepted_steps.back(), 3);
    if (!is_prescribed && error_ratio > (is_discontinuous ? 2 * error_constant : 2) && step > min_step) {
      step /= 2;
      continue;
    }
    max_displacement = displacement;
    previous_error_ratio = error_ratio;
    accepted_steps.push_back(step);
    history.add_state(history.get_time() + step, std::move(next));
    for (;
         history.is_full() && visit_count < times.size() && times[visit_count] - start <= history.get_time();
         ++visit_count)
      visit(visit_count, history.interpolate(times[visit_count] - start).transpose());
    if (8 * error_ratio < 1.5 && 2 * step <= steps.max_step) step *= 2;
  }
  return accepted_steps;
}

}  // namespace sourcefit
