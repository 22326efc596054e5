#include "sourcefit/regression/regression.h"

#include "columns.h"
#include "detail.h"
#include "diagnosis.h"
#include "smooth_fit.h"
#include "sourcefit/base/error.h"
#include "sourcefit/base/parallel.h"
#include "sourcefit/network/statistics.h"
#include "spline.h"

namespace sourcefit {
namespace {

constexpr Index fewest_unlabelled = 100;  // that can stand for the inputs' range alone
constexpr Index most_unlabelled = 20'000;
constexpr Index most_validated_rows = 300;
constexpr Index outer_folds = 6;

void check(const RegressionData& data, const RegressionOptions& options) {
  if (data.labelled.rows() < 1 || data.labelled.rows() > input_limit)
    throw InputError("the table has {} inputs, and from 1 to {} can be fitted", data.labelled.rows(),
                     input_limit);
  if (data.values.size() < fewest_rows)
    throw InputError("only {} rows have a response, and a fit needs {}", data.values.size(), fewest_rows);
  if (!(options.lambda.value_or(0) >= 0 && options.lambda.value_or(0) <= 1e6))
    throw InputError("lambda must be a number from 0 to 1e6, or auto");
  if (const int members = options.members.value_or(2); members < 2 || members > data.values.size())
    throw InputError("each member holds out a share of the rows, so give from 2 to {} members",
                     data.values.size());
}

/// Points between pairs of rows, mostly near one of the two. They fill the gaps in the inputs' range,
/// but unlike points of the bounding box they keep to the inputs' correlations.
Eigen::MatrixXf points_between(const Eigen::MatrixXf& rows, Random& random) {
  std::uniform_int_distribution<Index> any_row(0, rows.cols() - 1);
  std::uniform_real_distribution<float> uniform;
  Eigen::MatrixXf points(rows.rows(), 4000);
  for (Index k = 0; k < points.cols(); ++k) {
    const auto near = rows.col(any_row(random));
    const auto far = rows.col(any_row(random));
    points.col(k) = near + std::pow(uniform(random), 4.F) / 2 * (far - near);
  }
  return points;
}

Sample make_sample(const RegressionData& data, const Predictor& units, const std::vector<Index>& order,
                   Random& random) {
  Sample sample{scale_inputs(units.scales, data.labelled)(Eigen::all, order),
                (data.values(order).array() - units.offset) / units.spread,
                {}};
  sample.rounding = rounding_variance(sample.values);
  auto sites = random_order(data.unlabelled.cols(), random);
  sites.resize(std::min(std::ssize(sites), most_unlabelled));
  sample.unlabelled = scale_inputs(units.scales, data.unlabelled(Eigen::all, sites));
  if (std::ssize(sites) < fewest_unlabelled) {
    Eigen::MatrixXf rows(sample.dimension(), std::ssize(sites) + sample.count());
    rows << sample.unlabelled, sample.labelled;
    sample.unlabelled = points_between(rows, random);
  }
  return sample;
}

/// A smooth fit, and the waves on it.
struct Fit {
  SmoothFit smooth;
  Waves waves;
  double level = 0;  ///< a constant beside the networks

  Vector fitted() const { return smooth.fitted + sum_of(waves, &WaveFit::fitted, smooth.fitted.size()); }
  Vector held_out() const {
    return smooth.held_out + sum_of(waves, &WaveFit::held_out, smooth.fitted.size());
  }
};

/// The smooth fit of what some waves leave of the values.
Fit fit_beneath(const Sample& sample, const Vector& waves, const RegressionOptions& options,
                const Progress& progress) {
  Sample rest = sample;
  rest.values -= waves;
  const double level = rest.values.mean();
  const double spread = root_mean_square(rest.values.array() - level);
  rest.values = (rest.values.array() - level) / spread;
  SmoothFit smooth = fit_smooth(rest, choose_inputs(rest, options, progress), options, progress);
  smooth.networks = scaled(smooth.networks, spread);
  smooth.fitted = level + spread * smooth.fitted.array();
  smooth.held_out = level + spread * smooth.held_out.array();
  smooth.selection.importance *= spread * spread;
  smooth.selection.threshold *= spread * spread;
  return {smooth, find_waves(sample, sample.values - smooth.fitted), level};
}

/// Strong waves blind the selection and bend the networks. So the smooth part is fitted again beneath them,
/// after they are measured from a stiff spline. The better of the two fits stays.
Fit fit_in_detail(const Sample& sample, const Selection& selection, const RegressionOptions& options,
                  const Progress& progress) {
  Fit fit{fit_smooth(sample, selection, options, progress), {}};
  if (options.lambda) return fit;
  fit.waves = find_waves(sample, sample.values - fit.smooth.fitted);
  if (fit.waves.empty()) return fit;
  std::vector<Index> inputs = selection.inputs;
  for (const auto& [input, wave] : fit.waves)
    if (std::ranges::count(inputs, input) == 0) inputs.push_back(input);
  const auto misfit = [&](const Vector& predictions) { return (sample.values - predictions).squaredNorm(); };
  if (misfit(fit.held_out()) > 0.75 * misfit(fit.smooth.held_out) || std::ssize(inputs) > spline_input_limit)
    return fit;

  const Sample used = sample.with_inputs(inputs);
  const Vector stiff = evaluate_sum(fit_plain_spline(used.first_rows(6000)).networks, used.labelled, 0).value;
  const Waves waves = find_waves(sample, sample.values - stiff);
  const Fit again = fit_beneath(sample, sum_of(waves, &WaveFit::fitted, sample.count()), options, progress);
  return misfit(again.held_out()) < misfit(fit.held_out()) ? again : fit;
}

/// Those of the rows that have every one of the inputs, if that leaves enough for a fit; otherwise all.
std::vector<Index> complete_rows(const RegressionData& data, std::vector<Index> rows,
                                 const std::vector<Index>& inputs) {
  if (data.is_filled.size() == 0) return rows;
  std::vector<Index> complete = rows;
  std::erase_if(complete, [&](Index row) { return data.is_filled(inputs, row).any(); });
  return std::ssize(complete) >= fewest_rows * (1 + std::ssize(inputs)) ? complete : rows;
}

Predictor units_of(const Vector& values, const std::vector<InputScale>& scales) {
  const bool varies = values.minCoeff() < values.maxCoeff();
  Predictor units;
  units.scales = scales;
  units.offset = varies ? values.mean() : values[0];
  units.spread = varies ? root_mean_square(values.array() - units.offset) : 1;
  return units;
}

/// Sets the model, and what is told of its inputs. `units` are those of the sample, and `rows` some of its
/// rows in the table's.
void describe(const Sample& sample, const Predictor& units, const Points& rows, const Fit& fit,
              Regression& result) {
  const SmoothFit& smooth = fit.smooth;
  std::vector<Index> used = smooth.selection.inputs;
  result.model = {{}, units.offset + units.spread * fit.level, units.spread, smooth.networks, {}};
  for (const Index k : used) result.model.scales.push_back(units.scales[k]);
  const Eigen::MatrixXf sites = sample.sites();
  Matrix gradient = Matrix::Zero(sites.rows(), sites.cols());
  gradient(used, Eigen::all) = evaluate_sum(smooth.networks, sites(used, Eigen::all), 1).gradient;
  for (const auto& [k, detail] : fit.waves) {
    result.model.details.push_back({units.scales[k], detail.wave});
    for (Index site = 0; site < sites.cols(); ++site) gradient(k, site) += detail.wave(sites(k, site))[1];
    if (std::ranges::count(used, k) == 0) used.push_back(k);
  }
  Vector importance = smooth.selection.importance;
  importance(used) = sample.importance(gradient)(used);
  const Matrix slopes = slopes_of(result.model, rows);
  for (const Index k : used) {
    const InputScale& scale = units.scales[k];
    const auto x = rows.row(scale.input).array();
    if (has_two_values(scale, rows))
      importance[k] = std::pow(
          root_mean_square(slopes.row(scale.input)) * root_mean_square(x - x.mean()) / units.spread, 2);
  }
  for (Index k = 0; k < importance.size(); ++k) result.importance[units.scales[k].input] = importance[k];
  for (const Index k : ranking(importance(used))) {
    result.selected.push_back(units.scales[used[k]].input);
    result.effects.push_back(effect_of(slopes.row(result.selected.back())));
  }
  result.threshold = smooth.selection.threshold;
  result.screen = smooth.selection.screen;
  result.refit = smooth.refit;
  result.lambda = smooth.lambda;
  result.curve = smooth.curve;
  result.spline_weight = smooth.spline_weight;
}

Regression fit_once(const RegressionData& data, const RegressionOptions& options, const Progress& progress) {
  const Columns columns = sort_out_columns(data);
  Random random = random_stream(options.seed, 0);
  std::vector<Index> rows = random_order(data.values.size(), random);
  Predictor units;
  Sample sample;
  Selection selection;
  // A stand-in for an input that matters is noise in the response. Once many such rows are gone, the
  // selection sees more.
  for (std::size_t selected_on = 0;;) {
    units = units_of(data.values(rows), columns.scales);
    sample = make_sample(data, units, rows, random);
    if (selected_on == 0 || 10 * rows.size() < 9 * selected_on) {
      selection = choose_inputs(sample, options, progress);
      selected_on = rows.size();
    }
    std::vector<Index> inputs;
    for (const Index k : selection.inputs) inputs.push_back(units.scales[k].input);
    const std::vector<Index> complete = complete_rows(data, rows, inputs);
    if (complete.size() == rows.size()) break;
    rows = complete;
  }
  const Fit fit = fit_in_detail(sample, selection, options, progress);

  Regression result;
  result.duplicates = columns.duplicates;
  result.constant = columns.constant;
  result.importance.setZero(data.labelled.rows());
  const std::vector first_rows(rows.begin(), rows.begin() + std::min<Index>(std::ssize(rows), 5000));
  describe(sample, units, data.labelled(Eigen::all, first_rows), fit, result);
  result.held_out.setConstant(data.values.size(), std::nan(""));
  result.held_out(rows) = units.offset + units.spread * fit.held_out().array();
  result.pattern = find_pattern(sample, sample.values - fit.fitted(), rows, fit.smooth.selection.inputs);
  if (result.pattern && result.pattern->among == Pattern::Among::values_of_input)
    result.pattern->input = units.scales[result.pattern->input].input;
  return result;
}

/// On a small table the selection and the priors have seen every row, and flatter the members' held-out
/// errors. So the whole method runs again without each fold.
Vector cross_validate(const RegressionData& data, RegressionOptions options) {
  Random random = random_stream(options.seed, 0);
  const auto order = random_order(data.values.size(), random);
  options.members = 2;
  Vector predictions(data.values.size());
  parallel_for(outer_folds, [&](Index fold) {
    std::vector<Index> seen, unseen;
    for (Index k = 0; k < std::ssize(order); ++k)
      (k % outer_folds == fold ? unseen : seen).push_back(order[k]);
    RegressionData part{data.names, data.labelled(Eigen::all, seen), data.values(seen), data.unlabelled};
    if (data.is_filled.size() > 0) part.is_filled = data.is_filled(Eigen::all, seen);
    predictions(unseen) =
        fit_once(part, options, no_progress).model.evaluate(data.labelled(Eigen::all, unseen)).value;
  });
  return predictions;
}

}  // namespace

Regression fit_regression(const RegressionData& data, const RegressionOptions& options,
                          const Progress& progress) {
  check(data, options);
  Regression result = fit_once(data, options, progress);
  std::vector<Index> complete;
  for (Index row = 0; row < data.values.size(); ++row)
    (std::isnan(result.held_out[row]) ? result.incomplete : complete).push_back(row);
  const bool is_tuned = options.select || !options.lambda;
  if (options.validate && is_tuned && data.values.size() <= most_validated_rows)
    result.held_out(complete) = cross_validate(data, options)(complete);
  result.held_out_rms = root_mean_square(result.held_out(complete) - data.values(complete));
  result.held_out_r2 = 1 - std::pow(result.held_out_rms / result.model.spread, 2);
  return result;
}

}  // namespace sourcefit
