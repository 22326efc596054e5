#include "term_support.h"

namespace sourcefit {
namespace {

/// The Neumann condition a∂u/∂n = q: −∮qv, which does not depend on u.
class NeumannFluxTerm : public PdeTerm {
 public:
  NeumannFluxTerm(const TermContext& context, const BoundaryCondition& condition,
                  const BoundaryPoints& points)
      : load_(assemble_point_loads(
            *context.space, points.locations,
            Vector(points.weights.cwiseProduct(points.evaluate(condition.value).transpose())))) {}

  void add_residual(const Vector& /*u*/, Vector& residual) const override { residual -= load_; }
  void add_state_jacobian(const Vector& /*u*/, SparseMatrix& /*jacobian*/) const override {}
  void add_jacobian_row_sums(const Vector& /*u*/, Vector& /*row_sums*/) const override {}

 private:
  Vector load_;
};

}  // namespace

PdeTerms make_neumann_flux_terms(const TermContext& context) {
  return make_boundary_terms<NeumannFluxTerm>(BoundaryType::flux, context);
}

}  // namespace sourcefit
