// Random formulas around a product, against plain loops.

#include "contractions/tiled.hpp"

namespace afx::test {
namespace {

/// All its choices follow from a seed, so it is the same formula for each kind of array.
template <class X> class RandomFormula {
public:
  /// `input(shape, seed)` gives an array.
  RandomFormula(unsigned seed, std::function<X(const Shape&, unsigned)> input)
      : engine_(seed), input_(std::move(input)) {}

  X build() {
    const int64_t depth = pick(3) == 0 ? 2 + pick(12) : 8 * (1 + pick(12)) - pick(2);
    X x = product(depth);
    for (int64_t steps = pick(5); steps > 0; --steps) x = step(x);
    const int along = -1 - static_cast<int>(pick(2));
    const int64_t width = 1 + pick(90);
    switch (pick(6)) {
    case 0: return sum_along(x, along) / 100;
    case 1: return max_along(x, along);
    case 2: return matmul(matrices(width, rows_), x) / 100;
    case 3: return tanh(x);
    default: return matmul(shares_of(x), matrices(columns_, width));
    }
  }

private:
  int64_t pick(int64_t count) { return static_cast<int64_t>(engine_()) % count; }
  X array(const Shape& shape) { return input_(shape, engine_()); }

  /// They may be shared by the batch or by the heads, and may lie either way.
  X matrices(int64_t rows, int64_t columns) {
    const int64_t batch = pick(4) == 0 ? 1 : batch_;
    const int64_t heads = pick(3) == 0 ? 1 : heads_;
    return pick(2) == 0 ? array({batch, heads, rows, columns})
                        : X(array({batch, heads, columns, rows}).t());
  }

  X product(int64_t depth) {
    const X left = matrices(rows_, depth);
    const X right = matrices(depth, columns_);
    return matmul(pick(3) == 0 ? X(left * 0.5) : left, right) / std::sqrt(depth);
  }

  X step(const X& x) {
    switch (pick(8)) {
    case 0: return x + array({columns_});
    case 1: return x * array({heads_, rows_, 1});
    case 2: return x + matrices(rows_, columns_);
    case 3: return 2 * tanh(x);
    case 4: return x - max_along(x, -1 - static_cast<int>(pick(2)));
    case 5: return x * product(16);
    case 6: return where(array({rows_, columns_}) < 0.5, x, -2);
    default: return x.t().t() / 1.5;
    }
  }

  std::mt19937 engine_;
  std::function<X(const Shape&, unsigned)> input_;
  int64_t batch_ = 1 + pick(2);
  int64_t heads_ = 1 + pick(3);
  int64_t rows_ = 100 + pick(200);
  int64_t columns_ = 100 + pick(450);
};

template <class T> void check_random_formula(unsigned seed) {
  const Array<T> result = RandomFormula<Array<T>>(seed, [](const Shape& shape, unsigned own) {
                            return noise<T>(shape, own);
                          }).build();
  const Dense expected = RandomFormula<Dense>(seed, [](const Shape& shape, unsigned own) {
                           return Dense(noise<T>(shape, own));
                         }).build();
  insist_on_tiles(detail::value_of(result));
  INFO("seed " << seed << '\n' << explain(result));
  CHECK(lacks(explain(result), {"fused-product"}) == "");
  CHECK_VALUES(result, expected.data, 4 * tolerance<T>);
}

TEST_CASE("random formulas around products", "[contractions]") {
  const auto [first, count] = seeds_from("AFX_TEST_CONTRACTIONS", 12);
  for (unsigned seed = first; seed < first + count; ++seed) {
    if (seed % 4 == 1) check_random_formula<bf16>(seed);
    else if (seed % 8 == 3) check_random_formula<float16>(seed);
    else if (seed % 8 == 7) check_random_formula<double>(seed);
    else check_random_formula<float>(seed);
  }
}

} // namespace
} // namespace afx::test
