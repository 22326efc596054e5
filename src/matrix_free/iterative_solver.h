#pragma once

#include "field_fit.h"
#include "sourcefit/inference/model_search.h"

namespace sourcefit {

/// A field under one penalty, as a candidate of the model search.
struct IterativeFit {
  std::string describe() const;
  double count_observations() const { return static_cast<double>(field.residuals.size()); }

  std::shared_ptr<const FieldFitter> problem;
  FieldFit field;
  double score = 0;
  std::string key;
  std::string lineage;
  bool is_admissible = true;
  double work = 0;  ///< its few candidates are never limited by the budget
};

/// Fits fields by preconditioned conjugate gradients. It is the `Solver` of search_models.
struct IterativeSolver {
  using Fit = IterativeFit;
  using FitPtr = std::shared_ptr<const IterativeFit>;

  struct Candidate {
    enum class Penalty { smooth, sharp, higher_order };
    Penalty penalty;
    FitPtr reference = {};  ///< the smooth fit, which the others start from
  };

  static FitPtr fit_candidate(const std::shared_ptr<const FieldFitter>& problem, const Candidate& candidate,
                              double target_score);
  /// Its updates all end the search, so no candidate is carried to another problem.
  static FitPtr refit_candidate(const IterativeFit& /*fit*/, const ProblemUpdate<IterativeSolver>& /*update*/,
                                double /*gap*/) {
    return nullptr;
  }
};

using IterativePool = CandidatePool<IterativeFit>;
using IterativeUpdate = ProblemUpdate<IterativeSolver>;
using IterativeProposals = std::vector<Proposal<IterativeSolver>>;

IterativeSolver::FitPtr get_smooth_fit(const IterativePool& pool);

IterativeProposals propose_smooth_penalty(const IterativePool& pool);
IterativeProposals propose_sharp_penalty(const IterativePool& pool);
IterativeProposals propose_higher_order_penalty(const IterativePool& pool);

}  // namespace sourcefit
