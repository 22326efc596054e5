// Adapting a prior to the data inflates its evidence. As in Akaike's criterion, it is penalised by one nat
// for each parameter that the adaptation effectively fits.
#include "adaptation.h"

namespace sourcefit {
namespace {

using Kind = ModelComponent::Kind;

/// How a probe perturbs z.
enum class Perturbation {
  noise,  ///< by white noise: it counts the degrees of freedom that adapting adds to the fit
  signal  ///< by a draw of z: it counts twice the parameters that were fitted in the prior
};

/// The response of the last round's fit to a random perturbation of z, less the response with the prior
/// frozen. Each round keeps its hyperparameters, whose freedom the evidence has paid for.
double probe_adaptation(const FitRequest& request, const std::vector<CandidateModel>& rounds,
                        const DenseFit& fit, Perturbation perturbation, int seed) {
  const Index row_count = fit.problem->data.z.size();
  const MarginalCovariance& covariance = fit.get_covariance();
  const double size =
      (perturbation == Perturbation::noise ? 0.3 : 0.05) * std::sqrt(fit.gaussian.get_noise_variance());
  Vector direction = WhiteNoise(seed)(row_count, 1);
  if (perturbation == Perturbation::signal) {
    // S·Rᵀ is a square root of S.
    const Vector weighted = direction = covariance.whiten_transposed(direction);
    for (std::size_t index = 0; index < fit.terms.size(); ++index) {
      const Matrix& columns = fit.terms[index].design->columns;
      direction += columns * fit.get_covariance().weights[index].cwiseProduct(columns.transpose() * weighted);
    }
  }
  const ProblemPtr perturbed =
      fit.problem->modify([&](LinearizedProblem& copy) { copy.data.z += size * direction; });
  const std::optional<AdaptiveModel> prior = request.adaptive_prior->initialize(
      request.adaptive_prior->prior, {perturbed, request.reference->model, 0});
  CandidateModel model = prior.value().model;
  for (std::size_t round = 0;; ++round) {
    model.log_noise_variance = rounds[round].log_noise_variance;
    // One of the two may have a held level before its last component.
    const std::vector<ComponentState>& original = rounds[round].components;
    for (std::size_t index = 0; index + 1 < std::min(model.components.size(), original.size()); ++index)
      model.components[index].hyperparameters = original[index].hyperparameters;
    model.components.back().hyperparameters = original.back().hyperparameters;
    const DenseFit repeated(perturbed, model, std::nullopt);
    if (round + 1 == rounds.size())
      return std::max(
          covariance.whiten(direction).squaredNorm() -
              direction.dot(repeated.gaussian.weighted_residual - fit.gaussian.weighted_residual) / size,
          0.0);
    WhiteNoise white(round + 1);
    model.components.back().component = prior->adapt(repeated, white);
  }
}

}  // namespace

FitPtr fit_adaptive_prior(const FitRequest& request, double target_score) {
  constexpr int iterations_per_round = 2;
  const ProblemPtr& problem = request.reference->problem;
  const std::optional<AdaptiveModel> prior =
      request.adaptive_prior->initialize(request.adaptive_prior->prior, *request.reference);
  if (!prior) return nullptr;
  const bool is_penalized = problem->options.prior == PriorKind::automatic;
  const double max_score =
      target_score - std::max(search_options.adaptation_penalty, request.model.adaptation_optimism);

  std::vector<CandidateModel> rounds;
  FitPtr fit;
  double work = 0;
  for (CandidateModel model = prior->model;;) {
    const double previous_score = fit ? fit->score : HUGE_VAL;
    fit = std::make_shared<const DenseFit>(problem, std::move(model), iterations_per_round);
    work += fit->work / 2;
    model = rounds.emplace_back(fit->model);
    // Later rounds gain less than earlier ones.
    const auto remaining_count = static_cast<double>(prior->round_count - std::ssize(rounds));
    if (fit->score - std::max(previous_score - fit->score, 0.0) * remaining_count > max_score) return nullptr;
    if (remaining_count == 0) break;
    WhiteNoise white(rounds.size());
    model.components.back().component = prior->adapt(*fit, white);
  }

  CandidateModel model = fit->model;
  model.adaptation_optimism = request.model.adaptation_optimism;
  model.adaptation_degrees_of_freedom = request.model.adaptation_degrees_of_freedom;
  if (is_penalized && prior->optimism_per_degree) {
    model.adaptation_optimism = search_options.adaptation_penalty +
                                *prior->optimism_per_degree * model.components.back().degrees_of_freedom;
  } else if (is_penalized && model.adaptation_optimism == 0) {
    const double first = probe_adaptation(request, rounds, *fit, Perturbation::signal, 0) / 2;
    // A probe of n parameters has a variance of about n.
    if (fit->score + first - std::sqrt(first) > max_score) return nullptr;
    model.adaptation_optimism =
        search_options.adaptation_penalty +
        (first + probe_adaptation(request, rounds, *fit, Perturbation::signal, 1) / 2) / 2;
    model.adaptation_degrees_of_freedom = probe_adaptation(request, rounds, *fit, Perturbation::noise, 2);
  }
  // A level that was held during the adaptation is set free.
  for (const std::size_t index : model.find_all(Kind::uniform))
    model.components[index] = {make_source({Kind::uniform})};
  auto result = std::make_shared<DenseFit>(problem, std::move(model), iterations_per_round);
  result->work += work;
  return result;
}

}  // namespace sourcefit
