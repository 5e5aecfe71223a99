// Costs that must not grow with the size of a graph or the length of a run.

#include "support/heap.hpp"
#include "support/testing.hpp"

namespace afx::test {
namespace {

using Layer = std::vector<Array<float>>;

/// Each node of a layer feeds two of the next, so the paths through it double with each layer.
Array<float> lattice(int64_t width) {
  const Array<float> x = counting<float>({4});
  Layer layer(width, x);
  for (int depth = 0; layer.size() > 1; ++depth) {
    Layer next;
    for (std::size_t i = 0; i < layer.size(); i += depth < 8 ? 1 : 2)
      next.emplace_back(maximum(layer[i], layer[(i + 1) % layer.size()]));
    layer = std::move(next);
  }
  return layer[0];
}

TEST_CASE("planning is linear in the size of a graph, up to 10^5 nodes", "[growth]") {
  const auto allocations_for = [](int64_t nodes) {
    const Array<float> result = lattice(nodes / 9);
    const int64_t before = heap_allocations();
    explain(result);
    const int64_t count = heap_allocations() - before;
    CHECK_VALUES(result, {0, 1, 2, 3});
    return count;
  };
  CHECK(allocations_for(100000) < 12 * allocations_for(10000));
}

/// What the second of two like stretches of a loop adds to the memory that the first left in use.
void check_flat(int steps, const std::function<void(int)>& body) {
  const auto device_bytes = [] {
    const MemoryUse use = memory_use();
    return use.live + use.pooled + use.workspaces;
  };
  for (int step = 0; step < steps / 2; ++step) body(step);
  const int64_t host = heap_bytes();
  const int64_t device = device_bytes();
  for (int step = steps / 2; step < steps; ++step) body(step);
  CHECK(heap_bytes() - host < 2 * mebibyte);
  CHECK(device_bytes() - device < 2 * mebibyte);
}

TEST_CASE("a loop of a million steps holds flat memory", "[growth]") {
  Array<double> x{0, 1};
  Scalar<double> greatest(0);
  check_flat(1000000, [&](int step) {
    x = x + step % 2;
    if (step % 16 == 0) greatest = maximum(greatest, sum(x));
    if (step % 100000 == 0) x(0).item();
  });
  CHECK_VALUES(x, {500000, 500001});
  CHECK(greatest.item() == 999985);
}

TEST_CASE("a loop over 10,000 shapes holds flat memory", "[growth]") {
  const Matrix<double> ones = from_host(std::vector<double>(14400, 1), {120, 120});
  int wrong = 0;
  check_flat(10000, [&](int step) {
    const int rows = 20 + step % 100;
    const int columns = 119 - step / 100;
    const Matrix<double> x = ones(slice(0, rows), slice(0, columns)) * 2;
    wrong +=
        sum(abs(x * ones(slice(0, columns), slice(0, 20)))).item() == 40 * rows * columns ? 0 : 1;
  });
  CHECK(wrong == 0);
}

TEST_CASE("joining many results that can fail takes linear work", "[growth]") {
  const Array<int> table = counting<int>({4});
  const auto allocations_for = [&](int count) {
    std::vector<Array<int>> pieces;
    for (int i = 0; i < count; ++i) eval(pieces.emplace_back(table(Array<int>{i % 4})));
    const int64_t before = heap_allocations();
    CHECK(sum(stack(pieces)).item() == count / 4 * 6);
    return heap_allocations() - before;
  };
  allocations_for(500);
  CHECK(allocations_for(8000) < 12 * allocations_for(1000));
}

TEST_CASE("very many small arrays are released one by one", "[growth]") {
  constexpr int count = 100000;
  trim_memory();
  {
    std::vector<Array<int>> arrays;
    for (int i = 0; i < count; ++i) arrays.push_back({i});
  }
  CHECK(memory_use().pooled >= count);
  trim_memory();
  CHECK(memory_use().pooled == 0);
}

TEST_CASE("what passes a stated limit is refused before any work", "[growth]") {
  constexpr int64_t huge = int64_t{1} << 31;
  const Stats cost = cost_of([&] {
    CHECK_FAILS(ShapeError, zeros<float>(Shape(std::vector<int64_t>(17, 1))), "16");
    CHECK_FAILS(ShapeError, zeros<float>({huge, huge}), "elements");
    CHECK_FAILS(Error, eval(sort(zeros<float>(huge))), "sort", "2^31");
    CHECK_FAILS(Error, eval(fft(zeros<float>(huge))), "fft", "2^31");
    CHECK_FAILS(Error, sparse(zeros<float>({huge, 2}).matrix()), "2^31");
  });
  CHECK(cost.allocations + cost.kernel_launches == 0);
}

} // namespace
} // namespace afx::test
