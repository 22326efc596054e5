#include <fmt/core.h>

#include "sourcefit/app/regress.h"
#include "sourcefit/base/text.h"
#include "sourcefit/network/statistics.h"
#include "sourcefit/report/report.h"

namespace sourcefit {
namespace {

constexpr Index most_dots = 2000;
constexpr Index most_bars = 20;
constexpr Index most_derivatives = 8;

/// The rows that are drawn, and the fit there.
struct Shown {
  Points points;
  Vector values, held_out;
  Jet jet;
};

Shown rows_to_show(const TableFit& fit) {
  const Index count = fit.data.values.size();
  const auto rows = Eigen::seq(0, count - 1, (count + most_dots - 1) / most_dots);
  const Points points = fit.data.labelled(Eigen::all, rows);
  return {points, fit.data.values(rows), fit.regression.held_out(rows), fit.model.function.evaluate(points)};
}

/// The fit as one input runs over its range and the others stay at their medians.
std::pair<Vector, Jet> section(const TableFit& fit, const Shown& shown, Index input) {
  const auto median = [&](Index k) { return quantile(shown.points.row(k), 0.5); };
  Points line = Vector::NullaryExpr(shown.points.rows(), median)
                    .eval()
                    .replicate(1, fit.model.function.details.empty() ? 200 : 2400);
  const double trimmed = fit.regression.selected.size() > 1 ? 0.01 : 0;
  line.row(input).setLinSpaced(quantile(shown.points.row(input), trimmed),
                               quantile(shown.points.row(input), 1 - trimmed));
  return {line.row(input), fit.model.function.evaluate(line)};
}

Bars importance_bars(const TableFit& fit) {
  const Regression& regression = fit.regression;
  std::vector<Index> inputs = ranking(regression.importance);
  const auto is_selected = [&](Index k) { return std::ranges::count(regression.selected, k) > 0; };
  std::ranges::stable_partition(inputs, is_selected);
  inputs.resize(std::min(std::ssize(inputs), most_bars));
  Bars bars{"Importance", {"mean square derivative"}, fit.names_of(inputs), regression.importance(inputs)};
  std::ranges::transform(inputs, std::back_inserter(bars.highlighted), is_selected);
  bars.caption = "Each input and the response are in standard deviations. Inputs in grey were left out.";
  return bars;
}

void add_effects(const TableFit& fit, Report& report) {
  std::vector<std::vector<std::string>> rows;
  for (const Index input : fit.regression.selected) {
    rows.push_back({fit.data.names[input], fmt::format("{:.3g}", fit.regression.importance[input]),
                    effect_text(fit, rows.size())});
  }
  if (!rows.empty()) report.add_table({"Input", "Importance", "With it, the response"}, rows);
}

Plot held_out_plot(const TableFit& fit, const Shown& shown) {
  const Vector ends{{shown.values.minCoeff(), shown.values.maxCoeff()}};
  return {"Held-out predictions",
          {"observed " + fit.model.response},
          {"predicted"},
          {{"", Mark::dashed, ends, ends, -1}, {"", Mark::points, shown.values, shown.held_out}},
          "Each row is predicted by a fit that did not see it."};
}

void add_sections(const TableFit& fit, const Shown& shown, Report& report) {
  const std::string& response = fit.model.response;
  const bool alone = fit.regression.selected.size() == 1;
  for (Index drawn = 0; const Index input : fit.regression.selected) {
    const std::string& name = fit.data.names[input];
    const auto column = std::ranges::find(fit.model.columns, name, &InputColumn::name);
    if (column == fit.model.columns.end() || drawn == most_derivatives) continue;
    if (drawn++ == 0) report.add_heading("Fit and derivatives");
    const auto [x, jet] = section(fit, shown, input);
    const Vector at = shown.points.row(input);
    const std::string line = alone ? "fit" : "fit, other inputs at their medians";
    report.add(Plot{response + " against " + name,
                    {name},
                    {response},
                    {{"rows", Mark::points, at, shown.values, -1}, {line, Mark::line, x, jet.value}}});
    Plot derivative{"Derivative by " + name, {name}, {response + " per " + name}, {}};
    if (!alone)
      derivative.series.push_back({"at each row", Mark::points, at, shown.jet.gradient.row(input), -1});
    derivative.series.push_back({line, Mark::line, x, jet.gradient.row(input), 1});
    report.add(derivative);
  }
}

void add_method(const TableFit& fit, Report& report) {
  const Regression& regression = fit.regression;
  report.add_heading("How it was fitted");
  report.add_paragraph(fmt::format("The fit used {} rows with a response and {} without.",
                                   fit.data.labelled.cols(), fit.data.unlabelled.cols()));
  if (!fit.notes.empty()) report.add_list(fit.notes);
  if (regression.selected.empty()) return;
  const EnsembleShape& deep = regression.refit;
  std::string blend = fmt::format("A spline has {:.0f}% of the weight", 100 * regression.spline_weight);
  if (deep.members > 0 && regression.spline_weight < 1)
    blend += fmt::format(", and {} ReQU networks of depth {} and width {} the rest", deep.members, deep.depth,
                         deep.width);
  if (!regression.model.networks.empty())
    report.add_paragraph(fmt::format("{}. The gradient penalty has λ = {:.2g}.", blend, regression.lambda));
  for (const Detail& detail : regression.model.details) {
    report.add_paragraph(fmt::format("Finer detail along {} is a cubic spline with {} coefficients.",
                                     quote(fit.data.names[detail.scale.input]),
                                     detail.wave.coefficients.size()));
  }
  const LambdaCurve& curve = regression.curve;
  if (curve.lambda.empty()) return;
  const Vector scores = Vector::Map(curve.score.data(), std::ssize(curve.score));
  report.add(Plot{"The choice of λ",
                  {"λ", true},
                  {"1 + excess over the best score", true},
                  {{"", Mark::line_and_points, Vector::Map(curve.lambda.data(), scores.size()),
                    1 + scores.array() - scores.minCoeff()}},
                  "The score is " + curve.criterion + "."});
}

}  // namespace

const char* direction_of(const Effect& effect) {
  if (effect.rising > 0.7) return effect.rising > 0.95 ? "rises" : "mostly rises";
  if (effect.rising < 0.3) return effect.rising < 0.05 ? "falls" : "mostly falls";
  return "rises and falls";
}

std::string effect_text(const TableFit& fit, std::size_t k) {
  const Effect& effect = fit.regression.effects[k];
  const std::string& name = fit.data.names[fit.regression.selected[k]];
  const bool is_level = std::ranges::count(fit.model.columns, name, &InputColumn::name) == 0;
  return fmt::format("{} ({:+.3g}{} on average)", direction_of(effect), effect.mean_slope,
                     is_level ? "" : " per unit");
}

std::string finding(const TableFit& fit) {
  const Regression& regression = fit.regression;
  const std::string response = quote(fit.model.response);
  const std::string inputs =
      regression.selected.empty()
          ? "No input was found to affect " + response
          : fmt::format("The fit of {} uses {} of {} inputs: {}", response, regression.selected.size(),
                        fit.data.names.size(), quote_list(fit.names_of(regression.selected)));
  return fmt::format("{}. On held-out rows its RMS error is {:.4g}, and R² is {:.3f}.", inputs,
                     regression.held_out_rms, regression.held_out_r2);
}

void write_regression_report(const std::filesystem::path& file, const TableFit& fit) {
  Report report(fit.model.response + " in " + fit.job.table.filename().string(), finding(fit));
  report.add_warnings(fit.warnings);
  const Shown shown = rows_to_show(fit);
  add_effects(fit, report);
  report.add(importance_bars(fit));
  report.add(held_out_plot(fit, shown));
  add_sections(fit, shown, report);
  add_method(fit, report);
  report.write(file);
}

}  // namespace sourcefit
