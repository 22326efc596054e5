#pragma once

#include "dense_fit.h"

namespace sourcefit {

/// Fits the positions, shapes and change points of some components by Gauss–Newton steps in a trust region,
/// with the hyperparameters fixed. Their coefficients are eliminated by variable projection, and all other
/// components are integrated out.
class NonlinearOptimizer {
 public:
  struct Iterate {
    CandidateModel model;
    double noise_variance = 0;
    double misfit = 0;     ///< −log(likelihood × prior)
    double score = 0;      ///< by Laplace's method, without that for the hyperparameters; set by `linearize`
    Matrix columns = {};   ///< of the coefficients, whitened and in units of their prior deviation
    Matrix factor = {};    ///< of the coefficients' precision
    Vector residual = {};  ///< whitened
    Matrix hessian = {};   ///< of the misfit by the nonlinear parameters; its lower triangle
    Vector gradient = {};
  };

  /// `active` are the indices of the components to fit.
  NonlinearOptimizer(const LinearizedProblem& problem, const CandidateModel& model,
                     std::vector<std::size_t> active);

  /// Stops early once the score is not going to reach `target_score`.
  Iterate optimize(CandidateModel model, int max_steps, double target_score) const;
  /// Constrains the shapes whose freedom the data do not repay.
  Iterate simplify(Iterate iterate) const;
  /// The floating-point operations so far, with 100 for each pass over an entry of a design.
  double count_operations() const { return operation_count_; }

 private:
  Iterate evaluate(CandidateModel model) const;
  void linearize(Iterate& iterate) const;
  /// Replaces each active component by change(component, its range of parameters, its tolerance), unless
  /// null.
  template <typename Change>
  CandidateModel transform(const Iterate& iterate, const Change& change) const;

  const LinearizedProblem& problem_;
  std::vector<std::size_t> active_;
  std::vector<GaussianTerm> initial_terms_;
  std::optional<MarginalCovariance> background_;  ///< of the noise and the other components
  Vector whitened_data_;
  double constant_score_ = 0;
  mutable double operation_count_ = 0;
};

}  // namespace sourcefit
