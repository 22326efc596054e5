#include "term_support.h"

namespace sourcefit {
namespace {

/// The Robin condition a∂u/∂n = h(g − u): ∮h(u − g)v.
class RobinTransferTerm : public PdeTerm {
 public:
  RobinTransferTerm(const TermContext& context, const BoundaryCondition& condition,
                    const BoundaryPoints& points)
      : space_(context.space),
        locations_(points.locations),
        weights_(points.weights.cwiseProduct(points.evaluate(condition.transfer).row(0).transpose())),
        exterior_values_(points.evaluate(condition.value).transpose()) {}

  void add_residual(const Vector& u, Vector& residual) const override {
    const Vector outflow =
        weights_.cwiseProduct(evaluate_at_points(*space_, locations_, u) - exterior_values_);
    residual += assemble_point_loads(*space_, locations_, outflow);
  }

  void add_state_jacobian(const Vector& /*u*/, SparseMatrix& jacobian) const override {
    jacobian += assemble_point_gram(*space_, locations_, weights_);
  }

  void add_jacobian_row_sums(const Vector& /*u*/, Vector& row_sums) const override {
    row_sums += assemble_point_loads(*space_, locations_, weights_);
  }

 private:
  std::shared_ptr<const Space> space_;
  Locations locations_;
  Vector weights_;          ///< quadrature weight × h
  Vector exterior_values_;  ///< g
};

}  // namespace

PdeTerms make_robin_transfer_terms(const TermContext& context) {
  return make_boundary_terms<RobinTransferTerm>(BoundaryType::robin, context);
}

}  // namespace sourcefit
