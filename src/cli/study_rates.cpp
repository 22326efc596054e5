#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "sourcefit/io/table/table.h"
#include "sourcefit/report/report.h"
#include "study_output.h"

namespace sourcefit {
namespace {

constexpr std::array<const char*, rated_columns> quantities{"u in L2", "∇u in L2", "f in (H¹)*"};
constexpr std::array<const char*, 3> verdicts{"faster", "slower", "cannot tell"};

/// One quantity of one series against n.
struct Curve {
  std::string series;
  int quantity = 0;
  Vector counts;  ///< of every trial
  Vector errors;
  Vector sizes;  ///< the distinct counts, with the geometric mean of the errors at each
  Vector means;
  Rate rate;
};

Curve curve_of(const std::vector<Trial>& trials, const std::string& series, int quantity) {
  std::vector<double> counts;
  std::vector<double> errors;
  std::map<double, std::pair<double, int>> logarithms;
  for (const Trial& trial : trials) {
    if (trial.series != series) continue;
    counts.push_back(static_cast<double>(trial.problem.measurements.count.value_or(0)));
    errors.push_back(trial.result.value()[quantity]);
    logarithms[counts.back()].first += std::log(errors.back());
    ++logarithms[counts.back()].second;
  }
  Curve curve{series,
              quantity,
              Vector::Map(counts.data(), std::ssize(counts)),
              Vector::Map(errors.data(), std::ssize(errors)),
              Vector(logarithms.size()),
              Vector(logarithms.size()),
              {}};
  for (Index index = 0; const auto& [count, sum] : logarithms) {
    curve.sizes[index] = count;
    curve.means[index++] = std::exp(sum.first / sum.second);
  }
  curve.rate = fit_rate(curve.counts, curve.errors);
  return curve;
}

std::string slope_text(const Rate& rate) {
  if (!std::isfinite(rate.slope)) return "none";
  return std::isfinite(rate.margin) ? fmt::format("{:.3f} ± {:.3f}", rate.slope, rate.margin)
                                    : fmt::format("{:.3f}", rate.slope);
}

Plot plot_of(const std::vector<Curve>& curves, int quantity, double theory) {
  Plot plot{fmt::format("Error of {}", quantities[quantity]),
            {"readings n", true},
            {"error", true},
            {},
            "Dots are single runs; lines join their geometric means."};
  double highest = 0;
  for (int colour = 0; const Curve& curve : curves) {
    if (curve.quantity != quantity) continue;
    plot.series.push_back({"", Mark::points, curve.counts, curve.errors, colour});
    plot.series.push_back({curve.series, Mark::line, curve.sizes, curve.means, colour++});
    highest = std::max(highest, curve.means[0]);
  }
  const Vector& sizes = curves[0].sizes;
  plot.series.push_back({fmt::format("theory, slope {:.2f}", theory), Mark::dashed, sizes,
                         highest * (sizes / sizes[0]).array().pow(theory), -1});
  return plot;
}

/// A row for each size, so that the table grows down the page and not off its side.
void add_mean_errors(const std::vector<Curve>& curves, Report& report) {
  std::vector<std::string> header{"Series", "Readings"};
  header.insert(header.end(), quantities.begin(), quantities.end());
  std::vector<std::vector<std::string>> rows;
  for (auto first = curves.begin(); first != curves.end(); first += rated_columns) {
    for (Index size = 0; size < first->sizes.size(); ++size) {
      rows.push_back({first->series, fmt::format("{}", first->sizes[size])});
      for (int quantity = 0; quantity < rated_columns; ++quantity)
        rows.back().push_back(fmt::format("{:.3g}", first[quantity].means[size]));
    }
  }
  report.add_heading("Mean errors");
  report.add_table(header, rows);
}

/// `counts` are by verdict.
std::string finding_of(const Vector& sizes, const std::array<int, 3>& counts, double smoothness) {
  if (sizes.size() < 2) return "Slopes need two or more sample sizes.";
  const auto [faster, slower, open] = counts;
  std::string text = fmt::format(
      "From {} to {} readings, {} of {} errors fall at least as fast as the theory's bound for smoothness {}",
      sizes[0], sizes.maxCoeff(), faster, faster + slower + open, smoothness);
  if (slower > 0) text += fmt::format(", and {} more slowly", slower);
  if (open > 0)
    text += fmt::format(". For {} the study cannot tell: add repeats, or sizes further apart", open);
  return text + ".";
}

}  // namespace

std::string write_study_rates(const std::filesystem::path& rates, const std::filesystem::path& page,
                              const std::vector<Trial>& trials) {
  const Problem& problem = trials[0].problem;
  const auto theory =
      theory_slopes(problem.fit.smoothness, trials[0].result.value()[study_columns.size() - 1]);
  std::vector<Curve> curves;
  for (const Trial& trial : trials) {
    if (std::ranges::find(curves, trial.series, &Curve::series) != curves.end()) continue;
    for (int quantity = 0; quantity < rated_columns; ++quantity)
      curves.push_back(curve_of(trials, trial.series, quantity));
  }
  const auto verdict = [&](const Curve& curve) {
    return static_cast<int>(judge_rate(curve.rate, theory[curve.quantity]));
  };
  write_csv(
      rates, std::ssize(curves),
      {{"series", {}, [&](Index row) -> std::string_view { return curves[row].series; }},
       {"error", {}, [&](Index row) -> std::string_view { return study_columns[curves[row].quantity]; }},
       {"slope", [&](Index row) { return curves[row].rate.slope; }},
       {"margin_95", [&](Index row) { return curves[row].rate.margin; }},
       {"theory", [&](Index row) { return theory[curves[row].quantity]; }},
       {"verdict", {}, [&](Index row) -> std::string_view { return verdicts[verdict(curves[row])]; }}});

  const Vector& sizes = curves[0].sizes;
  std::array<int, 3> counts{};
  for (const Curve& curve : curves) ++counts[verdict(curve)];
  const std::string finding = finding_of(sizes, counts, problem.fit.smoothness);
  const std::string title = "Rates: " + (problem.title.empty() ? problem.name : problem.title);
  std::vector<std::string> header{"Series", "Error of", "Slope, 95% interval", "Theory", "Verdict"};
  std::vector<std::vector<std::string>> rows;
  for (const Curve& curve : curves) {
    rows.push_back({curve.series, quantities[curve.quantity], slope_text(curve.rate),
                    fmt::format("{:.3f}", theory[curve.quantity]), verdicts[verdict(curve)]});
  }
  Report report(title, finding);
  for (int quantity = 0; quantity < rated_columns; ++quantity)
    report.add(plot_of(curves, quantity, theory[quantity]));
  report.add_heading("Slopes");
  report.add_table(header, rows);
  add_mean_errors(curves, report);
  report.write(page);

  for (const double size : sizes) header.push_back(fmt::format("n = {}", size));
  for (std::size_t row = 0; row < rows.size(); ++row)
    for (const double mean : curves[row].means) rows[row].push_back(fmt::format("{:.3g}", mean));
  rows.insert(rows.begin(), header);
  std::string text = title + "\n";
  for (const auto& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      const auto widest =
          std::ranges::max_element(rows, {}, [&](const auto& other) { return other[column].size(); });
      text += fmt::format("  {:{}}", row[column], (*widest)[column].size());
    }
    text += "\n";
  }
  return text + finding + "\n";
}

}  // namespace sourcefit
