// Reverse mode through loops. Forward mode knows nothing of loops, and is the reference.

#include "transforms/differences.hpp"

namespace afx::test {
namespace {

using Loss = std::function<Doubles(const Doubles&)>;
constexpr slice inside(1, -1);

void check_gradient(const Loss& f, const Doubles& x) {
  const Doubles gradient = grad(f)(x);
  for (const unsigned seed : {5U, 6U}) {
    const Doubles direction = sample(x.shape(), seed);
    const double slope = jvp(f, x, direction).second.item();
    CHECK(slope != 0);
    CHECK(std::abs(sum(gradient * direction).item() - slope) <= 1e-10 * std::abs(slope));
  }
}

/// A wave with absorbing ends, a source and a row of receivers.
Loss wave(int64_t steps, int64_t size) {
  const Doubles wavelet = sample({steps}, 3);
  eval(wavelet);
  return [=](const Doubles& velocity) -> Doubles {
    const Doubles c2 = square(0.4 + 0.1 * velocity);
    Doubles old = zeros_like(c2);
    Doubles now = zeros_like(c2);
    Doubles u = zeros_like(c2);
    Doubles record = zeros<double>({steps, 3});
    for (int64_t t = 0; t < steps; ++t) {
      u(inside) = 2 * now(inside) - old(inside) +
                  c2(inside) * (now(slice(2, {})) + now(slice(0, -2)) - 2 * now(inside));
      u(0) = now(1) - 0.4 * (u(1) - now(0));
      u(-1) = now(-2) - 0.4 * (u(-2) - now(-1));
      u(size / 2) += wavelet(t);
      record(t) = u(slice(2, 5));
      std::swap(old, now);
      std::swap(now, u);
    }
    return sum(square(record));
  };
}

TEST_CASE("the reverse of a time loop is right for any number of steps", "[transforms]") {
  const int64_t steps = GENERATE(9, 10, 11, 12, 25, 26, 27, 28, 29, 100, 1100);
  check_gradient(wave(steps, 12), sample({12}));
}

TEST_CASE("the reverse of a time loop is rolled", "[transforms]") {
  const auto launches_for = [](int64_t steps) {
    const Loss f = wave(steps, 12);
    const Doubles x = sample({12});
    reset_stats();
    eval(grad(f)(x));
    return stats().kernel_launches;
  };
  CHECK(launches_for(4000) < launches_for(1000) + 100);
}

TEST_CASE("a loop that makes new constants in each step is rolled by every transformation",
          "[transforms]") {
  const auto heat = [](int steps) -> Loss {
    return [steps](const Doubles& k) -> Doubles {
      Rng rng(1);
      Doubles u = k;
      for (int t = 0; t < steps; ++t) {
        const Doubles noise = randn<double>({6}, rng);
        Doubles next = zeros<double>({8});
        next(inside) = u(inside) + 0.01 * k(inside) * (u(slice(2, {})) - u(inside) + noise * noise);
        next(0) = std::sin(0.1 * t);
        u = next;
      }
      return sum(u * u);
    };
  };
  const Doubles x = sample({8});
  check_gradient(heat(100), x);
  const Loss f = heat(3000);
  reset_stats();
  eval(grad(f)(x), jvp(f, x, x));
  CHECK(stats().kernel_launches < 3000);
}

TEST_CASE("many terms of a half type are summed in float", "[transforms]") {
  const Array<bf16> x{1, 2, 3};
  const Array<int> last{2};
  const bool is_rolled = GENERATE(false, true);
  const auto f = [&](const Array<bf16>& a) {
    Scalar<float> total = 0;
    for (int t = 0; t < 1024; ++t) {
      total += sum(cast<float>(a)) + cast<float>(a(0));
      if (!is_rolled)
        total += sum(cast<float>(matmul(a(newaxis), a(last)(Array<int>{0, 0, 0})))) * 0;
    }
    return total;
  };
  CHECK_VALUES(cast<float>(grad(f)(x)), Array<float>{2048, 1024, 1024});
}

TEST_CASE("loops whose iterations are not quite alike have the right derivatives", "[transforms]") {
  constexpr int64_t steps = 300;
  const Doubles data = sample({steps, 6}, 2);
  const auto loop = [&](const std::function<void(int64_t, Doubles&, const Doubles&)>& step) {
    check_gradient(
        [&](const Doubles& p) -> Doubles {
          Doubles u = p(0);
          for (int64_t t = 0; t < steps; ++t) step(t, u, p);
          return sum(square(u));
        },
        sample({steps, 6}));
  };
  using T = int64_t;
  using P = const Doubles&;
  loop([&](T t, Doubles& u, P p) { u += 0.01 * sin(u * p(t)) + 0.01 * data(t); });
  loop([&](T t, Doubles& u, P p) { u += 0.01 * sin(u * p(steps - 1 - t) + p(7)); });
  loop([&](T t, Doubles& u, P p) { u += 0.01 * sin(u * p(t / 3)); });
  loop([&](T t, Doubles& u, P p) { u += 0.01 * sin(u * p(t < 200 ? t : 5)); });
  loop([&](T t, Doubles& u, P p) { u += (t < 250 ? 0.01 : 0.02) * sin(u * p(1)); });
  loop([&](T t, Doubles& u, P p) { u += 0.01 * pow(2 + sin(u * p(1)), t % 5); });
  loop([&](T t, Doubles& u, P p) { u = t == 150 ? Doubles(tanh(u)) : u + 0.01 * sin(u * p(1)); });
  loop([&](T t, Doubles& u, P p) {
    u += 0.01 * u * p(1) * from_host(std::vector(6, 1.0 / (t + 1)));
  });
  loop([&](T t, Doubles& u, P p) { u(t % 6) += 0.1 * sum(sin(u * p(2))); });
  loop(
      [&](T /*t*/, Doubles& u, P p) { u = (u + 0.01 * roll(u, 1) * p(1)) / norm(u) + max(u) / 9; });
  loop([&](T /*t*/, Doubles& u, P p) { eval(u += 0.01 * sin(u * p(1))); });
  loop([&](T t, Doubles& u, P p) {
    for (int k = 0; k < (t % 100 == 0 ? 150 : 2); ++k) u += 0.01 * sin(u * p(t));
  });
}

TEST_CASE("values that leave a loop, or only pass through it, keep their cotangents",
          "[transforms]") {
  const int64_t steps = GENERATE(200, 201, 202);
  const Doubles x = sample({3, 5});
  check_gradient(
      [=](const Doubles& p) -> Doubles {
        std::vector<Doubles> states{p(0)};
        for (int64_t t = 0; t < steps; ++t)
          states.emplace_back(states.back() + 0.01 * sin(states.back() * p(1)));
        return sum(square(stack(states))) + sum(states[steps / 2]);
      },
      x);
  check_gradient(
      [=](const Doubles& p) -> Doubles {
        Doubles a = p(0);
        Doubles b = p(1);
        Doubles c = p(2);
        for (int64_t t = 0; t < steps; ++t) {
          a = std::exchange(b, Doubles(a + 0.01)) + 0.02;
          c += 0.01 * sin(c);
        }
        return sum(a * a + 3 * b + c);
      },
      x);
}

TEST_CASE("a write that moves through its array meets a fixed one", "[transforms]") {
  constexpr int64_t steps = 300;
  check_gradient(
      [](const Doubles& p) -> Doubles {
        Doubles path = 0.5 * p;
        for (int64_t t = 1; t < steps; ++t) {
          path(t) = sin(path(t - 1) * p(t)) + 0.1 * path(100);
          path(100) *= 0.99;
        }
        return sum(square(path));
      },
      sample({steps, 2}));
}

TEST_CASE("the reverse of a loop can be transformed again", "[transforms]") {
  const Loss f = wave(60, 8);
  const Doubles x = sample({8});
  const Doubles direction = sample({8}, 2);
  check_gradient([&](const Doubles& y) -> Doubles { return sum(grad(f)(y) * direction); }, x);
  CHECK_VALUES(vmap(grad(f))(stack({x, direction})), stack({grad(f)(x), grad(f)(direction)}),
               1e-11);
  const auto [value, back] = vjp(f, x);
  CHECK_VALUES(back(Doubles(2 * ones_like(value))), 2 * back(ones_like(value)), 1e-13);
}

TEST_CASE("a loop has the same derivative in any checkpoints", "[transforms]") {
  const Doubles x = sample({5});
  const Doubles forcing = sample({600}, 2);
  const int64_t block = GENERATE(1, 7, 200, 600);
  check_gradient(
      [&](const Doubles& p) -> Doubles {
        Doubles u = sin(p);
        for (int64_t first = 0; first + block <= 600; first += block)
          u = checkpoint([&](Doubles v) {
            const Doubles rate = 0.01 * exp(p * v);
            for (int64_t t = first; t < first + block; ++t) v += rate * sin(v + forcing(t));
            return Doubles(tanh(v));
          })(u);
        return sum(u);
      },
      x);
}

/// The most memory that a gradient takes, beyond what is in use before it.
int64_t peak_of(const Loss& f, const Doubles& x, Doubles& gradient) {
  eval(x);
  reset_stats();
  const int64_t before = stats().live_bytes;
  gradient = grad(f)(x);
  eval(gradient);
  return stats().peak_bytes - before;
}

TEST_CASE("a checkpoint differentiates 10,000 steps in bounded memory", "[large]") {
  constexpr int steps = 10000;
  const Doubles x = sample({1 << 14});
  // Keeping every step would take 1.2 GiB. A matrix product keeps it from being a rolled loop.
  const bool has_product = GENERATE(false, true);
  const Doubles unit = eye<double>(2).array();
  const Loss f = checkpoint([&](const Doubles& rate) -> Doubles {
    Doubles u = ones_like(rate);
    for (int step = 0; step < steps; ++step) {
      u += 1e-4 * rate * u;
      if (has_product && step % 8 == 0) u = reshape(matmul(unit, reshape(u, {2, -1})), {-1});
    }
    return sum(u);
  });
  Doubles gradient;
  CHECK(peak_of(f, x, gradient) < 256 << 20);
  CHECK_VALUES(gradient, 1e-4 * steps * pow(1 + 1e-4 * x, steps - 1), 1e-10);
}

TEST_CASE("a loop keeps its histories within the limit of memory", "[transforms]") {
  const Doubles x = sample({2048});
  const Loss f = [](const Doubles& rate) -> Doubles {
    Doubles u = ones_like(rate);
    for (int step = 0; step < 3000; ++step) u += 1e-3 * rate * u;
    return sum(u);
  };
  const ScopedOptions guard({.memory_limit = stats().live_bytes + (16 << 20)});
  Doubles gradient;
  CHECK(peak_of(f, x, gradient) < 12 << 20);
  CHECK_VALUES(gradient, 3 * pow(1 + 1e-3 * x, 2999), 1e-11);
}

} // namespace
} // namespace afx::test
