#include "support/testing.hpp"

namespace afx::test {
namespace {

#define CHECK_INHERITS(...) CHECK_FAILS(IndexError, (__VA_ARGS__).to_vector(), "7 is out of range")

TEST_CASE("a deferred error passes through empty shapes", "[language]") {
  const Array<int> good{0, 1, 2};
  const Array<int> bad = good(Array<int>{0, 7, 1});
  const Array<int> none = bad(slice(0, 0));
  const Array<int> empty;
  CHECK_INHERITS(none);
  CHECK_INHERITS(concatenate({good, none}));
  CHECK_INHERITS(concatenate({empty, none}));
  CHECK_INHERITS(pad(none, 1));
  CHECK_INHERITS(tile(bad, {0}));
  CHECK_INHERITS(repeat(bad, 0));
  CHECK_INHERITS(repeat(bad, good * 0));
  CHECK_INHERITS(repeat(empty, bad(0)));
  CHECK_INHERITS(roll(none, 1));
  CHECK_INHERITS(take(bad, empty));
  CHECK_INHERITS(good(none));
  CHECK_INHERITS(empty(none > 0));
  CHECK_INHERITS(bad(good < 0));
  CHECK_INHERITS(flatnonzero(none));
  CHECK_INHERITS(bincount(none, 2));
  CHECK_INHERITS(bincount(empty, none, 2));
  CHECK_INHERITS(bincount(good, bad));
  CHECK_INHERITS(histogram(none).counts);
  CHECK_INHERITS(histogram(none, good).counts);
  CHECK_INHERITS(histogram(empty, bad).counts);
  CHECK_INHERITS(histogram(bad, 2, {0, 1}).counts);
  CHECK_INHERITS(scatter_add(good, none, 1));
  CHECK_INHERITS(scatter_add(good, empty, none));
  CHECK_INHERITS(searchsorted(none, good));
  CHECK_INHERITS(searchsorted(empty, bad));
  CHECK_INHERITS(median(none));
  CHECK_INHERITS(unique(none));
  CHECK_INHERITS(argsort(none));
  CHECK_INHERITS(topk(bad, 0).indices);
  CHECK_INHERITS(permutation(none));
  CHECK_VALUES(good, {0, 1, 2});
  CHECK(empty.to_vector().empty());
}

TEST_CASE("a write to no elements passes on a deferred error", "[language]") {
  const Array<int> good{0, 1, 2};
  const Array<int> bad = good(Array<int>{7});
  const auto after = [&](const auto& write) {
    Array<int> x = good;
    write(x);
    return x;
  };
  CHECK_INHERITS(after([&](Array<int>& x) { x(slice(0, 0)) = bad; }));
  CHECK_INHERITS(after([&](Array<int>& x) { x(Array<int>()) = bad; }));
  CHECK_INHERITS(after([&](Array<int>& x) { x(slice(0, 0))(Array<bool>()) = bad; }));
  CHECK_VALUES(good, {0, 1, 2});
}

#undef CHECK_INHERITS

} // namespace
} // namespace afx::test
