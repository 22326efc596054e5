#include "krylov.h"

#include <deal.II/lac/vector.h>

namespace sourcefit {

std::optional<Vector> IterativeSystem::solve(const Vector& load) const {
  return solve_krylov(dealii::Vector<double>(load.size()), *this, load);
}

}  // namespace sourcefit
