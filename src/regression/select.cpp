#include "select.h"

#include "sourcefit/base/parallel.h"
#include "sourcefit/network/statistics.h"
#include "spline.h"

namespace sourcefit {
namespace {

constexpr Index max_selection_rows = 6000;  // that judge a cut
constexpr Index pool_size = 16;
constexpr Index most_rich_inputs =
    12;                          // past them a rich spline for each is slow, and has few smooth interactions
constexpr Index patience = 4;    // cuts that are tried past the best
constexpr double caution = 4.5;  // lets an irrelevant input into about one fit in thirty

/// Whether the loss, row by row, rises by more than three standard errors and more than the networks' own
/// error.
bool is_worse(const Eigen::ArrayXd& loss, const Eigen::ArrayXd& before) {
  const Eigen::ArrayXd rise = loss - before;
  const double error = root_mean_square(rise - rise.mean()) / std::sqrt(static_cast<double>(rise.size()));
  return rise.mean() > std::max(3 * error, 1e-4);
}

/// What an input must take off the score, when it is picked from so many.
double price_of_input(Index choices) { return 2 * std::log(static_cast<double>(choices)) + caution; }

/// The fewest leading inputs that the deep networks need: holding the rest at their means raises the
/// held-out error by less than three standard errors. It sees any interaction, but is blunt on few rows.
Index count_needed(const Sample& sample, const Ensemble& screen, const std::vector<Index>& ranked) {
  const Eigen::VectorXf means = sample.labelled.rowwise().mean();
  Eigen::MatrixXf rows = means.replicate(1, sample.count());
  std::vector<std::pair<Index, Eigen::ArrayXd>> losses;
  for (Index count = 0; count <= sample.dimension(); ++count) {
    if (count > 0) rows.row(ranked[count - 1]) = sample.labelled.row(ranked[count - 1]);
    if (count == 0 || count == sample.dimension() || count > losses.back().first * 17 / 16)
      losses.emplace_back(count, (screen.held_out(rows) - sample.values).array().square());
  }
  const auto best = std::ranges::min_element(losses, {}, [](const auto& loss) { return loss.second.mean(); });
  for (const auto& [count, loss] : losses)
    if (!is_worse(loss, best->second)) return count;
  return best->first;
}

/// The leading inputs, and those of the rest that the held-out residuals follow most, in a line or an arch.
std::vector<Index> candidates(const Sample& sample, const Ensemble& screen, std::vector<Index> ranked,
                              Index needed) {
  const Index size = std::min(std::max(pool_size, needed + 2 * patience), sample.dimension());
  const Vector residuals = sample.values - screen.held_out(sample.labelled);
  const auto overlap = [&](Vector values) {
    values.array() -= values.mean();
    return std::abs(values.normalized().dot(residuals));
  };
  Vector scores(sample.dimension());
  for (Index input = 0; input < sample.dimension(); ++input) {
    const Vector values = sample.labelled.row(input).cast<double>();
    scores[input] = std::max(overlap(values), overlap(values.cwiseAbs2()));
  }
  std::stable_sort(ranked.begin() + std::max(size - patience, needed), ranked.end(),
                   [&](Index one, Index other) { return scores[one] > scores[other]; });
  ranked.resize(size);
  return ranked;
}

/// The cut with the best marginal likelihood, where each input pays for having been picked from the rest.
Index count_likeliest(const Sample& sample, const std::vector<Index>& ranked, Index needed) {
  const auto score = [&](Index count) {
    if (count == 0) return 0.0;
    double sum = fit_plain_spline(sample.with_inputs({ranked.begin(), ranked.begin() + count})).score;
    for (Index k = 0; k < count; ++k) sum += price_of_input(sample.dimension() - k);
    return sum;
  };
  std::vector<double> scores;
  Index best = 0;
  for (Index done = 0; done <= std::min(best + patience, std::ssize(ranked) - needed);) {
    scores.resize(std::min(best + patience, std::ssize(ranked) - needed) + 1);
    parallel_for(std::ssize(scores) - done, [&](Index k) { scores[done + k] = score(needed + done + k); });
    done = std::ssize(scores);
    best = std::ranges::min_element(scores) - scores.begin();
  }
  return needed + best;
}

/// What the other inputs tell of one, at each row.
Vector guess_input(const Sample& sample, Index input, const std::vector<Index>& others) {
  Sample told = sample.with_inputs(others);
  const Vector values = sample.labelled.row(input).cast<double>();
  const double spread = root_mean_square(values.array() - values.mean());
  told.values = (values.array() - values.mean()) / (spread + 1e-30);
  return values.mean() +
         spread * evaluate_sum(fit_plain_spline(told).networks, told.labelled, 0).value.array();
}

/// Takes out the inputs that add nothing to the others. One that merely follows the true inputs can rank
/// first, so no cut of the ranking removes it.
class Pruning {
 public:
  Pruning(const Sample& sample, const Ensemble& screen, std::vector<Index> inputs)
      : sample_(sample),
        screen_(screen),
        inputs_(std::move(inputs)),
        screen_loss_(loss_of(screen.held_out(sample.labelled))) {}

  /// Tries each input once, the least missed first.
  std::vector<Index> run() {
    const std::vector<Index> all = inputs_;
    Vector scores(all.size());
    parallel_for(scores.size(), [&](Index k) { scores[k] = plain_score(without(all[k])); });
    double score = plain_score(inputs_);
    for (const Index k : ranking(-scores)) {
      if (inputs_.size() < 2) break;
      const double reduced = inputs_ == all ? scores[k] : plain_score(without(all[k]));
      if (adds_something(all[k], reduced - score)) continue;
      std::tie(inputs_, score) = std::pair{without(all[k]), reduced};
      rich_score_.reset();
    }
    return inputs_;
  }

 private:
  std::vector<Index> without(Index input) const {
    std::vector<Index> others = inputs_;
    std::erase(others, input);
    return others;
  }

  double plain_score(const std::vector<Index>& inputs) const {
    return fit_plain_spline(sample_.with_inputs(inputs)).score;
  }

  Eigen::ArrayXd loss_of(const Vector& predictions) const {
    return (predictions - sample_.values).array().square();
  }

  /// An input stays if the spline gains by it, or the deep networks miss it when a guess takes its place.
  bool adds_something(Index input, double plain_gain) {
    const std::vector<Index> others = without(input);
    const double price = price_of_input(sample_.dimension() - std::ssize(others));
    const bool is_few = std::ssize(inputs_) <= most_rich_inputs;
    if (plain_gain > price && !is_few) return true;
    const Vector guesses = guess_input(sample_, input, others);
    Eigen::MatrixXf rows = sample_.labelled;
    rows.row(input) = guesses.cast<float>().transpose();
    if (plain_gain <= price && !is_worse(loss_of(screen_.held_out(rows)), screen_loss_)) return false;

    // A function of the others may only make up for the plain spline's stiffness, so the rich one judges it.
    const Eigen::ArrayXd values = sample_.labelled.row(input).cast<double>();
    const bool follows_others =
        (values - guesses.array()).square().sum() < 0.8 * (values - values.mean()).square().sum();
    if (!follows_others || !is_few) return true;
    if (!rich_score_) rich_score_ = fit_rich_spline(sample_.with_inputs(inputs_)).score;
    const SplineFit reduced = fit_rich_spline(sample_.with_inputs(others));
    return reduced.score - *rich_score_ > price || is_worse(loss_of(reduced.held_out), screen_loss_);
  }

  const Sample& sample_;
  const Ensemble& screen_;
  std::vector<Index> inputs_;
  Eigen::ArrayXd screen_loss_;
  std::optional<double> rich_score_;  ///< of all that are left
};

}  // namespace

Selection select_inputs(const Sample& sample, const Ensemble& screen) {
  // Far from the labels a fit may have any slope, so the ranking looks at the labelled rows alone.
  Sample rows = sample.first_rows(max_selection_rows);
  rows.unlabelled = rows.labelled;
  Selection selection{.inputs = {}, .importance = rows.importance(screen.mean())};
  std::vector<Index> ranked = ranking(selection.importance);
  Index count = count_needed(rows, screen, ranked);

  // The spline is the sharper judge of the doubtful inputs: it ranks them again, and may lower the cut.
  if (count < sample.dimension() && count + 2 * patience <= spline_input_limit) {
    ranked = candidates(rows, screen, ranked, count);
    const Sample pool = rows.with_inputs(ranked);
    const Vector importance = pool.importance(fit_plain_spline(pool).networks);
    for (Index k = count; k < importance.size(); ++k) selection.importance[ranked[k]] = importance[k];
    std::stable_sort(ranked.begin() + count, ranked.end(), [&](Index one, Index other) {
      return selection.importance[one] > selection.importance[other];
    });
    count = count_likeliest(rows, ranked, count);
  }
  selection.inputs.assign(ranked.begin(), ranked.begin() + count);
  if (count > 1 && count <= spline_input_limit)
    selection.inputs = Pruning(rows, screen, selection.inputs).run();
  std::ranges::stable_sort(selection.inputs, std::greater{},
                           [&](Index k) { return selection.importance[k]; });
  selection.threshold =
      count > 0 ? selection.importance[selection.inputs.back()] : selection.importance.maxCoeff();
  return selection;
}

}  // namespace sourcefit
