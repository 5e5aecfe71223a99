#include "vocabulary/reference.hpp"

namespace afx::test::vocabulary {
namespace {

TEST_CASE("axes move, and arrays join, as in NumPy", "[vocabulary]") {
  const auto x = sample({3, 4, 5});
  const Matrix<double> m = sample({4, 5}, 2);
  const Vector<double> v = sample({4}, 3);
  const auto none = zeros<double>({0, 3});
  const Array<int64_t> k{{7, 0}, {59, 22}};
  compare(
      {{"x", x}, {"m", m}, {"v", v}, {"none", none}, {"k", k}},
      {AS_IN("np.moveaxis(x, 0, -1)", moveaxis(x, 0, -1)),
       AS_IN("np.moveaxis(x, (0, 1), (2, 0))", moveaxis(x, {0, 1}, {2, 0})),
       AS_IN("np.swapaxes(x, 0, -1)", swapaxes(x, 0, -1)),
       AS_IN("np.vstack([v, v])", vstack({v, v})),
       AS_IN("np.vstack([m.T, v])", vstack({m.t(), v})),
       AS_IN("np.vstack([none, none])", vstack({none, none})),
       AS_IN("np.hstack([v, v])", hstack({v, v})),
       AS_IN("np.hstack([x, x])", hstack({x, x})),
       AS_IN("np.column_stack([m, v])", column_stack({m, v})),
       AS_IN("x[:, 2]", unstack(x, 1)[2]),
       AS_IN("np.broadcast_arrays(x, m)[1]", std::get<1>(broadcast_arrays(x, m))),
       AS_IN("np.zeros((2, 0, 3))", zeros<double>(broadcast_shapes({2, 1, 1}, {0, 1}, {3}))),
       AS_IN("np.unravel_index(k, x.shape)", stack(unravel_index(k, x.shape()))),
       AS_IN("k", ravel_multi_index(unravel_index(k, x.shape()), x.shape())),
       AS_IN("np.indices((2, 3, 4))", indices({2, 3, 4})),
       AS_IN("np.logspace(-3, 2, 7)", logspace<double>(-3, 2, 7)),
       AS_IN("np.logspace(0, 4, 4, False, 2)", logspace<double>(0, 4, 4, false, 2)),
       AS_IN("np.logspace(0, 1, 0)", logspace<double>(0, 1, 0)),
       AS_IN("np.lib.stride_tricks.sliding_window_view(m, (2, 3))", sliding_window_view(m, {2, 3})),
       AS_IN("np.lib.stride_tricks.sliding_window_view(x + 1, 4, 1)",
             sliding_window_view(x + 1, 4, 1)),
       AS_IN("np.roll(x, (1, -7), (0, 2))", roll(x, {1, -7}, axis(0, 2))),
       AS_IN("np.roll(none, 2, (0, 1))", roll(none, 2, axis(0, 1)))});
  CHECK(cost_of([&] { eval(sliding_window_view(x, 2, 0)); }).kernel_launches == 0);
  CHECK_FAILS(ShapeError, sliding_window_view(v, 5), "sliding_window_view");
  CHECK_FAILS(ShapeError, broadcast_shapes({2}, {3}), "(2,)", "(3,)");
  CHECK_FAILS(IndexError, unravel_index(k, {5, 5})[0].to_vector(), "(5, 5)");
}

TEMPLATE_TEST_CASE("composed elementwise functions agree with NumPy's at the ends of the range",
                   "[vocabulary]", float, double) {
  const Array<TestType> e =
      concatenate({extremes<TestType>(), Array<TestType>(sample<TestType>({24}))});
  const Array<TestType> r = flip(e);
  const Array<int> p = cast<int>(sample({40}, 2) * 2200);
  compare({{"e", e}, {"r", r}, {"p", p}},
          {AS_IN("np.angle(e)", angle(e)),
           AS_IN("np.arctan2(r, e)", angle(make_complex(e, r))),
           AS_IN("np.deg2rad(e)", deg2rad(e)),
           AS_IN("np.rad2deg(e)", rad2deg(e)),
           AS_IN("1 / np.sqrt(e)", rsqrt(e)),
           AS_IN("special.gamma(e[2:14] * 0 + e[20:32] * 30)",
                 tgamma(e(slice(2, 14)) * 0 + e(slice(20, 32)) * 30)),
           AS_IN("np.array([np.inf, -np.inf, np.nan, 2, np.inf, np.nan], e.dtype)",
                 tgamma(e(std::vector{0, 1, 6, 9, 13, 15}))),
           AS_IN("special.erfinv(e)", erfinv(e)),
           AS_IN("np.frexp(e)[0]", frexp(e).first),
           AS_IN("np.frexp(e)[1]", frexp(e).second),
           AS_IN("np.ldexp(e, p)", ldexp(e, p)),
           AS_IN("np.ldexp(e[:, None], p // 8)", ldexp(expand_dims(e, 1), floor_divide(p, 8))),
           AS_IN("np.modf(e)[0]", modf(e).first),
           AS_IN("np.modf(e)[1]", modf(e).second),
           AS_IN("np.fmin(e[:, None], e)", fmin(expand_dims(e, 1), e)),
           AS_IN("np.fmax(e, 0)", fmax(e, 0)),
           AS_IN("np.nan_to_num(e)", nan_to_num(e)),
           AS_IN("np.nan_to_num(e, nan=1, posinf=2, neginf=3)", nan_to_num(e, 1, 2, 3)),
           AS_IN("r", imag(make_complex(e, r))),
           AS_IN("False", array_equal(e, e)),
           AS_IN("True", array_equal(e, e, true)),
           AS_IN("False", array_equal(p, expand_dims(p, 0)))},
          64, 0);
  compare({{"e", e}}, {AS_IN("np.sinc(e[:11])", sinc(e(slice(0, 11)))),
                       AS_IN("np.sinc(e[13:] * 9)", sinc(e(slice(13, {})) * 9))});
}

TEST_CASE("reductions skip NaN as NumPy's do", "[vocabulary]") {
  Array<double> n = sample({5, 6});
  n(n > 0.4) = nan;
  n(1, 2) = inf;
  Array<double> gaps = n;
  gaps(3) = nan;
  n(slice(), 0) = -inf;
  n(0) = 0.25;
  const auto none = zeros<double>({0, 3});
  const Array<int> k{{1, 2}, {7, 4}};
  compare({{"n", n}, {"gaps", gaps}, {"none", none}, {"k", k}},
          {AS_IN("np.nansum(gaps, 1)", nansum(gaps, 1)), AS_IN("np.nansum(none)", nansum(none)),
           AS_IN("np.nanprod(gaps, 1, keepdims=True)", nanprod(gaps, 1, keepdims)),
           AS_IN("np.nanmean(gaps, 1)", nanmean(gaps, 1)),
           AS_IN("np.nanmean(none, 0)", nanmean(none, 0)), AS_IN("np.nanmean(k)", nanmean(k)),
           AS_IN("np.nanvar(gaps, 0)", nanvar(gaps, 0)),
           AS_IN("np.nanstd(gaps, 1, ddof=1)", nanstd(gaps, 1, ddof(1))),
           AS_IN("np.nanmin(gaps, 1)", nanmin(gaps, 1)), AS_IN("np.nanmax(gaps)", nanmax(gaps)),
           AS_IN("np.nanmax(k, 0)", nanmax(k, 0)), AS_IN("np.nanargmin(n, 0)", nanargmin(n, 0)),
           AS_IN("np.nanargmax(n)", nanargmax(n)),
           AS_IN("np.nanmedian(gaps, 1)", nanmedian(gaps, 1)),
           AS_IN("np.nanquantile(gaps, 0.3, 0)", nanquantile(gaps, 0.3, 0)),
           AS_IN("np.nanquantile(k, 0.8)", nanquantile(k, 0.8))});
  CHECK_FAILS(Error, nanargmax(gaps, 1).to_vector(), "nanargmax");
}

TEST_CASE("work along an axis agrees with NumPy and SciPy", "[vocabulary]") {
  const auto x = sample({3, 4, 7});
  const Array<double> t = cumsum(sample({7}, 2) + 1.5);
  const Array<double> big{{1e3, -1e3, 999}, {-inf, 0, -inf}, {-1e308, -1e308, -1e308}, {1, nan, 2}};
  const Array<double> ends{{-inf, -inf, 1}, {1, inf, inf}, {-inf, -inf, -inf}};
  const Array<float> line = sample<float>({100'000}, 3);
  const Array<std::uint8_t> k{3, 200, 1, 255};
  const auto none = zeros<double>({2, 0});
  compare(
      {{"x", x}, {"t", t}, {"big", big}, {"ends", ends}, {"line", line}, {"k", k}, {"none", none}},
      {AS_IN("special.softmax(x)", softmax(x)),
       AS_IN("special.softmax(big, 1)", softmax(big, 1)),
       AS_IN("special.log_softmax(x, (0, 2))", log_softmax(x, axis(0, 2))),
       AS_IN("special.log_softmax(big, -1)", log_softmax(big, -1)),
       AS_IN("special.logsumexp(big, 1, keepdims=True)", logsumexp(big, 1, keepdims)),
       AS_IN("special.logsumexp(ends, 1)", logsumexp(ends, 1)),
       AS_IN("np.full(2, -np.inf)", logsumexp(none, 1)),
       AS_IN("none", softmax(none, 1)),
       AS_IN("np.logaddexp.accumulate(big, 1)", logcumsumexp(big, 1)),
       AS_IN("np.logaddexp.accumulate(ends, 1)", logcumsumexp(ends, 1)),
       AS_IN("np.float32(np.logaddexp.accumulate(np.float64(line * 200)))",
             logcumsumexp(line * 200)),
       AS_IN("np.maximum.accumulate(big, 1)", cummax(big, 1)),
       AS_IN("np.minimum.accumulate(line)", cummin(line)),
       AS_IN("np.maximum.accumulate(k)", cummax(k)),
       AS_IN("np.diff(x, 2, 1)", diff(x, 2, 1)),
       AS_IN("np.diff(x, 9)", diff(x, 9)),
       AS_IN("np.diff(k)", diff(k)),
       AS_IN("np.diff(x > 0, axis=0)", diff(x > 0, axis(0))),
       AS_IN("np.gradient(t)", gradient(t)),
       AS_IN("np.gradient(k)", gradient(k)),
       AS_IN("np.gradient(x, t, axis=2)", gradient(x, t, axis(2))),
       AS_IN("np.gradient(x, 0.5, axis=(0, 1))", stack(gradient(x, 0.5, axis(0, 1)))),
       AS_IN("trapezoid(x, t)", trapezoid(x, t)),
       AS_IN("trapezoid(x, dx=0.1, axis=0)", trapezoid(x, 0.1, 0)),
       AS_IN("trapezoid(none)", trapezoid(none)),
       AS_IN("np.unwrap(x * 20)", unwrap(x * 20)),
       AS_IN("np.unwrap(x * 20, axis=1, period=3)", unwrap(x * 20, axis(1), 3))});
}

TEST_CASE("statistics and sets agree with NumPy", "[vocabulary]") {
  const Matrix<double> m = sample({3, 8});
  const Vector<double> w = sample({8}, 2) + 1;
  const Matrix<c128> z = sample<c128>({2, 5});
  const Array<int> k{{3, 1, 3, 0}, {2, 1, 1, 3}, {0, 0, 2, 2}};
  const Array<double> e = extremes<double>();
  const Array<double> edges{-1, 0, 0, 1};
  const auto none = zeros<double>({0});
  const auto put = [&] {
    Matrix<double> y = m;
    put_along_axis(y, k, m(slice(), slice(0, 4)) * 2, 1);
    return y;
  };
  const Array<int> at{2, 0, 2, 2, 7, 0, 1, 2};
  compare({{"m", m},
           {"w", w},
           {"z", z},
           {"k", k},
           {"e", e},
           {"edges", edges},
           {"none", none},
           {"at", at}},
          {AS_IN("np.cov(m)", cov(m)),
           AS_IN("np.cov(w)", cov(w)),
           AS_IN("np.cov(m + 1e3, w, ddof=0)", cov(m + 1e3, w, ddof(0))),
           AS_IN("np.cov(z)", cov(z)),
           AS_IN("np.corrcoef(k)", corrcoef(k)),
           AS_IN("np.corrcoef(w, w * 0)", corrcoef(w, w * 0)),
           AS_IN("np.average(m, 1, w)", average(m, w, 1)),
           AS_IN("np.average(m, weights=m * m)", average(m, square(m))),
           AS_IN("np.average(k, 0)", average(k, 0)),
           AS_IN("np.ptp(k, 1)", ptp(k, 1)),
           AS_IN("np.ptp(e)", ptp(e)),
           AS_IN("np.digitize(e, edges)", digitize(e, edges)),
           AS_IN("np.digitize(e, edges, True)", digitize(e, edges, true)),
           AS_IN("np.digitize(e, edges[::-1])", digitize(e, flip(edges))),
           AS_IN("np.digitize(e, none)", digitize(e, none)),
           AS_IN("np.isin(k, [3, 0, 9])", isin(k, {3, 0, 9})),
           AS_IN("np.isin(e, e[8:])", isin(e, e(slice(8, {})))),
           AS_IN("np.isin(e, none)", isin(e, none)),
           AS_IN("np.lexsort(k)", lexsort(k)),
           AS_IN("np.lexsort((w, at))", lexsort({w, at})),
           AS_IN("np.partition(m, 3)[:, 3]", partition(m, 3)(slice(), 3)),
           AS_IN("np.argpartition(m, -1, 0)[-1]", argpartition(m, -1, 0)(-1)),
           AS_IN("np.unique(k, return_counts=True)[1]", unique_counts(k).counts),
           AS_IN("np.unique(none, return_counts=True)[1]", unique_counts(none).counts),
           AS_IN("np.unique(e)", unique_inverse(e).values),
           AS_IN("np.unique(k, return_inverse=True)[1].reshape(k.shape)",
                 unique_inverse(k).inverse_indices),
           AS_IN("np.histogram(m, 4, (-0.5, 1), weights=m * m)[0]",
                 histogram(m, 4, {-0.5, 1}, square(m)).counts),
           AS_IN("np.histogram(m[0], edges, weights=w)[0]", histogram(m(0), edges, w).counts),
           AS_IN("after(np.minimum.at, w, at, e[8:])", scatter_min(w, at, e(slice(8, {})))),
           AS_IN("after(np.maximum.at, m.T, at, 0.5)", scatter_max(m, at, 0.5, 1).t()),
           AS_IN("after(np.put_along_axis, m, k, m[:, :4] * 2, 1)", put())});
  CHECK_FAILS(Error, digitize(e, w).to_vector(), "digitize");
  CHECK_FAILS(Error, average(m, w * 0, 1).to_vector(), "average");
}

TEST_CASE("interpolation and tensor products agree with NumPy and SciPy", "[vocabulary]") {
  const auto x = sample({3, 4, 5});
  const auto m = sample({4, 5}, 2);
  const Array<double> t = cumsum(sample({9}, 3) + 1.5);
  const Array<double> at = sample({2, 40}, 4) * 9;
  const auto y = sample({9}, 5);
  const Array<double> e = extremes<double>();
  const Array<int> k{{1, -2, 3}, {4, 5, 6}};
  compare({{"x", x}, {"m", m}, {"t", t}, {"at", at}, {"y", y}, {"e", e}, {"k", k}},
          {AS_IN("np.interp(at * 2, t, y)", interp(at * 2, t, y)),
           AS_IN("np.interp(e, t, y, -7, 7)", interp(e, t, y, -7, 7)),
           AS_IN("np.interp(t, t, e[7:])", interp(t, t, e(slice(7, {})))),
           AS_IN("np.interp(3, t, y)", interp(3, t, y)),
           AS_IN("np.interp(at, t[:1], y[:1])", interp(at, t(slice(0, 1)), y(slice(0, 1)))),
           AS_IN("np.polyval(y, m)", polyval(y, m)),
           AS_IN("np.polyval(y[:0], m)", polyval(y(slice(0, 0)), m)),
           AS_IN("np.polyval(k[0], k)", polyval(k(0), k)),
           AS_IN("np.polyfit(t, y, 3)", polyfit(t, y, 3)),
           AS_IN("np.polyfit(t[:4], m, 1)", polyfit(t(slice(0, 4)), m, 1)),
           AS_IN("ndimage.map_coordinates(m, at, order=1, cval=2)", map_coordinates(m, at, 1, 2)),
           AS_IN("ndimage.map_coordinates(m, at, order=0)", map_coordinates(m, at, 0)),
           AS_IN("ndimage.map_coordinates(m, at, order=1, mode='nearest')",
                 map_coordinates(m, {at(0), at(1)}, 1, Pad::edge)),
           AS_IN("ndimage.map_coordinates(m, at, order=1, mode='mirror')",
                 map_coordinates(m, at, 1, Pad::reflect)),
           AS_IN("ndimage.map_coordinates(m, at, order=1, mode='grid-wrap')",
                 map_coordinates(m, at, 1, Pad::wrap)),
           AS_IN("np.tensordot(x, m)", tensordot(x, m)),
           AS_IN("np.tensordot(k, m, 0)", tensordot(k, m, 0)),
           AS_IN("np.tensordot(x, x, ([2, 0], [2, 0]))", tensordot(x, x, {2, 0}, {2, 0})),
           AS_IN("np.kron(k, k)", kron(k, k)),
           AS_IN("np.kron(y, m)", kron(y, m)),
           AS_IN("np.cross(k, k[0])", cross(k, k(0))),
           AS_IN("np.cross(x, x * x, axis=0)", cross(x, x * x, 0))},
          512);
  CHECK(cost_of([&] { eval(2 * map_coordinates(m, at + 1, 1) + 1); }).kernel_launches == 1);
  // The other kernel checks that t rises.
  CHECK(cost_of([&] { eval(2 * interp(at + 1, t, y) + 1); }).kernel_launches == 2);
}

TEST_CASE("habits of C++ work on arrays", "[vocabulary]") {
  Matrix<int> a{{1, 2, 3}, {4, 5, 6}};
  Vector<int> b{7, 8, 9};
  const auto [rows, columns] = a.shape<2>();
  CHECK((rows == 2 && columns == 3));
  CHECK_FAILS(ShapeError, counting({2}).shape<2>(), "(2,)");
  CHECK_FAILS(ShapeError, counting({2, 3}).shape<5>(), "shape<5>", "(2, 3)");
  std::vector<int> totals;
  for (auto row : a) totals.push_back(static_cast<int>(sum(row).item()));
  CHECK(totals == std::vector{6, 15});
  CHECK_VALUES(b(std::vector<int>{2, 0}), {9, 7});
  a(1, std::vector<int>{0, 2}) = 0;
  CHECK_VALUES(a, {1, 2, 3, 0, 5, 0});
  a(0) = a(1) = b;
  CHECK_VALUES(a, {7, 8, 9, 7, 8, 9});
  b(0) = b(1) = a(0, 0) = 3;
  CHECK_VALUES(b, {3, 3, 9});
  std::tie(b(0), b(2)) = std::pair(b(2) + 1, b(0) + 1);
  CHECK_VALUES(b, {10, 3, 4});
}

} // namespace
} // namespace afx::test::vocabulary
