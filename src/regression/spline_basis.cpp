#include "spline_basis.h"

#include <Eigen/Eigenvalues>
#include <algorithm>

#include "sourcefit/base/dense.h"
#include "sourcefit/network/statistics.h"

namespace sourcefit {
namespace {

/// How many of the leading inputs get each kind of part.
constexpr Index most_products = 16;
constexpr Index most_surfaces = 6;
constexpr Index most_joint = 8;

/// max(z, 0) of every unit at every point.
Matrix active_sums(const Matrix& units, const Matrix& points) {
  const Index inputs = points.rows();
  return (product(units.leftCols(inputs), points).colwise() + units.col(inputs)).cwiseMax(0);
}

Matrix stacked(const Matrix& top, const Matrix& bottom) {
  return (Matrix(top.rows() + bottom.rows(), top.cols()) << top, bottom).finished();
}

/// Σ coefficient·(form·(x, 1))², from t² = max(t, 0)² + max(−t, 0)².
Part polynomial(BasisKind family, const Matrix& forms, const Vector& coefficients) {
  return {family, {}, stacked(forms, -forms), stacked(coefficients, coefficients)};
}

/// Affine forms whose squares span all quadratics: eᵢ + eⱼ for i ≤ j, with the constant as the last axis.
Matrix quadratic_forms(Index inputs) {
  Matrix forms = Matrix::Zero((inputs + 1) * (inputs + 2) / 2, inputs + 1);
  for (Index i = 0, row = 0; i <= inputs; ++i)
    for (Index j = i; j <= inputs; ++j, ++row) forms(row, i) = forms(row, j) = 1;
  return forms;
}

/// The leading principal components of units with kinks all over the cube, less their quadratic parts.
/// Equal variances on them make the prior of a smoothing spline that penalises third derivatives.
/// If level, the quadratic that is taken away is the one with the same slopes at the ends.
Part kinked(BasisKind family, Index inputs, Index features, bool level = false) {
  Random random(inputs);
  std::normal_distribution<double> normal;
  std::uniform_real_distribution<double> uniform(-1.1, 1.1);
  const Index kinks = 3 * features;
  Matrix units = Matrix::NullaryExpr(kinks, inputs + 1, [&] { return normal(random); });
  const Matrix sites = Matrix::NullaryExpr(inputs, 200 + 4 * kinks, [&] { return uniform(random); });
  for (Index k = 0; k < kinks; ++k) {
    const auto direction = units.row(k).head(inputs);
    units.row(k) /= direction.norm();
    units(k, inputs) = -direction.dot(sites.col(k));
  }
  if (inputs == 1) units << Vector::Ones(kinks), Vector::LinSpaced(kinks, -1.05, 1.05);

  const Matrix forms = quadratic_forms(inputs);
  const Matrix quadratics = product(forms, stacked(sites, Matrix::Ones(1, sites.cols()))).cwiseAbs2();
  Matrix bent = active_sums(units, sites).cwiseAbs2();
  const Matrix factor = cholesky(gram(quadratics)).value();
  Matrix overlap = solve_upper(factor, solve_lower(factor, product(quadratics, bent, Transposed::right)));
  if (level) {
    // a·x² + b·(x + 1)² has the slopes −2a at −1 and 2a + 4b at 1, and a unit has 2·max(z, 0).
    const Matrix ends = active_sums(units, Matrix{{-1, 1}}).transpose();
    overlap << -ends.row(0), ends.colwise().sum() / 2, Matrix::Zero(1, kinks);
  }
  bent -= product(overlap, quadratics, Transposed::left);
  bent.colwise() -= bent.rowwise().mean().eval();

  const Eigen::SelfAdjointEigenSolver<Matrix> solver(gram(bent) / sites.cols());
  const Matrix leading =
      solver.eigenvectors().rightCols(features) / std::sqrt(solver.eigenvalues().tail(features).sum());
  const Matrix removed = -product(overlap, leading);
  return {family, {}, stacked(units, stacked(forms, -forms)), stacked(leading, stacked(removed, removed))};
}

}  // namespace

void SplineBasis::add(Part part, std::vector<Index> inputs) {
  part.inputs = std::move(inputs);
  size_ += part.combination.cols();
  parts_.push_back(std::move(part));
}

SplineBasis::SplineBasis(Index dimension, Style style, Index long_waves) : dimension_(dimension) {
  const bool rich = style != Style::plain;
  const bool level = style == Style::level;
  // 4ab = (a + b)² − (a − b)², with b = 1 for the linear part. Every part has a variance near 1.
  const Part linear = polynomial(BasisKind::linear, Matrix{{1, 1}, {1, -1}}, Vector{{0.43, -0.43}});
  const Part square = polynomial(BasisKind::square, Matrix{{1, 0}}, Vector{{3.4}});
  const Part pair = polynomial(BasisKind::product, Matrix{{1, 1, 0}, {1, -1, 0}}, Vector{{0.75, -0.75}});
  Part ripple = kinked(BasisKind::ripple, 1, rich ? std::max<Index>(40 / dimension, 7) : 6, level);
  Part curve{BasisKind::curve, {}, ripple.units, ripple.combination.rightCols(long_waves)};
  // Level waves fall off as k⁻³. With no line and no square beside them, the first few need a flatter start.
  for (Index k = 1; level && k <= long_waves; ++k)
    curve.combination.col(long_waves - k) *= static_cast<double>(k);
  ripple.combination.conservativeResize(Eigen::NoChange, ripple.combination.cols() - long_waves);
  for (Index i = 0; i < dimension; ++i) {
    for (const Part& part : {linear, square, curve, ripple})
      if (!level || part.family >= BasisKind::curve) add(part, {i});
    for (Index j = 0; j < i && i < most_products; ++j) add(pair, {j, i});
  }
  if (!rich || dimension < 2) return;
  const Part surface = kinked(BasisKind::surface, 2, dimension == 2 ? 80 : dimension == 3 ? 30 : 18);
  for (Index i = 0; i < std::min(dimension, most_surfaces); ++i)
    for (Index j = 0; j < i; ++j) add(surface, {j, i});
  const Index joined = std::min(dimension, most_joint);
  if (dimension > 2) add(kinked(BasisKind::joint, joined, 60), first_indices(joined));
}

Matrix SplineBasis::features(const Eigen::MatrixXf& points) const {
  Matrix result(size_, points.cols());
  for (Index row = 0; const Part& part : parts_) {
    const Matrix sums = active_sums(part.units, points(part.inputs, Eigen::all).cast<double>());
    multiply(part.combination, sums.cwiseAbs2(), result.middleRows(row, part.combination.cols()),
             Transposed::left);
    row += part.combination.cols();
  }
  return result;
}

Matrix SplineBasis::slopes(const Eigen::MatrixXf& points, Index input) const {
  Matrix result = Matrix::Zero(size_, points.cols());
  for (Index row = 0; const Part& part : parts_) {
    if (const auto place = std::ranges::find(part.inputs, input); place != part.inputs.end()) {
      multiply(2 * part.units.col(place - part.inputs.begin()).asDiagonal() * part.combination,
               active_sums(part.units, points(part.inputs, Eigen::all).cast<double>()),
               result.middleRows(row, part.combination.cols()), Transposed::left);
    }
    row += part.combination.cols();
  }
  return result;
}

Network SplineBasis::network(const Vector& coefficients, double constant) const {
  Index width = 0;
  for (const Part& part : parts_) width += part.units.rows();
  Matrix hidden = Matrix::Zero(dimension_ + 1, width);
  Vector output = Vector::Constant(width + 1, constant);
  for (Index unit = 0, feature = 0; const Part& part : parts_) {
    std::vector<Index> rows = part.inputs;
    rows.push_back(dimension_);
    hidden(rows, Eigen::seqN(unit, part.units.rows())) = part.units.transpose();
    output.segment(unit, part.units.rows()) =
        part.combination * coefficients.segment(feature, part.combination.cols());
    unit += part.units.rows();
    feature += part.combination.cols();
  }
  return {{hidden.cast<float>(), output.cast<float>()}};
}

}  // namespace sourcefit
