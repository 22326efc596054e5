#include "iterative_solver.h"

#include <array>

namespace sourcefit {
namespace {

using PenaltyKind = IterativeSolver::Candidate::Penalty;

/// In the order of PenaltyKind.
constexpr std::array<std::string_view, 3> penalty_names{"smooth", "sharp", "higher order"};

IterativeProposals propose_penalty(IterativeSolver::Candidate candidate, double target_score) {
  return {{.key = "once",
           .build = [candidate = std::move(candidate)] { return candidate; },
           .target_score = target_score}};
}

}  // namespace

std::string IterativeFit::describe() const {
  return fmt::format("{} field, sigma {:.3g}, {:.1f} degrees of freedom", key, std::sqrt(field.variance),
                     field.degrees_of_freedom + field.adaptation_degrees_of_freedom);
}

IterativeSolver::FitPtr IterativeSolver::fit_candidate(const std::shared_ptr<const FieldFitter>& problem,
                                                       const Candidate& candidate, double target_score) {
  std::optional<FieldFit> field = candidate.penalty == PenaltyKind::smooth ? problem->fit_smooth()
                                  : candidate.penalty == PenaltyKind::sharp
                                      ? problem->fit_sharp(candidate.reference->field, target_score)
                                      : problem->fit_higher_order(candidate.reference->field);
  if (!field) return nullptr;
  const std::string name(penalty_names[static_cast<std::size_t>(candidate.penalty)]);
  const bool is_admissible =
      problem->get_options().prior != PriorKind::sharp || candidate.penalty == PenaltyKind::sharp;
  const double score = field->score;
  return std::make_shared<const IterativeFit>(
      IterativeFit{problem, std::move(*field), score, name, name, is_admissible});
}

IterativeSolver::FitPtr get_smooth_fit(const IterativePool& pool) {
  return pool.find_best([](const IterativeFit& fit) { return fit.key == penalty_names[0]; })->fit;
}

IterativeProposals propose_smooth_penalty(const IterativePool& /*pool*/) {
  return propose_penalty({PenaltyKind::smooth}, HUGE_VAL);
}

IterativeProposals propose_sharp_penalty(const IterativePool& pool) {
  const IterativeSolver::FitPtr smooth = get_smooth_fit(pool);
  if (pool.get_problem()->get_options().prior == PriorKind::smooth) return {};
  return propose_penalty({PenaltyKind::sharp, smooth}, smooth->is_admissible ? smooth->score : HUGE_VAL);
}

IterativeProposals propose_higher_order_penalty(const IterativePool& pool) {
  const IterativeSolver::FitPtr smooth = get_smooth_fit(pool);
  return smooth.get() == &pool.get_best()
             ? propose_penalty({PenaltyKind::higher_order, smooth}, smooth->score)
             : IterativeProposals();
}

}  // namespace sourcefit
