#include "recovery_support.h"

using namespace sourcefit;
using namespace sourcefit::testing;

namespace {

Recovery recover_release(const std::string& name) {
  return recover(read_problem(SOURCEFIT_SOURCE_DIR "/tests/support/release-0.1.0/" + name));
}

}  // namespace

TEST_CASE("problem files of release 0.1.0 open whole, and mean what they did") {
  // The integral of 3 + x over the unit square without its middle fifth.
  const Recovery pond = recover_release("outline.toml");
  CHECK(pond.measure == Approx(0.96));
  CHECK(pond.degree == 2);
  CHECK(pond.boundary.size() == 2);
  CHECK(pond.total_source.value == Approx(3.5 * 0.96).epsilon(0.02));

  const Recovery metals = recover_release("mesh.toml");
  CHECK(metals.refinements == 2);
  CHECK(metals.fit.prior == "gradient");
  CHECK(metals.region_sources.size() == 3);
  CHECK(metals.total_source.value == Approx(2 * metals.measure).epsilon(0.05));

  // u = 2x − x², so f = 2. The theory's λ flattens the slopes at the ends by about a fifth.
  const Recovery rod = recover_release("table.toml");
  CHECK(rod.fit.estimator == "network");
  CHECK(rod.measurements->sigma == Vector::Constant(21, 0.01));
  CHECK(rod.total_source.value == Approx(1.65).epsilon(0.15));
  CHECK_THAT(rod.fit.explanation, Catch::Contains("depth 2 and width 8") && Catch::Contains("theory"));
}
