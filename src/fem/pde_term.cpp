#include "sourcefit/fem/pde_term.h"

#include <algorithm>
#include <iterator>

namespace sourcefit {

// Each factory is defined in a file of terms/, and returns no term if the equation has none of its kind.
using TermFactory = PdeTerms(const TermContext& context);
TermFactory make_volume_terms, make_interior_penalty_terms, make_neumann_flux_terms,
    make_robin_transfer_terms, make_unknown_boundary_terms, make_capacity_terms;

namespace {

struct TermRegistration {
  TermFactory* make_terms;
  TermArgument argument;
};

constexpr TermRegistration term_registry[] = {
    {make_volume_terms, TermArgument::state},           {make_interior_penalty_terms, TermArgument::state},
    {make_neumann_flux_terms, TermArgument::state},     {make_robin_transfer_terms, TermArgument::state},
    {make_unknown_boundary_terms, TermArgument::state}, {make_capacity_terms, TermArgument::time_derivative},
};

}  // namespace

PdeTerms make_pde_terms(const TermContext& context, TermArgument argument) {
  PdeTerms terms;
  for (const TermRegistration& registration : term_registry) {
    if (registration.argument == argument)
      std::ranges::move(registration.make_terms(context), std::back_inserter(terms));
  }
  return terms;
}

SparseMatrix assemble_state_jacobian(const PdeTerms& terms, const Vector& u) {
  SparseMatrix jacobian(u.size(), u.size());
  for (const auto& term : terms) term->add_state_jacobian(u, jacobian);
  return jacobian;
}

}  // namespace sourcefit
