#include "sourcefit/fem/space.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "sourcefit/base/parallel.h"

namespace sourcefit {
namespace {

constexpr Index block_size = 16384;

/// Sums add(point, totals) over the points, with a vector of totals for each thread.
template <typename Add>
Vector sum_over_points(Index count, Index size, const Add& add) {
  const Index parts = std::clamp<Index>(count / std::max(block_size, size / 8), 1, thread_count());
  Matrix totals(size, parts);
  parallel_for(parts, [&](Index part) {
    totals.col(part).setZero();
    for (Index point = count * part / parts; point < count * (part + 1) / parts; ++point) {
      add(point, totals.col(part).data());
    }
  });
  return totals.rowwise().sum();
}

}  // namespace

Matrix Space::sum_over_ranks(Matrix local_part) const {
  ranks.sum({local_part.data(), local_part.data() + local_part.size()});
  return local_part;
}

Vector Space::apply_transpose(const SparseMatrix& matrix, const Vector& vector) const {
  return sum_over_ranks(sparse_product(vector.reshaped(1, vector.size()), matrix)).transpose();
}

SparseMatrix sum_matrix_over_ranks(const SparseMatrix& local_part, const Ranks& ranks) {
  if (ranks.count == 1) return local_part;
  Vector counts = Vector::Unit(ranks.count, ranks.rank) * static_cast<double>(local_part.nonZeros());
  ranks.sum({counts.data(), counts.data() + counts.size()});
  Matrix table = Matrix::Zero(3, static_cast<Index>(counts.sum()));
  auto next = static_cast<Index>(counts.head(ranks.rank).sum());
  for (Index column = 0; column < local_part.cols(); ++column) {
    for (SparseMatrix::InnerIterator entry(local_part, column); entry; ++entry)
      table.col(next++) << static_cast<double>(entry.row()), static_cast<double>(column), entry.value();
  }
  ranks.sum({table.data(), table.data() + table.size()});
  std::vector<Eigen::Triplet<double>> entries;
  for (const auto& entry : table.colwise()) entries.emplace_back(int(entry[0]), int(entry[1]), entry[2]);
  SparseMatrix global_matrix(local_part.rows(), local_part.cols());
  global_matrix.setFromTriplets(entries.begin(), entries.end());
  return global_matrix;
}

SparseMatrix make_sparsity_pattern(const Space& rows, const Space& columns) {
  const auto for_each_pair = [&](const auto& visit) {
    for (int cell = 0; cell < columns.mesh->cell_count(); ++cell) {
      for (Index local = 0; columns.owns_cell(cell) && local < columns.element.size(); ++local)
        visit(columns.get_unknown_index(local, cell), cell);
    }
  };
  std::vector<Index> first(columns.size + 2, 0);
  for_each_pair([&](int unknown, int) { ++first[unknown + 2]; });
  std::partial_sum(first.begin(), first.end(), first.begin());
  std::vector<int> cells(first.back());
  for_each_pair([&](int unknown, int cell) { cells[first[unknown + 1]++] = cell; });

  const Index columns_per_block = columns.size / (4 * thread_count()) + 1;
  SparseMatrix matrix(rows.size, columns.size);
  int* const starts = matrix.outerIndexPtr();
  std::vector<std::vector<int>> blocks((columns.size + columns_per_block - 1) / columns_per_block);
  parallel_blocks(columns.size, columns_per_block, [&](Index begin, Index count) {
    std::vector<int>& block = blocks[begin / columns_per_block];
    std::vector<Index> last_column(rows.size, -1);
    for (Index column = begin; column < begin + count; ++column) {
      const Index start = std::ssize(block);
      for (Index entry = first[column]; entry < first[column + 1]; ++entry) {
        for (Index local = 0; local < rows.element.size(); ++local) {
          const int row = rows.get_unknown_index(local, cells[entry]);
          if (std::exchange(last_column[row], column) != column) block.push_back(row);
        }
      }
      std::sort(block.begin() + start, block.end());
      starts[column + 1] = static_cast<int>(std::ssize(block) - start);
    }
  });
  std::partial_sum(starts, starts + columns.size + 1, starts);
  matrix.resizeNonZeros(starts[columns.size]);
  int* next = matrix.innerIndexPtr();
  for (const std::vector<int>& block : blocks) next = std::copy(block.begin(), block.end(), next);
  matrix.coeffs().setZero();
  return matrix;
}

Vector evaluate_at_points(const Space& space, const Locations& locations, const Vector& coefficients) {
  Vector values(locations.count());
  parallel_blocks(locations.count(), block_size, [&](Index begin, Index count) {
    for (Index point = begin; point < begin + count; ++point) {
      const Element::Values shapes = space.element.evaluate_shapes(locations.weights.col(point).data());
      double sum = 0;
      for (Index local = 0; local < space.element.size(); ++local) {
        sum += shapes[local] * coefficients[space.get_unknown_index(local, locations.cells[point])];
      }
      values[point] = sum;
    }
  });
  return values;
}

Vector assemble_point_loads(const Space& space, const Locations& locations, const Vector& values) {
  return sum_over_points(locations.count(), space.size, [&](Index point, double* totals) {
    const Element::Values shapes = space.element.evaluate_shapes(locations.weights.col(point).data());
    for (Index local = 0; local < space.element.size(); ++local) {
      totals[space.get_unknown_index(local, locations.cells[point])] += shapes[local] * values[point];
    }
  });
}

SparseMatrix assemble_point_loads(const Space& space, const Locations& locations,
                                  const SparseMatrix& values) {
  SparseMatrix matrix(space.size, values.cols());
  Vector sums = Vector::Zero(space.size);
  std::vector<int> touched;
  for (int column = 0; column < values.cols(); ++column) {
    touched.clear();
    for (SparseMatrix::InnerIterator point(values, column); point; ++point) {
      const Element::Values shapes = space.element.evaluate_shapes(locations.weights.col(point.row()).data());
      for (Index local = 0; local < space.element.size(); ++local) {
        const int unknown = space.get_unknown_index(local, locations.cells[point.row()]);
        if (sums[unknown] == 0) touched.push_back(unknown);
        sums[unknown] += point.value() * shapes[local];
      }
    }
    std::ranges::sort(touched);
    touched.erase(std::unique(touched.begin(), touched.end()), touched.end());
    matrix.startVec(column);
    for (const int unknown : touched) matrix.insertBack(unknown, column) = std::exchange(sums[unknown], 0);
  }
  matrix.finalize();
  return matrix;
}

SparseMatrix assemble_point_gram(const Space& space, const Locations& locations, const Vector& weights) {
  SparseMatrix matrix = make_sparsity_pattern(space, space);
  const int* const rows = matrix.innerIndexPtr();
  matrix.coeffs() = sum_over_points(locations.count(), matrix.nonZeros(), [&](Index point, double* totals) {
    const int cell = locations.cells[point];
    if (!space.owns_cell(cell)) return;
    const Element::Values shapes = space.element.evaluate_shapes(locations.weights.col(point).data());
    for (Index column = 0; column < space.element.size(); ++column) {
      const int* const start = rows + matrix.outerIndexPtr()[space.get_unknown_index(column, cell)];
      for (Index row = 0; row < space.element.size(); ++row) {
        const int* entry = start;
        while (*entry != space.get_unknown_index(row, cell)) ++entry;
        totals[entry - rows] += weights[point] * shapes[row] * shapes[column];
      }
    }
  });
  matrix.prune(0.0);
  return matrix;
}

Locations find_support_points(const Space& space) {
  Locations locations{std::vector<int>(space.size), Matrix(space.mesh->cells.rows(), space.size)};
  for (int cell = 0; cell < space.mesh->cell_count(); ++cell) {
    for (Index shape = 0; shape < space.element.size(); ++shape) {
      locations.cells[space.get_unknown_index(shape, cell)] = cell;
      locations.weights.col(space.get_unknown_index(shape, cell)) =
          space.element.get_support_points().col(shape);
    }
  }
  return locations;
}

SparseMatrix assemble_linear_embedding(const Space& space) {
  const Mesh& mesh = *space.mesh;
  SparseMatrix matrix(mesh.node_count(), space.size);
  matrix.reserve(IndexVector::Constant(space.size, space.degree));
  std::vector<bool> is_visited(space.size, false);
  for (Index cell = 0; cell < mesh.cell_count(); ++cell) {
    for (Index local = 0; local < space.element.size(); ++local) {
      const int unknown = space.get_unknown_index(local, cell);
      for (Index corner = 0; !is_visited[unknown] && corner < mesh.cells.rows(); ++corner) {
        const double value = space.element.get_support_points()(corner, local);
        if (value > 0) matrix.insert(mesh.cells(corner, cell), unknown) = value;
      }
      is_visited[unknown] = true;
    }
  }
  matrix.makeCompressed();
  return matrix;
}

Field make_value_and_gradient_field(std::shared_ptr<const Space> space, Vector coefficients) {
  return [space = std::move(space), values = std::make_shared<const Vector>(std::move(coefficients))](
             const Points& points, std::span<const int> cells) {
    Matrix result(points.rows() + 1, points.cols());
    std::optional<CellMap> map;
    Element::Values local{};
    for (Index point = 0; point < points.cols(); ++point) {
      const int cell = cells[point];
      if (point == 0 || cell != cells[point - 1]) {
        map.emplace(*space->mesh, cell);
        for (Index shape = 0; shape < space->element.size(); ++shape)
          local[shape] = (*values)[space->get_unknown_index(shape, cell)];
      }
      const Barycentric weights = map->barycentric(points.col(point));
      const Element::Values shapes = space->element.evaluate_shapes(weights.data());
      result(0, point) = std::inner_product(shapes.begin(), shapes.end(), local.begin(), 0.0);
      const Eigen::Vector3d gradient =
          map->gradients() * space->element.evaluate_barycentric_gradient(weights, local);
      for (Index axis = 0; axis < points.rows(); ++axis) result(axis + 1, point) = gradient[axis];
    }
    return result;
  };
}

Field make_constant_field(double value) {
  return [value](const Points& points, std::span<const int>) -> Matrix {
    return Matrix::Constant(1, points.cols(), value);
  };
}

}  // namespace sourcefit
