#include "nuisance.h"

#include "field.h"
#include "sourcefit/inference/sparse_blocks.h"

namespace sourcefit {
namespace {

using Kind = ModelComponent::Kind;

/// A multiple of a pattern in each sensor.
class SensorErrors final : public ModelComponent {
 public:
  /// The pattern has one value for each observation, or none.
  using Pattern = std::function<Vector(const LinearizedProblem&)>;

  SensorErrors(Kind component_kind, std::string structure_key, double prior_penalty, Pattern pattern,
               HyperparameterSetter setter = {})
      : ModelComponent(component_kind, std::move(structure_key), prior_penalty),
        pattern_(std::move(pattern)),
        setter_(std::move(setter)) {}

  SparseMatrix make_observation_errors(const LinearizedProblem& problem) const override {
    const Vector pattern = pattern_(problem);
    if (pattern.size() == 0) return {problem.observations->values.size(), 0};
    return (make_selection(problem.forward->get_sensors().count(), *problem.sensor_of_observation) *
            pattern.asDiagonal())
        .transpose();
  }

 private:
  GaussianTerm build_design(const LinearizedProblem& problem) const override {
    return {std::make_shared<const Design>(problem.project_errors(make_observation_errors(problem)))};
  }
  void set_hyperparameters(const LinearizedProblem& problem, GaussianTerm& term) const override {
    if (setter_) setter_(problem, term);
  }

  Pattern pattern_;
  HyperparameterSetter setter_;
};

/// Levels of u that may be anything that the observations are.
ComponentPtr make_free_levels(Kind kind,
                              const std::function<TensorProductBasis(const LinearizedProblem&)>& make_basis) {
  return make_linear_component(
      kind, "",
      [make_basis](const LinearizedProblem& problem) { return make_term(problem, make_basis(problem)); },
      [](const LinearizedProblem& problem, GaussianTerm& term) {
        const double range = problem.spread + (problem.is_steady() ? 0 : std::abs(problem.level));
        set_fixed_deviation(term, 10 * std::hypot(range, std::exp(problem.noise_prior.lower / 2)));
      });
}

void add_boundary_values(const LinearizedProblem& problem, std::vector<ComponentPtr>& components) {
  if (problem.forward->get_unknowns().boundary.size == 0) return;
  components.push_back(make_free_levels(Kind::boundary, [](const LinearizedProblem& in) {
    Vector shape = Vector::Zero(in.count_unknowns());
    shape(in.forward->get_unknowns().boundary.indices()).setOnes();
    TensorProductBasis basis{make_single_shape(shape)};
    if (in.has_unknown_past()) basis.functions.push_back({TemporalFunction::Kind::past});
    return basis;
  }));
  components.push_back(make_boundary_field(problem));
}

void add_floating_levels(const LinearizedProblem& problem, std::vector<ComponentPtr>& components) {
  if (problem.constraint.rows.rows() == 0) return;
  components.push_back(make_free_levels(Kind::nuisance, [](const LinearizedProblem& in) {
    return TensorProductBasis{
        make_feature_prior(make_selection(in.count_unknowns(), in.forward->get_unknowns().levels))};
  }));
}

// The initial state is an impulse of the source capacity·u.
void add_initial_state(const LinearizedProblem& problem, std::vector<ComponentPtr>& components) {
  constexpr TemporalFunction impulse{TemporalFunction::Kind::impulse};
  const Discretisation& discretisation = problem.forward->get_discretisation();
  if (problem.is_steady() || discretisation.pde.initial.kind == InitialState::Kind::stated) return;
  if (problem.has_unknown_past() ||
      std::ranges::count(discretisation.linear.inverse.get_floating_subdomains(), 0,
                         &FloatingSubdomain::loss_coefficient) > 0)
    components.push_back(make_free_levels(Kind::nuisance, [=](const LinearizedProblem& in) {
      return TensorProductBasis{make_single_shape(in.capacity), {impulse}};
    }));
  if (!problem.has_unknown_past()) return;
  components.push_back(make_linear_component(
      Kind::nuisance, "",
      [=](const LinearizedProblem& in) {
        const std::vector<int> counts(
            std::min(in.modes->size(), std::clamp<Index>(4 * in.forward->get_sensors().count(), 60, 400)), 1);
        return make_term(
            in,
            {make_mapped_prior(in.field_space, SparseMatrix(in.capacity.asDiagonal())), {impulse}, counts},
            {}, make_product_spectrum(in.get_space_axis(), {}, counts));
      },
      [](const LinearizedProblem& in, GaussianTerm& term) {
        set_estimated_variance(in, term, in.spread * in.spread + std::exp(in.noise_prior.lower));
      }));
  // A stated source may have been on before the start.
  if (discretisation.pde.sources.empty()) return;
  components.push_back(make_linear_component(
      Kind::nuisance, "",
      [](const LinearizedProblem& in) {
        const Block patches = in.forward->get_unknowns().patches;
        const Index count = std::ssize(in.forward->get_discretisation().pde.sources);
        const Block stated{patches.end() - count, count};
        const Vector strengths = in.known.at(0)(stated.indices());
        return make_term(
            in, {make_feature_prior(make_selection(in.count_unknowns(), stated) * strengths.asDiagonal()),
                 {{TemporalFunction::Kind::past}}});
      },
      [](const LinearizedProblem&, GaussianTerm&) {}));
}

// A log averages its noise away, so that the errors that persist limit its accuracy.
void add_sensor_errors(const LinearizedProblem& problem, std::vector<ComponentPtr>& components) {
  constexpr Index min_observations_per_sensor = 6;
  constexpr Index max_sensor_count = 300;
  const auto add_pattern = [&](std::shared_ptr<const Vector> LinearizedProblem::*pattern) {
    components.push_back(std::make_shared<const SensorErrors>(
        Kind::nuisance, "", 0,
        [pattern](const LinearizedProblem& in) { return in.*pattern ? *(in.*pattern) : Vector(); }));
  };
  if (problem.is_steady()) return;
  if (problem.experiment->has_position_error) add_pattern(&LinearizedProblem::position_errors);
  const Index sensor_count = problem.forward->get_sensors().count();
  if (problem.observations->values.size() < min_observations_per_sensor * sensor_count ||
      sensor_count > max_sensor_count)
    return;
  add_pattern(&LinearizedProblem::discretization_errors);
  components.push_back(make_sensor_offsets(true));
}

}  // namespace

ComponentPtr make_sensor_offsets(bool is_bounded) {
  return std::make_shared<const SensorErrors>(
      Kind::sensor_offsets, "offsets", search_options.sensor_offset_penalty,
      [](const LinearizedProblem& problem) { return Vector::Ones(problem.observations->values.size()); },
      [is_bounded](const LinearizedProblem& problem, GaussianTerm& term) {
        problem.set_amplitude(term,
                              1e-4 * problem.spread * problem.spread + std::exp(problem.noise_prior.lower));
        if (is_bounded) term.hyperparameters[0].upper = term.hyperparameters[0].centre;
      });
}

std::vector<ComponentPtr> make_nuisance_components(const LinearizedProblem& problem) {
  std::vector<ComponentPtr> components;
  for (const auto add : {add_floating_levels, add_initial_state, add_boundary_values, add_sensor_errors})
    add(problem, components);
  return components;
}

}  // namespace sourcefit
