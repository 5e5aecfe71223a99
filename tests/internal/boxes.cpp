#include "runtime/tiles/window.hpp"
#include "support/testing.hpp"

namespace afx::test {
namespace {

TEST_CASE("each point is stored once, after the last tile that reads it", "[internal]") {
  using runtime::Point;
  const Point tile{2, 4};
  const Point extents{GENERATE(2, 3, 4, 7), GENERATE(4, 5, 8, 11)};
  std::vector<int> stores(extents[0] * extents[1]);
  int stale_reads = 0;
  Point next(2);
  do {
    const auto [corner, count] = runtime::box_at(next, tile, extents);
    for (int64_t i = 0; i < tile[0]; ++i)
      for (int64_t j = 0; j < tile[1]; ++j) {
        int& times = stores.at((corner[0] + i) * extents[1] + corner[1] + j);
        stale_reads += times;
        if (i < count[0] && j < count[1]) ++times;
      }
  } while (runtime::advance(next, tile, extents));
  CHECK(stale_reads == 0);
  CHECK(stores == std::vector(stores.size(), 1));
}

} // namespace
} // namespace afx::test
