#include "sourcefit/base/neighbours.h"

#include <algorithm>
#include <catch2/catch.hpp>

using namespace sourcefit;

TEST_CASE("the nearest neighbours are those that comparing all pairs gives") {
  const Points points = Points::Random(GENERATE(1, 2, 3), 200);
  const Among among = GENERATE(Among::all, Among::earlier);
  const IndexMatrix found = nearest_neighbours(points, 4, among);
  for (int point = 0; point < 200; ++point) {
    std::vector<int> others;
    for (int other = 0; other < (among == Among::all ? 200 : point); ++other) {
      if (other != point) others.push_back(other);
    }
    std::ranges::sort(others, {}, [&](int other) { return (points.col(other) - points.col(point)).norm(); });
    others.resize(4, -1);
    REQUIRE(found.col(point) == IndexVector::Map(others.data(), 4));
  }
}
