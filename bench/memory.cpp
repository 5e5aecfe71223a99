// afx-bench-memory: transfers, work on data that is not on the device, and the eviction policies.

#include "floors.hpp"

#include <afx/afx.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <iostream>
#include <numeric>

namespace bench {
namespace {

using namespace afx;
using std::int64_t;

constexpr const char* usage =
    R"(usage: afx-bench-memory [--check] [transfers] [product] [streaming] [policies]

Runs those parts, or all, on the default device. On the CPU the sides of matrices are an eighth as long.

  --check  at a small size, where only the results mean anything
)";

constexpr int64_t mebibyte = 1 << 20;

/// Divides the sides of matrices, and so by its square every number of bytes.
struct Scale {
  int64_t divisor;

  int64_t side(int64_t full) const { return full / divisor; }
  int64_t bytes(int64_t mebibytes) const { return mebibytes * mebibyte / divisor / divisor; }
};

void require(bool is_right, const char* work) {
  if (!is_right) throw std::runtime_error(fmt::format("{} gave a wrong result", work));
}

template <class T> Matrix<T> random_matrix(int64_t rows, int64_t columns, Rng& rng) {
  Matrix<T> x = 2 * randu<T>({rows, columns}, rng) - 1;
  eval(x);
  return x;
}

template <class Memory> void time_transfers(const char* kind, int64_t bytes) {
  Memory host(bytes / 4);
  std::iota(host.begin(), host.end(), 0);
  const Array<int> x = from_host(host, {bytes / 4});
  Memory back(host.size());
  x.copy_to(back);
  require(back == host, "a transfer");

  for (const bool is_upload : {true, false}) {
    const double seconds = timeit([&] {
      if (is_upload) from_host(host, {bytes / 4});
      else x.copy_to(back);
    });
    const auto rate = [&](double time) { return static_cast<double>(bytes) / time / 1e9; };
    fmt::print("{:<9}{:<10}{:>8.1f} GB/s", kind, is_upload ? "upload" : "download", rate(seconds));
    if (default_device().is_cuda()) {
      const double bare = transfer_floor(back.data(), bytes, is_upload);
      fmt::print(", {:.2f} times cudaMemcpy's {:.1f}", bare / seconds, rate(bare));
    }
    fmt::print("\n");
  }
}

void transfers(Scale scale) {
  time_transfers<std::vector<int>>("ordinary", scale.bytes(512));
  time_transfers<PinnedVector<int>>("pinned", scale.bytes(512));
}

void product(Scale scale) {
  const int64_t n = scale.side(24576);
  Rng rng;
  const Matrix<double> A = random_matrix<double>(n, n, rng);
  const Matrix<double> B = random_matrix<double>(n, n, rng);
  Matrix<double> C = random_matrix<double>(n, n, rng);
  const auto work = [&] { eval(C = A * B + C); };
  const double resident = timeit(work);

  const ScopedOptions limit({.memory_limit = scale.bytes(8192)});
  offload(A, B, C);
  trim_memory();
  const int64_t row = n - 2;
  const int64_t column = n / 3;
  const std::vector<double> left = A(row).to_vector();
  const std::vector<double> right = B(slice(), column).to_vector();
  const double expected =
      std::inner_product(left.begin(), left.end(), right.begin(), C(row, column).item());
  reset_stats();
  work();
  const Stats cost = stats();
  require(std::abs(C(row, column).item() - expected) < 1e-9 * (1 + std::abs(expected)),
          "the product");

  const double tiled = timeit(work);
  fmt::print("C = A * B + C, {}^2: resident {:.1f} ms; from and to the host {:.1f} ms, which is "
             "{:.0f}% of "
             "the rate, in {} products with {} MiB up and {} down\n",
             n, resident * 1e3, tiled * 1e3, 100 * resident / tiled, cost.library_calls,
             cost.bytes_to_device / mebibyte, cost.bytes_to_host / mebibyte);
}

void streaming(Scale scale) {
  Rng rng;
  const Array<float> x = random_matrix<float>(scale.side(262144), scale.side(4096), rng);
  const auto compare = [&](const char* name, const auto& work) {
    prefetch(x);
    const float expected = max(work()).item();
    const ScopedOptions limit({.memory_limit = scale.bytes(1024)});
    offload(x);
    const Array<float> result = work();
    eval(result);
    require(max(result).item() == expected, name);
    fmt::print("{:<19}{:>8.1f} GB/s of input\n", name,
               static_cast<double>(4 * x.size()) / timeit(work) / 1e9);
  };
  compare("1 / (1 + exp(-x))", [&] { return 1 / (1 + exp(-x)); });
  compare("sum(x, 1)", [&] { return sum(x, 1); });
  compare("sum(x, 0)", [&] { return sum(x, 0); });
  compare("sum(x)", [&] { return sum(x); });
}

/// Makes its arrays, and returns one pass over them. That gives a number which depends on them all.
using Loop = std::function<std::function<float()>(Scale)>;

/// 40 arrays of 32 MiB.
std::function<float()> cyclic_sweep(Scale scale) {
  Rng rng;
  std::vector<Array<float>> arrays(40);
  for (Array<float>& x : arrays) x = random_matrix<float>(scale.side(2048), scale.side(4096), rng);
  return [=] {
    Array<float> total = zeros<float>({1});
    for (const Array<float>& x : arrays) eval(total += sum(x));
    return total.item();
  };
}

/// Two layers, and 3 GiB of batches in three sizes.
std::function<float()> training_loop(Scale scale) {
  const int64_t width = scale.side(4096);
  Rng rng;
  std::vector<Matrix<float>> batches(48);
  for (int i = 0; i < 48; ++i)
    batches[i] = random_matrix<float>(scale.side(2048) * (1 + i % 3), width, rng);
  Matrix<float> encoder = random_matrix<float>(width, width / 4, rng) / width;
  Matrix<float> decoder = random_matrix<float>(width / 4, width, rng) / width;
  return [=]() mutable {
    for (const Matrix<float>& X : batches) {
      const Matrix<float> hidden = tanh(X * encoder);
      const Matrix<float> error = hidden * decoder - X;
      const Matrix<float> back = (error * decoder.t()).array() * (1 - square(hidden.array()));
      encoder -= 1e-6F * X.t() * back;
      decoder -= 1e-6F * hidden.t() * error;
      eval(encoder, decoder);
    }
    return sum(encoder.array()).item();
  };
}

void compare_policies(const char* title, const Loop& loop, Scale scale) {
  fmt::print("{:<16}{:>10}{:>10}{:>10}{:>11}\n", title, "ms", "MiB up", "MiB down", "evictions");
  const auto third_pass = [&](const char* name) {
    const std::function<float()> pass = loop(scale);
    pass();
    pass();
    reset_stats();
    const auto start = std::chrono::steady_clock::now();
    const float result = pass();
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    const auto size = [](int64_t bytes) { return static_cast<double>(bytes) / mebibyte; };
    fmt::print("  {:<14}{:>10.1f}{:>10.1f}{:>10.1f}{:>11}\n", name, time.count(),
               size(stats().bytes_to_device), size(stats().bytes_to_host), stats().evictions);
    return result;
  };
  const float expected = third_pass("no limit");
  constexpr std::array names{"next_use", "lru", "mru", "lfu", "fewest_bytes", "address"};
  for (std::size_t policy = 0; policy < names.size(); ++policy) {
    const ScopedOptions limit(
        {.memory_limit = scale.bytes(1024), .eviction = static_cast<Eviction>(policy)});
    require(third_pass(names[policy]) == expected, names[policy]);
  }
}

void policies(Scale scale) {
  compare_policies("training loop", training_loop, scale);
  compare_policies("cyclic sweep", cyclic_sweep, scale);
}

void run(std::vector<std::string> words) {
  const bool checks = std::erase(words, "--check") > 0;
  const std::vector<std::pair<std::string, void (*)(Scale)>> parts{{"transfers", transfers},
                                                                   {"product", product},
                                                                   {"streaming", streaming},
                                                                   {"policies", policies}};
  for (const std::string& word : words)
    if (std::none_of(parts.begin(), parts.end(),
                     [&](const auto& part) { return part.first == word; }))
      throw std::invalid_argument(fmt::format("'{}' is no option or part\n\n{}", word, usage));

  for (const auto& [name, part] : parts) {
    if (!words.empty() && std::count(words.begin(), words.end(), name) == 0) continue;
    part({checks ? 64 : default_device().is_cpu() ? 8 : 1});
    trim_memory();
    std::cout << '\n' << std::flush;
  }
}

} // namespace
} // namespace bench

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (std::count(words.begin(), words.end(), "--help") > 0) std::cout << bench::usage;
  else bench::run(words);
} catch (const std::exception& error) {
  std::cerr << "afx-bench-memory: " << error.what() << '\n';
  return 1;
}
