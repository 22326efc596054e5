#pragma once

#include <deal.II/lac/solver_cg.h>
#include <deal.II/lac/solver_gmres.h>

#include "sourcefit/fem/solvers.h"

namespace sourcefit {

/// The operator scale·map·scale, with the interface of deal.II's solvers.
struct ScaledMap {
  const LinearMap& map;
  Vector scale;

  template <typename VectorType>
  void vmult(VectorType& image, const VectorType& vector) const {
    Vector::Map(image.begin(), scale.size()) =
        scale.cwiseProduct(map(scale.cwiseProduct(Vector::Map(vector.begin(), scale.size()))));
  }
};

/// Solves with vectors of the type and layout of `solution`, which must be 0. If they are distributed,
/// `system` and `load` are this rank's local parts.
template <typename VectorType>
std::optional<Vector> solve_krylov(VectorType solution, const IterativeSystem& system, const Vector& load) {
  const ScaledMap inverse{system.preconditioner, system.diagonal.cwiseAbs().cwiseSqrt()};
  const ScaledMap matrix{system.matrix, inverse.scale.cwiseInverse()};
  VectorType right_hand_side = solution;
  Vector::Map(right_hand_side.begin(), load.size()) = matrix.scale.cwiseProduct(load);
  const double load_norm = right_hand_side.linfty_norm();
  if (load_norm == 0) return Vector::Zero(load.size());
  right_hand_side /= load_norm;
  dealii::SolverControl control(system.max_iterations, system.tolerance * right_hand_side.l2_norm(), false,
                                false);
  dealii::PrimitiveVectorMemory<VectorType> memory;
  try {
    if (system.symmetric) {
      dealii::SolverCG<VectorType>(control, memory).solve(matrix, solution, right_hand_side, inverse);
    } else {
      const typename dealii::SolverGMRES<VectorType>::AdditionalData right_preconditioning(60, true);
      dealii::SolverGMRES<VectorType>(control, memory, right_preconditioning)
          .solve(matrix, solution, right_hand_side, inverse);
    }
  } catch (const dealii::SolverControl::NoConvergence&) {
    return std::nullopt;
  }
  return load_norm * matrix.scale.cwiseProduct(Vector::Map(solution.begin(), load.size()));
}

}  // namespace sourcefit
