#include "extents/extents.hpp"

namespace afx::test {
namespace {

/// Zero but for every 4099th element and the last, so that a long sum of products stays exact.
template <class T = float> Array<T> marks(const Shape& shape) {
  const Array<int64_t> at = reshape(arange<int64_t>(shape.elements()), shape);
  const Array<T> x = cast<T>(at % 4099 == 0 || at == shape.elements() - 1);
  eval(x);
  return x;
}

template <class T> bool multiplies(const Array<T>& a, const Array<T>& b) {
  const Array<T> product = matmul(a, b);
  eval(product);
  return are_close(cast<float>(product), summed_product<float>(cast<float>(a), cast<float>(b)),
                   sizeof(T) == 2 ? 0.01 : 0);
}

TEMPLATE_TEST_CASE("a product with one long extent", "[extents]", float, double, bf16) {
  using T = TestType;
  if (!std::same_as<T, float> && default_device().is_cpu()) return; // It has the same integers.
  constexpr int64_t bytes = 6 * std::max(sizeof(T), sizeof(float));
  const Array<T> small = pattern<T>({2, 2});
  at_each_extent("rows", bytes, [&](int64_t n) { return multiplies(pattern<T>({n, 2}), small); });
  at_each_extent("rows, transposed", bytes,
                 [&](int64_t n) { return multiplies<T>(pattern<T>({2, n}).t(), small); });
  at_each_extent("columns", bytes,
                 [&](int64_t n) { return multiplies(small, pattern<T>({2, n})); });
  at_each_extent("inner", bytes,
                 [&](int64_t n) { return multiplies(marks<T>({2, n}), pattern<T>({n, 2})); });
  at_each_extent("batch", 60 * sizeof(T), [&](int64_t n) {
    return is_too_many_calls(n) || multiplies(pattern<T>({n, 2, 5}), pattern<T>({n, 5, 2}, 1));
  });
}

TEST_CASE("a long matrix times a vector", "[extents]") {
  const ScopedOptions guard({.reassociate = GENERATE(true, false)}); // The library's, if not.
  const Array<float> pair = pattern({2, 1});
  at_each_extent("rows", 20, [&](int64_t n) { return multiplies(pattern({n, 2}), pair); });
  at_each_extent("rows, transposed", 20,
                 [&](int64_t n) { return multiplies<float>(pattern({2, n}).t(), pair); });
  at_each_extent("inner", 16,
                 [&](int64_t n) { return multiplies(marks({2, n}), pattern({n, 1})); });
  at_each_extent("inner, transposed", 16,
                 [&](int64_t n) { return multiplies<float>(marks({n, 2}).t(), pattern({n, 1})); });
  at_each_extent("with alpha and beta", 24, [&](int64_t n) {
    const Matrix<float> a = pattern({n, 2});
    Vector<float> y = pattern({n}, 1);
    eval(y = 2 * a * ravel(pair).vector() + 3 * y);
    return are_close(y, 2 * ravel(summed_product<float>(a, pair)) + 3 * pattern({n}, 1));
  });
}

TEST_CASE("a long product with a bias, in TF32, or as a Gram matrix", "[extents]") {
  const auto with_bias = [](int64_t rows, int64_t columns) {
    const Matrix<float> x = pattern({rows, 2});
    const Matrix<float> w = pattern({2, columns}, 1);
    const Vector<float> bias = pattern({columns}, 2);
    const Matrix<float> y = x * w + bias;
    eval(y);
    return are_close(y, summed_product<float>(x, w) + bias);
  };
  at_each_extent("bias, rows", 24, [&](int64_t n) { return with_bias(n, 2); });
  at_each_extent("bias, columns", 28, [&](int64_t n) { return with_bias(2, n); });
  at_each_extent("TF32", 24, [&](int64_t n) {
    const ScopedOptions guard({.precision = Precision::tf32});
    return multiplies(pattern({n, 2}), pattern({2, 2})) &&
           multiplies(pattern({2, 2}), pattern({2, n})) &&
           multiplies(marks({2, n}), pattern({n, 2}));
  });
  const int64_t side = default_device().is_cpu() ? 32 : 512;
  at_each_extent("Gram", 5 * side, [&](int64_t n) {
    const Matrix<float> x = marks({n, side});
    const Matrix<float> gram = x.t() * x;
    return lacks(explain(gram), {"syrk"}).empty() &&
           are_close(sum(gram.array(), 0), sum(x.array() * sum(x.array(), 1, keepdims), 0));
  });
}

TEST_CASE("a sparse product with one long extent", "[extents]") {
  const Matrix<float> dense{{1, 0, 2}, {0, 3, 0}};
  const Sparse<float> s = sparse(dense);
  at_each_extent("dense columns", 28, [&](int64_t n) {
    const Matrix<float> b = pattern({3, n});
    const Matrix<float> top = b(slice(0, 2));
    return are_close(s * b, summed_product<float>(dense, b)) &&
           are_close(s.t() * top, summed_product<float>(dense.t(), top)) &&
           are_close(top.t() * s, summed_product<float>(top.t(), dense));
  });
  at_each_extent("dense columns, stored as rows", 28, [&](int64_t n) {
    const Matrix<float> b = pattern({n, 3});
    return are_close(s * b.t(), summed_product<float>(dense, b.t())) &&
           are_close(b * s.t(), summed_product<float>(b, dense.t()));
  });
  at_each_extent("rows and entries", 100, [&](int64_t n) {
    const Array<int64_t> at = arange<int64_t>(n);
    const Array<float> values = pattern({n});
    const Sparse<float> mirror = sparse(at, n - 1 - at, values, {n, n});
    const auto is_right = [&](const Matrix<float>& b) {
      const Array<float> column = values(slice(), newaxis);
      return are_close(mirror * b, column * flip(b.array(), 0)) &&
             are_close(mirror.t() * b, flip(column * b.array(), 0));
    };
    return is_right(pattern({n, 1}, 1)) && is_right(pattern({n, 2}, 1)) &&
           is_right(pattern({2, n}, 1).t());
  });
  at_each_extent("entries in one row", 100, [&](int64_t n) {
    const Array<float> values = pattern({n});
    const Sparse<float> row = sparse(zeros<int64_t>({n}), arange<int64_t>(n), values, {1, n});
    const auto is_right = [&](const Matrix<float>& b) {
      return are_close(row * b, summed_product<float>(values(newaxis), b));
    };
    return is_right(marks({n, 1})) && is_right(marks({n, 2}));
  });
}

} // namespace
} // namespace afx::test
