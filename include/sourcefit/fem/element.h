#pragma once

#include <array>
#include <vector>

#include "sourcefit/mesh/locate.h"

namespace sourcefit {

/// deal.II's Lagrange element on a simplex, as polynomials in the barycentric coordinates b, which are fast
/// to evaluate at millions of sensors. The vertex shape functions come first.
class Element {
 public:
  using Values = std::array<double, 10>;

  Element(int dimension, int degree);

  Index size() const { return support_points_.cols(); }
  /// Returns the barycentric support point of each shape function, one per column.
  const Matrix& get_support_points() const { return support_points_; }

  Values evaluate_shapes(const double* barycentric) const {
    Values result{};
    if (is_linear_) {
      std::copy_n(barycentric, size(), result.begin());
      return result;
    }
    for (const Monomial& term : monomials_)
      result[term.shape] += term.coefficient * barycentric[term.first] * barycentric[term.second];
    return result;
  }

  /// Returns ∂/∂b of Σ coefficient·shape function, up to a constant common to all components, which does not
  /// affect the spatial gradient.
  Barycentric evaluate_barycentric_gradient(const Barycentric& barycentric, const Values& coefficients) const;

 private:
  struct Monomial {
    int shape;
    int first;
    int second;
    double coefficient;
  };
  bool is_linear_;
  Matrix support_points_;
  std::vector<Monomial> monomials_;
};

/// Points and weights on a simplex; the weights sum to 1.
struct SimplexRule {
  Matrix points;  ///< barycentric coordinates, one point per column
  Vector weights;
};

/// The polynomial degree that a Gauss rule integrates exactly. The value is its number of points per axis.
enum class Quadrature { cubic = 2, quintic = 3 };

SimplexRule make_gauss_rule(int dimension, Quadrature quadrature);

}  // namespace sourcefit
