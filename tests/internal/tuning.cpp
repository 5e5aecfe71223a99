#include "jit/tune/race.hpp"
#include "jit/tune/tuner.hpp"
#include "linalg/reference.hpp"
#include "runtime/lock.hpp"

#include <fstream>

namespace afx::test {
namespace {

using jit::Choice;

constexpr Choice tiled{.tile = {16, 32}};

TEST_CASE("a race goes to the fastest that is right, and a near tie to the default", "[internal]") {
  const auto runner = [](int batch, bool is_right, const std::vector<double>& times) {
    return jit::Runner{{.launch = {0, batch}},
                       [=] { return is_right; },
                       [times, next = std::size_t{0}](double /*batch_seconds*/) mutable {
                         return times[next++ % times.size()];
                       }};
  };
  const auto winner = [&](const jit::Runner& a, const jit::Runner& b) {
    return jit::race({runner(0, true, {10}), a, b}).choice.launch.batch;
  };
  CHECK(winner(runner(1, true, {8}), runner(2, true, {5})) == 2);
  CHECK(winner(runner(1, true, {8}), runner(2, false, {5})) == 1);
  CHECK(winner(runner(1, true, {9.9}), runner(2, true, {12})) == 0);
  CHECK(winner(runner(1, true, {5, 5, 11}), runner(2, true, {12})) == 0);
}

TEST_CASE("a table is read as it was written, and fills its gaps with care", "[internal]") {
  const TemporaryFolder folder;
  const Choice algorithm{.algorithm = {UINT64_MAX, 2, 3}};
  jit::Table writer(folder.path(), "a/b with 1.0");
  jit::Table rival(folder.path(), "a/b with 1.0");
  writer.add({"f", {64}}, {tiled, 1, 2});
  rival.add({"f", {128}}, {tiled, 1, 2});
  writer.add({"f", {256}}, {{}, 2, 2});
  writer.add({"g", {64}}, {{.tile = {20, 20}}, 1, 2});
  writer.add({"f", {1024}}, {algorithm, 1, 2});

  const jit::Table table(folder.path(), "a/b with 1.0");
  const auto choice = [&](int64_t size) { return table.choice_for({"f", {size}}); };
  CHECK((choice(64) == tiled && choice(90) == tiled && choice(135) == tiled));
  CHECK((choice(170) == Choice{} && choice(256) == Choice{} && choice(8) == Choice{}));
  CHECK((choice(1024) == algorithm && choice(1000) == algorithm && choice(800) == Choice{}));
  CHECK(table.choice_for({"g", {64}}) == Choice{});
  CHECK_FALSE(jit::Table(folder.path(), "a/b with 1.1").has({"f", {64}}));
}

/// Makes a choice for every product of one size, on the default device, while it lives.
class Forced {
public:
  Forced(const Choice& choice, const Shape& sizes) {
    const runtime::Lock lock;
    runtime::Backend& backend = *runtime::context(default_device()).backend;
    jit::Table table(jit::Tuner::folder_in(folder_.path()),
                     backend.model() + " with " + backend.library().version());
    for (const std::string type : {"float32 ", "float64 "})
      for (const char* flags : {"NN", "NT", "TN", "TT"})
        for (const char* rows : {", odd", ", aligned"})
          table.add({type + flags + rows, {sizes.begin(), sizes.end()}}, {choice, 1, 2});
  }

private:
  TemporaryFolder folder_;
  ScopedOptions guard_{{.cache_dir = folder_.path()}};
};

bool has_compiler() { return Options{}.cxx != "no-such-compiler"; }

TEMPLATE_TEST_CASE("a generated product fuses what goes in and what comes out", "[engine]", float,
                   double) {
  using T = TestType;
  if (!has_compiler()) return;
  const ir::ProductTile tile = GENERATE(ir::ProductTile{16, 32}, ir::ProductTile{64, 64});
  const auto [m, k, n] = GENERATE(std::array{67, 301, 35}, std::array{3, 2, 130});
  const Forced forced({.tile = tile}, {m, k, n});
  const Matrix<T> a = sample<T>({m, k}, 1);
  const Matrix<T> b = sample<T>({n, k}, 2);
  const Vector<T> bias = sample<T>({n}, 3);
  const HostMatrix plain = host(a) * host(b).t();
  const auto check_one = [&](const Matrix<T>& x, const HostMatrix& expected) {
    CHECK(lacks(explain(x), {"1 kernel, 0 library calls", "generated-product"}) == "");
    CHECK_VALUES(x, expected.data, 100 * epsilon<T>);
  };

  HostMatrix layer = host(a + 1) * host(abs(b)).t() + host(broadcast_to(bias, {m, n}));
  for (c128& element : layer.data) element = std::tanh(element.real() / 100);
  check_one(tanh(((a + 1) * abs(b).t() + bias) / 100), layer);
  const Matrix<T> turned = uploaded<T>(host(a).t());
  check_one(-(turned.t() * uploaded<T>(host(b).t())), -1 * plain);

  Matrix<T> c = ones<T>({m, n + 1});
  c(slice(), slice(1, {})) += a * b.t();
  CHECK_VALUES(c(slice(), slice(1, {})) - 1, plain.data, 100 * epsilon<T>);
  CHECK_VALUES(ones<T>({m, k}).matrix() * ones<T>({k, n}).matrix(), std::vector(m * n, k));
}

TEST_CASE("measuring happens once, and changes no elementwise result", "[engine]") {
  if (!has_compiler()) return;
  const TemporaryFolder folder;
  const Matrix<float> a = sample<float>({24, 40});
  const Array<float> x = sample<float>({300, 301});
  const auto formula = [&] {
    return 0.3 * exp(x(slice({}, {}, -1), slice(1, {}))) + x(0, slice(1, {}));
  };
  const Values untuned = formula();
  const HostMatrix expected = host(a) * host(a).t();

  const ScopedOptions guard({.tuning = Tuning::measure, .cache_dir = folder.path()});
  CHECK_VALUES(formula(), untuned);
  CHECK_VALUES(a * a.t(), expected.data, 1e-5);
  const Stats again = cost_of([&] { eval(formula()); });
  CHECK(again.kernel_launches == 1);
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path() / "tuning"), {}) == 2);
}

} // namespace
} // namespace afx::test
