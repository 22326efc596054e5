#include "facet_selection.h"

#include "sourcefit/base/extent.h"
#include "sourcefit/mesh/conformity.h"
#include "sourcefit/model/comparisons.h"

namespace sourcefit {
namespace {

/// The constants that a condition compares with. Each comes with either sign, for abs(x) == 0.3.
std::vector<double> levels_in(const Formula& condition, const std::vector<Symbol>& constants) {
  std::vector<double> levels;
  for (const std::string& operand : find_comparisons(condition.text()).value_or(Comparisons()).operands) {
    if (const auto level = Formula(operand, "a boundary's condition", constants).constant())
      levels.insert(levels.end(), {*level, -*level});
  }
  return levels;
}

double shortest_edge(const Points& corners) {
  double shortest = HUGE_VAL;
  for (Index a = 0; a < corners.cols(); ++a) {
    for (Index b = 0; b < a; ++b) shortest = std::min(shortest, (corners.col(a) - corners.col(b)).norm());
  }
  return shortest;
}

}  // namespace

std::vector<int> facets_where(const Formula& condition, const std::vector<Symbol>& constants,
                              const Mesh& mesh, const IndexMatrix& facets) {
  const std::vector<double> levels = levels_in(condition, constants);
  const Rounding rounding(mesh.nodes);
  // Elsewhere, nine digits of the mesh's size: that serves conditions such as x - 0.3 == 0.
  const double steps = std::pow(10.0, 9 - std::ceil(std::log10(extent_of(mesh.nodes).maxCoeff())));
  const auto tidied = [&](double coordinate, double tolerance) {
    double best = std::round(coordinate * steps) / steps;
    for (const double level : levels) {
      if (std::abs(level - coordinate) > tolerance) continue;
      best = level;
      tolerance = std::abs(level - coordinate);
    }
    return best;
  };

  Points centres(mesh.space_dimension(), facets.cols());
  for (Index facet = 0; facet < facets.cols(); ++facet) {
    const Points corners = mesh.nodes(Eigen::all, facets.col(facet));
    // The next centre is at least a third of an edge away, which leaves room for a hundredth of one.
    const double tolerance = rounding.beside(10 * shortest_edge(corners));
    for (Index axis = 0; axis < centres.rows(); ++axis)
      centres(axis, facet) = tidied(corners.row(axis).mean(), tolerance);
  }
  std::array<double, 3> beyond = mesh.unused_coordinates;
  for (double& coordinate : beyond) coordinate = tidied(coordinate, 2e-6 * std::abs(coordinate));

  const Vector holds = condition(centres, beyond);
  std::vector<int> selected;
  for (int facet = 0; facet < holds.size(); ++facet) {
    if (holds[facet] != 0) selected.push_back(facet);
  }
  return selected;
}

}  // namespace sourcefit
