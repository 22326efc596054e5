#pragma once

#include <deal.II/distributed/fully_distributed_tria.h>
#include <deal.II/grid/tria.h>
#include <deal.II/grid/tria_description.h>

#include <memory>

#include "sourcefit/base/error.h"
#include "sourcefit/mesh/partition.h"

namespace sourcefit {

template <int dim, int spacedim>
void convert_cells(const Mesh& mesh, std::vector<dealii::Point<spacedim>>& vertices,
                   std::vector<dealii::CellData<dim>>& cells) {
  vertices.resize(mesh.node_count());
  for (Index node = 0; node < mesh.node_count(); ++node) {
    for (int axis = 0; axis < spacedim; ++axis) vertices[node][axis] = mesh.nodes(axis, node);
  }
  cells.assign(mesh.cell_count(), dealii::CellData<dim>(dim + 1));
  for (Index cell = 0; cell < mesh.cell_count(); ++cell) {
    for (int corner = 0; corner <= dim; ++corner) cells[cell].vertices[corner] = mesh.cells(corner, cell);
  }
}

/// A cell's coarse id is its index in the mesh.
template <int dim, int spacedim>
std::unique_ptr<dealii::Triangulation<dim, spacedim>> make_serial_triangulation(const Mesh& mesh) {
  std::vector<dealii::Point<spacedim>> vertices;
  std::vector<dealii::CellData<dim>> cells;
  convert_cells(mesh, vertices, cells);
  auto triangulation = std::make_unique<dealii::Triangulation<dim, spacedim>>();
  triangulation->create_triangulation(vertices, cells, {});
  return triangulation;
}

/// A distributed triangulation of a subset of the mesh cells, with the owner rank of each.
template <int dim, int spacedim>
class LocalTriangulation : public dealii::parallel::fullydistributed::Triangulation<dim, spacedim> {
 public:
  LocalTriangulation(const Mesh& mesh, const std::vector<int>& cells, const std::vector<int>& owners,
                     int rank)
      : dealii::parallel::fullydistributed::Triangulation<dim, spacedim>(MPI_COMM_WORLD) {
    dealii::TriangulationDescription::Description<dim, spacedim> description;
    convert_cells(extract_cells(mesh, cells).mesh, description.coarse_cell_vertices,
                  description.coarse_cells);
    description.coarse_cell_index_to_coarse_cell_id.assign(cells.begin(), cells.end());
    description.comm = MPI_COMM_WORLD;
    description.settings = dealii::TriangulationDescription::default_setting;
    description.smoothing = dealii::Triangulation<dim, spacedim>::none;
    // deal.II holds three copies of a cell's record, which are larger than the cell. So only the last one has
    // a record, and the owners are set afterwards.
    auto& last = description.cell_infos.emplace_back(1).front();
    last.id = dealii::CellId(cells.back(), {}).to_binary<dim>();
    last.subdomain_id = last.level_subdomain_id = rank;
    last.manifold_id = dealii::numbers::flat_manifold_id;
    last.manifold_line_ids.fill(last.manifold_id);
    last.manifold_quad_ids.fill(last.manifold_id);
    this->create_triangulation(description);
    for (const auto& cell : this->active_cell_iterators())
      cell->set_subdomain_id(owners[cells[cell->index()]]);
    // NOLINTNEXTLINE(bugprone-parent-virtual-call): the override is private, and adds nothing that we use
    dealii::parallel::TriangulationBase<dim, spacedim>::update_number_cache();
  }
};

/// Returns the triangulation of the cells that `rank` owns and of their ghost layer.
template <int dim, int spacedim>
std::unique_ptr<dealii::Triangulation<dim, spacedim>> make_distributed_triangulation(
    const Mesh& mesh, const std::vector<int>& owners, int rank) {
  std::vector<bool> is_on_owned_cell(mesh.node_count(), false);
  for (Index cell = 0; cell < mesh.cell_count(); ++cell) {
    for (const int node : mesh.cells.col(cell))
      is_on_owned_cell[node] = is_on_owned_cell[node] || owners[cell] == rank;
  }
  std::vector<int> relevant;
  for (int cell = 0; cell < mesh.cell_count(); ++cell) {
    const auto corners = mesh.cells.col(cell);
    if (std::any_of(corners.begin(), corners.end(), [&](int node) { return is_on_owned_cell[node]; }))
      relevant.push_back(cell);
  }
  if (relevant.empty())
    throw InputError("the mesh has only {} cells. Run it on fewer ranks.", mesh.cell_count());
  return std::make_unique<LocalTriangulation<dim, spacedim>>(mesh, relevant, owners, rank);
}

}  // namespace sourcefit
