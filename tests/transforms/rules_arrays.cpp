#include "transforms/differences.hpp"

namespace afx::test {
namespace {

constexpr slice every;

TEST_CASE("derivatives of reductions", "[rules]") {
  check_derivatives({
      CASE((3, 4), sum(x), sum(x, 0), mean(x, 1, keepdims), sum(x(0, slice(0, 1)))),
      CASE((2, 3, 4), prod(x, 1), prod(x + 2, axis(0, 2)), prod(x(0, 0))),
      CASE((3, 4), max(x), min(x, axis(0)), max(x, axis(1), keepdims)),
      CASE((3, 4), var(x), var(x, 0, ddof(1)), stddev(x, 1), norm(x), norm(x, 0, keepdims)),
      CASE((3, 4), dot(x(0), x(1)), dot(x, x(0), 1), trace(x)),
      CASE((2, 3, 4), norm(complex_of(x), 1), var(complex_of(x)), stddev(complex_of(x), 0)),
      CASE((2, 2, 4), prod(complex_of(x), 1), mean(complex_of(x)),
           vdot(complex_of(x)(0), complex_of(x)(1)), dotu(complex_of(x)(0), complex_of(x)(1))),
      CASE((3, 5), cumsum(x), cumsum(x, 0), cumprod(x, 1), cumprod(x(0))),
      CASE((2, 5), cumprod(complex_of(x))),
  });
}

TEST_CASE("derivatives of views and joins", "[rules]") {
  check_derivatives({
      CASE((4, 6), x(1), x(every, 2), x(slice(1, 3), slice(1, 5)), x(3, 3), x(newaxis, ellipsis)),
      CASE((4, 6), x(slice({}, {}, 2), slice(5, 0, -2)), x(every, slice(4, 1, -1)), flip(x)),
      CASE((2, 3, 4), permute(x, {2, 0, 1}), x.t(), reshape(x.t(), {6, -1}), ravel(x)),
      CASE((3, 1), broadcast_to(x, {2, 3, 4}), squeeze(x), expand_dims(x, 0)),
      CASE((3, 4), diagonal(x), diagonal(x, 1), diag(x(0)), diag(x(1), -2), tril(x), triu(x, 1)),
      CASE((2, 6), split(x, 3, 1)[0] * split(x, 3, 1)[2], std::get<0>(meshgrid(x(0), x(1)))),
      CASE((2, 3), concatenate({x, Doubles(2 * x), ones_like(x)}, 1), stack({x(1), x(0)}, 1)),
      CASE((2, 3), tile(x, {2, 2}), repeat(x, 2, 1), repeat(x, Array<int>{3, 0}, 0)),
      CASE((3, 4), roll(x, 5), roll(x, -1, 0), pad(x, {{1, 0}, {2, 3}}, 7.0)),
      CASE((3, 4), pad(x, 2, Pad::edge), pad(x, 2, Pad::reflect), pad(x, 5, Pad::wrap)),
      CASE((2, 3, 2), complex_of(x).h(), x.to(Device::cpu()).to(x.device())),
  });
}

Doubles after_slice_writes(Doubles x) {
  const Doubles old = x;
  x(slice(1, -1), slice(1, -1)) = old(slice(0, -2), slice(1, -1)) * old(slice(2, {}), slice(2, {}));
  x(0) = sin(x(1));
  x(2, 3) += x(1, 1);
  x(every, slice({}, {}, 2)) *= x(every, slice(0, 1));
  x(-1) = x(0, 0);
  diagonal(x) = 2;
  return x;
}

Doubles after_write_to_transpose(const Doubles& x) {
  Doubles y = (x * x).t();
  y(1) = x(every, 0);
  return y;
}

Doubles after_mask_writes(Doubles x) {
  x(x < -0.5) = 0;
  x(x > 0) = sqrt(x(x > 0));
  x(x(every, 0) > 0.3) = x(0);
  return x;
}

Doubles after_index_writes(Doubles x) {
  x(Array<int>{2, 0, 2}) = square(x(slice(1, 4)));
  x(Array<int>{1, 1}, Array<int>{0, 0}) = x(3, 1);
  x(argmax(x(0))(newaxis)) += x(0);
  return x;
}

TEST_CASE("derivatives of writes and masks", "[rules]") {
  check_derivatives({
      CASE((5, 6), after_slice_writes(x)),
      CASE((3, 4), after_write_to_transpose(x)),
      CASE((4, 3), after_mask_writes(x)),
      CASE((4, 3), after_index_writes(x)),
      CASE((3, 5), sum(log(x(x > 0))), mean(x(x > 0)), var(x(x < 0.5)), max(x(x < 0.5))),
      CASE((3, 5), x(counting({3, 5}) > 6), cumsum(x(abs(x) < 2))),
  });
}

TEST_CASE("derivatives of gathers and scatters", "[rules]") {
  check_derivatives({
      CASE((3, 4), take(x, Array<int>{{3, 0}, {-1, 3}}, 1), take(x, Array<int>{5, 5})),
      CASE((40, 2), x(Array<int>{7, 7, 1}), x(argmin(x, 0))),
      CASE((3, 4), x(Array<int>{0, 2, 0}, Array<int>{1, 3, 1})),
      CASE((3, 4), take_along_axis(x, argmax(x, 1, keepdims)),
           take_along_axis(x, argsort(x, 0), 0)),
      CASE((3, 4), scatter_add(x, Array<int>{1, 1, 3}, square(x(every, slice(0, 3))), 1)),
      CASE((3, 4), scatter_add(x, argsort(x(every, 0)) / 2, x(0)),
           scatter_add(x, argmax(x, 0), 1.0)),
      CASE((5), bincount(Array<int>{0, 2, 2, 1, 0}, x)),
      CASE((2, 3), take(complex_of(x), Array<int>{1, 1, 0})),
  });
}

Doubles shuffled_rows(const Doubles& x) {
  Rng rng(3);
  return permutation(x, rng) * randn<double>(x.shape(), rng);
}

TEST_CASE("derivatives of sorts", "[rules]") {
  check_derivatives({
      CASE((3, 5), sort(x), sort(x, 0), topk(x, 2).values),
      CASE((3, 6), median(x, 1), quantile(x, 0.3), quantile(x, std::vector{0.0, 0.9}, 0)),
      CASE((6), unique(x)),
      CASE((4, 2), shuffled_rows(x)),
  });
}

} // namespace
} // namespace afx::test
