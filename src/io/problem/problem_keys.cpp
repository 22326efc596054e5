#include "problem_keys.h"

#include <fmt/format.h>

#include <map>

#include "images.h"
#include "sourcefit/base/text.h"
#include "sourcefit/io/table/table.h"

// A row's last part: what its key does with a `value` to the `problem`.
#define APPLY(...) [](const Value& value, Problem& problem) { __VA_ARGS__; }

namespace sourcefit {
namespace {

constexpr const char* from_data = "chosen from the data";
constexpr const char* function = "a number, a formula, a table by region, or `{ field = \"NAME\" }`";

void set_boundary_type(const Value& value, Problem& problem) {
  static const std::map<std::string, BoundaryType> types{{"insulated", BoundaryType::insulated},
                                                         {"flux", BoundaryType::flux},
                                                         {"value", BoundaryType::value},
                                                         {"robin", BoundaryType::robin},
                                                         {"unknown", BoundaryType::unknown}};
  problem.boundaries.back().type = types.at(value.choice());
}

void set_holes(const Value& value, Problem& problem) {
  for (const Value& hole : value.list()) problem.domain.holes.push_back(hole.path(problem));
}

void set_strength(const Value& value, Problem& problem) {
  if (problem.sources.back().strength.emplace(value.formula()).varies_in_space()) throw value.misfit();
}

void set_initial(const Value& value, Problem& problem) {
  using Kind = InitialState::Kind;
  const std::string word = value.node.is_string() ? lower_case(value.text()) : "";
  problem.initial.kind = word == "steady" ? Kind::steady : word == "unknown" ? Kind::unknown : Kind::stated;
  if (problem.initial.kind == Kind::stated) problem.initial.value = value.coefficient();
}

void set_start(const Value& value, Problem& problem) {
  // A number of 12 digits or more is a compact stamp, such as 202403011230.
  const std::optional<double> number = value.as_number();
  const bool is_stamp = !number || (*number > 1e11 && is_time_stamp(value.text()));
  if (is_stamp) problem.initial.stamp = value.text();
  problem.initial.time = is_stamp ? 0.0 : *number;
}

void set_time_format(const Value& value, Problem& problem) {
  const std::string text = value.text();
  const bool is_pattern = text.find('%') != std::string::npos;
  problem.measurements.time_format = is_pattern ? text : lower_case(text);
  if (!is_pattern && lower_case(text) != "serial" && lower_case(text) != "number") throw value.misfit();
}

void set_sigma(const Value& value, Problem& problem) {
  if (value.as_number()) {
    problem.measurements.sigma = value.positive();
  } else {
    problem.measurements.sigma_column = value.text();
  }
}

void set_lambda(const Value& value, Problem& problem) {
  if (value.as_number()) {
    problem.fit.lambda = value.non_negative();
  } else {
    problem.fit.theory_lambda = value.choice() == "theory";
  }
}

}  // namespace

const std::vector<Key>& problem_keys() {
  // clang-format off
  static const std::vector<Key> keys{
    {{"title", "text", "the file's name", "Heads the summary and the report."},
     APPLY(problem.title = value.text())},
    {{"seed", "a whole number", "0", "Seeds sampled readings and the network's training."},
     APPLY(problem.seed = value.whole(0, INT64_MAX))},

    {{"parameters.NAME", "a number, `{ about = 20, factor = 1.3 }` or `{ about = 22, std = 2 }`", "",
      "A name for any formula. A number is a constant. The others are estimated with the source: one standard "
      "deviation is that factor, for a positive number, or that difference."},
     nullptr},

    {{"domain.mesh", "a path", "",
      "A `.msh`, `.inp`, `.vtu` or `.vtk` file. Give one of `mesh`, `box` and `outline`; with none, the domain is a "
      "box around the measurements."},
     APPLY(problem.domain.mesh = value.path(problem))},
    {{"domain.box", "1 to 3 ranges, as in `[[0, 1], [0, 2]]`", "",
      "Its sides are the groups `left`, `right` (x), `bottom`, `top` (y), `front` and `back` (z)."},
     APPLY(problem.domain.box = value.box())},
    {{"domain.outline", "a path", "", "A table of a polygon's corners, in order. Its edge is the group `outline`."},
     APPLY(problem.domain.outline = value.path(problem))},
    {{"domain.holes", "a list of paths", "", "Polygons cut from the outline: the groups `hole1`, `hole2`, ..."},
     set_holes},
    {{"domain.regions", "a path", "",
      "A table of named boxes: `name`, `x0`, `x1`, `y0`, `y1`, and in 3D `z0`, `z1`. A generated mesh follows their "
      "edges."},
     APPLY(problem.domain.regions = value.path(problem))},
    {{"domain.axisymmetric", "true | false", "false, or as the elements of an `.inp` file are",
      "Whether x is the radius of a body of revolution. Totals are then over the full revolution."},
     APPLY(problem.domain.axisymmetric = value.choice() == "true")},
    {{"domain.cell_size", "a positive number", "250 cells in 1D, 4,000 nodes in 2D, 8,000 in 3D",
      "The edge length of a generated mesh, which is then uniform. Without it, the mesh is [graded](meshes.md#graded-meshes) where that helps."},
     APPLY(problem.domain.cell_size = value.positive())},
    {{"domain.refine", "a whole number", from_data, "How many times every edge is halved."},
     APPLY(problem.domain.refine = value.whole(0, 20))},
    {{"domain.degree", "1 or 2", from_data, "The degree of the finite elements."},
     APPLY(problem.domain.degree = value.whole(1, 2))},

    {{"equation.diffusion", "a number, a formula, a matrix, a table by region, or `{ field = \"NAME\" }`", "1",
      "The coefficient a: positive, or symmetric and positive definite."},
     APPLY(problem.diffusion = value.coefficient())},
    {{"equation.reaction", function, "0", "The coefficient c, which is nowhere negative."},
     APPLY(problem.reaction = value.coefficient())},
    {{"equation.ambient", function, "0", "The value that the reaction draws u towards: its term is c (u - `ambient`)."},
     APPLY(problem.ambient = value.coefficient())},
    {{"equation.velocity", "a number or a formula for each axis, as in `[\"4*y*(1-y)\", 0]`, a table by region, or "
      "`{ field = \"NAME\" }`", "0", "The vector b of the term b . grad u. For heat, it is the velocity times the capacity."},
     APPLY(problem.velocity = value.coefficient(Value::Lists::vector))},
    {{"equation.capacity", function, "",
      "The factor of du/dt, which is nowhere negative. It makes the problem transient: `ambient`, boundary values, "
      "strengths and `truth.source` may then use `t`."},
     APPLY(problem.capacity = value.coefficient())},
    {{"equation.initial", "`steady`, `unknown`, or what `reaction` takes", "unknown", "The state of u at `start`."},
     set_initial},
    {{"equation.start", "a number, or a date as in `2024-03-01 12:30:00`", "the time of the first reading",
      "When a transient starts. Where the table has dates, `t` counts seconds from this date, or else from the first "
      "reading."},
     set_start},

    {{"boundary.on", "a group's name or number, a formula such as `x < 0.1`, or `all`", "",
      "Where the entry applies. A later entry overrides an earlier one, and `all` yields to every other."},
     APPLY(problem.boundaries.back().on = value.text())},
    {{"boundary.type", "insulated | flux | value | robin | unknown", "",
      "With n the outward normal: no flow; a du/dn = `value`; u = `value`; a du/dn = `transfer` (`value` - u); "
      "or estimated with the source."},
     set_boundary_type},
    {{"boundary.value", function, "", "The inflow, the value of u, or the surrounding value. On an `unknown` boundary, only the truth uses it."},
     APPLY(problem.boundaries.back().value = value.coefficient())},
    {{"boundary.transfer", function, "", "The transfer coefficient of `robin`, which is nowhere negative."},
     APPLY(problem.boundaries.back().transfer = value.coefficient())},

    {{"source.on", "a region, a boundary group, or a formula such as `x < 0.1`", "",
      "Where a source of known place is, and is uniform. Give this or `at`."},
     APPLY(problem.sources.back().on = value.text())},
    {{"source.at", "a point, as in `[0.3, 0.4]`", "", "The place of a point source."},
     APPLY(problem.sources.back().at = value.point())},
    {{"source.strength", "a number, or a formula in the parameters and `t`", "estimated", "Its integral."},
     set_strength},
    {{"source.name", "text", "its region or group", "What the summary calls it."},
     APPLY(problem.sources.back().name = value.text())},

    {{"measurements.file", "a path; for images also a pattern such as `frame*.csv`, or a list", "",
      "The table of readings, or an image for each frame. Give this or `count`."},
     set_measurement_files},
    {{"measurements.image", "the ranges of x and y, as in `[[0, 0.016], [0, 0.012]]`", "",
      "The file is a bare matrix of pixel means over this box, top row first. An empty or `NaN` pixel is masked."},
     APPLY(problem.measurements.image = value.box())},
    {{"measurements.blur", "a number from 0", "0",
      "The standard deviation of the Gaussian by which the optics blur an image, in the mesh's unit."},
     APPLY(problem.measurements.blur = value.non_negative())},
    {{"measurements.interval", "a positive number", "", "The time from each image to the next. The first is at 0."},
     APPLY(problem.measurements.interval = value.positive())},
    {{"measurements.sensors", "a path", "",
      "A table of the sensors: `name`, `x`, `y`, `z`. The readings then have a column for each name and a row for each "
      "time, or a column of the names."},
     APPLY(problem.measurements.sensors = value.path(problem))},
    {{"measurements.coordinates", "a list of column names", "found by name", "The columns of x, y and z."},
     APPLY(problem.measurements.coordinates = value.texts())},
    {{"measurements.value", "a column's name, a pattern such as `frame*`, or a list of these", "found by name",
      "The column of u. Several columns are frames on the same sensors."},
     APPLY(problem.measurements.values = value.texts())},
    {{"measurements.time", "a column's name, or `none`", "found by name",
      "The column of times: numbers, or [time stamps](inputs.md#time-stamps), which count as seconds. In a steady problem each time is a frame, "
      "and `none` pools the rows."},
     APPLY(problem.measurements.time = value.text())},
    {{"measurements.time_format", "a `strptime` format such as `%d/%m/%Y %H:%M:%S`, `serial` or `number`", "detected",
      "The form of the times, where it is ambiguous. `serial` is a spreadsheet's count of days, and `number` a plain number."},
     set_time_format},
    {{"measurements.sigma", "a positive number, or a column's name", "estimated",
      "The standard deviation of the noise."},
     set_sigma},
    {{"measurements.position_std", "a number from 0", "0",
      "The standard deviation of each coordinate of a sensor, in the mesh's unit."},
     APPLY(problem.measurements.position_std = value.non_negative())},
    {{"measurements.outliers", "downweight | keep", "downweight", "What happens to readings far from the fit."},
     APPLY(problem.measurements.keep_outliers = value.choice() == "keep")},
    {{"measurements.count", "a whole number", "", "How many readings to sample from the truth; in a transient, at how many sensors."},
     APPLY(problem.measurements.count = value.whole(1, row_limit))},
    {{"measurements.duration", "a positive number", "", "For how long a transient is sampled, from `equation.start` or else from 0."},
     APPLY(problem.measurements.duration = value.positive())},
    {{"measurements.times", "a whole number", "50", "How often each sensor is then read, at even steps."},
     APPLY(problem.measurements.times = value.whole(1, row_limit))},
    {{"measurements.noise", "a number from 0", "0",
      "The noise of sampled readings, as a fraction of the standard deviation of u."},
     APPLY(problem.measurements.noise = value.non_negative())},

    {{"truth.source", function, "", "The true f. It turns the error report on."},
     APPLY(problem.truth = value.coefficient())},

    {{"fit.estimator", "fem | network", "fem", "Finite elements under a prior, or SDORE's ReQU networks."},
     APPLY(problem.fit.estimator = value.choice() == "fem" ? Estimator::fem : Estimator::network)},
    {{"fit.prior", fmt::format("{}", fmt::join(prior_names, " | ")), "auto",
      "What kind of source `fem` expects. `none` leaves only the stated sources."},
     APPLY(problem.fit.prior = static_cast<PriorKind>(std::ranges::find(prior_names, value.choice()) - prior_names.begin()))},
    {{"fit.lambda", "auto | theory | a number from 0", "auto",
      "Multiplies the penalty beside the mean squared misfit. `theory` is the network's schedule."},
     set_lambda},
    {{"fit.smoothness", "a positive number", "2", "The s of the theory's schedule and rates."},
     APPLY(problem.fit.smoothness = value.positive())},
    {{"fit.sign", "any | positive", "any", "`positive` states that f is nowhere negative."},
     APPLY(problem.fit.positive = value.choice() == "positive")},
    {{"fit.order", "a positive number", from_data, "The Matern order of the smooth prior."},
     APPLY(problem.fit.order = value.positive())},
    {{"fit.length", "a positive number", from_data, "The length of the smooth prior, in the mesh's unit."},
     APPLY(problem.fit.length = value.positive())},
    {{"fit.depth", "a whole number", from_data, "The hidden layers of a network."},
     APPLY(problem.fit.depth = value.whole(1, 16))},
    {{"fit.width", "a whole number", from_data, "The units in each hidden layer."},
     APPLY(problem.fit.width = value.whole(1, 4096))},
    {{"fit.members", "a whole number", from_data, "The networks in the convex combination."},
     APPLY(problem.fit.members = value.whole(1, 1024))},
    {{"fit.unlabelled", "a whole number", from_data, "The points that carry the network's gradient penalty."},
     APPLY(problem.fit.unlabelled = value.whole(1, 10'000'000))},
  };
  // clang-format on
  return keys;
}

std::vector<KeyDescription> describe_keys() {
  std::vector<KeyDescription> descriptions;
  for (const Key& key : problem_keys()) descriptions.push_back(key.description);
  return descriptions;
}

}  // namespace sourcefit
