#include <numeric>

#include "coefficient.h"
#include "facet_selection.h"
#include "inflow.h"
#include "sourcefit/base/even_choice.h"
#include "sourcefit/io/problem/inputs.h"
#include "sourcefit/model/knots.h"

namespace sourcefit {
namespace {

std::string describe(const std::optional<Coefficient>& coefficient) {
  const Coefficient::Part& part = coefficient->parts.front();
  if (!part.region.empty() || coefficient->parts.size() > 1) return "a value by region";
  return part.field.empty() ? part.formulas.front().text() : "the field " + part.field;
}

std::string describe(const BoundarySettings& entry) {
  switch (*entry.type) {
    case BoundaryType::flux:
      return "inflow = " + describe(entry.value);
    case BoundaryType::value:
      return "u = " + describe(entry.value);
    case BoundaryType::robin:
      return fmt::format("exchange with surroundings at {}, transfer = {}", describe(entry.value),
                         describe(entry.transfer));
    case BoundaryType::unknown:
      return "unknown, estimated with the source";
    default:
      return "insulated";
  }
}

double start_of(const Problem& problem) { return problem.initial.time.value_or(0); }

/// Its field at the start and, if it varies, at any time.
std::pair<Field, FieldInTime> bind_forcing(const Coefficient& coefficient, const Problem& problem,
                                           const std::shared_ptr<const Mesh>& mesh,
                                           const Vector& parameters) {
  const FieldInTime field = bind_in_time(coefficient, mesh, Allowed::any, parameters);
  return {field(start_of(problem)), coefficient.varies_in_time() ? field : FieldInTime()};
}

BoundaryCondition bind_condition(const BoundarySettings& entry, const Problem& problem,
                                 const std::shared_ptr<const Mesh>& mesh, const Vector& parameters) {
  const Coefficient zero = Coefficient::constant(0);
  BoundaryCondition condition{
      *entry.type,
      {},
      bind_coefficient(entry.transfer.value_or(zero), mesh, Allowed::non_negative, parameters),
      entry.on + ": " + describe(entry)};
  if (entry.type != BoundaryType::unknown || entry.value) {
    std::tie(condition.value, condition.value_in_time) =
        bind_forcing(entry.value.value_or(zero), problem, mesh, parameters);
  }
  return condition;
}

/// The facets of the boundary that a group's name or a formula selects.
std::vector<int> select_facets(const std::string& on, const std::string& origin, const Problem& problem,
                               const Mesh& mesh, const IndexMatrix& facets) {
  const int count = static_cast<int>(facets.cols());
  std::vector<int> selected;
  const bool names_group = std::ranges::count(mesh.facet_groups, on, &FacetGroup::name) > 0;
  if (!names_group && is_condition(on)) {
    const std::vector<Symbol> constants = list_constants(problem);
    selected = facets_where(Formula(on, origin, constants), constants, mesh, facets);
  } else {
    const IndexMatrix& members = find_group(mesh.facet_groups, on, origin, "boundary group").facets;
    IndexMatrix both(facets.rows(), count + members.cols());
    both << facets, members;
    const std::vector<int> first = first_occurrences(both);
    std::copy_if(first.begin() + count, first.end(), std::back_inserter(selected),
                 [&](int facet) { return facet < count; });
  }
  if (selected.empty()) {
    throw InputError("{}: {} selects no part of the boundary, which spans {} to {}.", origin, quote(on),
                     point_text(mesh.nodes.rowwise().minCoeff()),
                     point_text(mesh.nodes.rowwise().maxCoeff()));
  }
  return selected;
}

/// Whether a source's formula holds on the boundary and in no cell, as z == 0 && x < 1 does.
bool selects_only_facets(const SourceSettings& entry, const Problem& problem, const Mesh& mesh,
                         const Boundary& boundary) {
  if (!is_condition(entry.on)) return false;
  const std::vector<Symbol> constants = list_constants(problem);
  const Formula condition(entry.on, entry.origin, constants);
  return condition(cell_centres(mesh), mesh.unused_coordinates).isZero(0) &&
         !facets_where(condition, constants, mesh, boundary.facets).empty();
}

StatedSource bind_source(const SourceSettings& entry, const Problem& problem,
                         const std::shared_ptr<const Mesh>& mesh, const Boundary& boundary,
                         const Vector& parameters) {
  StatedSource source;
  source.name = entry.name;
  source.origin = entry.origin;
  if (entry.strength) {
    const auto strength_at = [formula = *entry.strength, parameters](double time) {
      return formula(Points::Zero(1, 1), {}, parameters, time)[0];
    };
    source.strength = strength_at(start_of(problem));
    if (entry.strength->varies_in_time()) source.strength_in_time = strength_at;
  }
  const auto is_named = [&](const auto& group) { return lower_case(group.name) == lower_case(entry.on); };
  if (entry.at.size() > 0) {
    if (entry.at.size() < mesh->space_dimension())
      throw InputError("{}: source.at needs {} coordinates, as the mesh has.", entry.origin,
                       mesh->space_dimension());
    source.point = entry.at.head(mesh->space_dimension());
  } else if (std::ranges::none_of(mesh->regions, is_named) &&
             (std::ranges::any_of(mesh->facet_groups, is_named) ||
              selects_only_facets(entry, problem, *mesh, boundary))) {
    source.facets = select_facets(entry.on, entry.origin, problem, *mesh, boundary.facets);
  } else if (std::ranges::none_of(mesh->regions, is_named) && is_condition(entry.on)) {
    source.cells.resize(mesh->cell_count());
    std::iota(source.cells.begin(), source.cells.end(), 0);
    const Coefficient holds{{{"", {Formula(entry.on, entry.origin, list_constants(problem))}}}, entry.origin};
    source.within = bind_coefficient(holds, mesh, Allowed::any, {});
  } else {
    source.cells = find_group(mesh->regions, entry.on, entry.origin, "region or boundary group").cells;
  }
  return source;
}

bool has_reaction(const Problem& problem) {
  return std::ranges::any_of(problem.reaction.parts, [](const Coefficient::Part& part) {
    return !part.field.empty() || part.formulas.front().constant() != 0.0;
  });
}

/// What applies where no entry does, and no flow enters. In a steady state with c = 0 and no flow through,
/// insulation forces ∫f = 0, which would surround a real leak with invented sinks. A box around the
/// measurements has no physical wall.
BoundarySettings default_entry(const Problem& problem, bool has_inflow) {
  const bool needs_outlet =
      problem.boundaries.empty() && !has_reaction(problem) && !problem.capacity && !has_inflow;
  const bool is_open = !problem.domain.is_given() || needs_outlet;
  return {problem.boundaries.empty() && !has_inflow ? "all (by default)" : "elsewhere (by default)",
          is_open ? BoundaryType::unknown : BoundaryType::insulated,
          {},
          {},
          problem.name};
}

/// At what the parameters are about, so that the unknowns stay the same while those are estimated.
std::vector<int> inlet_of(const Problem& problem, const std::shared_ptr<const Mesh>& mesh,
                          const Boundary& boundary) {
  if (!problem.velocity) return {};
  return inflow_facets(
      *mesh, boundary,
      bind_coefficient(*problem.velocity, mesh, Allowed::vector, model_of(problem, mesh).values()));
}

/// The knots of the formulas in t that drive the equation. One that also varies in space is sampled at a few
/// nodes of the boundary.
std::function<std::vector<double>(double, double)> bind_knot_search(const Problem& problem, const Mesh& mesh,
                                                                    const Boundary& boundary,
                                                                    const Vector& parameters) {
  constexpr Index max_probe_count = 6;
  std::vector<Formula> formulas;
  const auto add = [&](const std::optional<Coefficient>& coefficient) {
    for (const Coefficient::Part& part : coefficient.value_or(Coefficient()).parts)
      formulas.insert(formulas.end(), part.formulas.begin(), part.formulas.end());
  };
  add(problem.ambient);
  for (const BoundarySettings& entry : problem.boundaries)
    if (entry.type != BoundaryType::unknown) add(entry.value);
  for (const SourceSettings& entry : problem.sources) formulas.push_back(entry.strength.value_or(Formula()));
  std::erase_if(formulas, [](const Formula& formula) { return !formula.varies_in_time(); });
  if (formulas.empty()) return {};
  std::vector<int> probe_nodes{0};
  for (const Index facet : even_choice(boundary.facets.cols(), max_probe_count))
    probe_nodes.push_back(boundary.facets(0, facet));
  return
      [formulas, parameters, probes = Points(mesh.nodes(Eigen::all, probe_nodes))](double begin, double end) {
        std::vector<double> knots;
        for (const Formula& formula : formulas) {
          const std::vector<double> hints = formula.list_constants(parameters);
          for (Index probe = 0; probe < (formula.varies_in_space() ? probes.cols() : 1); ++probe) {
            const auto signal = [&](const Vector& times) {
              return formula.sample(probes.col(probe).replicate(1, times.size()), parameters, times);
            };
            std::ranges::copy(find_knots(signal, begin, end, hints), std::back_inserter(knots));
          }
        }
        std::ranges::sort(knots);
        knots.erase(std::unique(knots.begin(), knots.end()), knots.end());
        return knots;
      };
}

}  // namespace

Pde bind_equation(const Problem& problem, const std::shared_ptr<const Mesh>& mesh, Vector parameters) {
  if (parameters.size() == 0) parameters = model_of(problem, mesh).values();
  Pde pde{bind_coefficient(problem.diffusion, mesh, Allowed::positive, parameters),
          bind_coefficient(problem.reaction, mesh, Allowed::non_negative, parameters),
          find_boundary(*mesh),
          {},
          {}};

  if (problem.ambient)
    std::tie(pde.ambient, pde.ambient_in_time) = bind_forcing(*problem.ambient, problem, mesh, parameters);
  const auto bind = [&](const std::optional<Coefficient>& coefficient, Allowed allowed) {
    return coefficient ? bind_coefficient(*coefficient, mesh, allowed, parameters) : Field();
  };
  pde.velocity = bind(problem.velocity, Allowed::vector);
  pde.capacity = bind(problem.capacity, Allowed::non_negative);
  pde.initial = {problem.initial.kind, bind(problem.initial.value, Allowed::any), problem.initial.time};
  for (const SourceSettings& entry : problem.sources)
    pde.sources.push_back(bind_source(entry, problem, mesh, pde.boundary, parameters));
  pde.find_forcing_knots = bind_knot_search(problem, *mesh, pde.boundary, parameters);

  std::vector<BoundarySettings> entries = problem.boundaries;
  const std::vector<int> inlet = inlet_of(problem, mesh, pde.boundary);
  entries.push_back(default_entry(problem, !inlet.empty()));
  const auto covers_all = [](const BoundarySettings& entry) { return lower_case(entry.on) == "all"; };
  int fallback = static_cast<int>(problem.boundaries.size());
  std::vector<int> entry_of_facet(pde.boundary.cells.size(), -1);
  for (int entry = 0; entry < std::ssize(problem.boundaries); ++entry) {
    if (covers_all(entries[entry])) {
      fallback = entry;
    } else {
      for (const int facet :
           select_facets(entries[entry].on, entries[entry].origin, problem, *mesh, pde.boundary.facets))
        entry_of_facet[facet] = entry;
    }
  }
  if (fallback == std::ssize(problem.boundaries)) {
    entries.push_back({"where the flow enters (by default)", BoundaryType::unknown, {}, {}, problem.name});
    for (const int facet : inlet)
      if (entry_of_facet[facet] < 0) entry_of_facet[facet] = fallback + 1;
  }
  std::ranges::replace(entry_of_facet, -1, fallback);
  if (mesh->axisymmetric) {
    // The axis is inside the body, whatever an entry says of it.
    entries.push_back({"the axis", BoundaryType::insulated, {}, {}, problem.name});
    const double rounding = 1e-7 * mesh->nodes.row(0).maxCoeff();
    for (Index facet = 0; facet < pde.boundary.facets.cols(); ++facet) {
      if (mesh->nodes(0, pde.boundary.facets.col(facet)).maxCoeff() <= rounding)
        entry_of_facet[facet] = static_cast<int>(entries.size()) - 1;
    }
  }

  // Only the entries that apply somewhere become conditions.
  std::vector<int> condition_of_entry(entries.size());
  for (int entry = 0; entry < std::ssize(entries); ++entry) {
    if (std::ranges::find(entry_of_facet, entry) == entry_of_facet.end()) continue;
    condition_of_entry[entry] = static_cast<int>(pde.conditions.size());
    if (covers_all(entries[entry]) && std::ranges::count(entry_of_facet, entry) < std::ssize(entry_of_facet))
      entries[entry].on = "elsewhere";
    pde.conditions.push_back(bind_condition(entries[entry], problem, mesh, parameters));
  }
  for (const int entry : entry_of_facet) pde.condition_of_facet.push_back(condition_of_entry[entry]);
  return pde;
}

FieldInTime bind_truth_in_time(const Problem& problem, const std::shared_ptr<const Mesh>& mesh) {
  return problem.truth ? bind_in_time(*problem.truth, mesh, Allowed::any, model_of(problem, mesh).values())
                       : FieldInTime();
}

Field bind_truth(const Problem& problem, const std::shared_ptr<const Mesh>& mesh) {
  return problem.truth ? bind_truth_in_time(problem, mesh)(start_of(problem)) : Field();
}

}  // namespace sourcefit
