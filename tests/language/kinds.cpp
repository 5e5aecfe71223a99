#include "support/testing.hpp"

#include <list>

namespace afx::test {
namespace {

template <class Expected, class X> constexpr bool is(const X& /*x*/) {
  return std::is_base_of_v<Expected, X>;
}

TEST_CASE("every brace is an axis", "[language]") {
  CHECK(Array<double>{1, 2}.shape() == Shape{2});
  CHECK(Array<double>{{1, 2}}.shape() == Shape{1, 2});
  CHECK(Array<double>{{1}, {2}}.shape() == Shape{2, 1});
  CHECK(Array<double>{{{1}}}.shape() == Shape{1, 1, 1});
  CHECK(Array<c128>{{1, 2}, {3, 4}}.shape() == Shape{2, 2});
  CHECK_VALUES(Matrix<float>{{1, 2.5}, {3, 4}}, {1, 2.5, 3, 4});
  CHECK_FAILS(ShapeError, (Array<int>{{1, 2}, {3}}), "ragged", "(2,)", "(1,)");
  CHECK_FAILS(ShapeError, (Matrix<int>{1, 2}), "Matrix", "(2,)");
  CHECK_FAILS(ValueError, (Array<std::uint8_t>{1, 256}), "256", "uint8");
}

TEST_CASE("each expression has its kind", "[language]") {
  const Matrix<double> a = counting({2, 2});
  const Vector<double> v{1, 2};
  const Array<double> x = a;
  CHECK(is<Matrix<double>>(a + v));
  CHECK(is<Matrix<double>>(exp(a) / 2));
  CHECK(is<Vector<double>>(a * v));
  CHECK(is<Scalar<double>>(v.t() * v));
  CHECK(is<Matrix<double>>(v * v.t()));
  CHECK(is<Vector<double>>((v.t() * a).t()));
  CHECK(is<Array<bool>>(a > 0));
  CHECK(is<Scalar<bool>>(sum(a) > 0));
  CHECK(is<Scalar<double>>(a(0, 1)));
  CHECK(is<Vector<double>>(a(0)));
  CHECK(is<Matrix<double>>(v(newaxis)));
  CHECK(is<Array<double>>(x(0, 1)));
  CHECK(is<Vector<double>>(sum(a, 0)));
  CHECK(is<Matrix<double>>(sum(a, 0, keepdims)));
  CHECK(is<Scalar<double>>(sum(a, axis(0, 1))));
  CHECK(is<Array<double>>(sum(x, 0)));
  CHECK(is<Scalar<double>>(sum(x)));
  CHECK(is<Matrix<double>>(sum(a) * a));
  CHECK(is<Scalar<double>>(det(a)));
  CHECK(is<Vector<double>>(solve(a, v)));

  CHECK_VALUES(x * x, {0, 1, 4, 9});
  CHECK_VALUES(a * a, {2, 3, 6, 11});
  CHECK_VALUES((a + x).matrix() * v, {4, 16});
  CHECK_VALUES((a > 1) * a.array(), {0, 0, 2, 3});
  CHECK_VALUES(multiply(a, a), {0, 1, 4, 9});
  CHECK_VALUES(matmul(x, x), {2, 3, 6, 11});
  CHECK(Matrix<double>(v.t()).shape() == Shape{1, 2});
  CHECK_FAILS(ShapeError, x.vector(), "Vector", "(2, 2)");
}

TEST_CASE("promotion is NumPy's", "[language]") {
  const Array<std::int8_t> i8{1};
  const Array<std::uint8_t> u8{200};
  const Array<int> i32{2, 4};
  const Array<float> f{1.5};
  CHECK(is<Array<float>>(f * 0.1));
  CHECK(is<Array<std::int8_t>>(i8 + 1));
  CHECK(is<Array<std::int16_t>>(i8 + u8));
  CHECK(is<Array<double>>(i32 * 0.5));
  CHECK(is<Array<double>>(i32 + f));
  CHECK(is<Array<float>>(i8 + f));
  CHECK(is<Array<double>>(f * Scalar<double>(2)));
  CHECK(is<Array<c64>>(f * c128(0, 1)));
  CHECK(is<Array<double>>(cast<std::uint64_t>(u8) + i8));
  CHECK(is<Array<int64_t>>((f > 0) + 1));
  CHECK(is<Array<float>>(where(f > 0, 1.F, 0.F)));
  CHECK(is<Array<float16>>(sqrt(i8)));
  CHECK(is<Array<float>>(cast<float16>(f) + cast<bf16>(f)));
  CHECK(is<Array<float>>(abs(cast<c64>(f))));
  CHECK(is<Scalar<std::uint64_t>>(sum(u8)));
  CHECK(is<Scalar<double>>(mean(i32)));

  CHECK_VALUES(f * 1.5, {2.25});
  CHECK_VALUES(pow(i32, -1.0), {0.5, 0.25});
  CHECK_VALUES(u8 + u8, {144});
  CHECK_VALUES(u8 < 300, {1});
  CHECK_VALUES(u8 > -1, {1});
  CHECK_FAILS(ValueError, u8 + 300, "300", "uint8");
  CHECK_FAILS(ValueError, u8 * -1, "-1", "uint8");
}

AFX_FUNCTION(weighted, (auto x, auto weight) { return x * weight; });

TEST_CASE("a float with a bool or integer array gives float", "[language]") {
  const Array<float> x{-2, 4};
  const Array<int> n{2, 70000};
  CHECK(is<Array<float>>(x * (1.25F * (x > 0))));
  CHECK(is<Array<float>>(bernoulli(0.8, {2}) / 0.8F));
  CHECK(is<Array<float>>(pow(n, 0.5F)));
  CHECK(is<Array<float>>(fma(n, 0.5F, 1)));
  CHECK(is<Array<float>>(where(x > 0, 1.25F, 0)));
  CHECK(is<Array<float>>(weighted(n, 0.5F)));
  CHECK(is<Array<double>>(where(x > 0, 1.25F, 0.0)));
  CHECK(is<Array<c64>>(n * c64(0, 1)));
  CHECK(is<Array<float16>>((x > 0) * float16(2)));
  CHECK(is<Array<float>>(n / float16(4)));
  CHECK_VALUES(x * (1.25F * (x > 0)), {-0.0, 5});
  CHECK_VALUES(n / float16(4), {0.5, 17500});
}

TEST_CASE("a Vector and a column of its length do not broadcast", "[language]") {
  Vector<double> v{1, 2, 3};
  Matrix<double> column{{10}, {20}, {30}};
  CHECK_FAILS(ShapeError, v - column, "subtract", "Vector of 3", "(3, 1)", "ravel(A)", "v.t()");
  CHECK_FAILS(ShapeError, exp(column + 1) / (2 * v), "divide", "ravel(A)");
  CHECK_FAILS(ShapeError, v += column, "ravel(A)");
  CHECK_FAILS(ShapeError, column(slice()) -= v, "ravel(A)");
  CHECK_FAILS(ShapeError, eval(column > v), "ravel(A)");
  CHECK_FAILS(ShapeError, where(v > 1, v, column), "where", "ravel(A)");
  CHECK_FAILS(ShapeError, clip(v, 0, column), "ravel(A)");
  CHECK_FAILS(ShapeError, allclose(v, column), "isclose", "ravel(A)");
  CHECK_FAILS(ShapeError, weighted(column, v), "weighted", "ravel(A)");

  CHECK_VALUES(ravel(column) - v, {9, 18, 27});
  CHECK_VALUES(column - v.t(), {9, 8, 7, 19, 18, 17, 29, 28, 27});
  CHECK((column.array() - v.array()).shape() == Shape{3, 3});
  CHECK((column - v(slice(0, 2))).shape() == Shape{3, 2});
  CHECK((column(slice(0, 1)) - v(slice(0, 1))).shape() == Shape{1, 1});
  const Matrix<double> square = counting({3, 3});
  CHECK_VALUES((square - sum(square, 1, keepdims) + v)(0), {-2, 0, 2});
}

TEST_CASE("int64 and uint64 compare exactly", "[language]") {
  const int64_t large = int64_t{1} << 62;
  const Array<int64_t> a{-1, large + 1, large, INT64_MAX};
  const Array<std::uint64_t> b{UINT64_MAX, large, large, std::uint64_t{1} << 63};
  CHECK_VALUES(a < b, {1, 0, 0, 1});
  CHECK_VALUES(a == b, {0, 0, 1, 0});
  CHECK_VALUES(a > static_cast<std::uint64_t>(large), {0, 1, 0, 1});
}

TEST_CASE("makers", "[language]") {
  CHECK_VALUES(zeros<int>({2, 1}), {0, 0});
  CHECK_VALUES(ones<c64>(2), {1, 1});
  CHECK_VALUES(full<float>({2}, 0.5), {0.5, 0.5});
  CHECK_VALUES(eye<float>(2, 3), {1, 0, 0, 0, 1, 0});
  CHECK_VALUES(arange<int>(4), {0, 1, 2, 3});
  CHECK_VALUES(arange<int>(5, 0, -2), {5, 3, 1});
  CHECK_VALUES(arange<double>(0, 1, 0.25), {0, 0.25, 0.5, 0.75});
  CHECK(arange<double>(0, 1, 0.1).size() == 10);
  CHECK(arange<int>(3, 1).size() == 0);
  CHECK_VALUES(linspace<double>(0, 1, 5), {0, 0.25, 0.5, 0.75, 1});
  CHECK_VALUES(linspace<double>(0, 1, 2, false), {0, 0.5});
  CHECK_VALUES(linspace<double>(3, 7, 1), {3});
  CHECK(linspace<double>(0.1, 0.7, 50)(-1).item() == 0.7);
  CHECK_VALUES(zeros_like(eye<int>(1)), {0});
  CHECK_FAILS(ShapeError, zeros<int>({2, -1}), "(2, -1)", "negative");
  CHECK_FAILS(ShapeError, zeros<int>({INT64_MAX, 4}), "elements");
  CHECK_FAILS(ShapeError, zeros<int>(std::vector<int>(17, 1)), "16");
  CHECK_FAILS(ValueError, arange<int>(0, 4, 0), "arange");
}

TEST_CASE("from_host copies before it returns", "[language]") {
  std::vector<int> host{1, 2, 3, 4, 5, 6};
  const auto rows = from_host(host, {2, 3});
  const auto columns = from_host(host, {2, 3}, col_major);
  host.assign(6, 0);
  CHECK_VALUES(rows, {1, 2, 3, 4, 5, 6});
  CHECK_VALUES(columns, {1, 3, 5, 2, 4, 6});
  CHECK_VALUES(from_host(std::list<double>{1, 2}), {1, 2});
  CHECK(from_host(std::vector{true, false}).to_vector() == std::vector{true, false});
  CHECK_FAILS(ShapeError, from_host(host, {4, 2}), "6", "(4, 2)");
}

TEST_CASE("asking computes nothing, and reading checks sizes", "[language]") {
  const Matrix<double> a = counting({2, 3});
  const Stats cost = cost_of([&] {
    const auto e = exp(a.t() * a);
    CHECK(e.shape() == Shape{3, 3});
    CHECK(e.shape(-1) == 3);
    CHECK(e.ndim() == 2);
    CHECK(e.size() == 9);
    CHECK(e.device() == default_device());
  });
  CHECK(cost.kernel_launches + cost.library_calls == 0);

  std::vector<double> out(6);
  a.t().copy_to(out);
  CHECK_VALUES(out, {0, 3, 1, 4, 2, 5});
  CHECK(static_cast<bool>(norm(a) < 8));
  CHECK_FAILS(ShapeError, a.item(), "item", "(2, 3)");
  CHECK_FAILS(ShapeError, a(0).copy_to(out), "copy_to", "(3,)");
  CHECK_FAILS(ShapeError, (void)static_cast<bool>(a > 0), "any(x)");
  CHECK_FAILS(IndexError, a.shape(2), "axis 2");
}

TEST_CASE("a default or moved-from array is empty", "[language]") {
  Matrix<float> a;
  CHECK(a.shape() == Shape{0, 0});
  CHECK(Scalar<float>().item() == 0);
  a = eye<float>(2);
  const Matrix<float> b = std::move(a);
  CHECK(a.size() == 0); // NOLINT(bugprone-use-after-move)
  CHECK(b.size() == 4);
}

TEST_CASE("shape errors are thrown on the line that makes them", "[language]") {
  Array<double> a = counting({2, 3});
  const Array<double> b = counting({4});
  CHECK_FAILS(ShapeError, exp(a) + b * 2, "add", "(2, 3)", "(4,)");
  CHECK_FAILS(ShapeError, matmul(a, b), "matmul", "(2, 3)", "(4,)");
  CHECK_FAILS(ShapeError, a += counting({5, 2, 3}), "(5, 2, 3)", "(2, 3)");
  CHECK_FAILS(ShapeError, std::move(a) - b, "subtract");
  CHECK_VALUES(a, {0, 1, 2, 3, 4, 5}); // NOLINT(bugprone-use-after-move): nothing was lost
}

TEST_CASE("devices", "[language]") {
  const std::vector<DeviceInfo> all = devices();
  REQUIRE(all.size() >= 2);
  CHECK((all[0].device == Device::cpu() && all[0].available));
  CHECK_FALSE(all[1].description.empty());
  CHECK_THROWS_AS(set_default_device(Device::cuda(99)), DeviceError);

  const Array<double> x{1, 2};
  const Array<double> host = (x * 2).to(Device::cpu());
  CHECK(host.device() == Device::cpu());
  CHECK_VALUES(host.to(x.device()) + x, {3, 6});
  if (x.device().is_cuda()) CHECK_FAILS(DeviceError, x + host, "add", "cuda:0", "cpu");
}

} // namespace
} // namespace afx::test
