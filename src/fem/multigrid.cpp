#include <deal.II/lac/trilinos_precondition.h>
#include <deal.II/lac/trilinos_sparse_matrix.h>
#include <deal.II/lac/trilinos_sparsity_pattern.h>
#include <deal.II/lac/trilinos_vector.h>

#include <mutex>

#include "krylov.h"
#include "sourcefit/fem/mpi.h"

namespace sourcefit {
namespace {

namespace trilinos = dealii::TrilinosWrappers;

std::recursive_mutex trilinos_mutex;  // serialises the calls of Trilinos and MPI

class Hierarchy {
 public:
  Hierarchy(const Space& space, const SparseMatrix& local_part, bool symmetric)
      : ranks_(space.ranks),
        communicator_(ranks_.count > 1 ? MPI_COMM_WORLD : MPI_COMM_SELF),
        owned_(space.size) {
    const std::array range = ranks_.count > 1 ? space.owned_range : std::array{Index{0}, space.size};
    owned_.add_range(range[0], range[1]);
    const auto get_distributed_index = [&](Index unknown) {
      return ranks_.count > 1 ? space.distributed_index[unknown] : static_cast<int>(unknown);
    };
    owned_unknowns_.resize(range[1] - range[0]);
    for (int unknown = 0; unknown < space.size; ++unknown) {
      if (owned_.is_element(get_distributed_index(unknown)))
        owned_unknowns_[get_distributed_index(unknown) - range[0]] = unknown;
    }
    std::vector<dealii::types::global_dof_index> columns;
    const auto for_each_row = [&](const auto& visit) {
      for (Index row = 0; row < local_part.cols(); ++row) {
        columns.clear();
        for (SparseMatrix::InnerIterator entry(local_part, row); entry; ++entry)
          columns.push_back(get_distributed_index(entry.row()));
        if (!columns.empty())
          visit(get_distributed_index(row), local_part.valuePtr() + local_part.outerIndexPtr()[row]);
      }
    };
    trilinos::SparsityPattern pattern(owned_, communicator_);
    for_each_row([&](int row, const double*) { pattern.add_entries(row, columns.begin(), columns.end()); });
    pattern.compress();
    matrix_.reinit(pattern);
    for_each_row(
        [&](int row, const double* values) { matrix_.add(row, columns.size(), columns.data(), values); });
    matrix_.compress(dealii::VectorOperation::add);

    trilinos::PreconditionAMG::AdditionalData options;
    options.elliptic = symmetric;
    options.aggregation_threshold = 0.02;
    preconditioner_.initialize(matrix_, options);
  }

  Vector apply_cycle(const Vector& load) const {
    return gather_global_vector(apply_operator(preconditioner_, load(owned_unknowns_)));
  }

  std::optional<Vector> solve(const IterativeSystem& system, const Vector& load) const {
    IterativeSystem local_system = system;
    local_system.matrix = [this](const Vector& local_vector) {
      return apply_operator(matrix_, local_vector);
    };
    local_system.preconditioner = [this](const Vector& local_vector) {
      return apply_operator(preconditioner_, local_vector);
    };
    local_system.diagonal = system.diagonal(owned_unknowns_);
    const std::optional<Vector> local_vector =
        solve_krylov(trilinos::MPI::Vector(owned_, communicator_), local_system, load(owned_unknowns_));
    return local_vector ? std::optional(gather_global_vector(*local_vector)) : std::nullopt;
  }

 private:
  /// Applies `map` to this rank's local part of a distributed vector.
  template <typename Operator>
  Vector apply_operator(const Operator& map, const Vector& local_vector) const {
    trilinos::MPI::Vector vector(owned_, communicator_);
    trilinos::MPI::Vector image = vector;
    Vector::Map(vector.begin(), local_vector.size()) = local_vector;
    map.vmult(image, vector);
    return Vector::Map(image.begin(), local_vector.size());
  }

  Vector gather_global_vector(const Vector& local_vector) const {
    Vector global_vector = Vector::Zero(owned_.size());
    global_vector(owned_unknowns_) = local_vector;
    ranks_.sum({global_vector.data(), global_vector.data() + global_vector.size()});
    return global_vector;
  }

  Ranks ranks_;
  MPI_Comm communicator_;
  std::vector<int> owned_unknowns_;  ///< this rank's unknowns, in deal.II's order
  dealii::IndexSet owned_;
  trilinos::SparseMatrix matrix_;
  trilinos::PreconditionAMG preconditioner_;
};

}  // namespace

Multigrid make_multigrid(const Space& space, const SparseMatrix& local_part, bool symmetric) {
  require_mpi();
  const std::lock_guard lock(trilinos_mutex);
  const std::shared_ptr<const Hierarchy> hierarchy(new Hierarchy(space, local_part, symmetric),
                                                   [](const Hierarchy* owned) {
                                                     const std::lock_guard deletion_lock(trilinos_mutex);
                                                     delete owned;
                                                   });
  return {[hierarchy](const Vector& load) {
            const std::lock_guard solve_lock(trilinos_mutex);
            return hierarchy->apply_cycle(load);
          },
          [hierarchy](const IterativeSystem& system, const Vector& load) {
            const std::lock_guard solve_lock(trilinos_mutex);
            return hierarchy->solve(system, load);
          }};
}

}  // namespace sourcefit
