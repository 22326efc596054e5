// The hyperparameters θ are log σ² and then each term's. Far from the optimum, the variances take MacKay's
// steps; near it, all take Newton's, with the average information matrix.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "marginal_covariance.h"

namespace sourcefit {
namespace {

/// A fit, with x̂/√w for its visible columns.
using VisibleFit = std::pair<GaussianFit, Vector>;

/// Calls visit(hyperparameter, its index in θ).
template <typename Terms, typename Noise, typename Visit>
void visit_hyperparameters(Terms& terms, Noise& noise, const Visit& visit) {
  Index index = 0;
  visit(noise, index++);
  for (auto& term : terms) {
    for (auto& each : term.hyperparameters) visit(each, index++);
  }
}

/// ∂log w/∂θ for a term's own hyperparameters.
Matrix differentiate_log_variances(const GaussianTerm& term) {
  constexpr double difference = 1e-5;
  Matrix jacobians = Matrix::Ones(term.design->columns.cols(), std::ssize(term.hyperparameters));
  jacobians.topRows(term.fixed_log_variances.size()).setZero();
  if (jacobians.cols() == 1) return jacobians;
  const Vector shape = get_hyperparameter_values(term.hyperparameters).tail(jacobians.cols() - 1);
  const Vector logarithms = term.prior->compute_log_variances(shape);
  for (Index index = 0; index < shape.size(); ++index) {
    const Vector moved = shape + difference * Vector::Unit(shape.size(), index);
    jacobians.col(index + 1).tail(logarithms.size()) =
        (term.prior->compute_log_variances(moved) - logarithms) / difference;
  }
  return jacobians;
}

/// The negative log evidence to second order around a fit.
class QuadraticModel {
 public:
  QuadraticModel(const VisibleFit& state, const ProjectedData& data)
      : degrees_of_freedom(std::ssize(state.first.terms)) {
    const auto& [fit, all_scores] = state;
    const MarginalCovariance& covariance = *fit.covariance;
    Index count = 0;
    visit_hyperparameters(fit.terms, fit.noise, [&](const Hyperparameter&, Index) { ++count; });
    const double variance = fit.get_noise_variance();
    const Matrix whitened = covariance.is_primal() ? invert_lower(covariance.factor)
                                                   : covariance.whiten(covariance.scaled_columns);
    Vector all_leverages = whitened.colwise().squaredNorm();
    if (covariance.is_primal()) all_leverages = (1 - all_leverages.array()).max(0);

    // ∂(−log evidence)/∂log wⱼ = ½(leverageⱼ − x̂ⱼ²/(σ²wⱼ)), and the information is ½(∂S·α)ᵀS⁻¹(∂S·α)/σ².
    Vector expected = Vector::Zero(count);  // degrees of freedom, for each variance
    Vector observed = Vector::Zero(count);
    gradient.setZero(count);
    directions.setZero(all_scores.size(), count);
    information.setZero(count, count);
    expected[0] = data.count();
    observed[0] = (fit.weighted_residual.squaredNorm() + data.residual_squares) / variance;
    for (Index term = 0, first = 1; term < degrees_of_freedom.size(); ++term) {
      const auto columns = covariance.get_columns(term);
      const Vector leverages = all_leverages(columns);
      const Vector scores = all_scores(columns);
      jacobians.push_back(differentiate_log_variances(fit.terms[term]));
      const Matrix seen = covariance.visible[term].empty()
                              ? Matrix(Matrix::Ones(leverages.size(), jacobians.back().cols()))
                              : jacobians.back()(covariance.visible[term], Eigen::all);
      const Index own = seen.cols();
      degrees_of_freedom[term] = leverages.sum();
      expected[first] = leverages.dot(seen.col(0));
      observed[first] = scores.cwiseAbs2().dot(seen.col(0)) / variance;
      gradient.segment(first, own) = seen.transpose() * (leverages - scores.cwiseAbs2() / variance) / 2;
      directions(columns, Eigen::seqN(first, own)) = scores.asDiagonal() * seen;
      if (fit.terms[term].scales_with_noise) {
        observed[0] += scores.squaredNorm() / variance;
        directions.col(0)(columns) = scores;
      } else {
        expected[0] -= degrees_of_freedom[term];
      }
      importance.emplace_back(Vector::Zero(jacobians.back().rows()));
      if (own > 1)
        importance.back()(covariance.visible[term]) =
            leverages.cwiseProduct(seen.col(0)) / std::max(expected[first], 1e-300);
      // Where the data say little, a level is still known to a few factors of e, and the shape by its prior.
      Vector level = jacobians.back().transpose() * importance.back();
      level[0] = 1;
      information.block(first, first, own, own) = 0.15 * level * level.transpose();
      levels.push_back(std::move(level));
      first += own;
    }
    gradient[0] = (expected[0] - observed[0]) / 2;
    // ∂S·α is B·directions, plus α for log σ².
    changes = covariance.is_primal() ? -product(whitened, directions) : product(whitened, directions);
    changes.col(0) += covariance.is_primal() ? Vector(whitened * all_scores)
                                             : Vector(covariance.whiten(fit.weighted_residual));
    Matrix products = product(changes, changes, Transposed::left);
    if (covariance.is_primal()) {
      products = product(directions, directions, Transposed::left) - products;
      products(0, 0) += fit.weighted_residual.squaredNorm();
    }
    information += products / (2 * variance);
    information(0, 0) += 0.15 + data.residual_squares / (2 * variance);

    mackay_step.setZero(count);
    visit_hyperparameters(fit.terms, fit.noise, [&](const Hyperparameter& each, Index index) {
      const Eigen::Vector3d prior = each.compute_negative_log_density();
      gradient[index] += prior[1];
      information(index, index) += prior[2];
      const bool is_blocked = gradient[index] > 0 ? each.value <= each.lower : each.value >= each.upper;
      if (each.is_free()) free.push_back(index);
      if (each.is_free() && !is_blocked) unconstrained.push_back(index);
      if (!each.is_free() || is_blocked || each.distribution == Hyperparameter::Distribution::normal) return;
      const double factor = (observed[index] + std::max(-2 * prior[1], 0.0) + 1e-9) /
                            (std::max(expected[index], 0.0) + std::max(2 * prior[1], 0.0) + 1e-9);
      mackay_step[index] = std::clamp(std::log(factor), -9.0, 7.0);
    });
  }

  Vector compute_newton_step() const {
    Vector step = Vector::Zero(gradient.size());
    if (information.allFinite())
      step(unconstrained) = -solve_factorised(factorize_gram(information(unconstrained, unconstrained), 0),
                                              gradient(unconstrained));
    return step;
  }

  /// The largest change that a step makes in log σ², in a shape, or in the level of a term's resolved part.
  double measure_step(const Vector& step) const {
    double size = std::abs(step[0]);
    for (Index first = 1; const Vector& level : levels) {
      Vector own = step.segment(first, level.size());
      own[0] = own.dot(level);
      size = std::max(size, own.cwiseAbs().maxCoeff());
      first += level.size();
    }
    return size;
  }

  VisibleFit apply_step(const GaussianFit& fit, const Vector& step, const ProjectedData& data,
                        const NormalEquations& normal) const {
    std::vector<GaussianTerm> terms = fit.terms;
    Hyperparameter noise = fit.noise;
    visit_hyperparameters(terms, noise, [&](Hyperparameter& each, Index index) {
      each.value = std::clamp(each.value + step[index], each.lower, each.upper);
    });
    // The amplitude takes up the curvature of the shape, so that the resolved modes move as predicted.
    for (Index term = 0, first = 1; term < std::ssize(terms); first += levels[term++].size()) {
      Hyperparameter& amplitude = terms[term].hyperparameters[0];
      if (levels[term].size() == 1 || !amplitude.is_free() || importance[term].isZero(0)) continue;
      amplitude.value +=
          levels[term].dot(step.segment(first, levels[term].size())) -
          importance[term].dot(terms[term].compute_log_variances() - fit.terms[term].compute_log_variances());
    }
    return solve_gaussian(std::move(terms), noise, data, normal);
  }

  /// Laplace's method, and Kass and Steffey's addition to the covariance.
  void integrate(GaussianFit& fit) const {
    fit.degrees_of_freedom = degrees_of_freedom;
    Matrix hessian = information;
    for (const Index index : free) {
      if (std::ranges::count(unconstrained, index) == 0)
        hessian(index, index) += std::pow(gradient[index], 2);
    }
    const std::optional<Matrix> factor = cholesky(hessian(free, free));
    if (!factor || free.empty()) return;
    const auto count = std::ssize(free);
    fit.laplace_correction =
        (log_determinant(*factor) - static_cast<double>(count) * std::log(2 * std::numbers::pi)) / 2;
    Matrix steps = Matrix::Zero(count, gradient.size());  // rows whose squares sum to Cov(θ)
    steps(Eigen::all, free) = solve_lower(*factor, Matrix::Identity(count, count));
    fit.log_noise_variance_uncertainty = steps.col(0).squaredNorm();
    // ∂x̂ = x̂·∂log w − W·PᵀS⁻¹·∂S·α.
    const MarginalCovariance& covariance = *fit.covariance;
    Matrix solved = -solve_upper(covariance.factor, changes * steps.transpose());
    if (covariance.is_primal()) {
      solved -= directions * steps.transpose();
      for (std::size_t term = 0; term < fit.terms.size(); ++term) {
        const std::vector<int>& visible = covariance.visible[term];
        fit.hyperparameter_covariance_factor.emplace_back(Matrix::Zero(count, fit.terms[term].size()))(
            Eigen::all, visible) = solved(covariance.get_columns(term), Eigen::all).transpose() *
                                   covariance.weights[term](visible).cwiseSqrt().asDiagonal();
      }
    } else {
      fit.hyperparameter_covariance_factor = fit.apply_gain(solved);
    }
    for (Index term = 0, first = 1; term < degrees_of_freedom.size(); first += levels[term++].size()) {
      Matrix logarithms = steps.middleCols(first, levels[term].size()) * jacobians[term].transpose();
      if (fit.terms[term].scales_with_noise) logarithms.colwise() += steps.col(0);
      fit.hyperparameter_covariance_factor[term] += logarithms * fit.coefficients[term].asDiagonal();
    }
  }

  Vector degrees_of_freedom;
  Vector gradient;
  Vector mackay_step;  ///< MacKay's step, which converges from much further away than Newton's

 private:
  Matrix information;
  Matrix directions;  ///< V = x̂/√w·∂log w
  Matrix changes;  ///< L⁻¹·∂S·α in the dual form, and L⁻¹·(Bᵀ·∂S·α − H·V) in the primal
  std::vector<Index> free;
  std::vector<Index> unconstrained;
  std::vector<Matrix> jacobians;
  std::vector<Vector> importance;  ///< by term: each column's fraction of the term's degrees of freedom
  std::vector<Vector> levels;      ///< by term: the mean of the jacobians by those leverages
};

}  // namespace

GaussianFit optimize_hyperparameters(std::vector<GaussianTerm> terms, const Hyperparameter& noise,
                                     const ProjectedData& data, int max_iterations) {
  constexpr double max_step = 1.5;
  constexpr double tolerance = 0.05;
  const NormalEquations normal(terms, data.z.size());
  VisibleFit state = solve_gaussian(std::move(terms), noise, data, normal);
  for (int iteration = 0;; ++iteration) {
    const QuadraticModel model(state, data);
    const auto stop = [&](GaussianFit::Termination reason) {
      model.integrate(state.first);
      state.first.termination = reason;
      return std::move(state.first);
    };
    const auto try_step = [&](const Vector& step) {
      VisibleFit trial = model.apply_step(state.first, step, data, normal);
      if (!(trial.first.negative_log_evidence < state.first.negative_log_evidence)) return false;
      state = std::move(trial);
      return true;
    };
    const Vector step = model.compute_newton_step();
    if (-model.gradient.dot(step) / 2 < tolerance) return stop(GaussianFit::Termination::converged);
    if (iteration == max_iterations) return stop(GaussianFit::Termination::iteration_limit);
    if (model.mackay_step.cwiseAbs().maxCoeff() > max_step && try_step(model.mackay_step)) continue;
    const Vector limited = step * std::min(1.0, max_step / model.measure_step(step));
    if (!try_step(limited) && !try_step(limited / 4)) return stop(GaussianFit::Termination::stalled);
  }
}

}  // namespace sourcefit
