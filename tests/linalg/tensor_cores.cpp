// The products that a GPU hands to cuBLASLt. The CPU must give the same values without it.

#include "linalg/reference.hpp"

namespace afx::test {
namespace {

bool says_on_gpu(const std::string& plan, const std::string& word) {
  return (plan.find(word) != std::string::npos) == default_device().is_cuda();
}

/// The error of a float product, over that of rounding its exact value.
double error_of(const Matrix<float>& product, const Matrix<double>& exact) {
  return (norm(cast<double>(product) - exact) / norm(exact)).item() / epsilon<float>;
}

TEMPLATE_TEST_CASE("a bias is added by its product", "[linalg]", float, double) {
  using T = TestType;
  const int64_t side = GENERATE(2, 7, 64);
  const Matrix<T> x = sample<T>({side, 6}, 1)(slice(), slice(1, {}));
  const Matrix<T> w = sample<T>({5, side}, 2);
  const Vector<T> bias = sample<T>({side}, 3);
  const HostMatrix rows = host(broadcast_to(bias, {side, side}));
  const auto check_one = [&](const Matrix<T>& sum, bool is_folded, const HostMatrix& expected) {
    const std::string plan = explain(sum);
    CHECK((is_folded ? says_on_gpu(plan, "fold-bias") : !lacks(plan, {"fold-bias"}).empty()));
    CHECK_VALUES(sum, expected.data, 20 * epsilon<T>);
  };
  check_one(x * w + bias, true, host(x) * host(w) + rows);
  check_one(bias - (2 * x * w).t(), true, rows - 2 * (host(x) * host(w)).t());
  check_one(x * w - bias, false, host(x) * host(w) - rows);
  check_one(x * w + bias(slice(), newaxis), false, host(x) * host(w) + rows.t());
}

TEMPLATE_TEST_CASE("half products are added in float and rounded once", "[linalg]", float16, bf16) {
  using T = TestType;
  const Shape shape = GENERATE(Shape{1, 64, 64, 64}, Shape{1, 9, 20001, 7}, Shape{3, 17, 33, 5});
  const auto small_integers = [](const Shape& extents, unsigned seed) {
    return Array<T>(
        from_host(cast<T>(round(2 * sample<float>(extents, seed))).to_vector(), extents));
  };
  const Array<T> a = small_integers({shape[0], shape[1], shape[2] + 1}, 1)(ellipsis, slice(1, {}));
  const Array<T> b = small_integers({shape[0], shape[3], shape[2]}, 2).t();
  const Array<T> c = matmul(a, b);
  CHECK(says_on_gpu(explain(c), "0 kernels"));
  for (int i = 0; i < shape[0]; ++i)
    CHECK_VALUES(cast<float>(c(i)) + 0,
                 cast<float>(cast<T>(uploaded<float>(host(a(i)) * host(b(i))))) + 0);
}

TEST_CASE("reduced precision is opt-in, and spares factorizations", "[linalg]") {
  const Matrix<float> a = sample<float>({256, 256}, 1);
  const Matrix<double> exact = uploaded<double>(host(a) * host(a) * host(a));
  const Matrix<float> before = a * a * a;
  const ScopedOptions guard({.precision = Precision::tf32});
  const Matrix<float> after = a * a * a;
  CHECK(says_on_gpu(explain(after), "TF32"));
  CHECK(says_on_gpu(explain(a * a * a(slice(), slice(0, 32))), "TF32"));
  CHECK(error_of(before, exact) < 10);
  CHECK(error_of(after, exact) < 10000);
  CHECK(explain(pinv(a), cast<double>(a) * cast<double>(a)).find("TF32") == std::string::npos);
}

/// The side of a product that a GPU splits. The CPU never does, and is spared the work.
int64_t split_side() { return default_device().is_cuda() ? 2048 : 8; }

TEST_CASE("a product of bfloat16 parts is as exact as a float one", "[linalg]") {
  const int64_t inner = GENERATE(4101, 8192);
  const bool is_positive = GENERATE(false, true);
  const auto data = [&](const Shape& shape, unsigned seed) {
    return Matrix<float>(sample<float>(shape, seed) * 0.3 + (is_positive ? 1 : 0));
  };
  const Matrix<float> a = data({inner, split_side()}, 1).t();
  const Matrix<float> b = data({inner, split_side() + 4}, 2);
  const Matrix<float> c = data({split_side(), split_side() + 4}, 3);
  eval(a, b, c);
  const Matrix<double> exact = 2 * cast<double>(a) * cast<double>(b) - cast<double>(c);
  const double plain = error_of(2 * a * b - c, exact);

  const ScopedOptions guard({.precision = Precision::split_bf16});
  const Matrix<float> split = 2 * a * b - c;
  CHECK(says_on_gpu(explain(split), "split-bf16"));
  CHECK(error_of(split, exact) <= plain);
}

TEST_CASE("values that have no bfloat16 parts are multiplied whole", "[linalg]") {
  const auto [left, right] = GENERATE(std::pair(static_cast<float>(inf), 1.0F),
                                      std::pair(3.4e38F, 0.5F), std::pair(1e-42F, 1e30F));
  Matrix<float> a = zeros<float>({split_side(), 4096});
  a(3, 5) = left;
  const ScopedOptions guard({.precision = Precision::split_bf16});
  const Matrix<float> product = a * full<float>({4096, split_side()}, right).matrix();
  CHECK(says_on_gpu(explain(product), "split-bf16"));
  eval(product);
  CHECK_VALUES(product(3, 7), {left * right});
}

} // namespace
} // namespace afx::test
