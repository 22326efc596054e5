#pragma once

#include "sourcefit/matrix_free/iterative_gaussian.h"
#include "sourcefit/matrix_free/matrix_free.h"

namespace sourcefit {

struct FieldWarmStart {
  Penalty penalty;  ///< of the smooth field
};

/// A field with its noise model and its optimised penalty.
struct FieldFit {
  std::shared_ptr<const FixedPatternNoise> noise;
  Penalty penalty;
  std::shared_ptr<const IterativeGaussian> posterior = {};
  NoiseCorrelation correlation = {};
  Vector x = {};
  Vector residuals = {};          ///< with any offsets in them
  Matrix responses = {};          ///< of x to some draws of the noise, for Hutchinson's trace estimate
  double degrees_of_freedom = 0;  ///< effective, at a fixed penalty
  double adaptation_degrees_of_freedom = 0;  ///< those that reweighting the penalty adds
  double squares = 0;                        ///< rᵀPr
  double residual_variance = 0;              ///< independent of any stated σ
  double variance = 0;                       ///< σ² of the equivalent white noise
  double score = 0;                          ///< by generalised cross-validation, in nats, with its penalties
};

/// Fits fields to the observations of a task.
class FieldFitter {
 public:
  FieldFitter(const MatrixFreeTask& task, std::shared_ptr<const MatrixFreeOperator> system);

  const Options& get_options() const { return task_.options; }

  /// Also finds the bad observations and the offsets.
  FieldFit fit_smooth() const;
  /// Nothing if its score cannot go below `target_score`.
  std::optional<FieldFit> fit_sharp(const FieldFit& smooth, double target_score) const;
  /// The field of the next order. Nothing where the operator fits a spectrum, or its factor would be too
  /// large.
  std::optional<FieldFit> fit_higher_order(const FieldFit& smooth) const;

 private:
  FieldFit optimize_penalty(FieldFit fit, bool revises_noise) const;
  double estimate_squared_wavenumber(double degrees_of_freedom) const;
  /// The strength of the smooth penalty that gives about so many degrees of freedom.
  double estimate_strength(double degrees_of_freedom) const;
  Matrix draw_probes(const FixedPatternNoise& noise) const;
  /// Solves under the fit's noise and penalty; `concurrent_task` runs beside that.
  void condition(FieldFit& fit, const std::function<void()>& concurrent_task = {}) const;
  bool revise_noise(FieldFit& fit) const;
  double choose_ridge(const FieldFit& fit) const;
  double count_field_degrees_of_freedom(const FieldFit& fit) const;
  Penalty reweight_jumps(const Vector& x, const FieldFit& fit, int passes) const;

  const MatrixFreeTask& task_;
  std::shared_ptr<const MatrixFreeOperator> system_;
  Vector values_;  ///< less the known response
  IndexMatrix neighbours_;
  Vector initial_weights_;
  double spread_;
  double min_variance_;
};

/// The posterior of a fit, with its summary and diagnostics.
Inference summarize_posterior(const MatrixFreeTask& task,
                              const std::shared_ptr<const MatrixFreeOperator>& system, const FieldFit& fit);

/// Whether the levels of the regions hold most of the source's variation.
bool do_regions_dominate(const ForwardMap& forward, const MatrixFreeOperator& system, const Vector& x);

}  // namespace sourcefit
