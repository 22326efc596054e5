#pragma once

#include "problems/linearized_problem.h"

namespace sourcefit {

class ModelComponent;
using ComponentPtr = std::shared_ptr<const ModelComponent>;

/// An immutable part of a candidate model, which gives one Gaussian term in any problem.
class ModelComponent {
 public:
  enum class Kind {
    nuisance,
    boundary,
    sensor_offsets,
    field,
    adaptive_field,
    uniform,
    pooled_regions,   ///< all regions, with one variance
    region,           ///< one region, with its own history
    outlying_region,  ///< one region, beside pooled ones from which it differs
    stated,
    spot,
  };

  /// Components with equal keys have the same structure. `prior_penalty` is −log of the prior odds.
  ModelComponent(Kind component_kind, std::string structure_key, double prior_penalty = 0)
      : kind(component_kind), key(std::move(structure_key)), penalty(prior_penalty) {}
  virtual ~ModelComponent() = default;

  /// With the hyperparameters at their initial values.
  GaussianTerm build_term(const LinearizedProblem& problem) const {
    GaussianTerm term = cache_.get(problem.jacobian_identity, [&] { return build_design(problem); });
    set_hyperparameters(problem, term);
    return term;
  }

  /// For a term without a basis: its effect on the observations, one column for each coefficient.
  virtual SparseMatrix make_observation_errors(const LinearizedProblem& /*problem*/) const { return {}; }

  // Nonlinear parameters, each in units of its prior standard deviation.

  /// For each, the size of a unit step relative to the range in which the response is about linear.
  virtual Vector compute_step_units(const LinearizedProblem& /*problem*/) const { return {}; }
  /// The response linearised in them, at the given coefficients. The offsets are their prior means.
  virtual std::vector<GaussianTerm> build_tangent_terms(const LinearizedProblem& /*problem*/,
                                                        const Vector& /*coefficients*/) const {
    return {};
  }
  /// −log of their prior density, up to a constant.
  virtual double compute_parameter_penalty(const LinearizedProblem& /*problem*/) const { return 0; }
  /// `tolerance` is the error allowed in the response to a unit coefficient.
  virtual ComponentPtr apply_step(const LinearizedProblem& /*problem*/, const Vector& /*step*/,
                                  double /*tolerance*/) const {
    return nullptr;
  }
  /// Fixes those whose freedom the data do not repay, given their posterior covariance. Null if there are
  /// none.
  virtual ComponentPtr simplify(const LinearizedProblem& /*problem*/, const Matrix& /*covariance*/,
                                double /*tolerance*/) const {
    return nullptr;
  }

  const Kind kind;
  const std::string key;
  const double penalty;

 protected:
  /// The design, basis, role and prior, which depend on the problem's Jacobian and not on its data.
  virtual GaussianTerm build_design(const LinearizedProblem& problem) const = 0;
  virtual void set_hyperparameters(const LinearizedProblem& problem, GaussianTerm& term) const = 0;

 private:
  LastResultCache<GaussianTerm> cache_;
};

using DesignBuilder = std::function<GaussianTerm(const LinearizedProblem&)>;
using HyperparameterSetter = std::function<void(const LinearizedProblem&, GaussianTerm&)>;

/// A component without nonlinear parameters, from its build_design and its set_hyperparameters.
ComponentPtr make_linear_component(ModelComponent::Kind kind, std::string key, DesignBuilder build_design,
                                   HyperparameterSetter set_hyperparameters);

/// The term of a basis, with its design in that problem.
GaussianTerm make_term(const LinearizedProblem& problem, TensorProductBasis basis, Role role = {},
                       SharedPrior prior = {});

/// Sets a variance that is chosen by the evidence. It starts where the term would explain all of the data or,
/// given an `estimate` that is not far above this, there.
void set_estimated_variance(const LinearizedProblem& problem, GaussianTerm& term,
                            std::optional<double> estimate = {});

inline void set_fixed_deviation(GaussianTerm& term, double deviation) {
  term.hyperparameters = {Hyperparameter::make_fixed(2 * std::log(deviation))};
}

/// The space of one function, given as a vector of unknowns.
inline SharedPrior make_single_shape(const Vector& unknowns) {
  return make_feature_prior(unknowns.sparseView());
}

}  // namespace sourcefit
