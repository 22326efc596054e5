// The equation to first order in its parameters θ.
//
// Scaling a, c and f together leaves u unchanged. With the prior of f fixed, the linear model would favour a
// smaller f, and so bias a and c. The marginal likelihood does not, since its determinant changes too. So f
// is written exp(γ·Δθ)·g, with the prior on g, and with γ such that the determinant is stationary.
#include "dense_fit.h"

namespace sourcefit {
namespace {

/// P·e in columns, where `rows` holds each term's part of the coefficients e.
Matrix compute_responses(const DenseFit& fit, const std::vector<Matrix>& rows, Index count,
                         bool includes_nuisance) {
  Matrix responses = Matrix::Zero(fit.problem->data.z.size(), count);
  for (std::size_t index = 0; index < fit.terms.size(); ++index) {
    if (includes_nuisance || fit.terms[index].role.kind != Role::nuisance)
      responses += product(fit.terms[index].design->columns, rows[index], Transposed::right);
  }
  return responses;
}

// ∂log det S = 2·trace(S⁻¹·∂P·W·Pᵀ) is a sum of αᵀ·∂P·e. With few observations it is exact for probes α whose
// outer products sum to S⁻¹, and e = W·Pᵀ·α. Otherwise e are draws of the posterior error, and α = P·e: the
// variance of that estimate does not grow with the signal-to-noise ratio, as it would for random α.
Vector compute_source_scaling(const DenseFit& fit) {
  constexpr Index draw_count = 24;
  const LinearizedProblem& problem = *fit.problem;
  const Index row_count = problem.data.z.size();
  if (fit.terms.empty()) return Vector::Zero(problem.parameters.size());
  Matrix probes;
  std::vector<Matrix> rows;
  if (row_count <= 2 * draw_count) {
    probes = fit.get_covariance().whiten_transposed(Matrix::Identity(row_count, row_count));
    rows = fit.gaussian.apply_gain(probes);
  } else {
    WhiteNoise white(0);
    rows = fit.gaussian.draw_errors(draw_count, white);
    probes = compute_responses(fit, rows, draw_count, true);
  }
  const double trace = compute_responses(fit, rows, probes.cols(), false).cwiseProduct(probes).sum();
  BasisExpansion gains = expand_coefficients(fit.terms, std::move(rows));
  std::erase_if(gains.parts,
                [](const BasisExpansion::Part& part) { return part.role.kind == Role::nuisance; });
  Vector scaling = Vector::Zero(problem.parameters.size());
  if (trace == 0) return scaling;
  for (Index index = 0; const Matrix& derivative : problem.differentiate(gains, probes.cols(), false))
    scaling[index++] = -derivative.cwiseProduct(probes).sum() / trace;
  return scaling;
}

}  // namespace

const GaussianTerm& DenseFit::get_parameter_term() const {
  return parameter_term_.get([&] {
    const Index count = problem->parameters.size();
    const Vector scaling = compute_source_scaling(*this);
    std::vector<Matrix> rows;
    for (const Vector& coefficients : gaussian.coefficients) rows.emplace_back(coefficients.transpose());
    Matrix columns = compute_responses(*this, rows, 1, false) * scaling.transpose();
    for (Index index = 0; const Matrix& derivative : problem->differentiate(make_mean(), 1, true))
      columns.col(index++) += derivative;
    Matrix features = problem->differentiate_known();
    features.bottomRows(count).setIdentity();
    // The coefficients are the changes of θ, whose own prior mean is 0.
    return GaussianTerm{.design = std::make_shared<const Design>(std::move(columns)),
                        .basis = std::make_shared<const TensorProductBasis>(
                            TensorProductBasis{make_feature_prior(features.sparseView())}),
                        .offset = -problem->parameters,
                        .source_scaling = scaling};
  });
}

}  // namespace sourcefit
