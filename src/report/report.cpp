#include "sourcefit/report/report.h"

#include <fmt/format.h>
#include <vtkBase64Utilities.h>

#include <algorithm>
#include <span>

#include "json.h"
#include "report_assets.h"
#include "sourcefit/base/text.h"
#include "sourcefit/io/file/atomic_file.h"

namespace sourcefit {
namespace {

constexpr Index most_points = 2500;

template <typename Number>
std::string base64(const Number* numbers, Index count) {
  const std::size_t size = count * sizeof(Number);
  std::string text((size + 2) / 3 * 4, ' ');
  vtkBase64Utilities::Encode(reinterpret_cast<const unsigned char*>(numbers), size,
                             reinterpret_cast<unsigned char*>(text.data()));
  return text;
}

/// At most most_points values, as single-precision offsets from zero or from the first finite one.
Json packed(const Vector& values, bool from_zero = false) {
  const Index count = std::min(values.size(), most_points);
  const auto finite =
      std::find_if(values.begin(), values.end(), [](double value) { return std::isfinite(value); });
  const double origin = from_zero || finite == values.end() ? 0 : *finite;
  std::vector<float> offsets(count);
  for (Index k = 0; k < count; ++k)
    offsets[k] = static_cast<float>(values[k * (values.size() - 1) / std::max<Index>(count - 1, 1)] - origin);
  return {{"origin", origin}, {"offsets", base64(offsets.data(), count)}};
}

Json to_json(const Axis& axis) { return {{"label", axis.label}, {"logarithmic", axis.logarithmic}}; }

/// Two bytes a pixel: the signed root of its offset from the origin, which keeps small values exact.
Json packed_pixels(const Vector& pixels) {
  const double least = pixels.minCoeff<Eigen::PropagateNumbers>(),
               most = pixels.maxCoeff<Eigen::PropagateNumbers>();
  const double origin = std::min(std::max(0.0, least), most);
  const double reach = std::max({most - origin, origin - least, 1e-300});
  std::vector<std::int16_t> levels(pixels.size());
  std::ranges::transform(pixels, levels.begin(), [&](double value) {
    const double level =
        std::copysign(INT16_MAX * std::sqrt(std::abs(value - origin) / reach), value - origin);
    return static_cast<std::int16_t>(std::isfinite(level) ? std::rint(level) : INT16_MIN);
  });
  return {{"least", least},
          {"most", most},
          {"origin", origin},
          {"reach", reach},
          {"levels", base64(levels.data(), pixels.size())}};
}

Json list_of(const Vector& numbers) { return std::vector(numbers.begin(), numbers.end()); }

Json to_json(const Dots& dots) {
  Json positions = Json::array();
  for (const auto axis : dots.positions.rowwise()) positions.push_back(packed(axis));
  return {{"positions", positions},
          {"readings", packed(dots.readings)},
          {"fitted", packed(dots.fitted)},
          {"scores", packed(dots.scores, true)},
          {"names", dots.names}};
}

/// Without a <, no text in the data can end its element.
std::string data_element(const char* kind, const Json& json) {
  return fmt::format(R"(<script type="application/json" class="{}">{}</script>)", kind,
                     replace_all(json_text(json), "<", "\\u003c"));
}

std::string elements(const char* tag, const std::vector<std::string>& texts) {
  std::string html;
  for (const std::string& text : texts) html += fmt::format("<{0}>{1}</{0}>", tag, escape_markup(text));
  return html;
}

}  // namespace

Report::Report(const std::string& title, const std::string& finding) : title_(title) {
  add_block(elements("h1", {title}) + "<p class=\"finding\">" + escape_markup(finding) + "</p>");
}

void Report::add_heading(const std::string& text) { add_block(elements("h2", {text})); }

void Report::add_paragraph(const std::string& text) { add_block(elements("p", {text})); }

void Report::add_list(const std::vector<std::string>& items) {
  if (!items.empty()) add_block("<ul>" + elements("li", items) + "</ul>");
}

void Report::add_facts(const std::vector<std::pair<std::string, std::string>>& labelled) {
  std::string html = "<dl>";
  for (const auto& [label, text] : labelled) html += elements("dt", {label}) + elements("dd", {text});
  add_block(html + "</dl>");
}

void Report::add_warnings(const std::vector<std::string>& warnings) {
  if (!warnings.empty()) add_block("<ul class=\"warnings\">" + elements("li", warnings) + "</ul>");
}

void Report::add_table(const std::vector<std::string>& header,
                       const std::vector<std::vector<std::string>>& rows) {
  // On a phone each row of a wide table becomes a list, whose cells need their headings.
  const bool is_wide = header.size() > 4;
  std::string html =
      fmt::format("<table{}><tr>{}</tr>", is_wide ? " class=\"wide\"" : "", elements("th", header));
  for (const auto& row : rows) {
    html += "\n<tr>";
    for (std::size_t k = 0; k < row.size(); ++k) {
      html += fmt::format("<td{}>{}</td>", is_wide ? " data-heading=\"" + escape_markup(header[k]) + '"' : "",
                          escape_markup(row[k]));
    }
    html += "</tr>";
  }
  add_block(html + "</table>");
}

void Report::add(const Plot& plot) {
  constexpr std::array marks{"line", "dashed", "points", "line_and_points", "area", "crosses"};
  Json all = Json::array();
  for (const Series& series : plot.series) {
    all.push_back({{"name", series.name},
                   {"mark", marks[static_cast<int>(series.mark)]},
                   {"colour", series.colour},
                   {"x", packed(series.x, plot.x.logarithmic)},
                   {"y", packed(series.y, plot.y.logarithmic)},
                   {"deviation", packed(series.deviation, true)}});
  }
  add_figure(
      plot.title, plot.caption,
      data_element("figure",
                   {{"kind", "plot"}, {"x", to_json(plot.x)}, {"y", to_json(plot.y)}, {"series", all}}));
}

void Report::add(const Bars& bars) {
  add_figure(bars.title, bars.caption,
             data_element("figure", {{"kind", "bars"},
                                     {"axis", to_json(bars.axis)},
                                     {"names", bars.names},
                                     {"values", packed(bars.values, true)},
                                     {"highlighted", bars.highlighted}}));
}

void Report::add(const Map& map) {
  const std::vector<std::array<int, 3>> slices{{0, 1, 2}, {0, 2, 1}, {1, 2, 0}};
  for (const auto& axes : std::span(slices).first(has_volume_ ? 3 : 1)) {
    add_figure(map.title, axes == slices.front() ? map.caption : "",
               data_element("figure", {{"kind", "map"}, {"field", map.field}, {"axes", axes}}));
  }
}

void Report::add(const Scene& scene) {
  const Raster& raster = scene.raster;
  has_volume_ = scene.axes.size() == 3;
  Json fields = Json::object(), markers = Json::array();
  for (const auto& [name, pixels] : raster.fields) fields[name] = packed_pixels(pixels);
  for (const Marker& marker : scene.markers)
    markers.push_back(
        {{"name", marker.name}, {"strength", marker.strength}, {"position", list_of(marker.position)}});
  add_block(data_element("scene", {{"axes", scene.axes},
                                   {"valueName", scene.value_name},
                                   {"lower", list_of(raster.lower)},
                                   {"upper", list_of(raster.upper)},
                                   {"size", list_of(raster.size.cast<double>())},
                                   {"fields", fields},
                                   {"sensors", to_json(scene.sensors)},
                                   {"distrusted", to_json(scene.distrusted)},
                                   {"markers", markers}}));
}

void Report::add_frames(const std::vector<std::pair<std::string, Report>>& frames) {
  std::string html;
  for (const auto& [name, part] : frames) {
    html += fmt::format("<section data-name=\"{}\"{}>\n{}</section>\n", escape_markup(name),
                        html.empty() ? "" : " hidden", part.closed_body());
  }
  add_block("<div class=\"frames\"><div class=\"controls\"></div>\n" + html + "</div>");
}

std::string Report::closed_body() const { return body_ + (among_figures_ ? "</div>\n" : ""); }

void Report::add_block(const std::string& html) {
  body_ += (std::exchange(among_figures_, false) ? "</div>\n" : "") + html + "\n";
}

void Report::add_figure(const std::string& title, const std::string& caption, const std::string& data) {
  if (!std::exchange(among_figures_, true))
    body_ += has_volume_ ? "<div class=\"figures slices\">\n" : "<div class=\"figures\">\n";
  body_ += fmt::format(
      R"(<figure><h3>{0}</h3><div><canvas role="img" aria-label="{0}"></canvas></div><figcaption>{1}</figcaption>{2}</figure>)"
      "\n",
      escape_markup(title), escape_markup(caption), data);
}

void Report::write(const std::filesystem::path& file) const {
  write_file(file, fmt::format(R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">{}<style>{}</style></head>
<body><main>
{}</main><script>{}</script><script>{}</script></body></html>
)",
                               elements("title", {title_}), report_style, closed_body(), chart_library,
                               report_script));
}

}  // namespace sourcefit
