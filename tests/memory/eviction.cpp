#include "memory/limit.hpp"

#include <thread>

namespace afx::test {
namespace {

using Bytes = Array<std::uint8_t>;

Bytes filled(int64_t kibibytes, int value) {
  return from_host(std::vector<std::uint8_t>(kibibytes * kibibyte, value), {kibibytes * kibibyte});
}

/// Whether a kernel that reads it must first upload it.
bool was_evicted(const Bytes& x) {
  return cost_of([&] { eval(max(x)); }).bytes_to_device > 0;
}

TEST_CASE("a full device reuses, then releases, then evicts", "[memory]") {
  const Limit limit(1000 * kibibyte);
  const Bytes kept = filled(256, 1);
  filled(512, 2);
  CHECK(memory_use().pooled == 512 * kibibyte);
  CHECK(cost_of([] { filled(512, 2); }).allocations == 0);

  CHECK(cost_of([] { filled(640, 3); }).evictions == 0);
  CHECK(memory_use().pooled == 640 * kibibyte);

  const Stats cost = cost_of([] { filled(896, 4); });
  CHECK((cost.evictions == 1 && cost.bytes_to_host == 256 * kibibyte));
  CHECK((memory_use().evicted == 256 * kibibyte && memory_use().live == 0));
  CHECK(cost_of([&] { CHECK(kept(-1).item() == 1); }).bytes_to_device == 0);
  CHECK(was_evicted(kept));
  CHECK(bytes_on_device() <= 1000 * kibibyte);
}

TEST_CASE("a sort under a new, small limit has the room of an earlier workspace", "[memory]") {
  trim_memory();
  eval(sample({16, 16}).matrix() * sample({16, 16}).matrix());
  const Array<int> x{3, 1, 2};
  const ScopedOptions guard({.memory_limit = mebibyte});
  CHECK_VALUES(sort(x), {1, 2, 3});
}

TEST_CASE("an array with a valid copy on the host is dropped without a transfer", "[memory]") {
  const Limit limit(1000 * kibibyte);
  Bytes x = filled(256, 1);
  const auto squeeze = [] { return cost_of([] { filled(896, 0); }); };
  squeeze();
  CHECK(was_evicted(x));
  const Stats clean = squeeze();
  CHECK((clean.evictions == 1 && clean.bytes_to_host == 0));

  x(7) = 9;
  eval(x);
  CHECK(squeeze().bytes_to_host == 256 * kibibyte);
  x = x + 1;
  eval(x);
  CHECK(squeeze().bytes_to_host == 256 * kibibyte);
  CHECK_VALUES(x(slice(6, 9)), {2, 10, 2});
}

TEST_CASE("a step that streams does not leave a stale copy of what it writes", "[memory]") {
  const Limit limit(1000 * kibibyte);
  const Bytes far = filled(256, 2);
  Bytes x = filled(256, 1);
  offload(far, x);
  prefetch(x);
  eval(x = x + far);
  filled(896, 0);
  CHECK(x(5).item() == 3);
}

TEST_CASE("an array that is still on its way to the host is safe, and can be read", "[memory]") {
  const Limit limit(600 * kibibyte);
  for (int i = 0; i < 20; ++i) {
    const Bytes x = filled(256, i);
    const Bytes y = filled(256, 100 + i);
    const ScopedOptions unfused({.fusion = false}); // y + 1 takes x's block.
    CHECK(cost_of([&] { eval(max(y + 1)); }).evictions == 1);
    offload(y);
    CHECK(items(x(0), y(0)) == std::tuple(i, 100 + i));
  }
}

TEST_CASE("each policy picks its own victim", "[memory]") {
  const auto victim_under = [](Eviction policy) {
    const Limit limit(1100 * kibibyte, policy);
    const std::array arrays{filled(256, 0), filled(288, 1), filled(128, 2), filled(320, 3)};
    for (const int i : {0, 0, 0, 2, 2, 1, 3, 3}) eval(max(arrays[i]));
    filled(160, 4);
    return memory_use().evicted / kibibyte;
  };
  CHECK(victim_under(Eviction::lru) == 256);
  CHECK(victim_under(Eviction::mru) == 320);
  CHECK(victim_under(Eviction::lfu) == 288);
  CHECK(victim_under(Eviction::fewest_bytes) == 128);
}

TEST_CASE("the default policy keeps most of a cycle, of which lru keeps nothing", "[memory]") {
  const auto uploads_in_a_sweep = [](Eviction policy) {
    const Limit limit(8 * 64 * kibibyte + 16 * kibibyte, policy);
    std::vector<Bytes> arrays(10);
    for (int i = 0; i < 10; ++i) arrays[i] = filled(64, i);
    const auto sweep = [&] {
      for (int i = 0; i < 10; ++i) CHECK(max(arrays[i]).item() == i);
    };
    for (int i = 0; i < 3; ++i) sweep();
    return cost_of(sweep).bytes_to_device / (64 * kibibyte);
  };
  CHECK(uploads_in_a_sweep(Eviction::lru) == 10);
  CHECK(uploads_in_a_sweep(Eviction::next_use) <= 3);
}

/// Two layers, and 24 batches that take three times `limit`.
std::vector<float> train(int64_t limit) {
  const int64_t rows = limit / (4 * kibibyte);
  const float rate = 0.25F / static_cast<float>(rows);
  Rng rng;
  std::vector<Matrix<float>> inputs;
  std::vector<Matrix<float>> targets;
  for (int i = 0; i < 24; ++i)
    eval(inputs.emplace_back(2 * randu<float>({rows, 128}, rng) - 1),
         targets.emplace_back(2 * randu<float>({rows, 8}, rng) - 1));
  Matrix<float> first = sample<float>({128, 64}, 200) * 0.1F;
  Matrix<float> second = sample<float>({64, 8}, 201) * 0.1F;
  std::vector<float> record;
  for (int step = 0; step < 72; ++step) {
    const Matrix<float>& x = inputs[step % 24];
    const Matrix<float> hidden = tanh(x * first);
    const Matrix<float> error = hidden * second - targets[step % 24];
    const Matrix<float> back = (error * second.t()).array() * (1 - square(hidden.array()));
    first -= rate * x.t() * back;
    second -= rate * hidden.t() * error;
    const Array<float> loss = mean(square(error.array()));
    eval(first, second, loss);
    if (step % 8 == 0) record.push_back(loss.item());
  }
  for (const float weight : first.to_vector()) record.push_back(weight);
  return record;
}

TEST_CASE("training on three times the limit gives the same bits under each policy", "[memory]") {
  // Below this, cuBLAS gets a smaller workspace, and may then add in another order.
  const int64_t bytes = default_device().is_cuda() ? 256 * mebibyte : mebibyte;
  const std::vector<float> expected = train(bytes);
  for (const Eviction policy : policies) {
    INFO("policy " << static_cast<int>(policy));
    const Limit limit(bytes, policy);
    const Stats cost = cost_of([&] { CHECK_VALUES(train(bytes), expected); });
    CHECK(cost.evictions >= 24);
    CHECK(cost.peak_bytes <= bytes);
    CHECK(bytes_on_device() <= bytes);
  }
}

TEST_CASE("a plan that does not fit runs step by step", "[memory]") {
  const auto chain = [] {
    std::vector<Matrix<double>> factors;
    for (unsigned i = 0; i < 8; ++i) factors.emplace_back(sample({96, 96}, i));
    Matrix<double> product = factors[0];
    for (int i = 1; i < 8; ++i) product = tanh(product * factors[i]);
    return product;
  };
  const std::vector<double> expected = chain().to_vector();
  const Limit limit(400 * kibibyte);
  const Matrix<double> product = chain();
  CHECK(lacks(explain(product), {"step by step"}) == "");
  CHECK_VALUES(product, expected);
}

TEST_CASE("what cannot be streamed says what holds the memory, and can be retried", "[memory]") {
  const Matrix<double> A = sample({256, 256});
  const Vector<double> b = sample({256}, 2);
  const std::vector<double> expected = solve(A, b).to_vector();
  const Vector<double> x = solve(A, b);
  {
    const Limit limit(256 * kibibyte);
    CHECK_FAILS(OutOfMemory, eval(x), "no room for 512 KiB", "limit is 256 KiB", "steps hold");
  }
  CHECK_VALUES(x, expected);
}

TEST_CASE("memory goes back when it is trimmed, or without pooling at once", "[memory]") {
  const Limit limit(8 * mebibyte);
  const Matrix<double> A = sample({128, 128});
  eval(A * A);
  CHECK(memory_use().pooled > 0);
  trim_memory();
  CHECK((bytes_on_device() == 128 * kibibyte && memory_use().pinned == 0));
  CHECK(lacks(printed(memory_use()), {"128 KiB live", "limit 8 MiB"}) == "");

  const ScopedOptions eager({.pooling = false});
  CHECK_VALUES(sum(A.array() * 0 + 1, 0)(5), {128});
  CHECK(memory_use().pooled == 0);
}

TEST_CASE("threads share a full device", "[memory][threads]") {
  const Bytes shared = filled(128, 7);
  std::array<int64_t, 4> wrong{};
  std::vector<std::thread> threads;
  threads.reserve(wrong.size());
  for (int t = 0; t < 4; ++t)
    threads.emplace_back([&, t] {
      const ScopedOptions guard({.memory_limit = 600 * kibibyte});
      Bytes mine = filled(128, t);
      for (int i = 1; i <= 20; ++i) {
        mine = mine + shared - 6;
        const std::vector<std::uint8_t> values = mine.to_vector();
        wrong[t] += std::ssize(values) - std::count(values.begin(), values.end(), t + i);
      }
    });
  for (std::thread& thread : threads) thread.join();
  CHECK(wrong == std::array<int64_t, 4>{});
}

} // namespace
} // namespace afx::test
