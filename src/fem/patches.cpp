#include "sourcefit/fem/patches.h"

#include "sourcefit/base/error.h"
#include "sourcefit/base/text.h"

namespace sourcefit {
namespace {

using Entries = std::vector<Eigen::Triplet<double>>;

/// Accumulates quadrature points into the loads, the per-cell masses and the centroids of the patches.
class PatchBuilder {
 public:
  explicit PatchBuilder(const Space& space)
      : space_(space),
        mesh_(*space.mesh),
        rule_(make_gauss_rule(mesh_.dimension(), Quadrature::quintic)),
        measures_(cell_measures(mesh_)) {}

  void add_points(const Locations& locations, const Vector& weights) {
    const SparseMatrix load = assemble_point_loads(space_, locations, SparseMatrix(weights.sparseView()));
    for (SparseMatrix::InnerIterator entry(load, 0); entry; ++entry)
      loads.emplace_back(entry.row(), std::ssize(totals), entry.value());
    for (Index point = 0; point < locations.count(); ++point) {
      if (point == 0 || locations.cells[point] != locations.cells[point - 1])
        masses.emplace_back(locations.cells[point], std::ssize(totals), 0);
      masses.back() = {masses.back().row(), masses.back().col(), masses.back().value() + weights[point]};
    }
    total_ += weights.sum();
    moment_ += positions_of(mesh_, locations) * weights;
  }

  void add_cells(std::span<const int> cells, const Field& indicator) {
    constexpr Index cells_per_batch = 8192;
    for (Index begin = 0; begin < std::ssize(cells); begin += cells_per_batch) {
      const auto batch = cells.subspan(begin, std::min(cells_per_batch, std::ssize(cells) - begin));
      Locations locations{{}, rule_.points.replicate(1, std::ssize(batch))};
      for (const int cell : batch) locations.cells.insert(locations.cells.end(), rule_.weights.size(), cell);
      const Points points = positions_of(mesh_, locations);
      Vector weights = rule_.weights.replicate(std::ssize(batch), 1).cwiseProduct(measures_(locations.cells));
      for (Index point = 0; point < weights.size(); ++point)
        weights[point] *= compute_revolution_weight(mesh_, points(0, point));
      if (indicator)
        weights = (indicator(points, locations.cells).transpose().array() != 0).select(weights, 0);
      add_points(locations, weights);
    }
  }

  void finish_patch() {
    centres = joined(centres, moment_ / total_);
    totals.push_back(std::exchange(total_, 0));
    moment_.setZero();
  }

  Entries loads;
  Entries masses;
  std::vector<double> totals;

 private:
  const Space& space_;
  const Mesh& mesh_;
  SimplexRule rule_;
  Vector measures_;
  double total_ = 0;
  Vector moment_ = Vector::Zero(mesh_.space_dimension());

 public:
  Points centres = Points(mesh_.space_dimension(), 0);
};

void add_prescribed_source(PatchBuilder& builder, const Discretisation& discretisation,
                           const StatedSource& source) {
  const Mesh& mesh = discretisation.get_mesh();
  builder.add_cells(source.cells, source.within);
  if (!source.facets.empty()) {
    const BoundaryPoints locations = discretisation.get_geometry().assembler->make_boundary_quadrature(
        discretisation.pde.boundary, source.facets);
    builder.add_points(locations.locations, locations.weights);
  }
  if (source.point.size() > 0) {
    const Locations locations = locate(mesh, discretisation.pde.boundary, source.point).locations;
    if (locations.cells[0] >= 0) builder.add_points(locations, Vector::Ones(1));
  }
  builder.finish_patch();
  if (builder.totals.back() > 0) return;
  throw InputError(
      "{}: the source {} lies nowhere in the mesh, which spans {} to {}. Check its position and units.",
      source.origin, quote(source.name), point_text(mesh.nodes.rowwise().minCoeff()),
      point_text(mesh.nodes.rowwise().maxCoeff()));
}

SparseMatrix make_sparse_matrix(const Entries& entries, Index rows, Index columns) {
  SparseMatrix matrix(rows, columns);
  matrix.setFromTriplets(entries.begin(), entries.end());
  return matrix;
}

}  // namespace

SourcePatches::SourcePatches(const Discretisation& discretisation) {
  const Mesh& mesh = discretisation.get_mesh();
  const Space& space = *discretisation.get_highest_order_equation().space;
  PatchBuilder builder(space);
  Entries members;
  const bool has_only_default_region = mesh.regions.size() == 1 && mesh.regions[0].name.empty();
  for (const Region& region : std::span(mesh.regions).subspan(has_only_default_region ? 1 : 0)) {
    if (region.cells.empty()) continue;
    builder.add_cells(region.cells, {});
    builder.finish_patch();
    names.push_back(region.name.empty() ? std::to_string(region.number) : region.name);
    for (const int cell : region.cells) members.emplace_back(cell, region_count, 1);
    ++region_count;
  }
  for (const StatedSource& source : discretisation.pde.sources) {
    add_prescribed_source(builder, discretisation, source);
    names.push_back(source.name);
  }

  const Vector totals = Vector::Map(builder.totals.data(), count());
  const Vector inverse_totals = totals.cwiseInverse();
  measures = totals.head(region_count);
  centres = builder.centres;
  loads = make_sparse_matrix(builder.loads, space.size, count()) * inverse_totals.asDiagonal();
  const SparseMatrix masses =
      make_sparse_matrix(builder.masses, mesh.cell_count(), count()) * inverse_totals.asDiagonal();
  overlaps = SparseMatrix(masses.transpose()) * make_sparse_matrix(members, mesh.cell_count(), region_count);
}

bool SourcePatches::has_matching_source(Index region) const {
  for (Index source = region_count; source < count(); ++source) {
    if (overlaps.coeff(source, region) > 0.999 && loads.col(source).isApprox(loads.col(region), 1e-6))
      return true;
  }
  return false;
}

}  // namespace sourcefit
