#include "sourcefit/fem/stabilisation.h"
#include "term_support.h"

namespace sourcefit {
namespace {

/// The continuous interior penalty that stabilises advection: Σ γh²|b·n|·([∂u/∂n], [∂v/∂n]).
class InteriorPenaltyTerm : public PdeTerm {
 public:
  explicit InteriorPenaltyTerm(const TermContext& context)
      : space_(context.space), penalty_(assemble_interior_penalty(*space_, context.pde)) {}

  void add_residual(const Vector& u, Vector& residual) const override {
    if (!u.isZero(0)) residual += space_->apply_transpose(penalty_, u);
  }

  void add_state_jacobian(const Vector& /*u*/, SparseMatrix& jacobian) const override {
    jacobian += penalty_;
  }

  /// A constant has no gradient jumps.
  void add_jacobian_row_sums(const Vector& /*u*/, Vector& /*row_sums*/) const override {}

 private:
  std::shared_ptr<const Space> space_;
  SparseMatrix penalty_;
};

}  // namespace

PdeTerms make_interior_penalty_terms(const TermContext& context) {
  return make_term_if<InteriorPenaltyTerm>(static_cast<bool>(context.pde.velocity), context);
}

}  // namespace sourcefit
