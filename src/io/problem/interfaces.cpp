#include "interfaces.h"

#include <set>

#include "coefficient.h"
#include "sourcefit/model/knots.h"

namespace sourcefit {
namespace {

/// A formula that oscillates faster than the mesh can follow is left to the quadrature.
constexpr std::size_t max_planes_per_formula = 100;

std::vector<Formula> list_switches(const Problem& problem) {
  std::vector<Formula> formulas;
  for (const auto& coefficient : std::initializer_list<std::optional<Coefficient>>{
           problem.diffusion, problem.reaction, problem.capacity, problem.velocity}) {
    for (const Coefficient::Part& part : coefficient.value_or(Coefficient()).parts)
      formulas.insert(formulas.end(), part.formulas.begin(), part.formulas.end());
  }
  for (const SourceSettings& source : problem.sources)
    if (is_condition(source.on)) formulas.emplace_back(source.on, source.origin, list_constants(problem));
  std::vector<Formula> switches;
  std::set<std::string> seen;
  for (const Formula& formula : formulas) {
    for (Formula& each : formula.list_switches())
      if (each.varies_in_space() && !each.has_parameters() && seen.insert(each.text()).second)
        switches.push_back(std::move(each));
  }
  return switches;
}

}  // namespace

Interfaces find_interfaces(const Problem& problem, const Matrix& box) {
  Interfaces interfaces;
  std::vector<LevelSet> curved;
  for (const Formula& formula : list_switches(problem)) {
    const LevelSet level_set = [formula](const Points& points) { return formula.sample(points); };
    std::vector<int> axes;
    for (int axis = 0; axis < box.rows(); ++axis)
      if (formula.uses_axis(axis)) axes.push_back(axis);
    if (axes.size() > 1) curved.push_back(level_set);
    if (axes.size() != 1) continue;
    const int axis = axes.front();
    const auto along_axis = [&](const Vector& coordinates) {
      return level_set(coordinates.transpose().replicate(box.rows(), 1));
    };
    const std::vector<double> roots =
        find_sign_changes(along_axis, box(axis, 0), box(axis, 1), formula.list_constants());
    for (std::size_t k = 0; k < roots.size() && roots.size() <= max_planes_per_formula; ++k) {
      NamedBox& plane = interfaces.planes.emplace_back(NamedBox{"", box.col(0), box.col(0)});
      plane.lower[axis] = plane.upper[axis] = roots[k];
      interfaces.level_sets.emplace_back([axis, root = roots[k]](const Points& points) -> Vector {
        return points.row(axis).array() - root;
      });
    }
  }
  interfaces.level_sets.insert(interfaces.level_sets.end(), curved.begin(), curved.end());
  return interfaces;
}

}  // namespace sourcefit
