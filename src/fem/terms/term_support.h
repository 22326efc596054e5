#pragma once

#include "sourcefit/fem/pde_term.h"

namespace sourcefit {

/// sum += summand, without a copy if `sum` has no entries yet.
inline void add_matrix(SparseMatrix summand, SparseMatrix& sum) {
  if (sum.nonZeros() == 0) {
    sum.swap(summand);
  } else {
    sum += summand;
  }
}

/// Returns one TermType(context), or none unless `is_present`.
template <typename TermType>
PdeTerms make_term_if(bool is_present, const TermContext& context) {
  PdeTerms terms;
  if (is_present) terms.push_back(std::make_unique<const TermType>(context));
  return terms;
}

/// Returns a TermType(context, condition, quadrature points) for each condition of `type` that has facets.
template <typename TermType>
PdeTerms make_boundary_terms(BoundaryType type, const TermContext& context) {
  PdeTerms terms;
  for (int index = 0; index < std::ssize(context.pde.conditions); ++index) {
    const BoundaryCondition& condition = context.pde.conditions[index];
    if (condition.type != type) continue;
    const BoundaryPoints points = context.geometry.make_boundary_quadrature(context.pde, index);
    if (points.locations.count() > 0)
      terms.push_back(std::make_unique<const TermType>(context, condition, points));
  }
  return terms;
}

}  // namespace sourcefit
