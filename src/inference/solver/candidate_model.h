#pragma once

#include "components/separable_source.h"

namespace sourcefit {

/// A component with the values that its last fit gave it, from which the next starts.
struct ComponentState {
  ComponentPtr component;
  Vector hyperparameters = {};  ///< the leading ones; the others take their initial values
  Vector coefficients = {};     ///< empty until it is fitted
  double degrees_of_freedom = 0;

  /// Null unless the component is a SeparableSource.
  const SeparableSource* get_source() const { return dynamic_cast<const SeparableSource*>(component.get()); }
  /// The degrees of freedom of a SeparableSource that are not those of its level and its steps.
  double count_smooth_degrees_of_freedom() const {
    const auto& change_points = get_source()->definition.history.change_points;
    return degrees_of_freedom - (change_points ? static_cast<double>(change_points->size()) + 1 : 0);
  }
  /// Whether the data resolve a variation of that source between its change points.
  bool varies_smoothly() const {
    return count_smooth_degrees_of_freedom() > search_options.undetected_degrees_of_freedom;
  }
};

/// One hypothesis on the source and the sensors.
struct CandidateModel {
  using Kind = ModelComponent::Kind;

  /// The first component of that kind, or null.
  const ComponentState* find(Kind kind) const;
  bool has(Kind kind) const { return find(kind) != nullptr; }
  /// The indices of the components of that kind.
  std::vector<std::size_t> find_all(Kind kind) const;
  std::vector<ParametricSource> get_spots() const;
  bool has_heavy_tails() const;
  /// Whether it describes the source by a few numbers, with no field.
  bool is_parametric() const { return !has(Kind::field) && !has(Kind::adaptive_field); }
  void remove(Kind kind);
  /// Removes the constraints on the shapes of its spots.
  void free_shapes();

  /// With the hyperparameters of the states, and with the term of the bad sensors last.
  std::vector<GaussianTerm> build_terms(const LinearizedProblem& problem) const;
  /// −log of its prior odds.
  double compute_penalty(const LinearizedProblem& problem) const;

  /// Its components, without the bad sensors.
  std::string make_source_key() const;
  std::string make_key() const;
  std::string make_lineage(const LinearizedProblem& problem) const;
  /// In plain words, for the summary.
  std::string describe(const LinearizedProblem& problem) const;

  PriorKind prior;
  std::vector<ComponentState> components;
  std::vector<int> bad_sensors = {};  ///< in increasing order
  std::optional<double> log_noise_variance = {};
  double laplace_correction = 0;  ///< of its last fit
  /// −log of the factor by which adapting a prior to the data inflates the evidence.
  double adaptation_optimism = 0;
  double adaptation_degrees_of_freedom = 0;
};

/// −log of the prior odds of `count` given sensors being bad, beside those that are removed.
double compute_bad_sensor_penalty(const LinearizedProblem& problem, Index count);

}  // namespace sourcefit
