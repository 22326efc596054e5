#pragma once

#include "model_component.h"
#include "sourcefit/priors/parametric_source.h"

namespace sourcefit {

/// The strength of a source against time: a Matérn process and, with `change_points`, a level and steps
/// besides.
struct SourceHistory {
  Index cosine_count = 1;  ///< of the process; with one, it is constant
  std::optional<std::vector<TemporalFunction>> change_points = {};  ///< steps, by increasing time
  double step_std = 1;  ///< the prior standard deviation of the level and of each step
};

/// A source of one shape, of integral 1, times its own history.
class SeparableSource final : public ModelComponent {
 public:
  /// A spot on the nodes, with its response.
  class SpotResponse;

  struct Definition {
    Kind kind;
    Index patch = 0;  ///< of a region or a stated source
    std::optional<ParametricSource> spot = {};
    std::shared_ptr<const SpotResponse> spot_response = {};
    SourceHistory history = {};
    /// The prior standard deviation of a constant strength: this or, without it, a multiple of the source's
    /// scale.
    std::optional<double> strength_std = {};
    double extra_penalty = 0;
  };

  explicit SeparableSource(Definition source_definition);

  /// The same source with another history.
  ComponentPtr replace_history(SourceHistory history) const;
  /// The same with another spot, which is first fitted to the mesh.
  ComponentPtr replace_spot(const LinearizedProblem& problem, ParametricSource spot, double tolerance) const;
  /// The same with no constraint on its spot's shape.
  ComponentPtr free_shape() const;
  /// The whitened response to its shape with each of some histories.
  Matrix compute_history_design(const LinearizedProblem& problem,
                                std::vector<TemporalFunction> functions) const;

  Vector compute_step_units(const LinearizedProblem& problem) const override;
  std::vector<GaussianTerm> build_tangent_terms(const LinearizedProblem& problem,
                                                const Vector& coefficients) const override;
  double compute_parameter_penalty(const LinearizedProblem& problem) const override;
  ComponentPtr apply_step(const LinearizedProblem& problem, const Vector& step,
                          double tolerance) const override;
  ComponentPtr simplify(const LinearizedProblem& problem, const Matrix& covariance,
                        double tolerance) const override;

  const Definition definition;

 private:
  GaussianTerm build_design(const LinearizedProblem& problem) const override;
  void set_hyperparameters(const LinearizedProblem& problem, GaussianTerm& term) const override;
  SharedPrior make_space(const LinearizedProblem& problem) const;
  std::vector<TemporalFunction> make_functions(const LinearizedProblem& problem) const;
  Role get_role() const;
};

/// The smooth history that a source starts with, as one of `source_count`.
SourceHistory make_initial_history(const LinearizedProblem& problem, Index source_count = 1);

inline ComponentPtr make_source(SeparableSource::Definition definition) {
  return std::make_shared<const SeparableSource>(std::move(definition));
}

/// The standard deviation of the normal prior that has the density of a time anywhere in the log.
double compute_change_time_std(const LinearizedProblem& problem);

/// The error allowed in the response to a spot of unit strength, given its strength and the noise's σ.
inline double compute_response_tolerance(double sigma, double strength) {
  return 0.03 * sigma / std::max(strength, 1e-300);
}

}  // namespace sourcefit
