// The expected values are those of the same statements on arrays that are not split.

#include "mpi/world.hpp"

namespace afx::test {
namespace {

TEST_CASE_METHOD(InWorld, "arrays are shared out by rows", "[mpi]") {
  const Matrix<double> all = counting({7, 2});
  const Matrix<double> x = mpi::distribute(all);
  const std::vector<std::vector<int64_t>> starts{{0, 7}, {0, 4, 7}, {0, 3, 5, 7}};
  const int64_t first = starts.at(mpi::size() - 1)[mpi::rank()];
  CHECK(x.shape() == Shape(7, 2));
  CHECK(mpi::is_split(x));
  CHECK(mpi::local_offset(x) == first);
  CHECK_VALUES(mpi::local(x), all(slice(first, starts.at(mpi::size() - 1)[mpi::rank() + 1])));
  CHECK_VALUES(mpi::all_gather(x), all);
  CHECK_VALUES(mpi::all_gather(x.to(Device::cpu())), all);
  CHECK_FALSE(mpi::is_split(mpi::all_gather(x)));
  CHECK_VALUES(mpi::all_gather(mpi::from_local(all(slice(0, mpi::rank() == 0 ? 1 : 0)))), {0, 1});

  const Stats lazy = cost_of([] { eval(mpi::distribute(randn<float>({6000, 100}))); });
  CHECK(lazy.peak_bytes < 1.2 * 4 * 6000 * 100 / mpi::size());
}

TEST_CASE_METHOD(InWorld, "all_reduce and broadcast", "[mpi]") {
  const int n = mpi::size();
  const Vector<float> own{1.0F + static_cast<float>(mpi::rank()), mpi::rank() == n - 1 ? NAN : 0};
  CHECK_VALUES(mpi::all_reduce(own), {n * (n + 1) / 2.0, nan});
  CHECK_VALUES(mpi::all_reduce(own, mpi::Combine::min), {1, nan});
  CHECK_VALUES(mpi::all_reduce(own, mpi::Combine::max), {1.0 * n, nan});
  CHECK_VALUES(mpi::all_reduce(cast<float16>(own(0)), mpi::Combine::prod), {std::tgamma(n + 1)});
  CHECK_VALUES(mpi::all_reduce(Vector<std::int8_t>{-3}), {-3.0 * n});
  CHECK_VALUES(mpi::all_reduce(Vector<int64_t>{-3}), {-3.0 * n});
  CHECK_VALUES(mpi::all_reduce(Vector<c64>{c64(1, 2)}), {c128(n, 2 * n)});

  Matrix<c128> loaded;
  if (mpi::rank() == n - 1) loaded = sample<c128>({3, 2}).t();
  CHECK(mpi::broadcast(loaded, n - 1).shape() == Shape(2, 3));
  CHECK_VALUES(mpi::broadcast(loaded, n - 1), sample<c128>({3, 2}).t());
  CHECK_FAILS(ValueError, mpi::broadcast(loaded, n), "no rank");
}

TEST_CASE_METHOD(InWorld, "split arrays compute what whole ones do", "[mpi]") {
  const auto ends = GENERATE(uneven_splits());
  const Array<double> whole = sample({13, 4});
  const Array<double> split = split_at(whole, ends);
  const Array<double> table = sample({13, 4}, 2);
  const auto check = [&](const auto& formula) {
    const auto result = formula(split);
    CHECK(result.shape() == formula(whole).shape());
    CHECK_VALUES(mpi::all_gather(result), formula(whole), 1e-13);
  };
#define CHECK_SPLIT(...)                                                                           \
  {                                                                                                \
    INFO(#__VA_ARGS__);                                                                            \
    check([&](const Array<double>& x) { return __VA_ARGS__; });                                    \
  }
  CHECK_SPLIT(exp(x) * table(0) + table - reshape(arange<double>(13), {13, 1}));
  CHECK_SPLIT((x - mean(x, 0)) / stddev(x, 0));
  CHECK_SPLIT(x / sum(abs(x), 1, keepdims) + prod(1 + x / 2));
  CHECK_SPLIT(min(x + 5, axis(0)) + max(x - 5) + count_nonzero(x > 0) + any(x > 0.9, 0));
  CHECK_SPLIT(argmax(x.t(), 1) + 100 * argmin(round(x)));
  CHECK_SPLIT(argmin(where(table > 0.5, nan, x), 0));
  CHECK_SPLIT(argmax(x, 1));
  CHECK_SPLIT(2 * x.t()(slice(1, 3), slice(2, {}, 3)));
  CHECK_SPLIT(x(-1) + x(0, 2) + x(slice(5, 6)));
  CHECK_SPLIT(diagonal(x));
  CHECK_SPLIT(reshape(x, {13, 2, 2})(slice(), newaxis) + 1);
  CHECK_SPLIT(ravel(x));
  CHECK_SPLIT(cumsum(x, 1));
  CHECK_SPLIT(pad(concatenate({x, table}, 1), {{0, 0}, {1, 0}}, 1));
  CHECK_SPLIT(table(argmax(x, 1)));
  CHECK_SPLIT(scatter_add(zeros<double>({4, 4}), argmax(x, 1), x));
  CHECK_SPLIT(scatter_add(zeros<double>({400, 4}), 90 * argmax(x, 1), x));
  CHECK_SPLIT(stack({x, x + 1, x + 2, x + 3, x + 4, x + 5, x + 6, x + 7, table}, 1));
#undef CHECK_SPLIT
  CHECK_VALUES(var(mpi::distribute(1e15 + Vector<double>{0.125, 0.25})), {0.00390625});
  CHECK_NOTHROW(afx::check(split));
}

TEST_CASE_METHOD(InWorld, "collectives are lazy steps, and local work stays fused", "[mpi]") {
  const Array<float> x = mpi::distribute(sample<float>({60, 8}));
  eval(x);
  const Stats local = cost_of([&] { eval(exp(x) / sum(exp(x), 1, keepdims)); });
  CHECK(local.kernel_launches == 1);
  CHECK(local.library_calls == 0);

  Array<float> total;
  CHECK(cost_of([&] { total = sum(square(x), 0); }).library_calls == 0);
  CHECK(lacks(explain(total), {"1 kernel, 1 library call", "all_reduce of float32 (8,)"}) == "");
  const Stats cost = cost_of([&] { eval(total); });
  CHECK(cost.kernel_launches == 1);
  // A GPU that has a rank to itself exchanges directly.
  if (x.device().is_cuda() && mpi::size() == 1) CHECK(cost.bytes_to_host == 0);
  else if (x.device() != Device::cpu() && devices().size() <= 2) CHECK(cost.bytes_to_host == 32);
}

TEST_CASE_METHOD(InWorld, "ranks may read their results in any order, or never", "[mpi]") {
  const Array<double> x = mpi::distribute(counting({10}));
  const std::array<Scalar<double>, 3> totals{sum(x), sum(2 * x), sum(3 * x)};
  for (int i = 0; i < 3; ++i) {
    const int k = (i + mpi::rank()) % 3;
    CHECK(totals[k].item() == 45 * (k + 1));
  }
  const Scalar<double> last = max(x);
  if (mpi::rank() == 0) CHECK(last.item() == 9);

  const Array<double> table = counting({10});
  const Array<double> looked_up = table(cast<int>(x));
  mpi::barrier();
  CHECK(lacks(explain(looked_up), {"all_reduce"}) != "");
}

TEST_CASE_METHOD(InWorld, "what a split array cannot do is named", "[mpi]") {
  Array<double> x =
      split_at(sample({9, 2}), GENERATE(values<std::array<int64_t, 2>>({{3, 6}, {0, 9}})));
  Array<double> whole = sample({9, 2});
  CHECK_FAILS(ValueError, x.to_vector(), "(9, 2)", "mpi::all_gather(x)");
  CHECK_FAILS(ValueError, printed(x), "split across ranks");
  CHECK_FAILS(ValueError, x(slice(), 0) = 1, "written");
  CHECK_FAILS(ValueError, whole(slice()) = x, "written");
  CHECK_FAILS(ValueError, eval(sort(x, 0)), "sort");
  CHECK_FAILS(ValueError, fft(x), "Fourier");
  CHECK_FAILS(ValueError, cumsum(x, 0), "split axis");
  CHECK_FAILS(ValueError, flip(x), "reversed");
  CHECK_FAILS(ValueError, roll(x, 1, 0), "split axis");
  CHECK_FAILS(ValueError, mpi::all_reduce(x), "all_reduce");
  CHECK_FAILS(ShapeError, matmul(x, x.t()), "does not line up");
  if (mpi::size() > 1)
    CHECK_FAILS(ShapeError, Array<double>(x + split_at(whole, {1, 2})), "does not line up");
  CHECK_VALUES(mpi::all_gather(x), whole);
}

} // namespace
} // namespace afx::test
