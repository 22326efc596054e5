#pragma once

#include <map>
#include <mutex>
#include <numbers>

#include "sourcefit/fem/discretisation.h"
#include "sourcefit/fem/forcing.h"

namespace sourcefit {

/// Options of the step-size control. Each step is `min_step` times a power of two, so that few matrices need
/// a factorisation.
struct TimeStepOptions {
  double min_step = 0;
  double max_step = 0;
  double tolerance = 2e-4;  ///< of the local error, relative to the largest change of the state
  std::vector<double> prescribed_steps = {};  ///< if not empty, used without error control
};

/// Returns step limits for observations at the increasing `times`.
TimeStepOptions choose_time_steps(double start, const Vector& times);

/// The solutions of M·p′ + Kᵀ·p = functional from p = 0. p·b is that functional of the step response to a
/// load b. All are expanded in the same few functions of the lag.
struct StepResponses {
  std::vector<double> lags;          ///< increasing from 0 to beyond the duration
  Matrix temporal_basis;             ///< functions × lags
  Matrix temporal_projection;        ///< its left inverse, transposed
  std::vector<int> cycle_counts;     ///< of the Krylov iteration, for each batch of functionals
  std::vector<Matrix> coefficients;  ///< for each functional: functions × the width of a restricted p
};

/// Integrates M·u′ + K·u = load + known_load on the highest-order space, by Alexander's two-stage SDIRK
/// method, which is L-stable and of second order.
class TransientEquation {
 public:
  /// `discretisation` must have a capacity, and must outlive this object. The knots of its forcing are found
  /// between `start` and `end`.
  TransientEquation(const Discretisation& discretisation, double start, double end);

  /// Returns the times between which the prescribed forcing is smooth. Empty if the forcing is constant.
  const std::vector<double>& get_knots() const { return knots_; }

  /// Returns the prescribed initial value if there is one, and otherwise the steady state for `load`.
  Vector compute_initial_state(const Vector& load) const;

  /// Integrates from `initial_state` under the boundary conditions of the PDE, and calls `visit` with u at
  /// each of the increasing `times`, none of which may precede `start`. Returns the accepted step sizes.
  std::vector<double> solve(const Vector& initial_state, const std::function<Vector(double time)>& load,
                            double start, const Vector& times, const TimeStepOptions& steps,
                            const std::function<void(Index index, const Vector& u)>& visit) const;

  /// Solves for each column of `functionals` by Galerkin projection on a rational Krylov space. `restrict`
  /// maps rows of p to what is kept of them. With `base`, it uses the same dimensions and temporal basis, so
  /// that the difference from that is smooth in the coefficients.
  StepResponses compute_step_responses(const SparseMatrix& functionals, double duration, double min_step,
                                       const std::function<Matrix(const Matrix&)>& restrict,
                                       const StepResponses* base = nullptr) const;

 private:
  class StateHistory;
  /// The SDIRK coefficient γ. The stages are at the fractions γ and 1 of a step, with weights 1 − γ and γ.
  static constexpr double gamma = 1 - std::numbers::sqrt2 / 2;

  /// Solves (M + γ·step·K)·u = M·previous + γ·step·load for the first or the last SDIRK stage of the step
  /// from `begin`. States are rows.
  Matrix solve_stage(const Matrix& previous, const std::function<Vector(double)>& load, double begin,
                     double step, bool is_last) const;
  /// Applies (M + weight·K)⁻¹, or its transpose, to each row of `loads`. About `expected_load_count` will
  /// come in all.
  Matrix solve_shifted(double weight, bool transposed, Matrix loads, Index expected_load_count = 1) const;

  const Discretisation& discretisation_;
  const StateEquation& steady_;
  SparseMatrix mass_;  ///< weighted by the capacity
  Forcing forcing_;
  std::vector<double> knots_;
  mutable std::mutex mutex_;
  mutable std::map<std::pair<double, bool>, std::shared_ptr<const LinearSystem>> systems_;
};

}  // namespace sourcefit
