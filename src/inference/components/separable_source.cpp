#include "separable_source.h"

#include <fmt/core.h>

#include <numbers>

#include "spot_prior.h"

namespace sourcefit {
namespace {

/// Some columns of a footprint, each times a factor, as a space.
class FootprintSpace final : public Prior {
 public:
  FootprintSpace(std::shared_ptr<const DiscretisedSource> footprint, Index node_count, Index first_column,
                 Vector factors)
      : footprint_(std::move(footprint)),
        node_count_(node_count),
        first_column_(first_column),
        factors_(std::move(factors)) {}

  Index size() const override { return factors_.size(); }
  Index get_field_size() const override { return node_count_; }
  Matrix synthesise(const Matrix& coefficients) const override {
    Matrix fields = Matrix::Zero(coefficients.rows(), node_count_);
    fields(Eigen::all, footprint_->nodes) = product(coefficients, get_shapes(), Transposed::right);
    return fields;
  }
  Matrix analyse(const MatrixView& loads) const override {
    return product(loads(Eigen::all, footprint_->nodes), get_shapes());
  }

 private:
  Matrix get_shapes() const {
    return footprint_->derivatives.middleCols(first_column_, size()) * factors_.asDiagonal();
  }

  std::shared_ptr<const DiscretisedSource> footprint_;
  Index node_count_;
  Index first_column_;
  Vector factors_;
};

std::string make_source_key(const SeparableSource::Definition& definition) {
  using enum ModelComponent::Kind;
  const std::string shape = definition.kind == spot      ? "spot"
                            : definition.kind == uniform ? "uniform"
                                                         : fmt::format("patch{}", definition.patch);
  const auto& change_points = definition.history.change_points;
  return change_points ? fmt::format("{}^{}", shape, change_points->size()) : shape;
}

double compute_source_penalty(const SeparableSource::Definition& definition) {
  double penalty = definition.extra_penalty;
  if (const std::optional<ParametricSource>& spot = definition.spot)
    penalty += search_options.spot_penalty +
               search_options.shape_penalty * ((spot->is_isotropic ? 0 : 1) + (spot->is_gaussian ? 0 : 1));
  // The change points can be numbered in any order.
  const auto& change_points = definition.history.change_points;
  for (std::size_t number = 1; change_points && number <= change_points->size(); ++number)
    penalty += search_options.change_point_penalty - std::log(number);
  return penalty;
}

}  // namespace

class SeparableSource::SpotResponse {
 public:
  SpotResponse(DiscretisedSource spot_footprint, double tolerance)
      : footprint(std::make_shared<const DiscretisedSource>(std::move(spot_footprint))),
        tolerance_(tolerance) {}

  /// The table's response to the spot and to each of its derivatives.
  Matrix get(const LinearizedProblem& problem) const {
    return cache_.get(problem.table, [&] { return problem.table->apply(*footprint, tolerance_); });
  }

  const std::shared_ptr<const DiscretisedSource> footprint;

 private:
  double tolerance_;
  LastResultCache<Matrix> cache_;
};

double compute_change_time_std(const LinearizedProblem& problem) {
  return problem.duration / std::sqrt(2 * std::numbers::pi);
}

SourceHistory make_initial_history(const LinearizedProblem& problem, Index source_count) {
  constexpr Index total_cosine_count = 800;
  return {std::min(std::clamp<Index>(total_cosine_count / source_count, 8, 32), std::ssize(problem.cosines))};
}

SeparableSource::SeparableSource(Definition source_definition)
    : ModelComponent(source_definition.kind, make_source_key(source_definition),
                     compute_source_penalty(source_definition)),
      definition(std::move(source_definition)) {}

ComponentPtr SeparableSource::replace_history(SourceHistory history) const {
  Definition changed = definition;
  changed.history = std::move(history);
  return make_source(std::move(changed));
}

ComponentPtr SeparableSource::replace_spot(const LinearizedProblem& problem, ParametricSource spot,
                                           double tolerance) const {
  Definition changed = definition;
  spot.clamp_to_mesh(problem.get_nodes());
  changed.spot_response =
      std::make_shared<const SpotResponse>(discretise_source(spot, problem.get_nodes()), tolerance);
  changed.spot = std::move(spot);
  return make_source(std::move(changed));
}

ComponentPtr SeparableSource::free_shape() const {
  Definition changed = definition;
  if (changed.spot) changed.spot->is_isotropic = changed.spot->is_gaussian = false;
  return make_source(std::move(changed));
}

Role SeparableSource::get_role() const {
  if (definition.spot) return {Role::spot, definition.spot_response->footprint->peak_node};
  return {kind == Kind::uniform ? Role::background : kind == Kind::stated ? Role::stated : Role::regions};
}

SharedPrior SeparableSource::make_space(const LinearizedProblem& problem) const {
  const ParameterMesh& nodes = problem.get_nodes();
  if (definition.spot)
    return std::make_shared<const FootprintSpace>(definition.spot_response->footprint, nodes.count(), 0,
                                                  Vector::Ones(1));
  if (kind == Kind::uniform)
    return make_single_shape(Vector::Constant(nodes.count(), 1 / nodes.volumes.sum()));
  return make_single_shape(Vector::Unit(problem.count_unknowns(),
                                        problem.forward->get_unknowns().patches.first + definition.patch));
}

std::vector<TemporalFunction> SeparableSource::make_functions(const LinearizedProblem& problem) const {
  std::vector<TemporalFunction> functions;
  if (problem.has_unknown_past()) functions.push_back({TemporalFunction::Kind::past});
  if (const auto& change_points = definition.history.change_points) {
    functions.emplace_back();
    std::ranges::copy(*change_points, std::back_inserter(functions));
  }
  std::copy_n(problem.cosines.begin(), definition.history.cosine_count, std::back_inserter(functions));
  return functions;
}

Matrix SeparableSource::compute_history_design(const LinearizedProblem& problem,
                                               std::vector<TemporalFunction> functions) const {
  const TensorProductBasis basis{make_space(problem), std::move(functions)};
  return definition.spot ? problem.apply_histories(basis, definition.spot_response->get(problem))
                         : problem.compute_design(basis);
}

GaussianTerm SeparableSource::build_design(const LinearizedProblem& problem) const {
  const auto basis = std::make_shared<const TensorProductBasis>(
      TensorProductBasis{make_space(problem), make_functions(problem)});
  GaussianTerm term{
      .design = std::make_shared<const Design>(compute_history_design(problem, basis->functions)),
      .basis = basis,
      .role = get_role()};
  const SourceHistory& history = definition.history;
  if (history.cosine_count == 1) return term;
  SpectralAxis time = problem.get_time_axis().value();
  if (history.change_points) {
    term.fixed_log_variances.setConstant(term.size() - history.cosine_count, 2 * std::log(history.step_std));
  } else if (problem.has_unknown_past()) {
    time.squared_wavenumbers = stacked(Vector::Zero(1), time.squared_wavenumbers);
  }
  term.prior = make_product_spectrum({}, std::move(time),
                                     {static_cast<int>(term.size() - term.fixed_log_variances.size())});
  return term;
}

void SeparableSource::set_hyperparameters(const LinearizedProblem& problem, GaussianTerm& term) const {
  // One strength cannot determine its own variance.
  if (definition.history.cosine_count == 1) {
    const double factor = kind == Kind::stated ? 3 : kind == Kind::outlying_region ? 0.5 : 1;
    return set_fixed_deviation(term, definition.strength_std.value_or(factor * problem.source_scale));
  }
  set_estimated_variance(problem, term, std::pow(problem.source_scale, 2));
  // Spots that are far stronger than the observations can only cancel each other.
  Hyperparameter& amplitude = term.hyperparameters[0];
  if (definition.spot && amplitude.is_free()) amplitude.upper = amplitude.centre + std::log(100);
}

Vector SeparableSource::compute_step_units(const LinearizedProblem& problem) const {
  constexpr double spans_per_step = 3;
  Vector units = definition.spot ? SpotPrior(problem, *definition.spot).compute_step_units() : Vector();
  if (!definition.history.change_points) return units;
  const double span_length = problem.duration / static_cast<double>(problem.span_times.size());
  return stacked(units, Vector::Constant(std::ssize(*definition.history.change_points),
                                         compute_change_time_std(problem) / (spans_per_step * span_length)));
}

std::vector<GaussianTerm> SeparableSource::build_tangent_terms(const LinearizedProblem& problem,
                                                               const Vector& coefficients) const {
  std::vector<GaussianTerm> terms;
  std::vector<TemporalFunction> functions = make_functions(problem);
  for (Index index = 0; TemporalFunction & function : functions) function.height *= coefficients[index++];
  if (definition.spot) {
    const SpotPrior prior(problem, *definition.spot);
    const auto basis = std::make_shared<const TensorProductBasis>(TensorProductBasis{
        std::make_shared<const FootprintSpace>(definition.spot_response->footprint,
                                               problem.get_nodes().count(), 1, prior.deviations),
        functions,
        {},
        true});
    const Matrix responses =
        definition.spot_response->get(problem).rightCols(basis->size()) * prior.deviations.asDiagonal();
    terms.push_back({.design = std::make_shared<const Design>(problem.apply_histories(*basis, responses)),
                     .basis = basis,
                     .role = get_role(),
                     .offset = -prior.standardized});
  }
  if (!definition.history.change_points || definition.history.change_points->empty()) return terms;
  const auto end = functions.end() - definition.history.cosine_count;
  std::vector<TemporalFunction> derivatives(end - std::ssize(*definition.history.change_points), end);
  for (TemporalFunction& step : derivatives) {
    step.kind = TemporalFunction::Kind::time_derivative;
    step.height *= compute_change_time_std(problem);
  }
  terms.push_back({.design = std::make_shared<const Design>(compute_history_design(problem, derivatives)),
                   .basis = std::make_shared<const TensorProductBasis>(
                       TensorProductBasis{make_space(problem), derivatives}),
                   .role = get_role()});
  return terms;
}

double SeparableSource::compute_parameter_penalty(const LinearizedProblem& problem) const {
  return definition.spot ? SpotPrior(problem, *definition.spot).standardized.squaredNorm() / 2 : 0;
}

ComponentPtr SeparableSource::apply_step(const LinearizedProblem& problem, const Vector& step,
                                         double tolerance) const {
  Definition changed = definition;
  Index next = 0;
  if (changed.spot) {
    const Vector deviations = SpotPrior(problem, *changed.spot).deviations;
    next = deviations.size();
    changed.spot->parameters.tail(next) += deviations.cwiseProduct(step.head(next));
  }
  if (auto& change_points = changed.history.change_points) {
    for (TemporalFunction& own : *change_points)
      own.time = std::clamp(own.time + compute_change_time_std(problem) * step[next++],
                            1e-9 * problem.duration, problem.duration);
    std::ranges::sort(*change_points, {}, &TemporalFunction::time);
  }
  return changed.spot ? SeparableSource(changed).replace_spot(problem, *changed.spot, tolerance)
                      : make_source(std::move(changed));
}

ComponentPtr SeparableSource::simplify(const LinearizedProblem& problem, const Matrix& covariance,
                                       double tolerance) const {
  if (!definition.spot) return nullptr;
  const std::optional<ParametricSource> simpler =
      SpotPrior(problem, *definition.spot).constrain_shape(covariance);
  return simpler ? replace_spot(problem, *simpler, tolerance) : nullptr;
}

}  // namespace sourcefit
