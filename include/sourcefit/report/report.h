#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "sourcefit/base/types.h"

namespace sourcefit {

struct Axis {
  std::string label;
  bool logarithmic = false;
};

/// Crosses do not stretch the axes: those beyond the other series become arrowheads at the edge.
enum class Mark : std::uint8_t { line, dashed, points, line_and_points, area, crosses };

/// A NaN leaves a gap. Long series are thinned evenly.
struct Series {
  std::string name;  ///< in the legend, unless it is empty
  Mark mark = Mark::line;
  Vector x;
  Vector y;
  int colour = 0;         ///< an index into the palette, which repeats; −1 is grey
  Vector deviation = {};  ///< the standard deviation of y, which is drawn as a 95% band
};

struct Plot {
  std::string title;
  Axis x;
  Axis y;
  std::vector<Series> series;
  std::string caption = {};
};

struct Bars {
  std::string title;
  Axis axis;
  std::vector<std::string> names;
  Vector values;
  std::vector<bool> highlighted = {};  ///< the other bars are grey; empty means all
  std::string caption = {};
};

/// Fields at the centres of the pixels of a box, in one to three dimensions.
struct Raster {
  Vector lower, upper;
  Eigen::Array3i size = Eigen::Array3i::Ones();
  std::map<std::string, Vector> fields = {};  ///< x runs fastest; NaN outside the domain
};

/// Sensors, alone or pooled.
struct Dots {
  Points positions;
  Vector readings, fitted;
  Vector scores;  ///< residuals over the noise level
  std::vector<std::string> names;
};

struct Marker {
  std::string name;
  std::string strength;
  Vector position;
};

/// All that the maps of one frame draw and tell.
struct Scene {
  Raster raster;
  std::vector<std::string> axes;
  std::string value_name;
  Dots sensors, distrusted;
  std::vector<Marker> markers;
};

/// A view of the scene with equal axes and a colour bar. In 3D it is three slices, which the reader moves.
struct Map {
  std::string title;
  std::string field;  ///< one of the raster's, or source_error, or residual
  std::string caption;
};

/// One HTML file that opens offline. Every string is shown as plain text.
class Report {
 public:
  /// The finding, a sentence or two, leads the page.
  Report(const std::string& title, const std::string& finding);

  /// A part for add_frames.
  Report() = default;

  void add_heading(const std::string& text);
  void add_paragraph(const std::string& text);
  void add_list(const std::vector<std::string>& items);
  void add_facts(const std::vector<std::pair<std::string, std::string>>& labelled);
  void add_warnings(const std::vector<std::string>& warnings);
  void add_table(const std::vector<std::string>& header, const std::vector<std::vector<std::string>>& rows);

  /// Figures that follow each other stand side by side.
  void add(const Plot& plot);
  void add(const Bars& bars);
  void add(const Map& map);

  /// What the maps of this part show.
  void add(const Scene& scene);

  /// Named parts, of which a slider shows one at a time. Their maps share their colour bars.
  void add_frames(const std::vector<std::pair<std::string, Report>>& frames);

  void write(const std::filesystem::path& file) const;

 private:
  std::string closed_body() const;
  void add_block(const std::string& html);
  void add_figure(const std::string& title, const std::string& caption, const std::string& data);

  std::string title_;
  std::string body_;
  bool among_figures_ = false;
  bool has_volume_ = false;
};

}  // namespace sourcefit
