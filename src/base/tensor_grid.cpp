#include "sourcefit/base/tensor_grid.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace sourcefit {

namespace {

/// Lagrange's weights on successive knots.
struct Stencil {
  Index first = 0;
  Index count = 1;
  std::array<double, 4> weights{1, 1, 1, 1};
};

Stencil stencil(const Vector& knots, double x, int degree) {
  // A point this close to a knot lies on it, whatever the rounding of its coordinates.
  constexpr double negligible = 1e-6;
  const Index cell = std::upper_bound(knots.begin() + 1, knots.end() - 1, x) - knots.begin() - 1;
  const double fraction = (x - knots[cell]) / (knots[cell + 1] - knots[cell]);
  if (fraction < negligible || fraction > 1 - negligible) return {cell + (fraction < negligible ? 0 : 1)};
  const Index count = std::min<Index>(degree + 1, knots.size());
  Stencil result{std::clamp<Index>(cell - degree / 2, 0, knots.size() - count), count};
  for (Index own = result.first; own < result.first + count; ++own) {
    for (Index other = result.first; other < result.first + count; ++other) {
      if (other != own)
        result.weights[own - result.first] *= (x - knots[other]) / (knots[own] - knots[other]);
    }
  }
  return result;
}

}  // namespace

Index TensorGrid::size() const {
  Index count = 1;
  for (const Vector& axis : knots) count *= axis.size();
  return count;
}

Vector TensorGrid::position(Index node) const {
  Vector point(dimension());
  for (int axis = 0; axis < dimension(); ++axis) {
    point[axis] = knots[axis][node % knots[axis].size()];
    node /= knots[axis].size();
  }
  return point;
}

SparseMatrix TensorGrid::interpolation(const Points& points, int degree) const {
  SparseMatrix weights(size(), points.cols());
  weights.reserve(points.cols() * static_cast<Index>(std::pow(degree + 1, dimension())));
  for (Index point = 0; point < points.cols(); ++point) {
    std::array<Stencil, 3> along;
    std::array<Index, 3> strides{1, 0, 0};
    for (int axis = 0; axis < dimension(); ++axis) {
      along[axis] = stencil(knots[axis], points(axis, point), degree);
      if (axis > 0) strides[axis] = strides[axis - 1] * knots[axis - 1].size();
    }
    weights.startVec(point);
    for (Index k = 0; k < along[2].count; ++k) {
      for (Index j = 0; j < along[1].count; ++j) {
        const Index line = (along[2].first + k) * strides[2] + (along[1].first + j) * strides[1];
        for (Index i = 0; i < along[0].count; ++i) {
          weights.insertBack(line + along[0].first + i, point) =
              along[0].weights[i] * along[1].weights[j] * along[2].weights[k];
        }
      }
    }
  }
  weights.finalize();
  return weights;
}

TensorGrid uniform_grid(const Points& points, Index node_count) {
  const Vector lower = points.rowwise().minCoeff();
  const Vector extent = points.rowwise().maxCoeff() - lower;
  const auto counts = [&](double cells_on_longest) {
    return ((extent.array() / extent.maxCoeff() * cells_on_longest - 1e-3).ceil().max(2) + 1).eval();
  };
  double cells = 2;
  while (counts(cells + 1).prod() <= static_cast<double>(node_count)) ++cells;
  TensorGrid grid;
  for (Index axis = 0; axis < points.rows(); ++axis) {
    grid.knots.emplace_back(
        Vector::LinSpaced(static_cast<Index>(counts(cells)[axis]), lower[axis], lower[axis] + extent[axis]));
  }
  return grid;
}

}  // namespace sourcefit
