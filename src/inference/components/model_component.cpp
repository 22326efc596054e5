#include "model_component.h"

namespace sourcefit {
namespace {

class LinearComponent final : public ModelComponent {
 public:
  LinearComponent(Kind component_kind, std::string structure_key, DesignBuilder builder,
                  HyperparameterSetter setter)
      : ModelComponent(component_kind, std::move(structure_key)),
        builder_(std::move(builder)),
        setter_(std::move(setter)) {}

 private:
  GaussianTerm build_design(const LinearizedProblem& problem) const override { return builder_(problem); }
  void set_hyperparameters(const LinearizedProblem& problem, GaussianTerm& term) const override {
    setter_(problem, term);
  }

  DesignBuilder builder_;
  HyperparameterSetter setter_;
};

}  // namespace

ComponentPtr make_linear_component(ModelComponent::Kind kind, std::string key, DesignBuilder build_design,
                                   HyperparameterSetter set_hyperparameters) {
  return std::make_shared<const LinearComponent>(kind, std::move(key), std::move(build_design),
                                                 std::move(set_hyperparameters));
}

GaussianTerm make_term(const LinearizedProblem& problem, TensorProductBasis basis, Role role,
                       SharedPrior prior) {
  const bool has_equal_variances =
      !prior || (prior == basis.space && prior->get_shape_hyperparameters().empty());
  auto design = std::make_shared<const Design>(problem.compute_design(basis), has_equal_variances);
  return {.design = std::move(design),
          .prior = std::move(prior),
          .basis = std::make_shared<const TensorProductBasis>(std::move(basis)),
          .role = role};
}

void set_estimated_variance(const LinearizedProblem& problem, GaussianTerm& term,
                            std::optional<double> estimate) {
  const Vector log_variances = term.prior ? term.prior->compute_log_variances(get_hyperparameter_values(
                                                term.prior->get_shape_hyperparameters()))
                                          : Vector::Zero(term.size());
  const double variance = problem.estimate_variance(*term.design, log_variances);
  problem.set_amplitude(term, estimate ? std::min(*estimate, 100 * variance) : variance);
}

}  // namespace sourcefit
