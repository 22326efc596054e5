// UMFPACK factorises, but solves for one right-hand side at a time. The triangular solves here are vectorised
// over the right-hand sides.
#include "lu.h"

#include <umfpack.h>

#include <future>

#include "sourcefit/base/parallel.h"

namespace sourcefit {
namespace {

using Long = SuiteSparse_long;

/// A lower triangular matrix in compressed sparse row format, with the diagonal entry last in each row.
struct TriangularFactor {
  TriangularFactor(Long size, Long entries) : starts(size + 1), columns(entries), values(entries) {}

  /// Solves T·x = b in place, where column k of the block is unknown k of every load.
  template <typename Block>
  void substitute(Block& block) const {
    using Lanes = Eigen::Vector<double, Block::RowsAtCompileTime>;
    for (Index row = 0; row < block.cols(); ++row) {
      const Long diagonal = starts[row + 1] - 1;
      // Two accumulators shorten the dependency chain.
      Lanes even = block.col(row), odd = Lanes::Zero();
      Long entry = starts[row];
      for (; entry + 1 < diagonal; entry += 2) {
        even -= values[entry] * block.col(columns[entry]);
        odd -= values[entry + 1] * block.col(columns[entry + 1]);
      }
      if (entry < diagonal) even -= values[entry] * block.col(columns[entry]);
      block.col(row) = (even + odd) * (1 / values[diagonal]);
    }
  }

  /// Solves Tᵀ·x = b in place.
  template <typename Block>
  void substitute_transposed(Block& block) const {
    for (Index row = block.cols() - 1; row >= 0; --row) {
      const Long diagonal = starts[row + 1] - 1;
      const auto solved = (block.col(row) * (1 / values[diagonal])).eval();
      block.col(row) = solved;
      for (Long entry = starts[row]; entry < diagonal; ++entry)
        block.col(columns[entry]) -= values[entry] * solved;
    }
  }

  std::vector<Long> starts, columns;
  std::vector<double> values;
};

/// One factor of P·R·A·Q = L·U: L with the row permutation and scales, or Uᵀ with the column permutation and
/// scales.
struct PermutedFactor {
  TriangularFactor triangle;
  std::vector<Long> order;
  Vector scales;
};

struct Factors {
  PermutedFactor rows, columns;
};

Factors factorise(Eigen::SparseMatrix<double, Eigen::ColMajor, Long> matrix) {
  matrix.makeCompressed();
  std::array<double, UMFPACK_CONTROL> control{};
  umfpack_dl_defaults(control.data());
  control[UMFPACK_STRATEGY] = UMFPACK_STRATEGY_SYMMETRIC;  // the sparsity pattern is symmetric
  control[UMFPACK_ORDERING] = UMFPACK_ORDERING_CHOLMOD;
  const Long size = matrix.rows();
  void* symbolic = nullptr;
  void* numeric = nullptr;
  std::unique_lock lock(metis_mutex);
  umfpack_dl_symbolic(size, size, matrix.outerIndexPtr(), matrix.innerIndexPtr(), matrix.valuePtr(),
                      &symbolic, control.data(), nullptr);
  lock.unlock();
  const Long status = umfpack_dl_numeric(matrix.outerIndexPtr(), matrix.innerIndexPtr(), matrix.valuePtr(),
                                         symbolic, &numeric, control.data(), nullptr);
  umfpack_dl_free_symbolic(&symbolic);
  const std::shared_ptr<void> owner(numeric, [](void* owned) { umfpack_dl_free_numeric(&owned); });
  if (status == UMFPACK_WARNING_singular_matrix) throw SingularMatrix();
  if (status < UMFPACK_OK) throw std::bad_alloc();

  Long lower_nonzeros = 0, upper_nonzeros = 0, unused = 0, scales_are_multipliers = 0;
  umfpack_dl_get_lunz(&lower_nonzeros, &upper_nonzeros, &unused, &unused, &unused, numeric);
  Factors factors{{{size, lower_nonzeros}, std::vector<Long>(size), Vector(size)},
                  {{size, upper_nonzeros}, std::vector<Long>(size), Vector::Ones(size)}};
  TriangularFactor &lower = factors.rows.triangle, &upper = factors.columns.triangle;
  if (umfpack_dl_get_numeric(lower.starts.data(), lower.columns.data(), lower.values.data(),
                             upper.starts.data(), upper.columns.data(), upper.values.data(),
                             factors.rows.order.data(), factors.columns.order.data(), nullptr,
                             &scales_are_multipliers, factors.rows.scales.data(), numeric) < UMFPACK_OK)
    throw std::bad_alloc();
  if (scales_are_multipliers == 0) factors.rows.scales = factors.rows.scales.cwiseInverse();
  return factors;
}

template <int lanes>
void solve_lanes(const PermutedFactor& first, const PermutedFactor& second, const MatrixView& loads,
                 Eigen::Ref<Matrix> solutions) {
  Eigen::Matrix<double, lanes, Eigen::Dynamic> block(lanes, loads.cols());
  block.setZero();
  for (Index step = 0; const Long unknown : first.order) {
    Vector::Map(&block(0, step++), loads.rows()) = first.scales[unknown] * loads.col(unknown);
  }
  first.triangle.substitute(block);
  second.triangle.substitute_transposed(block);
  for (Index step = 0; const Long unknown : second.order)
    solutions.col(unknown) = second.scales[unknown] * Vector::Map(&block(0, step++), loads.rows());
}

Matrix solve(const PermutedFactor& first, const PermutedFactor& second, const Matrix& loads) {
  constexpr Index max_lanes = 32;
  constexpr std::array kernels{solve_lanes<8>, solve_lanes<16>, solve_lanes<24>, solve_lanes<max_lanes>};
  Matrix solutions(loads.rows(), loads.cols());
  const Index blocks = std::max<Index>((loads.rows() + max_lanes - 1) / max_lanes, 1);
  parallel_blocks(loads.rows(), 8 * ((loads.rows() - 1) / (8 * blocks) + 1), [&](Index begin, Index count) {
    const auto kernel = count <= 2 ? solve_lanes<2> : kernels[(count - 1) / 8];
    kernel(first, second, loads.middleRows(begin, count), solutions.middleRows(begin, count));
  });
  return solutions;
}

}  // namespace

SolverPair make_lu_solvers(const SparseMatrix& matrix) {
  // The factorisation is single-threaded, so it runs asynchronously until the first solve.
  const auto launch_policy = thread_count() > 1 ? std::launch::async : std::launch::deferred;
  const std::shared_future<Factors> pending = std::async(launch_policy, factorise, matrix).share();
  return {[pending](const Matrix& loads) { return solve(pending.get().rows, pending.get().columns, loads); },
          [pending](const Matrix& loads) { return solve(pending.get().columns, pending.get().rows, loads); }};
}

}  // namespace sourcefit
