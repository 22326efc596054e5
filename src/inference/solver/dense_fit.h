#pragma once

#include "candidate_model.h"
#include "gaussian/marginal_covariance.h"

namespace sourcefit {

using FitPtr = std::shared_ptr<const DenseFit>;

/// The spot that would explain most of a residual.
struct SpotMatch {
  std::optional<ParametricSource> spot;  ///< nothing if none is worth a trial
  double gain = 0;                       ///< the predicted reduction of the misfit
};

/// A candidate with its Gaussian posterior in one problem, linearised in its nonlinear parameters.
struct DenseFit {
  /// Optimises the hyperparameters in at most `max_iterations`; without that, their uncertainty is ignored
  /// too. The `extra_terms` are fitted beside the model's.
  DenseFit(ProblemPtr of_problem, CandidateModel candidate, std::optional<int> max_iterations,
           const std::vector<GaussianTerm>& extra_terms = {});

  /// The same candidate and hyperparameters with further terms.
  DenseFit add_terms(const std::vector<GaussianTerm>& extra_terms) const {
    return {problem, model, 0, extra_terms};
  }

  std::string describe() const;
  double count_observations() const { return problem->data.count(); }
  /// The effective degrees of freedom of the source alone.
  double count_source_degrees_of_freedom() const;
  /// The term of the first component of that kind, which must exist.
  const GaussianTerm& get_term(ModelComponent::Kind kind) const { return terms[model.find_all(kind).at(0)]; }

  /// The posterior mean of the source, without the known one.
  BasisExpansion make_mean() const;
  const MarginalCovariance& get_covariance() const { return *gaussian.covariance; }
  /// The posterior mean of the sensors' errors, at each observation.
  Vector compute_sensor_errors() const;

  // These are computed on first use.
  const Prediction& get_prediction() const;
  const Residuals& get_residuals() const;
  /// The source on the parameter mesh less its median, and its variance. For a transient it is the root mean
  /// square over time, with the sign of the mean.
  const ReferenceFit& get_spatial_summary() const;
  /// The term of the changes of the standardised parameters, linearised at this fit's source.
  const GaussianTerm& get_parameter_term() const;

  ProblemPtr problem;
  CandidateModel model;
  /// Those of the components, of the bad sensors if there are any, of the nonlinear parameters, and the extra
  /// ones.
  std::vector<GaussianTerm> terms;
  GaussianFit gaussian;  ///< of the same terms

  double score = 0;
  double work = 0;
  std::string key;
  std::string lineage;
  bool is_admissible = true;

  // What the proposals have computed for this fit.
  Lazy<SpotMatch> best_new_spot;
  Lazy<std::vector<std::vector<int>>> alternative_bad_sensors;

 private:
  Lazy<Prediction> prediction_;
  Lazy<Residuals> residuals_;
  Lazy<ReferenceFit> spatial_summary_;
  Lazy<GaussianTerm> parameter_term_;
};

/// The prior of log σ², at the value that the model starts from.
Hyperparameter get_initial_noise(const LinearizedProblem& problem, const CandidateModel& model);

}  // namespace sourcefit
