#include "source_dictionary.h"

#include <numeric>

#include "proposals.h"
#include "sourcefit/base/parallel.h"
#include "sourcefit/inference/subsets.h"

namespace sourcefit {

SourceDictionary::SourceDictionary(const LinearizedProblem& problem)
    : history_count(std::min<Index>(14, std::ssize(problem.cosines))) {
  constexpr Index rows_per_block = 256;
  const ParameterMesh& nodes = problem.get_nodes();
  const Modes& modes = *problem.modes;
  const Index max_count = problem.is_steady() ? 4000 : 60 * nodes.dimension;
  std::vector<int> sites = where(modes.site_volumes.array() > 0);
  double squared_gap = 0;
  if (std::ssize(sites) > max_count) {
    const IndexVector all = IndexVector::Map(sites.data(), std::ssize(sites));
    sites = select_farthest_points(modes.sites(Eigen::all, all), Vector::Ones(all.size()),
                                   std::min<Index>(max_count, 2000), squared_gap);
    for (int& site : sites) site = all[site];
  }

  // Narrow spots, and wide ones at every few sites unless the narrow ones are as wide.
  const double narrow_width = std::max(0.01 * nodes.diameter, 0.5 * std::sqrt(squared_gap));
  const double wide_width = 0.05 * nodes.diameter;
  const Matrix& mode_responses = problem.table->get_field_responses();
  Matrix responses(mode_responses.rows(), 0);
  centres.resize(modes.sites.rows(), 0);
  for (const double width : {narrow_width, wide_width}) {
    if (width == wide_width && 2 * narrow_width > wide_width) break;
    if (width == wide_width) sites = subsample(sites, sites.size() / 7 + 1);
    // A spot's coefficients are the modes' values at its centre times its Fourier transform.
    const Vector transform = (-width * width / 2 * modes.squared_wavenumbers.array()).exp() / modes.volume *
                             nodes.measure / nodes.volumes.sum();
    Matrix own(responses.rows(), std::ssize(sites));
    parallel_blocks(own.rows(), rows_per_block, [&](Index begin, Index count) {
      own.middleRows(begin, count) = modes.synthesise(mode_responses.middleRows(begin, count) *
                                                      transform.asDiagonal())(Eigen::all, sites);
    });
    responses = joined(responses, own);
    centres = joined(centres, modes.sites(Eigen::all, sites));
    widths = stacked(widths, Vector::Constant(own.cols(), width));
  }
  design = problem.apply_histories(
      {make_white_prior(widths.size()), {problem.cosines.begin(), problem.cosines.begin() + history_count}},
      responses);

  // A position that the sensors hardly see would need a source far stronger than any other.
  const double ridge = 1e-5 * design.colwise().squaredNorm().maxCoeff();
  gram_factors.resize(history_count > 1 ? widths.size() : 0);
  parallel_for(std::ssize(gram_factors), [&](Index index) {
    gram_factors[index] =
        factorize_gram(compute_column_gram(design.middleCols(index * history_count, history_count)), ridge);
  });
}

SpotMatch SourceDictionary::find_best_match(const DenseFit& fit, double strength_std) const {
  constexpr double max_multiplications = 3e8;
  constexpr Index min_shortlist_size = 4;
  const MarginalCovariance& covariance = fit.get_covariance();
  const double variance = fit.gaussian.get_noise_variance();
  const Matrix correlations =
      (design.transpose() * fit.gaussian.weighted_residual).reshaped(history_count, widths.size());

  // What the fit's components would absorb of a spot is computed only for those that match the residual best.
  std::vector<int> shortlist = where(
      (correlations.row(0).array() > (fit.problem->options.positive && history_count == 1 ? 0 : -HUGE_VAL))
          .eval());
  const auto cost = static_cast<double>(design.rows() * history_count * (covariance.estimate_cost() + 1));
  if (const Index size = std::max(min_shortlist_size, static_cast<Index>(max_multiplications / cost));
      size < std::ssize(shortlist)) {
    const Vector matches = Vector::NullaryExpr(widths.size(), [&](Index index) {
      return history_count > 1 ? solve_lower(gram_factors[index], correlations.col(index)).squaredNorm()
                               : std::pow(correlations(0, index), 2) /
                                     (design.col(index).squaredNorm() + variance / std::pow(strength_std, 2));
    });
    std::ranges::stable_sort(shortlist, std::greater(), [&](int index) { return matches[index]; });
    shortlist.resize(size);
  }
  Matrix columns(design.rows(), history_count * std::ssize(shortlist));
  for (Index rank = 0; const int index : shortlist)
    columns.middleCols(history_count * rank++, history_count) =
        design.middleCols(history_count * index, history_count);
  columns = covariance.whiten(std::move(columns));
  const Vector whitened_data = covariance.whiten(subtract_offsets(fit.problem->data.z, fit.terms));

  // Noise gains a half for each history, with a standard deviation of √(count/2).
  const auto extra_count = static_cast<double>(history_count - 1);
  const double ridge = variance / std::pow(strength_std, 2);
  SpotMatch best{{}, search_options.min_spot_gain + std::sqrt(extra_count)};
  for (Index rank = 0; const int index : shortlist) {
    const auto own = columns.middleCols(history_count * rank++, history_count);
    const double squares =
        history_count > 1
            ? solve_lower(factorize_gram(compute_column_gram(own), ridge), own.transpose() * whitened_data)
                  .squaredNorm()
            : std::pow(own.col(0).dot(whitened_data), 2) / (own.squaredNorm() + ridge);
    if (const double gain = (squares / variance - extra_count) / 2; gain > best.gain)
      best = {ParametricSource(0, centres.col(index), widths[index]), gain};
  }
  return best;
}

}  // namespace sourcefit
