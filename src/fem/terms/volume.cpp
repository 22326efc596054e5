#include "term_support.h"

namespace sourcefit {
namespace {

/// Diffusion, advection and reaction: (a∇u, ∇v) + (b·∇u, v) + (c(u − ambient), v). They form one term so that
/// the Jacobian takes one pass over the cells.
class VolumeTerm : public PdeTerm {
 public:
  explicit VolumeTerm(const TermContext& context)
      : assembler_(*context.geometry.assembler), pde_(context.pde), space_(context.space) {}

  TermTraits get_traits() const override { return {.is_symmetric = !pde_.velocity}; }

  void add_residual(const Vector& u, Vector& residual) const override {
    if (pde_.ambient) {
      residual -= integrate([&](const Points& points, std::span<const int> cells) -> Matrix {
        return pde_.reaction(points, cells).cwiseProduct(pde_.ambient(points, cells));
      });
    }
    if (u.isZero(0)) return;
    const Field state = make_value_and_gradient_field(space_, u);
    const Field integrand = [&](const Points& points, std::span<const int> cells) {
      const Matrix jet = state(points, cells);
      const Matrix gradient = jet.bottomRows(points.rows());
      Matrix density = pde_.reaction(points, cells).cwiseProduct(jet.topRows(1));
      if (pde_.velocity) density += pde_.velocity(points, cells).cwiseProduct(gradient).colwise().sum();
      return stacked(density, apply_diffusion(pde_.diffusion(points, cells), gradient));
    };
    residual += assembler_.assemble_weak_load(*space_, integrand);
  }

  void add_state_jacobian(const Vector& /*u*/, SparseMatrix& jacobian) const override {
    add_matrix(assembler_.assemble_matrix(*space_, {pde_.diffusion, pde_.reaction, pde_.velocity}), jacobian);
  }

  void add_jacobian_row_sums(const Vector& /*u*/, Vector& row_sums) const override {
    row_sums += integrate(pde_.reaction);
  }

 private:
  /// Returns (density, v).
  Vector integrate(const Field& density) const {
    return assembler_.assemble_moments(*space_, density, select_quadrature(*space_)).transpose();
  }

  const Assembler& assembler_;
  const Pde& pde_;
  std::shared_ptr<const Space> space_;
};

}  // namespace

PdeTerms make_volume_terms(const TermContext& context) { return make_term_if<VolumeTerm>(true, context); }

}  // namespace sourcefit
