#include "term_support.h"

namespace sourcefit {
namespace {

/// The mass term (capacity·∂u/∂t, v). Its argument `rate` is ∂u/∂t.
class CapacityTerm : public PdeTerm {
 public:
  explicit CapacityTerm(const TermContext& context)
      : assembler_(*context.geometry.assembler), capacity_(context.pde.capacity), space_(context.space) {}

  void add_residual(const Vector& rate, Vector& residual) const override {
    const Field rate_field = make_value_and_gradient_field(space_, rate);
    const Field density = [&](const Points& points, std::span<const int> cells) -> Matrix {
      return capacity_(points, cells).cwiseProduct(rate_field(points, cells).topRows(1));
    };
    residual += assembler_.assemble_moments(*space_, density, select_quadrature(*space_)).transpose();
  }

  void add_state_jacobian(const Vector& /*rate*/, SparseMatrix& jacobian) const override {
    add_matrix(assembler_.assemble_matrix(*space_, {make_constant_field(0), capacity_}), jacobian);
  }

  void add_jacobian_row_sums(const Vector& /*rate*/, Vector& row_sums) const override {
    row_sums += assembler_.assemble_moments(*space_, capacity_, select_quadrature(*space_)).transpose();
  }

 private:
  const Assembler& assembler_;
  const Field& capacity_;
  std::shared_ptr<const Space> space_;
};

}  // namespace

PdeTerms make_capacity_terms(const TermContext& context) {
  return make_term_if<CapacityTerm>(static_cast<bool>(context.pde.capacity), context);
}

}  // namespace sourcefit
