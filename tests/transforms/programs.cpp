// Random programs, differentiated. AFX_TEST_DERIVATIVES=first:count picks the seeds.

#include "transforms/differences.hpp"

namespace afx::test {
namespace {

/// Each call makes the same choices, and applies them to three matrices of one shape.
class SmoothProgram {
public:
  SmoothProgram(unsigned seed, const Doubles& x)
      : engine_(seed), rows_(x.shape(1)), columns_(x.shape(2)), variables_{x(0), x(1), x(2)} {}

  Doubles run() {
    for (int statement = 0; statement < 9; ++statement) act();
    return variables_[0] + sin(variables_[1]) * variables_[2];
  }

  /// The same few statements in each step, with a row of x that moves.
  Doubles run_loop(const Doubles& x, int steps) {
    const std::minstd_rand start = engine_;
    for (int step = 0; step < steps; ++step) {
      engine_ = start;
      const std::array before = variables_;
      for (int statement = 0; statement < 5; ++statement) act_in_loop();
      any() += 0.1 * x(choose(2) == 0 ? step : steps - 1 - step);
      // Small changes keep it from being chaotic, and from forgetting.
      for (int i = 0; i < 3; ++i) variables_[i] = 0.99 * before[i] + 0.01 * sin(variables_[i]);
      std::swap(variables_[choose(3)], variables_[0]);
    }
    return sum(variables_[0] + sin(variables_[1]) * variables_[2]);
  }

private:
  int choose(int64_t n) { return static_cast<int>(engine_() / 16 % n); }
  Doubles& any() { return variables_[choose(3)]; }
  /// Of a given length, in an axis.
  slice range(int64_t length, int64_t extent) {
    const int64_t step = 2 * length - 1 <= extent ? 1 + choose(2) : 1;
    const int64_t first = choose(extent - step * (length - 1));
    const int64_t last = first + step * (length - 1);
    return choose(4) > 0 ? slice(first, last + 1, step) : slice(last, first - extent - 1, -step);
  }
  Array<int> some_rows() {
    std::vector<int> rows(rows_);
    for (int& row : rows) row = choose(rows_);
    return from_host(rows);
  }

  /// The first six kinds, and no others, suit a rolled loop.
  Doubles formula(int kinds = 16) {
    const Doubles a = any();
    const Doubles b = any();
    const int along = choose(2);
    switch (choose(kinds)) {
    case 0: return a * b + 0.5;
    case 1: return tanh(a - 2 * b);
    case 2: return a / (2 + square(b));
    case 3: return where(a > 0.1, log(a), b);
    case 4: return a - mean(b, along, keepdims);
    case 5: return a * max(b, axis(along), keepdims);
    case 6: return a / sqrt(var(b, along, keepdims) + 1);
    case 7: return cumsum(a, along) / 3;
    case 8: return roll(a, 1 + choose(3), along) - b(choose(rows_));
    case 9: return a(some_rows()) + b;
    case 10: return scatter_add(a, some_rows(), b) / 2;
    case 11: return sort(a, along);
    case 12: return matmul(matmul(a, b.t()), any()) / 8;
    case 13: return reshape(a.t(), a.shape());
    case 14: return concatenate({a(slice(1, {})), b(slice(0, 1))});
    default: return checkpoint([&](const Doubles& c) { return sin(c * b) * a; })(any());
    }
  }

  void write_slices(Doubles& target) {
    const int64_t height = 1 + choose(rows_);
    const int64_t width = 1 + choose(columns_);
    const auto part = [&](const Doubles& x) -> Doubles {
      const slice down = range(height, rows_);
      return x(down, range(width, columns_));
    };
    Doubles value = part(any());
    value = cos(value) * part(any());
    const slice down = range(height, rows_);
    const slice across = range(width, columns_);
    if (choose(2) == 0) target(down, across) = value;
    else target(down, across) += value;
  }

  void act() {
    Doubles& target = any();
    const int kind = choose(12);
    if (kind < 6) target = formula();
    else if (kind < 9) write_slices(target);
    else if (kind == 9) eval(target);
    else if (const Doubles source = any(); kind == 10) target(some_rows()) = source;
    else target(source < -0.2) = square(target(source < -0.2));
  }

  void act_in_loop() {
    Doubles& target = any();
    if (choose(2) == 0) target = formula(6);
    else write_slices(target);
  }

  std::minstd_rand engine_;
  int64_t rows_;
  int64_t columns_;
  std::array<Doubles, 3> variables_;
};

std::pair<unsigned, unsigned> seeds(unsigned usual) {
  const auto [first, count] = seeds_from("AFX_TEST_DERIVATIVES", usual);
  return {first, first + count};
}

TEST_CASE("the gradients of random loops agree with forward mode", "[rules]") {
  for (auto [seed, last] = seeds(12); seed < last; ++seed) {
    INFO("seed " << seed);
    const int steps = 30 + static_cast<int>(seed % 37);
    const Smooth f = [seed = seed, steps](const Doubles& x) {
      return SmoothProgram(seed * 7919 + 1, x).run_loop(x, steps);
    };
    const Doubles x = sample({steps, 2 + seed % 4, 2 + seed / 4 % 5}, seed);
    const Doubles direction = sample(x.shape(), seed + 1);
    CHECK_VALUES(sum(grad(f)(x) * direction), jvp(f, x, direction).second, 1e-10);
  }
}

TEST_CASE("the derivatives of random programs agree with differences", "[rules]") {
  for (auto [seed, last] = seeds(40); seed < last; ++seed) {
    INFO("seed " << seed);
    const Smooth f = [seed = seed](const Doubles& x) {
      return SmoothProgram(seed * 7919 + 1, x).run();
    };
    CHECK(fault_in_derivatives(f, sample({3, 2 + seed % 4, 2 + seed / 4 % 5}, seed)) == "");
  }
}

} // namespace
} // namespace afx::test
