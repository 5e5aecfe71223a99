#include "runtime/host/threads.hpp"
#include "support/simulation.hpp"

#include <future>

namespace afx::test {
namespace {

/// Forty runs of a plan of two kernels, the second of which takes the number `step % period`.
Stats cost_of_runs(const Array<double>& x, int period) {
  return cost_of([&] {
    for (int step = 0; step < 40; ++step)
      CHECK(max(x(slice(0, 3)) * sum(x) + step % period).item() == 2 * 4950 + step % period);
  });
}

TEST_CASE("a hot plan has a graph for each of a few sets of arguments", "[internal]") {
  const SmallDevice device(mebibyte);
  const Array<double> x = counting({100});
  const Stats first = cost_of_runs(x, 1);
  REQUIRE(first.kernel_launches == 80);
  CHECK(first.graph_launches == 37);
  cost_of_runs(x, 2); // Its buffers take turns too.
  CHECK(cost_of_runs(x, 2).graph_captures == 0);
  CHECK(device.updated_kernels() == 0);

  // Each new number is an update of the one kernel that takes it.
  CHECK(cost_of_runs(x, 40).graph_captures == 38);
  CHECK(device.updated_kernels() < 50);
}

TEST_CASE("kernels whose arguments keep changing are launched singly", "[internal]") {
  const SmallDevice device(mebibyte);
  const Array<double> x = counting({100});
  const Stats cost = cost_of([&] {
    for (int step = 0; step < 40; ++step) CHECK(max(x + step).item() == 99 + step);
  });
  CHECK(cost.graph_captures == 0);
}

TEST_CASE("each layer has graphs of its own, which follow a growing extent", "[internal]") {
  const SmallDevice device(mebibyte);
  const Array<double> cache = counting({200});
  std::vector<Array<double>> layers;
  for (int layer = 0; layer < 10; ++layer) eval(layers.emplace_back(counting({7, 9}) + layer));
  const auto run = [&](int length) {
    for (int layer = 0; layer < 10; ++layer) {
      const Array<double>& w = layers[layer];
      CHECK(items(max(sum(w, 0) + w(0)), max(sum(w, 1) + w(slice(), 0)),
                  sum(cache(slice(0, length)))) ==
            std::tuple(253 + 8 * layer, 576 + 10 * layer, length * (length - 1) / 2));
    }
  };
  for (int length = 101; length < 120; length += 2) run(length);
  const int64_t updated = device.updated_kernels();
  const Stats cost = cost_of([&] { run(121); });
  CHECK(cost.graph_launches == 10);
  CHECK(device.updated_kernels() - updated <= cost.kernel_launches / 2);
}

TEST_CASE("only the program's own threads forbid a capture", "[internal]") {
  const Matrix<double> a = sample({300, 300});
  eval(a * a, exp(sample({1 << 20}))); // OpenBLAS's workers and afx's are running now.
  CHECK(runtime::is_only_program_thread());
  std::promise<void> go;
  std::thread other([leave = go.get_future()] { leave.wait(); });
  CHECK(!runtime::is_only_program_thread());
  go.set_value();
  other.join();
}

TEST_CASE("library calls run between the graphs of a plan", "[internal]") {
  const SmallDevice device(mebibyte);
  const Matrix<double> a = from_host(std::vector<double>(144, 1), {12, 12});
  const Stats cost = cost_of([&] {
    for (int step = 0; step < 20; ++step) {
      const Matrix<double> b = abs(a + 1);
      CHECK(max(b * a).item() == 24);
    }
  });
  CHECK(device.products() == 20);
  CHECK(cost.graph_launches == 2 * 17);
}

TEST_CASE("a plan whose graph cannot be made runs step by step", "[internal]") {
  SmallDevice device(mebibyte);
  device.refuse_graphs();
  CHECK(cost_of_runs(counting({100}), 3).graph_launches == 0);
}

} // namespace
} // namespace afx::test
