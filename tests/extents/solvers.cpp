#include "extents/extents.hpp"

namespace afx::test {
namespace {

/// Symmetric and positive definite, with rows that LU must swap.
template <class T> Array<T> definite_batch(int64_t count) {
  const Array<T> a = Array<T>{{1, 2}, {2, 5}} * pattern<T>({count, 1, 1});
  eval(a);
  return a;
}

TEST_CASE("a system with many right-hand sides", "[extents]") {
  const Array<float> a{{1, 2}, {2, 5}};
  const auto solves = [&](const Array<float>& matrix, const auto& solver) {
    return [&, matrix](int64_t n) {
      const Array<float> x = pattern({2, n});
      return are_close(solver(summed_product(matrix, x)), x, 1e-4);
    };
  };
  at_each_extent("solve", 40, solves(a, [&](const Array<float>& b) { return solve(a, b); }));
  at_each_extent("cho_solve", 40,
                 solves(a, [&](const Array<float>& b) { return cho_solve(cholesky(a), b); }));
  at_each_extent("solve_triangular", 40, solves(triu(a), [&](const Array<float>& b) {
                   return solve_triangular(a, b, Triangle::upper);
                 }));
  at_each_extent("in a batch", 80, [&](int64_t n) {
    const Array<float> batch = definite_batch<float>(2);
    const Array<float> x = pattern({2, 2, n});
    const Array<float> b = summed_product(batch, x);
    return are_close(solve(batch, b), x, 1e-4) && are_close(cho_solve(cholesky(batch), b), x, 1e-4);
  });
}

TEST_CASE("a factorization of a long matrix", "[extents]") {
  constexpr double tolerance = 1e-7;
  const auto is_orthogonal = [&](const Array<double>& q) {
    return are_close(summed_product<double>(q.t(), q), eye<double>(q.shape(1)), tolerance);
  };
  for (const bool is_wide : {false, true}) {
    INFO((is_wide ? "wide" : "tall"));
    const auto matrix = [&](int64_t n) {
      return pattern<double>(is_wide ? Shape(2, n) : Shape(n, 2));
    };
    at_each_extent("lu_factor", 90, [&](int64_t n) {
      const Array<double> a = matrix(n);
      const auto [packed, pivots] = lu_factor(a);
      Array<double> swapped = a;
      for (const int64_t row : {0, 1}) {
        const Array<int64_t> pair{row, int64_t{pivots(row).item()}};
        swapped(pair) = Array<double>(swapped(flip(pair)));
      }
      const Array<double> lower =
          tril(packed(slice(), slice(0, 2)), -1) + eye<double>(a.shape(0), 2);
      return are_close(summed_product<double>(lower, triu(packed(slice(0, 2)))), swapped,
                       tolerance);
    });
    for (const QrRoute route : {QrRoute::householder, QrRoute::cholesky})
      at_each_extent("qr", 90, [&](int64_t n) {
        const Array<double> a = matrix(n);
        const auto [q, r] = qr(a, route);
        return is_orthogonal(q) && are_close(summed_product<double>(q, r), a, tolerance);
      });
  }
  for (const SvdRoute route : {SvdRoute::automatic, SvdRoute::bidiagonal, SvdRoute::jacobi})
    at_each_extent("svd by route " + std::to_string(static_cast<int>(route)), 120, [&](int64_t n) {
      const Array<double> a = pattern<double>({n, 2});
      const auto [u, s, vh] = svd(a, route);
      return is_orthogonal(u) && are_close(summed_product<double>(u * s, vh), a, tolerance);
    });
}

TEST_CASE("a long batch of factorizations", "[extents]") {
  constexpr double tolerance = 1e-4;
  const auto for_batch = [](const std::string& what, const auto& is_right) {
    at_each_extent(what, 120, [&](int64_t n) {
      return is_too_many_calls(n) || is_right(definite_batch<float>(n));
    });
  };
  using Batch = const Array<float>&;
  for_batch("inv", [&](Batch a) {
    return are_close(summed_product<float>(a, inv(a)), eye<float>(2), tolerance);
  });
  for_batch("cho_solve", [&](Batch a) {
    return are_close(cho_solve(cholesky(a), a), eye<float>(2), tolerance);
  });
  for_batch("eigh", [&](Batch a) {
    const auto [w, v] = eigh(a);
    return are_close(summed_product<float>(v * w(slice(), newaxis), v.t()), a, tolerance);
  });
  for_batch("svd", [&](Batch a) {
    const auto [u, s, vh] = svd(a);
    return are_close(summed_product<float>(u * s(slice(), newaxis), vh), a, tolerance);
  });
}

TEST_CASE("a workspace of more than 2^24 floats", "[extents]") {
  const auto [w, v] = eigh(eye<float>(3000));
  CHECK(all(w == 1).item());
  CHECK(are_close(sum(square(v), 0), ones<float>({3000}), 1e-6));
}

TEST_CASE("a matrix whose workspace cannot be counted is refused before any work", "[extents]") {
  const Stats cost = cost_of([] {
    if (default_device().is_cpu()) {
      CHECK_FAILS(ShapeError, eigh(eye<double>(32767)), "eigh", "(32767, 32767)", "32 bits");
      CHECK_FAILS(ShapeError, svd(eye<double>(26754)), "svd", "(26754, 26754)", "32 bits");
    } else {
      CHECK_FAILS(ShapeError, det(eye<float>(46341)), "det", "(46341, 46341)", "32 bits");
    }
  });
  CHECK(cost.kernel_launches + cost.library_calls == 0);
}

} // namespace
} // namespace afx::test
