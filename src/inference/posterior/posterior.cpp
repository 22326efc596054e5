// The means and covariances of functionals, which are exact.
#include "sourcefit/inference/posterior.h"

#include <cmath>
#include <map>

namespace sourcefit {
namespace {

/// The values of `count` functionals on the functions of each basis.
class FunctionalCache {
 public:
  using Analyzer = std::function<Matrix(const TensorProductBasis&, const Role&)>;

  FunctionalCache(Index count, Analyzer analyzer) : count_(count), analyzer_(std::move(analyzer)) {}

  const Matrix& analyze(const BasisPtr& basis, const Role& role) {
    const auto [entry, is_new] = analyzed_.try_emplace({basis, role});
    if (is_new) entry->second = analyzer_(*basis, role);
    return entry->second;
  }

  Vector apply(const BasisExpansion& expansion, bool includes_nuisance = true) {
    Vector values = Vector::Zero(count_);
    for (const auto& [basis, role, coefficients] : expansion.parts) {
      if (includes_nuisance || role.kind != Role::nuisance)
        values += analyze(basis, role) * coefficients.transpose();
    }
    return values;
  }

  /// The functionals as functions of each term's coefficients.
  std::vector<Matrix> analyze(const GaussianFit& fit, const BasisExpansion& mean) {
    std::vector<Matrix> rows;
    for (const GaussianTerm& term : fit.terms) {
      rows.push_back(term.basis ? analyze(term.basis, term.role) : Matrix::Zero(count_, term.size()));
      if (term.source_scaling.size() > 0) rows.back() += apply(mean, false) * term.source_scaling.transpose();
    }
    return rows;
  }

 private:
  Index count_;
  Analyzer analyzer_;
  std::map<std::pair<BasisPtr, Role>, Matrix> analyzed_;
};

}  // namespace

BasisExpansion expand_coefficients(std::span<const GaussianTerm> terms, std::vector<Matrix> coefficients,
                                   const BasisExpansion& mean) {
  BasisExpansion expansion;
  for (std::size_t index = 0; const GaussianTerm& term : terms) {
    Matrix& own = coefficients[index++];
    for (const auto& [basis, role, values] : mean.parts) {
      if (term.source_scaling.size() > 0 && role.kind != Role::nuisance)
        expansion.add({basis, role, own * term.source_scaling * values});
    }
    if (term.basis) expansion.add({term.basis, term.role, std::move(own)});
  }
  return expansion;
}

Posterior::Posterior(std::vector<Component> components, CompatibilityConstraint constraint, KnownSource known,
                     double duration)
    : components_(std::move(components)),
      constraint_(std::move(constraint)),
      known_(std::move(known)),
      duration_(duration) {
  if (known_.average.size() == 0) known_.average.setZero(size());
  for (Component& component : components_) {
    enforce_constraint(component.mean, 1, constraint_.targets - constraint_.rows * known_.average);
    mean_.add(component.mean, component.weight);
  }
}

TimeFunctional Posterior::make_time_functional(OptionalTime time) const {
  return [time, end = duration_](const TemporalFunction& function) {
    return time ? function.evaluate(*time) : function.compute_mean(end);
  };
}

std::vector<TimeFunctional> Posterior::make_time_functionals(const std::vector<OptionalTime>& times) const {
  std::vector<TimeFunctional> functionals;
  for (const OptionalTime& time : times) functionals.push_back(make_time_functional(time));
  return functionals;
}

Vector Posterior::evaluate_known(OptionalTime time) const {
  return time && known_.at ? known_.at(*time) : known_.average;
}

Matrix Posterior::evaluate(const BasisExpansion& expansion, Index row_count, OptionalTime time) const {
  return expansion.evaluate(make_time_functional(time), row_count, size());
}

void Posterior::enforce_constraint(BasisExpansion& expansion, Index row_count, const Vector& targets) const {
  if (constraint_.rows.rows() == 0) return;
  Matrix violations = product(evaluate(expansion, row_count), constraint_.rows, Transposed::right);
  if (targets.size() > 0) violations.rowwise() -= targets.transpose();
  expansion.add_constant({Role::background}, -product(violations, constraint_.directions));
}

Vector Posterior::compute_mean(OptionalTime time, const RoleFilter& filter) const {
  Vector mean = mean_.evaluate(make_time_functional(time), 1, size(), filter).transpose();
  if (!filter || filter({Role::stated})) mean += evaluate_known(time);
  return mean;
}

void Posterior::shift_mean(const BasisExpansion& change) {
  for (Component& component : components_) component.mean.add(change);
  mean_.add(change);
}

Posterior::Moments Posterior::compute_moments(const Functionals& functionals,
                                              const std::vector<OptionalTime>& times) const {
  std::map<Role, Matrix> rows_by_role;
  const auto get_rows = [&](const Role& role) -> const Matrix& {
    return rows_by_role.contains(role) ? rows_by_role[role] : rows_by_role[role] = functionals(role);
  };
  const Index count = get_rows({Role::background}).rows();
  const std::vector<TimeFunctional> in_time = make_time_functionals(times);
  FunctionalCache cache(count,
                        [&](const auto& basis, Role role) { return basis.analyze(get_rows(role), in_time); });
  // An error that violates the constraint is removed from the background.
  const Matrix correction = product(
      product(get_rows({Role::background}), constraint_.directions, Transposed::right), constraint_.rows);
  FunctionalCache constrained(count, [&](const auto& basis, Role role) {
    return basis.analyze(get_rows(role) - correction, in_time);
  });
  FunctionalCache& of_errors = constraint_.rows.rows() > 0 ? constrained : cache;

  Moments result{cache.apply(mean_), Matrix::Zero(count, count)};
  for (const Component& component : components_) {
    const Vector offset = cache.apply(component.mean) - result.mean;
    Matrix covariance = offset * offset.transpose();
    for (const GaussianFit& fit : component.errors)
      covariance += component.variance_inflation *
                    fit.compute_covariance(count, of_errors.analyze(fit, component.mean));
    if (component.implicit_errors) {
      Matrix rows(count, size());
      for (Index first = 0; const auto& [end, role] : component.implicit_errors->ranges) {
        rows.middleCols(first, end - first) = (get_rows(role) - correction).middleCols(first, end - first);
        first = end;
      }
      const Matrix solved =
          product(component.implicit_errors->multiply_by_covariance(rows), rows, Transposed::right);
      covariance += (solved + solved.transpose()) / 2;
    }
    result.covariance += component.weight * covariance;
  }
  for (Index row = 0; row < count; ++row)
    result.mean[row] +=
        get_rows({Role::stated}).row(row).dot(evaluate_known(times[times.size() > 1 ? row : 0]));
  return result;
}

Posterior::Moments Posterior::compute_moments(const Matrix& functionals,
                                              const std::vector<OptionalTime>& times) const {
  return compute_moments([&](const Role&) { return functionals; }, times);
}

BasisFunctionals Posterior::make_basis_functionals(Matrix functionals,
                                                   const std::vector<OptionalTime>& times) const {
  return [rows = std::move(functionals), in_time = make_time_functionals(times)](
             const TensorProductBasis& basis) { return basis.analyze(rows, in_time); };
}

BasisExpansion Posterior::multiply_by_covariance(const BasisFunctionals& functionals,
                                                 const Matrix& combinations) const {
  const auto combine = [&](const Matrix& rows) {
    return combinations.size() > 0 ? product(combinations, rows) : rows;
  };
  const Matrix on_directions =
      functionals({make_feature_prior(constraint_.directions.transpose().sparseView())});
  const BasisFunctionals constraints = make_basis_functionals(constraint_.rows);
  const Index count = combinations.size() > 0 ? combinations.rows() : on_directions.rows();
  FunctionalCache cache(on_directions.rows(), [&](const TensorProductBasis& basis, Role /*role*/) {
    Matrix values = functionals(basis);
    if (on_directions.size() > 0) values -= product(on_directions, constraints(basis));
    return values;
  });
  const Vector mean_values = cache.apply(mean_);
  BasisExpansion total;
  for (const Component& component : components_) {
    // The weighted offsets sum to 0, so the components' means need not be centred.
    const Matrix offsets = component.weight * combine(cache.apply(component.mean) - mean_values);
    for (const auto& [basis, role, coefficients] : component.mean.parts)
      total.add({basis, role, offsets * coefficients});
    if (component.implicit_errors)
      total.add_constant({}, component.weight * component.implicit_errors->multiply_by_covariance(
                                                    combine(functionals({make_white_prior(size())}))));
    for (const GaussianFit& fit : component.errors) {
      std::vector<Matrix> analyzed = cache.analyze(fit, component.mean);
      for (Matrix& each : analyzed) each = component.weight * component.variance_inflation * combine(each);
      total.add(expand_coefficients(fit.terms, fit.compute_cross_covariance(count, std::move(analyzed)),
                                    component.mean));
    }
  }
  enforce_constraint(total, count, {});
  return total;
}

}  // namespace sourcefit
