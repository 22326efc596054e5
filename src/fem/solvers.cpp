#include "sourcefit/fem/solvers.h"

#include <cholmod.h>

#include <future>
#include <mutex>
#include <utility>

#include "lu.h"
#include "sourcefit/base/parallel.h"
#include "sourcefit/base/sparse_factor.h"

extern "C" void omp_set_max_active_levels(int levels);

namespace sourcefit {
namespace {

/// CHOLMOD's workspace, of which each thread needs its own.
struct Workspace {
  Workspace() {
    cholmod_start(&common);
    common.print = 0;
    common.supernodal = CHOLMOD_SUPERNODAL;
    omp_set_max_active_levels(0);  // CHOLMOD would start four threads of its own
  }
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() { cholmod_finish(&common); }

  cholmod_common common{};
};

Vector solve_single_load(cholmod_factor& factor, Vector load) {
  const auto size = static_cast<std::size_t>(load.size());
  cholmod_dense view{size, 1, size, size, load.data(), nullptr, CHOLMOD_REAL, CHOLMOD_DOUBLE};
  Workspace workspace;
  cholmod_dense* solved = cholmod_solve(CHOLMOD_A, &factor, &view, &workspace.common);
  if (solved == nullptr) throw std::bad_alloc();
  load = Vector::Map(static_cast<double*>(solved->x), load.size());
  cholmod_free_dense(&solved, &workspace.common);
  return load;
}

SparseFactor make_view(const cholmod_factor& factor) {
  const auto cast_to_int_array = [](const void* array) { return static_cast<const int*>(array); };
  std::vector<SparseFactor::Supernode> supernodes;
  for (std::size_t node = 0; node < factor.nsuper; ++node) {
    const int* const first_row = cast_to_int_array(factor.pi) + node;
    supernodes.push_back(
        {cast_to_int_array(factor.super)[node + 1] - cast_to_int_array(factor.super)[node],
         {cast_to_int_array(factor.s) + first_row[0], cast_to_int_array(factor.s) + first_row[1]},
         static_cast<const double*>(factor.x) + cast_to_int_array(factor.px)[node]});
  }
  return {supernodes, {cast_to_int_array(factor.Perm), cast_to_int_array(factor.Perm) + factor.n}};
}

cholmod_sparse make_view(SparseMatrix& lower) {
  lower.makeCompressed();
  cholmod_sparse view{};
  view.nrow = view.ncol = lower.rows();
  view.nzmax = lower.nonZeros();
  view.p = lower.outerIndexPtr();
  view.i = lower.innerIndexPtr();
  view.x = lower.valuePtr();
  view.stype = -1;
  view.itype = CHOLMOD_INT;
  view.xtype = CHOLMOD_REAL;
  view.dtype = CHOLMOD_DOUBLE;
  view.sorted = view.packed = 1;
  return view;
}

/// Runs the symbolic analysis with `order`, or with CHOLMOD's own ordering if `order` is empty.
std::shared_ptr<cholmod_factor> analyse(cholmod_sparse& lower, std::vector<int> order, Workspace& workspace) {
  std::unique_lock lock(metis_mutex, std::defer_lock);
  if (order.empty()) {
    lock.lock();
  } else {
    workspace.common.nmethods = 1;
    workspace.common.method[0].ordering = CHOLMOD_GIVEN;
  }
  return {cholmod_analyze_p(&lower, order.empty() ? nullptr : order.data(), nullptr, 0, &workspace.common),
          [](cholmod_factor* owned) {
            Workspace deletion_workspace;
            cholmod_free_factor(&owned, &deletion_workspace.common);
          }};
}

std::pair<std::shared_ptr<cholmod_factor>, SparseFactor> compute_cholesky(SparseMatrix lower,
                                                                          std::vector<int> order) {
  cholmod_sparse view = make_view(lower);
  Workspace workspace;
  const std::shared_ptr<cholmod_factor> factor = analyse(view, std::move(order), workspace);
  if (factor) cholmod_factorize(&view, factor.get(), &workspace.common);
  if (workspace.common.status == CHOLMOD_NOT_POSDEF) throw SingularMatrix();
  if (workspace.common.status < CHOLMOD_OK) throw std::bad_alloc();
  return {factor, make_view(*factor)};
}

}  // namespace

std::vector<int> compute_elimination_order(const SparseMatrix& matrix) {
  SparseMatrix lower = matrix.triangularView<Eigen::Lower>();
  cholmod_sparse view = make_view(lower);
  Workspace workspace;
  const std::shared_ptr<cholmod_factor> factor = analyse(view, {}, workspace);
  if (!factor) throw std::bad_alloc();
  const auto* const order = static_cast<const int*>(factor->Perm);
  return {order, order + factor->n};
}

Solver make_ordered_solver(const SparseMatrix& matrix, std::vector<int> order) {
  // The factorisation is single-threaded, so it runs asynchronously until the first solve.
  const auto launch_policy = thread_count() > 1 ? std::launch::async : std::launch::deferred;
  return [pending = std::async(launch_policy, compute_cholesky,
                               SparseMatrix(matrix.triangularView<Eigen::Lower>()), std::move(order))
                        .share()](const Matrix& loads) -> Matrix {
    const auto& [factor, view] = pending.get();
    if (loads.rows() == 1) return solve_single_load(*factor, loads.transpose()).transpose();
    return view.solve(loads, SparseFactor::Sweep::both);
  };
}

SolverPair make_direct_solvers(const SparseMatrix& matrix, bool symmetric) {
  if (!symmetric) return make_lu_solvers(matrix);
  const Solver solver = make_ordered_solver(matrix, {});
  return {solver, solver};
}

Solver make_rowwise_solver(LinearMap map) {
  return [map = std::move(map)](const Matrix& loads) {
    Matrix solutions(loads.rows(), loads.cols());
    for (Index row = 0; row < loads.rows(); ++row) solutions.row(row) = map(loads.row(row).transpose());
    return solutions;
  };
}

}  // namespace sourcefit
