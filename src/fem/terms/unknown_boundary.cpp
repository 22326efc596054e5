#include "term_support.h"

namespace sourcefit {
namespace {

/// κ·L/a for the mesh diameter L. With this value, u differs from g by a thousandth of its variation.
constexpr double unknown_boundary_stiffness = 1e3;

/// An unknown Dirichlet value g, imposed by the penalty a∂u/∂n = κ(g − u). The term is ∮κuv; ∮κgv is a load.
class UnknownBoundaryTerm : public PdeTerm {
 public:
  UnknownBoundaryTerm(const TermContext& context, const BoundaryCondition& /*condition*/,
                      const BoundaryPoints& points)
      : space_(context.space), locations_(points.locations), weights_(points.weights) {
    const Matrix conormals = apply_diffusion(points.evaluate(context.pde.diffusion), points.normals);
    weights_.array() *=
        unknown_boundary_stiffness / context.geometry.diameter * conormals.colwise().norm().array();
    assemble_point_gram(*space_, locations_, weights_).swap(mass_);
  }

  void add_residual(const Vector& u, Vector& residual) const override {
    residual += assemble_point_loads(
        *space_, locations_, Vector(weights_.cwiseProduct(evaluate_at_points(*space_, locations_, u))));
  }

  void add_state_jacobian(const Vector& /*u*/, SparseMatrix& jacobian) const override { jacobian += mass_; }

  void add_jacobian_row_sums(const Vector& /*u*/, Vector& row_sums) const override {
    row_sums += assemble_point_loads(*space_, locations_, weights_);
  }

  void add_unknown_boundary_mass(SparseMatrix& mass) const override { mass += mass_; }

 private:
  std::shared_ptr<const Space> space_;
  Locations locations_;
  Vector weights_;  ///< quadrature weight × κ
  SparseMatrix mass_;
};

}  // namespace

PdeTerms make_unknown_boundary_terms(const TermContext& context) {
  return make_boundary_terms<UnknownBoundaryTerm>(BoundaryType::unknown, context);
}

}  // namespace sourcefit
