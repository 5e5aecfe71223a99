#include "runtime/disk_cache.hpp"
#include "support/layout.hpp"
#include "support/lru_cache.hpp"
#include "support/testing.hpp"

#include <set>

namespace afx::test {
namespace {

TEST_CASE("layouts that share an element are never called disjoint", "[internal]") {
  std::mt19937 engine(1);
  const auto below = [&](int n) { return static_cast<int64_t>(engine() % n); };
  const auto draw = [&] {
    return Layout{{1 + below(4), 1 + below(4)}, {6 * (below(5) - 2), below(7) - 3}, 60 + below(24)};
  };
  const auto offsets_of = [](const Layout& layout) {
    std::set<int64_t> offsets;
    for (int64_t i = 0; i < layout.shape.elements(); ++i)
      offsets.insert(layout.offset + i / layout.shape[1] * layout.strides[0] +
                     i % layout.shape[1] * layout.strides[1]);
    return offsets;
  };
  int missed = 0;
  for (int trial = 0; trial < 20000; ++trial) {
    const Layout a = draw();
    const Layout b = draw();
    std::set<int64_t> others = offsets_of(b);
    offsets_of(a).merge(others); // What stays behind is in both.
    if (!others.empty() && !a.may_overlap(b)) ++missed;
  }
  CHECK(missed == 0);
  CHECK_FALSE(Layout{{8, 3}, {8, 1}, 0}.may_overlap({{8, 5}, {8, 1}, 3}));
}

TEST_CASE("the memory caches forget the least recently used", "[internal]") {
  LruCache<int> cache(2, 100);
  cache.insert("a", 1);
  cache.insert("b", 2);
  cache.find("a");
  cache.insert("c", 3);
  CHECK(cache.find("b") == nullptr);
  CHECK(*cache.find("a") == 1);
  cache.insert(std::string(100, 'x'), 4);
  CHECK(cache.find("a") == nullptr);
}

TEST_CASE("the disk cache is capped, and binds an entry to its key", "[internal]") {
  const TemporaryFolder folder;
  const runtime::DiskCache cache(folder.path(), "arch", 10000);
  const std::string code(1000, 'x');
  for (int i = 0; i < 50; ++i) cache.store(std::to_string(i), code);
  const auto files = std::distance(std::filesystem::directory_iterator(folder.path() / "arch"), {});
  CHECK((files > 0 && files < 10));

  const runtime::DiskCache other(folder.path(), "other");
  other.store("old-generator", code);
  CHECK(other.find("old-generator") == code);
  std::filesystem::copy(folder.path() / "other/old-generator.kernel",
                        folder.path() / "other/new-generator.kernel");
  CHECK_FALSE(other.find("new-generator"));
}

TEST_CASE("few stores list the disk cache, and yet enough to keep it capped", "[internal]") {
  const TemporaryFolder folder;
  constexpr std::uintmax_t capacity = 1 << 22;
  const runtime::DiskCache cache(folder.path(), "arch", capacity);
  const std::string code(1000, 'x');
  const std::filesystem::path excess = folder.path() / "arch/excess.kernel";
  int listings = 0;
  int longest_gap = 0;
  for (int i = 0, gap = 0; i < 400; ++i) {
    if (gap == 0) {
      folder.write("arch/excess.kernel", "");
      std::filesystem::resize_file(excess, capacity);
    }
    cache.store(std::to_string(i), code);
    gap = std::filesystem::exists(excess) ? gap + 1 : 0;
    listings += static_cast<int>(gap == 0);
    longest_gap = std::max(longest_gap, gap);
  }
  CHECK(listings < 50);
  CHECK(longest_gap * code.size() < capacity / 32);
}

} // namespace
} // namespace afx::test
