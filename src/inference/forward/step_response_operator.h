#pragma once

#include "convolution.h"
#include "sourcefit/fem/transient.h"

namespace sourcefit {

/// The observations as a function of the source in space and time. The coefficients are time-invariant, so
/// one reduced adjoint model gives each sensor's step response to every unknown, and any other response is a
/// convolution.
class StepResponseOperator {
 public:
  /// It takes the same time steps as `base`, if given, so that their finite difference is smooth.
  StepResponseOperator(std::shared_ptr<const ForwardMap> forward, const TimeSeries& series,
                       const Timeline& timeline, const StepResponseOperator* base = nullptr);

  const std::shared_ptr<const ForwardMap>& get_forward() const { return forward_; }
  const Convolution& get_convolution() const { return *convolution_; }
  InitialState::Kind get_initial_kind() const { return forward_->get_discretisation().pde.initial.kind; }
  /// The median of the first observations.
  double get_initial_level() const { return level_; }
  /// At the nodes of the parameter mesh.
  const Vector& get_capacity() const { return capacity_; }

  /// The stated unknowns, and the prior means of the boundary values, at each time.
  const std::function<Vector(double)>& get_known() const { return known_; }
  /// Their mean over the log.
  Vector compute_known_average() const;
  /// The response to those and to the stated conditions: sensors × spans, for the first timeline or another.
  const Matrix& get_known_values() const { return known_values_; }
  Matrix compute_known_values(const Timeline& timeline, TimeStepOptions& steps) const;

  /// Each sensor's step response to each unknown, in the entries of the convolution, which run fastest.
  const Matrix& get_table() const { return table_; }
  /// Calls visit(index, u) at each of the times, for `source` plus the known one.
  void solve(const BasisExpansion& source, const Vector& times,
             const std::function<void(Index, const Vector&)>& visit) const;

  TimeStepOptions get_step_limits() const { return {steps_.min_step, steps_.max_step}; }

 private:
  void tabulate(const StepResponseOperator* base);
  /// The adjoint states of the steady limit.
  Matrix solve_steady_adjoint(const Matrix& functionals) const;
  Vector assemble_load(const Vector& unknowns) const {
    return forward_->assemble_loads(unknowns.transpose()).row(0);
  }
  Vector compute_known_initial_state() const;

  std::shared_ptr<const ForwardMap> forward_;
  TransientEquation equation_;
  double start_;
  double duration_;
  double level_;
  TimeStepOptions steps_;
  Vector capacity_;
  std::function<Vector(double)> known_;
  Matrix known_values_;
  StepResponses reduction_;  ///< without its coefficients, which are in the table
  std::optional<Convolution> convolution_;
  Matrix table_;
};

}  // namespace sourcefit
