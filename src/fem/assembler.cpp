#include "sourcefit/fem/assembler.h"

#include <deal.II/base/quadrature_lib.h>
#include <deal.II/dofs/dof_accessor.h>
#include <deal.II/dofs/dof_handler.h>
#include <deal.II/fe/fe_simplex_p.h>
#include <deal.II/fe/fe_values.h>
#include <deal.II/fe/mapping_fe.h>

#include "sourcefit/base/parallel.h"
#include "triangulation.h"

namespace sourcefit {
namespace {

template <int dim, int spacedim>
class SimplexAssembler : public Assembler {
 public:
  SimplexAssembler(std::shared_ptr<const Mesh> mesh, Ranks ranks)
      : mesh_(std::move(mesh)),
        ranks_(std::move(ranks)),
        triangulation_index_of_cell_(mesh_->cell_count(), -1) {
    if (ranks_.count > 1)
      owners_ = std::make_shared<const std::vector<int>>(partition_cells(*mesh_, ranks_.count));
    triangulation_ = owners_ ? make_distributed_triangulation<dim, spacedim>(*mesh_, *owners_, ranks_.rank)
                             : make_serial_triangulation<dim, spacedim>(*mesh_);
    for (const auto& cell : triangulation_->active_cell_iterators()) {
      if (!cell->is_locally_owned()) continue;
      owned_.push_back({cell->index(), static_cast<int>(cell->id().get_coarse_cell_id())});
      triangulation_index_of_cell_[owned_.back().mesh_index] = cell->index();
    }
  }

  std::shared_ptr<const Space> make_space(int degree) const override {
    const Element element(dim, degree);
    auto space = std::make_shared<Space>(Space{mesh_, degree, element, mesh_->node_count(),
                                               IndexMatrix(element.size() - dim - 1, mesh_->cell_count()),
                                               ranks_, owners_});
    if (degree == 2 || owners_) number_unknowns(*space);
    return space;
  }

  SparseMatrix assemble_matrix(const Space& space, const Form& form) const override {
    const auto integrate = [&](const Batch& batch, Index first, double* local) {
      if (space.degree == 1) return integrate_cell_matrix<dim + 1>(batch, first, local);
      integrate_cell_matrix<(dim + 1) * (dim + 2) / 2>(batch, first, local);
    };
    return assemble_sparse(space, space, true, {form.reaction, form.diffusion, form.velocity}, integrate);
  }

  SparseMatrix assemble_mass(const Space& rows, const Space& columns) const override {
    const Matrix rule = make_gauss_rule(dim, select_quadrature(columns)).points;
    Matrix row_values(rows.element.size(), rule.cols());
    for (Index point = 0; point < rule.cols(); ++point)
      row_values.col(point) =
          Vector::Map(rows.element.evaluate_shapes(&rule(0, point)).data(), row_values.rows());
    const auto integrate = [&](const Batch& batch, Index first, double* local) {
      for (Index point = 0; point < rule.cols(); ++point) {
        const double weight = batch.weight(first, point);
        for (Index column = 0; column < columns.element.size(); ++column) {
          const double value = weight * batch.values.shape_value(column, point);
          for (Index row = 0; row < row_values.rows(); ++row)
            local[column * row_values.rows() + row] += value * row_values(row, point);
        }
      }
    };
    return assemble_sparse(rows, columns, false, {}, integrate);
  }

  Matrix assemble_moments(const Space& space, const Field& field, Quadrature quadrature) const override {
    const Points centre = mesh_->nodes(Eigen::all, mesh_->cells.col(0)).rowwise().mean();
    return assemble_loads(space, field, field(centre, std::array{0}).rows(), false, quadrature);
  }

  Vector assemble_weak_load(const Space& space, const Field& field) const override {
    return assemble_loads(space, field, 1, true, select_quadrature(space)).transpose();
  }

  BoundaryPoints make_boundary_quadrature(const Boundary& boundary,
                                          const std::vector<int>& facets) const override {
    Matrix table = tabulate_facet_quadrature(boundary, facets);
    const Index points_per_facet = facets.empty() ? 0 : table.cols() / std::ssize(facets);
    BoundaryPoints result;
    for (const int facet : facets)
      result.locations.cells.insert(result.locations.cells.end(), points_per_facet, boundary.cells[facet]);
    for (auto point : table.colwise()) point[2 * spacedim] *= compute_revolution_weight(*mesh_, point[0]);
    result.positions = table.topRows(spacedim);
    result.normals = table.middleRows(spacedim, spacedim);
    result.weights = table.row(2 * spacedim);
    result.locations.weights.resize(dim + 1, table.cols());
    for (Index point = 0; point < table.cols(); ++point) {
      Barycentric weights =
          CellMap(*mesh_, result.locations.cells[point]).barycentric(result.positions.col(point));
      weights[boundary.opposite[facets[point / points_per_facet]]] = 0;
      result.locations.weights.col(point) = weights.head(dim + 1) / weights.sum();
    }
    return result;
  }

 private:
  using Triangulation = dealii::Triangulation<dim, spacedim>;
  struct Cell {
    int triangulation_index;
    int mesh_index;
  };

  /// The quadrature points of a batch of cells. `values` is initialised on the current cell.
  struct Batch {
    const Mesh& mesh;
    dealii::FEValues<dim, spacedim> values;
    Points points;
    std::vector<Matrix> fields;  ///< an empty matrix for an empty field

    double weight(Index first, Index point) const {
      return values.JxW(point) * compute_revolution_weight(mesh, points(0, first + point));
    }
  };

  typename Triangulation::cell_iterator get_cell_iterator(int cell_index) const {
    return {triangulation_.get(), 0, cell_index};
  }

  /// Returns position, normal and weight, one point per column. deal.II 9.4 has no FEFaceValues for simplices
  /// in 1D.
  Matrix tabulate_facet_quadrature(const Boundary& boundary, const std::vector<int>& facets) const
      requires(dim == 1) {
    Matrix table(3, facets.size());
    for (Index column = 0; const int facet : facets) {
      const double end = mesh_->nodes(0, boundary.facets(0, facet));
      const double inner = mesh_->nodes(0, mesh_->cells(boundary.opposite[facet], boundary.cells[facet]));
      table.col(column++) << end, end > inner ? 1 : -1, 1;
    }
    return table;
  }

  Matrix tabulate_facet_quadrature(const Boundary& boundary, const std::vector<int>& facets) const
      requires(dim > 1) {
    const dealii::QGaussSimplex<dim - 1> quadrature(static_cast<int>(Quadrature::quintic));
    const dealii::FE_SimplexP<dim, spacedim> element(1);
    const dealii::MappingFE<dim, spacedim> mapping(element);
    dealii::FEFaceValues<dim, spacedim> values(
        mapping, element, quadrature,
        dealii::update_quadrature_points | dealii::update_normal_vectors | dealii::update_JxW_values);
    Matrix table = Matrix::Zero(2 * spacedim + 1, quadrature.size() * std::ssize(facets));
    for (Index index = 0; index < std::ssize(facets); ++index) {
      const int cell_index = triangulation_index_of_cell_[boundary.cells[facets[index]]];
      if (cell_index < 0) continue;
      values.reinit(get_cell_iterator(cell_index), find_opposite_face(boundary.opposite[facets[index]]));
      for (const unsigned point : values.quadrature_point_indices()) {
        auto column = table.col(index * quadrature.size() + point);
        for (int axis = 0; axis < spacedim; ++axis) {
          column[axis] = values.quadrature_point(point)[axis];
          column[spacedim + axis] = values.normal_vector(point)[axis];
        }
        column[2 * spacedim] = values.JxW(point);
      }
    }
    ranks_.sum({table.data(), table.data() + table.size()});
    return table;
  }

  static unsigned find_opposite_face(unsigned corner) {
    const dealii::ReferenceCell simplex = dealii::ReferenceCells::get_simplex<dim>();
    // The vertex indices of a face and of its opposite vertex sum to dim·(dim + 1)/2.
    for (unsigned face = 0;; ++face) {
      unsigned sum = corner;
      for (int vertex = 0; vertex < dim; ++vertex) sum += simplex.face_to_cell_vertices(face, vertex, 1);
      if (sum == dim * (dim + 1) / 2) return face;
    }
  }

  /// Σ weight·J·F·Jᵀ over the points, where the rows of J hold a shape's value and gradient, and
  /// F = [c, bᵀ; 0, a].
  template <int count>
  static void integrate_cell_matrix(const Batch& batch, Index first, double* result) {
    constexpr int padded = (count + 3) / 4 * 4;
    using Jets = Eigen::Matrix<double, padded, spacedim + 1>;
    using Coefficients = Eigen::Matrix<double, spacedim + 1, spacedim + 1>;
    const Matrix& diffusion = batch.fields[1];
    const Matrix& velocity = batch.fields[2];
    Eigen::Matrix<double, padded, count> sum = Eigen::Matrix<double, padded, count>::Zero();
    Jets jets = Jets::Zero();
    Coefficients form = Coefficients::Zero();
    for (const unsigned point : batch.values.quadrature_point_indices()) {
      const Index sample_points = first + point;
      form(0, 0) = batch.fields[0](0, sample_points);
      for (int shape = 0; shape < count; ++shape) jets(shape, 0) = batch.values.shape_value(shape, point);
      for (int axis = 0; axis < spacedim; ++axis) {
        for (int other = 0; other < spacedim && diffusion.rows() > 1; ++other)
          form(other + 1, axis + 1) = diffusion(axis * spacedim + other, sample_points);
        if (diffusion.rows() == 1) form(axis + 1, axis + 1) = diffusion(0, sample_points);
        if (velocity.size() > 0) form(0, axis + 1) = velocity(axis, sample_points);
        for (int shape = 0; shape < count; ++shape)
          jets(shape, axis + 1) = batch.values.shape_grad(shape, point)[axis];
      }
      sum += (jets.lazyProduct(batch.weight(first, point) * form))
                 .eval()
                 .lazyProduct(jets.template topRows<count>().transpose());
    }
    Eigen::Map<Eigen::Matrix<double, count, count>>{result} = sum.template topRows<count>();
  }

  template <typename Integrate>
  SparseMatrix assemble_sparse(const Space& rows, const Space& columns, bool with_gradients,
                               const std::vector<Field>& fields, const Integrate& integrate) const {
    const Index row_count = rows.element.size();
    SparseMatrix result = make_sparsity_pattern(rows, columns);
    // Each thread adds to its own columns, in the order of the cells.
    const auto scatter = [&](std::span<const Cell> cells, const Matrix& local_values) {
      parallel_blocks(columns.size, columns.size / thread_count() + 1, [&](Index begin, Index size) {
        for (Index index = 0; index < std::ssize(cells); ++index) {
          for (Index column = 0; column < columns.element.size(); ++column) {
            const int unknown = columns.get_unknown_index(column, cells[index].mesh_index);
            if (unknown < begin || unknown >= begin + size) continue;
            for (Index row = 0; row < row_count; ++row) {
              const int other = rows.get_unknown_index(row, cells[index].mesh_index);
              Index entry = result.outerIndexPtr()[unknown];
              while (result.innerIndexPtr()[entry] != other) ++entry;
              result.valuePtr()[entry] += local_values(column * row_count + row, index);
            }
          }
        }
      });
    };
    integrate_cells(columns, select_quadrature(columns), with_gradients, fields,
                    row_count * columns.element.size(), integrate, scatter);
    return result;
  }

  /// Numbers the unknowns as deal.II does, but with the mesh nodes first.
  void number_unknowns(Space& space) const {
    dealii::DoFHandler<dim, spacedim> handler(*triangulation_);
    handler.distribute_dofs(dealii::FE_SimplexP<dim, spacedim>(space.degree));
    std::vector<dealii::types::global_dof_index> local(space.element.size());
    std::vector<int> unknown_of_dof(handler.n_dofs(), -1);
    space.distributed_index.resize(handler.n_dofs());
    constexpr Index cells_per_batch = 100'000;
    for (Index first = 0; first < mesh_->cell_count(); first += cells_per_batch) {
      Matrix dof_indices =
          Matrix::Zero(space.element.size(), std::min(cells_per_batch, mesh_->cell_count() - first));
      for (Index index = 0; index < dof_indices.cols(); ++index) {
        const int cell_index = triangulation_index_of_cell_[first + index];
        if (cell_index < 0) continue;
        typename dealii::DoFHandler<dim, spacedim>::active_cell_iterator(triangulation_.get(), 0, cell_index,
                                                                         &handler)
            ->get_dof_indices(local);
        std::ranges::copy(local, dof_indices.col(index).begin());
      }
      dof_indices = space.sum_over_ranks(std::move(dof_indices));
      for (Index entry = 0; entry < dof_indices.size(); ++entry) {
        const Index row = entry % dof_indices.rows();
        const Index cell = first + entry / dof_indices.rows();
        const auto dof_index = static_cast<int>(dof_indices(entry));
        if (unknown_of_dof[dof_index] < 0)
          unknown_of_dof[dof_index] = row <= dim ? mesh_->cells(row, cell) : static_cast<int>(space.size++);
        if (row > dim) space.edge_unknowns(row - dim - 1, cell) = unknown_of_dof[dof_index];
        space.distributed_index[unknown_of_dof[dof_index]] = dof_index;
      }
    }
    const dealii::IndexSet& owned = handler.locally_owned_dofs();
    const Index first = owned.is_empty() ? 0 : owned.nth_index_in_set(0);
    space.owned_range = {first, first + owned.n_elements()};
  }

  Matrix assemble_loads(const Space& space, const Field& field, Index rows, bool with_flux,
                        Quadrature quadrature) const {
    const Index count = space.element.size();
    Matrix result = Matrix::Zero(rows, space.size);
    const auto integrate = [&](const Batch& batch, Index first, double* local) {
      const auto& values = batch.values;
      for (const unsigned point : values.quadrature_point_indices()) {
        const double* const density = batch.fields[0].col(first + point).data();
        const double weight = batch.weight(first, point);
        for (Index shape = 0; shape < count; ++shape) {
          for (Index row = 0; row < rows; ++row) {
            local[shape * rows + row] += weight * density[row] * values.shape_value(shape, point);
          }
          for (int axis = 0; with_flux && axis < spacedim; ++axis) {
            local[shape] += weight * density[axis + 1] * values.shape_grad(shape, point)[axis];
          }
        }
      }
    };
    const auto scatter = [&](std::span<const Cell> cells, const Matrix& local_values) {
      for (Index index = 0; index < std::ssize(cells); ++index) {
        for (Index entry = 0; entry < rows * count; ++entry) {
          result(entry % rows, space.get_unknown_index(entry / rows, cells[index].mesh_index)) +=
              local_values(entry, index);
        }
      }
    };
    integrate_cells(space, quadrature, with_flux, {field}, rows * count, integrate, scatter);
    return space.sum_over_ranks(std::move(result));
  }

  /// Integrates the locally owned cells in parallel batches, and passes each batch to `scatter`.
  template <typename Integrate, typename Scatter>
  void integrate_cells(const Space& space, Quadrature order, bool with_gradients,
                       const std::vector<Field>& fields, Index local_size, const Integrate& integrate,
                       const Scatter& scatter) const {
    constexpr Index cells_per_task = 1024;
    const dealii::FE_SimplexP<dim, spacedim> element(space.degree);
    const dealii::MappingFE<dim, spacedim> mapping{dealii::FE_SimplexP<dim, spacedim>(1)};
    const dealii::QGaussSimplex<dim> quadrature(static_cast<int>(order));
    const Matrix rule = make_gauss_rule(dim, order).points;
    const auto flags = dealii::update_values | dealii::update_JxW_values |
                       (with_gradients ? dealii::update_gradients : dealii::update_default);
    const Index batch_size = 16 * cells_per_task * thread_count();
    for (Index start = 0; start < std::ssize(owned_); start += batch_size) {
      const auto cells = std::span(owned_).subspan(start, std::min(batch_size, std::ssize(owned_) - start));
      Matrix local_values(local_size, std::ssize(cells));
      parallel_blocks(std::ssize(cells), cells_per_task, [&](Index begin, Index count) {
        Locations sample_points{{}, rule.replicate(1, count)};
        for (const Cell& cell : cells.subspan(begin, count))
          sample_points.cells.insert(sample_points.cells.end(), rule.cols(), cell.mesh_index);
        Batch batch{*mesh_, {mapping, element, quadrature, flags}, positions_of(*mesh_, sample_points), {}};
        for (const Field& field : fields)
          batch.fields.push_back(field ? field(batch.points, sample_points.cells) : Matrix());
        local_values.middleCols(begin, count).setZero();
        for (Index index = 0; index < count; ++index) {
          batch.values.reinit(get_cell_iterator(cells[begin + index].triangulation_index));
          integrate(batch, index * rule.cols(), local_values.col(begin + index).data());
        }
      });
      scatter(cells, local_values);
    }
  }

  std::shared_ptr<const Mesh> mesh_;
  Ranks ranks_;
  std::shared_ptr<const std::vector<int>> owners_;
  std::unique_ptr<Triangulation> triangulation_;
  std::vector<Cell> owned_;
  std::vector<int> triangulation_index_of_cell_;  ///< −1 for a cell of another rank
};

template <int dim, int spacedim>
std::unique_ptr<Assembler> make_simplex_assembler(std::shared_ptr<const Mesh> mesh, const Ranks& ranks) {
  return std::make_unique<SimplexAssembler<dim, spacedim>>(std::move(mesh), ranks);
}

}  // namespace

std::unique_ptr<Assembler> make_assembler(std::shared_ptr<const Mesh> mesh, const Ranks& ranks) {
  constexpr std::array factories{make_simplex_assembler<1, 1>, make_simplex_assembler<2, 2>,
                                 make_simplex_assembler<3, 3>};
  const auto factory = is_surface(*mesh) ? make_simplex_assembler<2, 3> : factories[mesh->dimension() - 1];
  return factory(std::move(mesh), ranks);
}

}  // namespace sourcefit
