#include "range/relative.hpp"

namespace afx::test {
namespace {

template <class T> Matrix<T> filled(int64_t rows, int64_t columns, T value) {
  return from_host(std::vector<T>(rows * columns, value), {rows, columns});
}

/// The least and the greatest element, or NaN twice.
template <class X> auto extremes(const X& x) {
  eval(x);
  return stack({min(x).array(), max(x).array()});
}

#define CHECK_ALL(x, expected)                                                                     \
  CHECK_RELATIVE(extremes(x), std::vector<double>(2, expected), 8 * epsilon<T>)

/// Large enough that regrouping pays for its check.
int64_t regrouped_side() { return default_device().is_cpu() ? 8 : 512; }

TEST_CASE("a difference of products is formed before it is added or scaled", "[linalg][range]") {
  using T = float;
  const Matrix<T> a = filled<T>(512, 512, 100);
  const Matrix<T> b = filled<T>(512, 512, 100);
  Matrix<T> c = filled<T>(512, 512, 0.1F);
  c += a * a - b * b;
  CHECK_ALL(c, 0.1F);
  CHECK_ALL(1e35F * (a * a - b * b), 0);
}

TEMPLATE_TEST_CASE("a scalar keeps a product in range wherever it is written", "[linalg][range]",
                   float, double) {
  using T = TestType;
  using E = Ends<T>;
  const auto [rows, inner, columns] = GENERATE(
      std::array{64, 64, 64}, std::array{64, 64, 1}, std::array{1, 64, 67}, std::array{67, 2, 1},
      std::array{64, 1, 67}, std::array{2, 2, 3}, std::array{2, 4096, 3}, std::array{17, 32, 17},
      std::array{17, 4096, 17}, std::array{4099, 32, 17}, std::array{4096, 1024, 2});
  INFO(rows << " by " << inner << " by " << columns);
  const auto left = [r = rows, k = inner](T x) { return filled<T>(r, k, x); };
  const auto right = [k = inner, c = columns](T x) { return filled<T>(k, c, x); };
  const double k = inner;
  CHECK_ALL((left(E::huge) / E::huge) * right(E::huge), k * E::huge);
  CHECK_ALL(left(E::tiny) * (E::huge * right(E::tiny)), k * E::tiny);
  CHECK_ALL((E::huge * left(E::tiny)) * right(E::tiny), k * E::tiny);
  CHECK_ALL((left(E::huge) * right(E::tiny)) * E::tiny, k * E::tiny);
  CHECK_ALL((left(E::tiny) * right(E::huge)) * E::huge, k * E::huge);
  CHECK_ALL((left(E::huge) * right(E::tiny)) * E::huge, k * E::huge);
  const T top = E::top;
  CHECK_ALL((0.5 * left(top / inner)) * right(2), top);
  CHECK_ALL(2 * (left(E::tiny) * right(top)), 2 * k * (E::tiny * top));
  CHECK_ALL(2 * (left(top) * right(E::tiny)), 2 * k * (E::tiny * top));
}

TEMPLATE_TEST_CASE("a scalar keeps a sparse product in range", "[sparse][range]", float, double) {
  using T = TestType;
  using E = Ends<T>;
  const int64_t width = GENERATE(1, 3);
  const auto diagonal = [](T x) { return sparse(x * eye<T>(4)); };
  const T top = E::greatest;
  CHECK_ALL((diagonal(E::huge) / E::huge) * filled<T>(4, width, E::huge), E::huge);
  CHECK_ALL(diagonal(E::tiny).t() * (E::huge * filled<T>(4, width, E::tiny)), E::tiny);
  CHECK_ALL((diagonal(E::huge).t() * filled<T>(4, width, E::tiny)) * E::tiny, E::tiny);
  CHECK_ALL(2 * (diagonal(0.25) * filled<T>(4, width, top)), top / 2);
  CHECK_ALL(2 * (diagonal(0.25).t() * filled<T>(4, width, top)), top / 2);
  CHECK_ALL(2 * (diagonal(top).t() * filled<T>(4, width, 0.25)), top / 2);
}

TEMPLATE_TEST_CASE("a chain gives way to its written order rather than leave the range",
                   "[linalg][range]", float, double) {
  using T = TestType;
  using E = Ends<T>;
  const int64_t n = regrouped_side();
  const auto side = static_cast<double>(n);
  const auto square = [&](T x) { return filled<T>(n, n, x); };
  const auto column = [&](T x) { return filled<T>(n, 1, x); };
  CHECK(lacks(explain(square(1) * square(1) * column(1)), {"chain-order", "check of range"}) == "");
  CHECK_ALL(square(E::tiny) * square(E::huge) * column(E::huge), side * side * E::huge);
  CHECK_ALL(square(E::huge) * square(E::tiny) * column(E::tiny), side * side * E::tiny);
  CHECK_ALL((square(1) * square(E::huge) / E::huge) * column(E::huge), side * side * E::huge);
  CHECK_ALL((square(1) * square(E::tiny) * E::huge) * column(E::tiny), side * side * E::tiny);
  CHECK_ALL(sum(square(E::greatest) * square(E::tiny), 0), side * side * (E::greatest * E::tiny));
  CHECK_ALL(mean(square(E::greatest / n / 2) * square(1), 0), E::greatest / 2);
  CHECK_ALL(diag(ravel(column(E::huge))) * square(E::tiny) * column(E::tiny), side * E::tiny);

  // The written order gives infinities. The other would add them with both signs.
  Matrix<T> mixed = square(1);
  mixed(0) = -1;
  CHECK_ALL(square(1) * mixed * column(T(inf)), inf);

  // The failed attempt must not have touched what it was to replace, or was free to reuse.
  Matrix<T> x = column(E::huge);
  x = square(E::tiny) * square(E::huge) * x;
  CHECK_ALL(x, side * side * E::huge);
  Matrix<T> block = filled<T>(n, 2, E::huge);
  block(slice(), slice(0, 1)) += square(E::tiny) * square(E::huge) * column(E::huge);
  CHECK_ALL(block(slice(), 0), (side * side + 1) * E::huge);
}

TEST_CASE("ordinary data keeps the regrouped route, also with zeros in it", "[linalg][range]") {
  const int64_t n = regrouped_side();
  const Matrix<float> a = sample<float>({n, n}, 1);
  Matrix<float> b = sample<float>({n, n}, 2);
  const Vector<float> v = sample<float>({n}, 3);
  const auto cost = [&] { return cost_of([&] { eval(a * b * v); }); };
  cost();
  CHECK(cost().waits == 1);
  b(0) = 0;
  cost();
  CHECK(cost().waits == 2);
  CHECK(cost().peak_bytes <
        std::max<int64_t>(4 * n * n, 8192)); // No product of matrices is stored.
}

TEST_CASE("an inverse of badly scaled columns becomes a solve on either side", "[linalg][range]") {
  const int64_t n = regrouped_side();
  const Array<double> scales = exp2(-40 * fmod(counting({n}), 3));
  const Matrix<double> a = (sample({n, n}) / n + eye<double>(n).array()) * scales;
  const Vector<double> x = sample({n}, 2) + 2;
  const Vector<double> right = a * Vector<double>(x / scales);
  const Vector<double> left = a.t() * x;
  eval(a, right, left);
  CHECK(lacks(explain(inv(a) * right), {"inverse-to-solve"}) == "");
  CHECK(lacks(explain(left.t() * inv(a)), {"inverse-to-solve"}) == "");
  CHECK_RELATIVE(inv(a) * right, x / scales, 1e-13);
  CHECK_RELATIVE(left.t() * inv(a), x, 1e-13);
}

TEST_CASE("a scalar that cannot be alpha costs no copy of a large factor", "[linalg][range]") {
  const Matrix<float> x = sample<float>({8192, 512});
  const Matrix<float> w = sample<float>({512, 4}, 2);
  const Vector<float> v = sample<float>({8192}, 3);
  const Matrix<float> scaled = x / 255;
  eval(scaled);
  CHECK(lacks(explain(x / 255 * w), {"scale-last"}) == "");
  CHECK_VALUES(x / 255 * w, scaled * w, 1e-6);
  CHECK(lacks(explain(x.t() / 255 * v), {"fused-matvec", "1 kernel, 0 library"}) == "");
  CHECK_VALUES(x.t() / 255 * v, scaled.t() * v, 1e-5);
  CHECK(lacks(explain(x.t() / 255 * x), {"scale-last", "syrk"}) == "");
  CHECK_VALUES(x.t() / 255 * x, scaled.t() * x, 1e-4);
}

TEMPLATE_TEST_CASE("einsum keeps to the range in whatever order it works", "[linalg][range]", float,
                   double) {
  using T = TestType;
  using E = Ends<T>;
  const auto chain = [](T a, T b, T c) {
    return einsum("ij,jk,kl->il", filled<T>(8, 8, a), filled<T>(8, 8, b), filled<T>(8, 1, c));
  };
  CHECK_ALL(chain(E::tiny, E::huge, E::huge), 64.0 * E::huge);
  CHECK_ALL(chain(E::huge, E::tiny, E::tiny), 64.0 * E::tiny);
  CHECK_ALL(einsum("ij,jk->k", filled<T>(8, 8, E::greatest), filled<T>(8, 8, E::tiny)),
            64.0 * (E::greatest * E::tiny));
}

#undef CHECK_ALL

} // namespace
} // namespace afx::test
