#include <catch2/catch.hpp>

#include "sourcefit/base/random.h"
#include "sourcefit/fem/solvers.h"
#include "support/manufactured.h"

using namespace sourcefit;
using namespace sourcefit::testing;

TEST_CASE("a direct solver handles any number of right-hand sides, with narrow and wide supernodes") {
  const int dimension = GENERATE(1, 2, 3);
  const Geometry geometry(unit_box(dimension, 12));
  const SparseMatrix matrix =
      geometry.assembler->assemble_matrix(*geometry.linear, {make_constant_field(1), make_constant_field(1)});
  const Solver solver = make_direct_solver(matrix);
  for (const Index count : {0, 1, 3, 13, 32, 45, 83}) {
    const Matrix fields = WhiteNoise(count)(count, matrix.rows());
    const Matrix loads = sparse_product(fields, matrix);
    CHECK(loads.isApprox(fields * matrix));
    CHECK(solver(loads).isApprox(fields, 1e-9));
  }
}
