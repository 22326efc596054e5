#include "sourcefit/fem/element.h"

#include <deal.II/base/quadrature_lib.h>
#include <deal.II/fe/fe_simplex_p.h>

#include <Eigen/LU>

namespace sourcefit {
namespace {

template <int dim>
Matrix convert_to_barycentric(const std::vector<dealii::Point<dim>>& points) {
  Matrix result(dim + 1, points.size());
  for (Index point = 0; point < result.cols(); ++point) {
    for (int axis = 0; axis < dim; ++axis) result(axis + 1, point) = points[point][axis];
    result(0, point) = 1 - result.col(point).tail(dim).sum();
  }
  return result;
}

template <int dim>
Matrix get_unit_support(int degree) {
  return convert_to_barycentric(dealii::FE_SimplexP<dim>(degree).get_unit_support_points());
}

template <int dim>
SimplexRule make_simplex_rule(Quadrature quadrature) {
  const dealii::QGaussSimplex<dim> gauss(static_cast<int>(quadrature));
  const Vector weights = Vector::Map(gauss.get_weights().data(), gauss.size());
  return {convert_to_barycentric(gauss.get_points()), weights / weights.sum()};
}

}  // namespace

Element::Element(int dimension, int degree)
    : is_linear_(degree == 1),
      support_points_(
          std::array{get_unit_support<1>, get_unit_support<2>, get_unit_support<3>}[dimension - 1](degree)) {
  if (is_linear_) return;
  // The products bᵢbⱼ span the quadratics, and shape k is the one that is 1 at support point k only.
  std::vector<std::array<int, 2>> products;
  Matrix vandermonde(size(), size());
  for (int first = 0; first <= dimension; ++first) {
    for (int second = first; second <= dimension; ++second) {
      vandermonde.row(std::ssize(products)) =
          support_points_.row(first).cwiseProduct(support_points_.row(second));
      products.push_back({first, second});
    }
  }
  const Matrix coefficients = vandermonde.inverse();
  for (int shape = 0; shape < size(); ++shape) {
    for (Index term = 0; term < size(); ++term) {
      if (std::abs(coefficients(shape, term)) > 1e-9)
        monomials_.push_back({shape, products[term][0], products[term][1], coefficients(shape, term)});
    }
  }
}

Barycentric Element::evaluate_barycentric_gradient(const Barycentric& barycentric,
                                                   const Values& coefficients) const {
  if (is_linear_) return Barycentric::Map(coefficients.data());
  Barycentric result = Barycentric::Zero();
  for (const Monomial& term : monomials_) {
    const double factor = term.coefficient * coefficients[term.shape];
    result[term.first] += factor * barycentric[term.second];
    result[term.second] += factor * barycentric[term.first];
  }
  return result;
}

SimplexRule make_gauss_rule(int dimension, Quadrature quadrature) {
  return std::array{make_simplex_rule<1>, make_simplex_rule<2>,
                    make_simplex_rule<3>}[dimension - 1](quadrature);
}

}  // namespace sourcefit
