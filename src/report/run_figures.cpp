#include "run_figures.h"

#include <algorithm>
#include <numbers>

#include "run_scene.h"

namespace sourcefit {
namespace {

bool is_line(const Scene& scene) { return scene.axes.size() == 1; }

/// Empty if the scene lacks it.
Vector field(const Scene& scene, const std::string& name) {
  return scene.raster.fields.contains(name) ? scene.raster.fields.at(name) : Vector();
}

/// The centres of a line's pixels.
Vector along(const Raster& raster) {
  const double half_pixel = (raster.upper[0] - raster.lower[0]) / (2 * raster.size.x());
  return Vector::LinSpaced(raster.size.x(), raster.lower[0] + half_pixel, raster.upper[0] - half_pixel);
}

void add_source_plots(const Scene& scene, Report& report) {
  const Vector x = along(scene.raster), source = field(scene, "source"), truth = field(scene, "source_true");
  Plot plot{"Source f",
            {scene.axes[0]},
            {"f"},
            {{.name = "recovered", .x = x, .y = source, .deviation = field(scene, "source_std")}}};
  if (truth.size() > 0) plot.series.push_back({"true", Mark::dashed, x, truth, 1});
  report.add(plot);
  if (truth.size() > 0)
    report.add(Plot{
        "Error of the source", {scene.axes[0]}, {"recovered − true"}, {{"", Mark::line, x, source - truth}}});
}

void add_fit_plots(const Scene& scene, bool are_pooled, Report& report) {
  const Vector x = scene.sensors.positions.row(0), bad_x = scene.distrusted.positions.row(0);
  Plot fit{
      "Field u and readings",
      {scene.axes[0]},
      {scene.value_name},
      {{are_pooled ? "local means of the readings" : "readings", Mark::points, x, scene.sensors.readings, -1},
       {"fit", Mark::line, along(scene.raster), field(scene, "u")}}};
  Plot residuals{"Residuals",
                 {scene.axes[0]},
                 {"residual / σ"},
                 {{"", Mark::points, x, scene.sensors.scores}},
                 "A pattern points to a wrong equation or boundary."};
  if (bad_x.size() > 0) {
    fit.series.push_back({"distrusted", Mark::crosses, bad_x, scene.distrusted.readings, 1});
    residuals.series.push_back({"distrusted", Mark::crosses, bad_x, scene.distrusted.scores, 1});
    fit.caption = "An arrowhead points to a reading that is off the scale.";
    residuals.caption += " " + fit.caption;
  }
  report.add(fit);
  report.add(residuals);
}

Plot lambda_plot(const LambdaCurve& tried) {
  const Vector lambda = Vector::Map(tried.lambda.data(), std::ssize(tried.lambda));
  const Vector score = Vector::Map(tried.score.data(), std::ssize(tried.score));
  Index best = 0;
  score.minCoeff(&best);
  return {"The choice of λ",
          {"λ", true},
          {"score"},
          {{"", Mark::line_and_points, lambda, score},
           {"best", Mark::points, lambda.segment(best, 1), score.segment(best, 1), 1}},
          "The score is the " + tried.criterion + "."};
}

}  // namespace

Plot histogram(const Vector& scores) {
  constexpr double reach = 5;
  const Index count = scores.array().isFinite().count();
  const Index bins = count < 500 ? 15 : 41;
  const double width = 2 * reach / static_cast<double>(bins);
  Vector density = Vector::Zero(bins);
  for (const double score : scores) {
    if (!std::isfinite(score)) continue;
    density[std::min(bins - 1, static_cast<Index>((std::clamp(score, -reach, reach) + reach) / width))] +=
        1 / (width * static_cast<double>(count));
  }
  const Vector edges =
      Vector::LinSpaced(bins + 1, -reach, reach).transpose().replicate(2, 1).reshaped().segment(1, 2 * bins);
  const Vector x = Vector::LinSpaced(101, -reach, reach);
  const Vector normal = (-x.array().square() / 2).exp() / std::sqrt(2 * std::numbers::pi);
  return {"Spread of the residuals",
          {"residual / σ"},
          {"density"},
          {{"residuals", Mark::area, edges, density.transpose().replicate(2, 1).reshaped()},
           {"normal noise", Mark::dashed, x, normal, 1}},
          "Of the trusted readings. The outermost bars hold everything beyond them."};
}

void add_source_figures(const Scene& scene, Report& report) {
  if (is_line(scene)) return add_source_plots(scene, report);
  const bool has_std = scene.raster.fields.contains("source_std");
  report.add(Map{"Recovered source f", "source",
                 std::string("Red adds and blue removes. ") +
                     (has_std ? "Colours fade where f is within about two standard deviations of zero. "
                              : "This fit gives no ±, so noise may look like a source. ") +
                     "Rings mark the sources of the table. Point at a map or tap it for its values."});
  if (has_std)
    report.add(Map{"Standard deviation of f", "source_std",
                   "How sure f is, if it is of the kind that the prior expects."});
  if (scene.raster.fields.contains("blindness")) {
    report.add(Map{"Where the sensors are blind", "blindness",
                   "How much of a source as rough and as strong as this one the readings leave unknown: none "
                   "at 0, and all "
                   "at 1. Dark places rest on the prior. The command suggest says where another sensor would "
                   "help most."});
  } else {
    report.add(Map{"Distance to the nearest sensor", "distance",
                   "In a straight line, to a trusted one. Detail of f that is finer than this hardly reaches "
                   "any sensor."});
  }
  if (!scene.raster.fields.contains("source_true")) return;
  report.add(Map{"True source", "source_true", "On the same scale."});
  report.add(Map{"Error of the source", "source_error", "Recovered minus true."});
}

void add_field_figures(const Scene& scene, const Recovery& recovery, Report& report) {
  const bool are_pooled = residual_scores(recovery).array().isFinite().count() > scene.sensors.scores.size();
  if (is_line(scene)) {
    add_fit_plots(scene, are_pooled, report);
  } else {
    report.add(Map{"Fitted " + scene.value_name, "u",
                   are_pooled ? "Each dot stands for the sensors around it." : "Dots are sensors."});
    report.add(Map{"Residuals / σ", "residual",
                   std::string(are_pooled ? "Pooled, as their sum over the root of their number. " : "") +
                       "Patches of one colour point to a wrong equation or boundary."});
  }
}

void add_fit_figures(const Scene& scene, const Recovery& recovery, Report& report) {
  add_field_figures(scene, recovery, report);
  report.add(histogram(residual_scores(recovery)));
  if (recovery.fit.curve.lambda.size() > 1) report.add(lambda_plot(recovery.fit.curve));
}

}  // namespace sourcefit
