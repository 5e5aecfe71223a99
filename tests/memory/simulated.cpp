// What only a simulated device can show.

#include "memory/limit.hpp"
#include "support/simulation.hpp"

namespace afx::test {
namespace {

/// Statements that between them take every path that allocates. Each may be run again if it fails.
struct Program {
  Matrix<double> A;
  Matrix<double> B;
  Matrix<double> C;
  Matrix<double> S;
  Array<double> x;
  std::vector<double> record;

  std::vector<std::function<void()>> statements() {
    return {[&] { A = sample({70, 90}, 1); },
            [&] { B = sample({90, 80}, 2); },
            [&] { C = sample({70, 80}, 3); },
            [&] { S = sample({30, 30}, 4); },
            [&] { x = sample({20000}, 5); },
            [&] { C = 2 * A * B + C; },
            [&] { eval(C); },
            [&] { C = tanh(C) * B.t(); },
            [&] { eval(C); },
            [&] { x = exp(x) / sum(x * x); },
            [&] { eval(x); },
            [&] { x(slice(10, 19000)) += 1; },
            [&] { S = inv(tanh(S * S)) * 2; },
            [&] { eval(S); },
            [&] { offload(S); },
            [&] { record = sort(x(slice(0, 500))).to_vector(); },
            [&] { prefetch(S, B); },
            [&] { record.push_back(std::get<1>(items(x(3), max(C.array())))); }};
  }

  std::vector<double> values() const {
    std::vector<double> all = record;
    for (const Array<double>& array : {A.array(), B.array(), C.array(), S.array(), x})
      for (const double value : array.to_vector()) all.push_back(value);
    return all;
  }
};

TEST_CASE("whichever allocation fails, the result is right or can be retried", "[simulated]") {
  Program reference;
  for (const auto& statement : reference.statements()) statement();
  const std::vector<double> expected = reference.values();

  // The second has room for everything.
  for (const int64_t limit : {128 * kibibyte, 4 * mebibyte}) {
    SmallDevice device(limit);
    int64_t errors = 0;
    for (const int64_t refusals : {1, 2, 1000}) {
      bool was_refused = true;
      for (int64_t point = 0; was_refused; ++point) {
        INFO("limit " << limit << ", " << refusals << " refusals after " << point);
        trim_memory();
        const ScopedOptions enough({.memory_limit = limit});
        device.refuse_after(point, refusals);
        was_refused = false;
        Program program;
        for (const auto& statement : program.statements()) try {
            statement();
          } catch (const OutOfMemory&) {
            ++errors;
            was_refused = device.stop_refusing();
            statement();
          }
        was_refused = device.stop_refusing() || was_refused;
        REQUIRE(test::mismatch(program.values(), expected, 1e-9) == "");
      }
    }
    CHECK(errors > 10);
    CHECK(device.most_allocated_bytes() <= limit);
    trim_memory();
    CHECK((device.allocated_bytes() == 0 && memory_use().pinned == 0));
  }
}

TEST_CASE("the default limit follows the free memory, and counts the workspace", "[simulated]") {
  SmallDevice device(900 * kibibyte);
  CHECK(memory_use().limit == 900 * kibibyte);
  const Matrix<double> A = sample({128, 128});
  const std::vector<double> expected = (A * A).to_vector();
  CHECK(memory_use().workspaces == 16 * kibibyte);
  CHECK(bytes_on_device() == device.allocated_bytes());

  trim_memory();
  device.lose(800 * kibibyte);
  CHECK_VALUES(A * A, expected, 1e-13);
  CHECK(memory_use().limit == 180 * kibibyte);
  device.lose(-800 * kibibyte);
  CHECK(cost_of([&] { eval(A * A); }).library_calls == 1);
}

TEST_CASE("a limit that the device cannot honour still lets work stream", "[simulated]") {
  const std::vector<double> expected = exp(sample({40000})).to_vector();
  for (const int64_t asked : {int64_t{0}, 8 * mebibyte}) {
    SmallDevice device(900 * kibibyte);
    const ScopedOptions guard({.memory_limit = asked});
    const Array<double> x = sample({40000});
    const Array<double> far = zeros<double>({1});
    offload(far);
    device.lose(600 * kibibyte);
    CHECK_VALUES(exp(x) + far, expected);
  }
}

TEST_CASE("an array can be read when no more memory can be pinned", "[simulated]") {
  SmallDevice device(16 * mebibyte);
  const Array<double> x = sample({300000});
  trim_memory();
  device.refuse_after(0, 1000);
  CHECK(x.to_vector() == host_random<double>(300000, 1));
  CHECK(device.stop_refusing());
}

TEST_CASE("a tile that finds no memory is not an error to retry", "[simulated]") {
  SmallDevice device(128 * kibibyte);
  const Matrix<double> A = sample({150, 150});
  device.starve_product(20);
  CHECK_FAILS(DeviceError, eval(A * A), "no room for the library", "gemm");
  CHECK(A.to_vector() == host_random<double>(22500, 1));
}

TEST_CASE("a library that allocates for itself is given what lies idle", "[simulated]") {
  SmallDevice device(mebibyte);
  const Array<float> x{1, 2, 3, 4};
  const std::vector<c128> spectrum{10, c128(-2, 2), -2};
  eval(counting<float>({200000}) + 1);
  REQUIRE(memory_use().pooled > 750 * kibibyte);

  device.keep_tables(700 * kibibyte);
  CHECK_VALUES(rfft(x), spectrum);
  CHECK_VALUES(rfft(x), spectrum); // The tables of the first must go.

  device.keep_tables(2 * mebibyte);
  CHECK_FAILS(OutOfMemory, eval(rfft(x)), "no room for tables");
  device.keep_tables(0);
  CHECK_VALUES(rfft(x), spectrum);
}

TEST_CASE("what a library keeps makes way for arrays", "[simulated]") {
  SmallDevice device(mebibyte);
  device.keep_tables(700 * kibibyte);
  eval(rfft(Array<float>{1, 2, 3, 4}));
  const int64_t limit = memory_use().limit;

  const Array<float> x = counting<float>({150000}) + 1;
  eval(x);
  CHECK(memory_use().evicted == 0);
  CHECK(memory_use().limit == limit);
  CHECK(x(-1).item() == 150000);
}

TEST_CASE("several devices share the tiles of a product", "[simulated]") {
  const auto product = [] {
    const Matrix<double> A = sample({150, 130}, 1);
    const Matrix<double> B = sample({170, 130}, 2);
    return sum(square((A * B.t() + Matrix<double>(sample({150, 170}, 3))).array()), 1).to_vector();
  };
  const std::vector<double> expected = product();

  const SmallDevice owner(128 * kibibyte);
  const std::array helpers{Simulation(128 * kibibyte), Simulation(200 * kibibyte)};
  const ScopedOptions guard(
      {.tile_devices = {helpers[0].device(), owner.device(), helpers[1].device()}});
  const Stats cost = cost_of([&] {
    for (int i = 0; i < 8; ++i) {
      CHECK_VALUES(product(), expected, 1e-13);
      trim_memory(); // Or the next would find the answer in its memory.
    }
  });
  for (const int64_t share : {owner.products(), helpers[0].products(), helpers[1].products()})
    CHECK(share > cost.library_calls / 6);
  CHECK(memory_use(helpers[0].device()).live == 0);

  const ScopedOptions mixed({.tile_devices = {Device::cuda()}});
  CHECK_FAILS(ValueError, product(), "tile_devices", "cuda:0");
}

TEST_CASE("transfers do not wait for the work before them", "[simulated]") {
  const SmallDevice device(256 * kibibyte);
  const Matrix<double> A = sample({200, 200});
  const auto overlaps_in = [&](const std::function<void()>& work) {
    const int64_t before = device.overlapped_transfers();
    CHECK(cost_of(work).waits == 0);
    synchronize();
    return device.overlapped_transfers() - before;
  };
  CHECK(overlaps_in([&] { eval(A * A); }) > 20);
  CHECK(overlaps_in([&] {
          for (int i = 0; i < 10; ++i) eval(exp(A));
        }) > 20);
}

TEST_CASE("waiting after each step names the one that failed", "[simulated]") {
  SmallDevice device(mebibyte);
  const Array<double> x = sample({100});
  const ScopedOptions guard({.synchronous = true});
  device.break_next_kernel();
  CHECK_FAILS(DeviceError, eval(exp(x)), "went astray", "kernel exp");
}

} // namespace
} // namespace afx::test
