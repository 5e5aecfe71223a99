#include "linalg/reference.hpp"

namespace afx::test {
namespace {

/// Evaluates `x`, which must take one library call and nothing else; on a GPU, a vector one kernel.
void check_one_call(const Values& expected, double tolerance, const auto& x) {
  INFO(explain(x));
  const Stats cost = cost_of([&] { eval(x); });
  const bool is_kernel = x.device().is_cuda() && (x.ndim() == 1 || x.shape(0) == 1);
  CHECK((is_kernel ? cost.kernel_launches : cost.library_calls) == 1);
  CHECK(cost.library_calls + cost.kernel_launches + cost.copies == 1);
  CHECK_VALUES(x, expected, tolerance);
}

#define CHECK_ONE_CALL(expression, expected)                                                       \
  do {                                                                                             \
    INFO(#expression);                                                                             \
    check_one_call((expected).data, 50 * epsilon<T>, Array<T>(expression));                        \
  } while (false)

TEMPLATE_TEST_CASE("flags, blocks and scalars fold into one call", "[linalg]", float, double, c64,
                   c128) {
  using T = TestType;
  const Matrix<T> a = sample<T>({18, 21}, 1);
  const Matrix<T> b = sample<T>({21, 17}, 2);
  const Matrix<T> c = sample<T>({18, 17}, 3);
  const HostMatrix ha = host(a);
  const HostMatrix hb = host(b);
  const HostMatrix hc = host(c);
  CHECK_ONE_CALL(a * b, ha * hb);
  CHECK_ONE_CALL(a.t() * c, ha.t() * hc);
  CHECK_ONE_CALL(c * b.t(), hc * hb.t());
  CHECK_ONE_CALL(b.t() * a.t(), hb.t() * ha.t());
  CHECK_ONE_CALL(a.h() * c, ha.h() * hc);
  CHECK_ONE_CALL(b.h() * a.h(), hb.h() * ha.h());
  CHECK_ONE_CALL(-(2 * a) * (b / 4) * 3, -1.5 * (ha * hb));
  CHECK_ONE_CALL(2 * (a * b).h(), 2 * (ha * hb).h());

  const auto left = a(slice(1, 4), slice(2, 6));
  const auto right = b(slice(0, 8, 2), slice(1, {}));
  CHECK_ONE_CALL(left * right, host(left) * host(right));
  CHECK_ONE_CALL(right.t() * left.t(), host(right).t() * host(left).t());

  const Vector<T> v = b(slice(), 1);
  const Vector<T> w = c(slice(), 0);
  CHECK_ONE_CALL(2 * a * v, 2 * (ha * host(v)));
  CHECK_ONE_CALL(a.t() * w, ha.t() * host(w));
  CHECK_ONE_CALL(a.h() * w, ha.h() * host(w));
  CHECK_ONE_CALL(w.t() * a, host(w).t() * ha);
  CHECK_ONE_CALL(w.h() * a, host(w).h() * ha);
}

TEMPLATE_TEST_CASE("beta accumulates in place", "[linalg]", float, double, c64, c128) {
  using T = TestType;
  const Matrix<T> a = sample<T>({21, 18}, 1);
  const Matrix<T> b = sample<T>({21, 17}, 2);
  Matrix<T> c = sample<T>({18, 17}, 3);
  HostMatrix expected = 1.5 * (host(a).t() * host(b)) + 0.5 * host(c);

  c = 1.5 * a.t() * b + 0.5 * c;
  CHECK(lacks(explain(c), {"0 kernels, 1 library call, 0 B allocated",
                           "fold-view, fold-alpha, fold-beta"}) == "");
  check_one_call(expected.data, 50 * epsilon<T>, c);

  expected = expected + -1 * (host(a).t() * host(b));
  c -= a.t() * b;
  check_one_call(expected.data, 50 * epsilon<T>, c);

  const Matrix<T> d = a.t() * b - 2 * c;
  const Stats cost = cost_of([&] { eval(d); });
  CHECK((cost.library_calls == 1 && cost.copies == 1 && cost.kernel_launches == 0));
  CHECK_VALUES(d, (host(a).t() * host(b) + -2 * expected).data, 50 * epsilon<T>);
  CHECK_VALUES(c, expected.data, 50 * epsilon<T>);
}

TEST_CASE("a product writes straight into a block", "[linalg]") {
  Matrix<double> a = sample({8, 8});
  const slice head(0, 3);
  const slice tail(3, {});
  const HostMatrix expected =
      host(a(tail, tail)) + -1 * (host(a(tail, head)) * host(a(head, tail)));
  const std::vector<double> untouched = a(head).to_vector();
  const Stats cost = cost_of([&] {
    a(tail, tail) -= a(tail, head) * a(head, tail);
    eval(a);
  });
  CHECK((cost.library_calls == 1 && cost.kernel_launches + cost.copies + cost.peak_bytes == 0));
  CHECK_VALUES(a(tail, tail), expected.data, 1e-14);
  CHECK_VALUES(a(head), untouched);

  const HostMatrix column = host(a) * host(a(slice(), 0));
  a(slice(), 0) = a * a(slice(), 0);
  CHECK_VALUES(a(slice(), 0), column.data, 1e-14);
}

TEST_CASE("what BLAS cannot read is copied first", "[linalg]") {
  const Matrix<c128> a = sample<c128>({6, 6});
  const auto odd = a(slice({}, {}, -2), slice({}, {}, 2));
  CHECK_VALUES(odd * odd, (host(odd) * host(odd)).data, 1e-14);
  CHECK_VALUES(conj(a) * a, (host(a).h().t() * host(a)).data, 1e-14);
  CHECK_VALUES(conj(a * a), (host(a) * host(a)).h().t().data, 1e-14);
  CHECK_VALUES(matmul(broadcast_to(a(0), {2, 6}), a)(1), (host(a(0)).t() * host(a)).data, 1e-14);
  CHECK_VALUES(eye<int>(2) * Matrix<float>{{1, 2}, {3, 4}}, {1, 2, 3, 4});
}

TEST_CASE("a product may overwrite its own input", "[linalg]") {
  Matrix<double> m{{1, 2}, {3, 4}};
  m = m * m;
  CHECK_VALUES(m, {7, 10, 15, 22});
  m += m * m;
  CHECK_VALUES(m, {206, 300, 450, 656});
  m *= eye<double>(2) * 2;
  CHECK_VALUES(m, {412, 600, 900, 1312});
}

TEST_CASE("scalars fold only where that is safe, in cached plans too", "[linalg]") {
  const int n = GENERATE(1, 2, 40); // A kernel, or BLAS.
  const auto everywhere = [&]<class T>(T value) {
    return from_host(std::vector<T>(n * n, value), {n, n}).matrix();
  };
  const Matrix<float> one = everywhere(1.F);
  const Matrix<float> bad = everywhere(float{nan});
  for (const float scale : {2.F, 0.F}) {
    CHECK_VALUES(scale * (bad * one), bad);
    CHECK_VALUES(one * one + scale * bad, bad);
  }
  const Matrix<float> tiny = everywhere(1e-20F);
  CHECK_VALUES((tiny * tiny) / 1e-40, everywhere(1.0 * n), 1e-4);
  CHECK_VALUES((1e30 * tiny) * (1e30 * tiny), everywhere(1e20 * n), 1e-6);

  const Matrix<c128> unit = everywhere(c128(1));
  CHECK_VALUES((c128(0, 1) * unit).h() * unit + 1, everywhere(c128(1, -n)));
}

TEST_CASE("reassociate off keeps scalars out of the call", "[linalg]") {
  const Matrix<double> a = counting({2, 2});
  const ScopedOptions guard({.reassociate = false});
  const Matrix<double> c = 2 * (a.t() * a) + a;
  CHECK(lacks(explain(c), {"1 kernel, 1 library call", "rewrites: fold-view\n"}) == "");
  CHECK_VALUES(c, {8, 13, 14, 23});
}

TEST_CASE("a named product is computed once", "[linalg]") {
  const Matrix<double> a = counting({2, 2});
  const auto product = a * a;
  const Stats cost = cost_of([&] {
    CHECK_VALUES(2 * product + a, {4, 7, 14, 25});
    CHECK_VALUES(product, {2, 3, 6, 11});
  });
  CHECK(cost.library_calls == 1);
}

TEST_CASE("products without BLAS", "[linalg]") {
  eval(full<double>({2, 2, 3}, nan)); // Dirties the pool.
  const auto empty = matmul(ones<double>({2, 2, 0}), ones<double>({2, 0, 3}));
  CHECK(empty.shape() == Shape{2, 2, 3});
  CHECK_VALUES(empty, std::vector<double>(12));
  CHECK_VALUES(ones<double>({2, 0}).matrix() * Vector<double>(), {0, 0});

  CHECK_VALUES(trace(Matrix<std::int8_t>{{100, 100}} * Matrix<std::int8_t>{{1}, {1}}), {-56});
  const Matrix<std::int8_t> fives = from_host(std::vector<std::int8_t>(64, 5), {8, 8});
  CHECK_VALUES(trace(fives * fives), {8 * -56});
  CHECK_VALUES(Matrix<bool>{{true, true}, {false, false}} * Vector<bool>{true, true}, {1, 0});
  CHECK_VALUES(matmul(counting({2, 2, 2}), counting({2, 2})), {2, 3, 6, 11, 10, 19, 14, 27});
  CHECK_VALUES(matmul(counting({2}), counting({2, 2, 2})), {2, 3, 6, 7});
  const Vector<double> v{1, 2};
  CHECK_VALUES(v.t() * v, {5});
  CHECK_VALUES(v * v.t(), {1, 2, 2, 4});
}

} // namespace
} // namespace afx::test
