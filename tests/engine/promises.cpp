#include "support/testing.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <thread>

namespace afx::test {
namespace {

auto from_locals() {
  const Array<double> a{1, 2, 3};
  const double c = 2;
  return a * c + 1;
}

auto changed_after_writing() {
  auto e = Array<double>{1, 2} + 1;
  e += 10;
  return e;
}

TEST_CASE("an expression holds values, not references", "[engine]") {
  CHECK_VALUES(from_locals(), {3, 5, 7});
  CHECK_VALUES(from_locals() * 2, {6, 10, 14});
  CHECK_VALUES(changed_after_writing() * 2, {24, 26});

  Array<double> x{1, 2};
  auto y = x + 1;
  x = x * 10;
  const auto copy = y;
  y(0) = 7;
  y = y + x;
  CHECK_VALUES(copy, {2, 3});
  CHECK_VALUES(y, {17, 23});
}

TEST_CASE("an array may be updated from its own transpose", "[engine]") {
  Matrix<double> m{{1, 5}, {2, 7}};
  m += m.t();
  CHECK_VALUES(m, {2, 7, 7, 14});
  m = sample({1000, 1000});
  m += m.t();
  eval(m);
  CHECK(all(m == m.t()).item());
}

TEST_CASE("a buffer is reused only when nothing else can see it", "[engine]") {
  Array<double> x = counting({4});
  const auto pending = x + 100;
  x = pending * 2;
  CHECK_VALUES(x, {200, 202, 204, 206});
  const auto view = x(slice(0, 2));
  x += 1;
  eval(x);
  CHECK_VALUES(pending, {100, 101, 102, 103});
  CHECK_VALUES(view, {200, 202});
}

TEST_CASE("a name is stored by the second evaluation that needs it", "[engine]") {
  const Array<double> x = sample({4096});
  const auto named = exp(x);
  CHECK(cost_of([&] { eval(sum(named)); }).live_bytes == 0);
  CHECK(cost_of([&] { eval(max(named)); }).live_bytes == 4096 * sizeof(double));
  CHECK(explain(named) == "nothing to compute\n");
}

TEST_CASE("a deep graph needs no stack and few kernels", "[engine]") {
  Array<double> x{1, 2};
  const Stats cost = cost_of([&] {
    for (int step = 0; step < 300000; ++step) x = x + 1;
    CHECK_VALUES(x, {300001, 300002});
  });
  CHECK(cost.compilations + cost.disk_cache_hits <= 3);
  CHECK(cost.plans <= 4);

  std::vector<Array<double>> chain{x}; // Never assigned, and dropped unread.
  for (int step = 0; step < 300000; ++step) chain.emplace_back(chain.back() + 1);
  CHECK_VALUES(chain[1], {300002, 300003});
}

TEST_CASE("thousands of operands", "[engine]") {
  const int step = GENERATE(1, 2);
  std::vector<Array<double>> terms;
  for (int k = 1; k <= 5000; ++k)
    terms.push_back(from_host(std::vector<double>(step == 1 ? 2 : 4, k))(slice({}, {}, step)));
  Array<double> total = zeros<double>({2});
  for (const Array<double>& term : terms) total += term;
  CHECK_VALUES(total, {12502500, 12502500});

  while (terms.size() > 1) { // And as a tree, which is shallow.
    std::vector<Array<double>> pairs;
    for (std::size_t i = 0; i < terms.size(); i += 2)
      pairs.push_back(i + 1 < terms.size() ? (terms[i] + terms[i + 1]).array() : terms[i]);
    terms = std::move(pairs);
  }
  CHECK_VALUES(terms[0], {12502500, 12502500});
}

TEST_CASE("dropped operands are not retained", "[large]") {
  constexpr int64_t size = 8 * mebibyte;
  const auto fresh = [&](int k) {
    const Array<double> x = full<double>(size, k);
    eval(x);
    return x;
  };
  Array<double> total = zeros<double>(size);
  Stats cost = cost_of([&] {
    for (int k = 1; k <= 200; ++k) total += fresh(k);
  });
  CHECK(total(size - 1).item() == 20100);
  CHECK(cost.peak_bytes <= 6 * 64 * mebibyte);

  std::vector<Scalar<double>> means;
  cost = cost_of([&] {
    for (int k = 0; k < 40; ++k) means.push_back(mean(fresh(k)));
  });
  CHECK(means[3].item() == 3);
  CHECK(cost.peak_bytes <= 6 * 64 * mebibyte);
}

TEST_CASE("a training loop settles, and waits only for its read", "[engine]") {
  const Matrix<double> x = sample({50, 4});
  const Vector<double> truth{1, -2, 3, 0.5};
  const Vector<double> y = x * truth;
  Vector<double> w = zeros<double>({4});
  const auto train = [&] {
    for (int step = 0; step < 1000; ++step) w -= 0.02 * (x.t() * (x * w - y));
  };
  train();
  const Stats cost = cost_of(train);
  CHECK(cost.plans + cost.allocations + cost.waits == 0);
  CHECK_VALUES(w, truth, 1e-12);
}

TEST_CASE("an impossible allocation is an OutOfMemory", "[impossible]") {
  CHECK_THROWS_AS(eval(zeros<double>(int64_t{1} << 50)), OutOfMemory);
  CHECK_VALUES(ones<double>(1) + 1, {2});
}

TEST_CASE("threads need no locks of their own", "[engine][threads]") {
  const auto shared = sample({1000}) * 0 + 1; // Not even a node yet.
  std::vector<double> results(8);
  std::vector<std::thread> threads;
  threads.reserve(results.size());
  for (int t = 0; t < 8; ++t)
    threads.emplace_back([&, t] {
      Array<double> mine = shared;
      for (int i = 0; i < 20; ++i) mine(i) = sum(shared) + t;
      results[t] =
          sum(2 * full<double>(200000, t) + 1).item() + mine(19).item() - sum(shared).item() - t;
    });
  for (std::thread& thread : threads) thread.join();
  for (int t = 0; t < 8; ++t) CHECK(results[t] == 200000 * (2 * t + 1));
}

TEST_CASE("a forked child can use the CPU, and is refused the GPU", "[fork]") {
  const auto total = [](Device device) {
    const ScopedOptions guard({.device = device});
    return sum(2 * full<double>(200000, 3) + 1).item();
  };
  const Device device = default_device();
  REQUIRE(total(Device::cpu()) == total(device));

  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    const bool is_refused =
        device.is_cpu() || lacks(message_of<DeviceError>([&] { total(device); }), {"fork"}).empty();
    _exit(is_refused && total(Device::cpu()) == 1400000 ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
}

TEST_CASE("options nest, and belong to their thread", "[engine][threads]") {
  const ScopedOptions outer({.fusion = false});
  const ScopedOptions inner({.reassociate = false});
  CHECK_FALSE(Options{}.fusion);
  bool elsewhere = false;
  std::thread([&] { elsewhere = Options{}.fusion; }).join();
  CHECK(elsewhere);
}

TEST_CASE("timeit evaluates the result of every call", "[engine]") {
  const Array<float> x = sample<float>({100});
  int64_t calls = 0;
  const Stats cost = cost_of([&] {
    timeit([&] {
      ++calls;
      return std::tuple(x + 1, x * 2);
    });
  });
  CHECK(calls > 7);
  CHECK(cost.kernel_launches == calls);
}

} // namespace
} // namespace afx::test
