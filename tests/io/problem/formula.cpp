#include "sourcefit/model/formula.h"

#include "sourcefit/base/parallel.h"
#include "support/scratch.h"

using namespace sourcefit;

namespace {

double at_3_2(const std::string& text) { return Formula(text, "f")(Points{{3}, {2}}, {0, 0, 5})[0]; }

}  // namespace

TEST_CASE("Formulas follow the usual precedence") {
  CHECK(at_3_2("-x^2") == -9);
  CHECK(at_3_2("-(x-1)^2/4") == -1);
  CHECK(at_3_2("y^x^2") == 512);
  CHECK(at_3_2("y**-1") == 0.5);
  CHECK(at_3_2("(x--1)^2") == 16);
  CHECK(at_3_2("sign(y-x)*z") == -5);
  CHECK(at_3_2("log(exp(y)) + cos(pi)") == Approx(1));
  CHECK(at_3_2("x >= 3 && y < 1 ? 1 : max(x, 7)") == 7);
}

TEST_CASE("A chain of comparisons holds if each of its links does") {
  CHECK(at_3_2("2 < x < 4 ? 10 : 1") == 10);
  CHECK(at_3_2("0.2 < x < 2 ? 10 : 1") == 1);
  CHECK(at_3_2("5 * (9 >= z > x > y) + (1 < y <= 2 < x && 0 < min(x, 1 < z < 2) < 1)") == 5);
  CHECK(at_3_2("x == 3 == y + 1") == 1);
  CHECK(at_3_2("(x < 1) < 2") == 1);
  CHECK_REFUSED(at_3_2("1 < x > y"), "Join them with &&");
  CHECK_REFUSED(at_3_2("x < 1 == y < 1"), "Join them with &&");
}

TEST_CASE("Faulty formulas are refused") {
  CHECK_REFUSED(at_3_2("1,5*x"), "stray comma");
  CHECK_REFUSED(at_3_2("x=3"), "single =");
  CHECK_REFUSED(at_3_2("2*t"), "cannot be read");
  CHECK_REFUSED(at_3_2("(x"), "cannot be read");
  CHECK_REFUSED(at_3_2(""), "cannot be read");
  CHECK_REFUSED(at_3_2("1/0"), "not a finite number");
  CHECK_REFUSED(at_3_2("sqrt(y-x)"), "not a finite number at (3, 2)");
  CHECK_REFUSED(at_3_2(std::string(formula_length_limit + 1, '1')), "limit");
}

TEST_CASE("Threads share a formula") {
  const Formula formula("x*y", "f");
  const Points points = Points::Random(2, 50'000);
  Vector values(points.cols());
  parallel_blocks(points.cols(), 100, [&](Index begin, Index size) {
    values.segment(begin, size) = formula(points.middleCols(begin, size));
  });
  CHECK(values.isApprox(points.colwise().prod().transpose()));
}
